"""NumPyro models that one trace, one batch or 64 bits would misread."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from numpyro.contrib.control_flow import scan
from scipy import stats

from validation import check_model, from_numpyro
from validation._languages.views import Summed
from validation._simulated.sets import find_point_masses

pytestmark = pytest.mark.slow
Y = np.array([0.25, -1.0, 0.5, 0.75, 2.0, 1.5])
X = np.linspace(-2, 2, 5)[:, None]


@pytest.fixture(autouse=True)
def in_32_bits():
    with jax.enable_x64(False):
        yield


def test_a_count_is_summed_as_far_as_its_own_latent_trials_go():
    def model():
        mu = numpyro.sample("mu", dist.Normal())
        trials = 6 * numpyro.sample("many", dist.Bernoulli(0.04)) + 1
        numpyro.sample(
            "y", dist.Normal(mu + numpyro.sample("k", dist.Binomial(trials, 0.5))), obs=5
        )

    k = np.arange(8)
    chances = 0.96 * stats.binom.pmf(k, 1, 0.5) + 0.04 * stats.binom.pmf(k, 7, 0.5)
    expected = stats.norm.logpdf(X[:, 0]) + np.log(stats.norm.pdf(5, X + k) @ chances)
    assert_allclose(Summed(from_numpyro(model)).log_density(X), expected)


def autoregression(y):
    phi = numpyro.sample("phi", dist.Normal(0, 0.5))

    def step(last, _):
        return numpyro.sample("y", dist.Normal(phi * last)), None

    with numpyro.handlers.condition(data={"y": y[1:]}):
        scan(step, y[0], None, len(y) - 1)


def test_a_scan_that_starts_from_data_in_32_bits():
    """With its data replaced, each step must follow the new value before it."""
    model = from_numpyro(autoregression, jnp.array(Y))
    prior = stats.norm.logpdf(X[:, 0], 0, 0.5)
    assert_allclose(model.log_density(X), prior + stats.norm.logpdf(Y[1:], X * Y[:-1]).sum(1))
    y = np.random.default_rng(0).normal(size=(5, 5))
    joint = model.generative().join({"phi": X[:, 0], "y": y})
    expected = prior + stats.norm.logpdf(y, X * np.c_[[Y[0]] * 5, y[:, :-1]]).sum(1)
    assert_allclose(joint.model.log_density(np.c_[X, y]), expected)


@pytest.mark.long
def test_a_scan_draws_its_own_data():
    assert check_model(from_numpyro(autoregression, jnp.array(Y)))


def test_a_callback_gets_one_point_at_a_time():
    def model():
        mu = numpyro.sample("mu", dist.Normal())
        # Given a batch, this sum would run over the points too.
        total = jax.pure_callback(lambda r: -np.sum(r**2, dtype=r.dtype), mu, Y - mu)
        numpyro.factor("fit", total)

    expected = stats.norm.logpdf(X[:, 0]) - ((Y - X) ** 2).sum(1)
    assert_allclose(from_numpyro(model).log_density(X), expected)


def test_a_site_that_observes_a_parameter_holds_no_data():
    def model():
        mu = numpyro.sample("mu", dist.Normal())
        numpyro.sample("pull", dist.Normal(1), obs=mu)
        numpyro.sample("y", dist.Normal(mu), obs=Y)

    assert from_numpyro(model).generative().observed == ["y"]


def test_draws_that_numpyro_keeps_off_a_boundary_are_no_point_mass():
    model = from_numpyro(lambda: numpyro.sample("p", dist.Beta(0.02, 0.02)))
    drawn = model.draw_values(200, np.random.default_rng(0), {})["p"]
    assert (drawn == drawn.max()).sum() > 20
    assert not find_point_masses(drawn)[drawn == drawn.max()].any()


def test_a_model_is_read_even_if_most_starting_points_are_invalid():
    model = from_numpyro(
        lambda: numpyro.sample("y", dist.Normal(0, numpyro.sample("s", dist.Normal()) - 5), obs=Y)
    )
    expected = stats.norm.logpdf(7) + stats.norm.logpdf(Y, 0, 2).sum()
    assert_allclose(model.log_density(np.array([[7.0], [0]])), [expected, np.nan])


def test_the_users_compiled_code_and_ours_each_keep_their_own_bits():
    before, after = Y + 0.1, Y + 0.2

    def compiled(y):
        return jax.jit(lambda mu: dist.Normal(mu).log_prob(y).sum()).lower(1.0).compile()

    def program():
        mu = numpyro.sample("mu", dist.Normal())
        numpyro.sample("before", dist.Normal(mu), obs=before)
        numpyro.sample("after", dist.Normal(mu), obs=after)

    users, model = [compiled(before)], from_numpyro(program)
    expected = stats.norm.logpdf(np.r_[0, before, after], X).sum(1)
    assert_allclose(model.log_density(X), expected, 1e-13)
    users.append(compiled(after))
    assert [own(1.0).dtype for own in users] == ["float32"] * 2
