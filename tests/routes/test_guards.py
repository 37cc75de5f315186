"""A NumPyro model is judged with the guards and the bits that its sampler would have."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import special, stats

from analytic import BetaBinomial
from validation import Case, check_model, from_function, from_numpyro

pytestmark = pytest.mark.slow
X = np.linspace(-1, 1, 40)
Y = ((X > 0) ^ np.isin(np.arange(40), [14, 17, 23, 26])).astype(int)
EPS = float(np.finfo(np.float32).eps)


def logistic(outlier):
    """The last row is a failure at x = `outlier`, where the other rows expect a success."""
    x, y = np.r_[X, outlier], np.r_[Y, 0]

    def model():
        b = numpyro.sample("b", dist.Normal(0, 5))
        numpyro.sample("y", dist.Bernoulli(jax.nn.sigmoid(b * x)), obs=y)

    return model


def by_hand(outlier, least=0.0):
    x, signs = np.r_[X, outlier], 2 * np.r_[Y, 0] - 1

    def log_density(b):
        logs = special.log_expit(signs * b * x)
        if least:
            chances = special.expit(b * x).clip(np.finfo(np.float32).tiny, 1 - least)
            logs = np.log(np.where(signs > 0, chances, 1 - chances))
        return stats.norm.logpdf(b, 0, 5) + logs.sum()

    return from_function(log_density, b="real")


def running_in(bits, model, *args):
    with jax.enable_x64(bits == 64):
        return from_numpyro(model, *args)


def share_that_moves(outlier, least):
    """The total variation between the two posteriors, on a grid."""
    grid = np.linspace(-15, 25, 2001)[:, None]
    a, b = (special.softmax(by_hand(outlier, each).log_density(grid)) for each in (0, least))
    return np.abs(a - b).sum() / 2


@pytest.mark.parametrize(
    ("bits", "outlier", "verdict"), [(32, 400, "fail"), (32, 1, "pass"), (64, 400, "pass")]
)
def test_a_guard_fails_a_model_only_if_it_changes_the_posterior(bits, outlier, verdict):
    share = share_that_moves(outlier, float(np.finfo(f"float{bits}").eps))
    assert share > 0.1 if verdict == "fail" else share < 1e-4
    found = check_model(running_in(bits, logistic(outlier)), by_hand(outlier))
    assert found.verdict == verdict
    if verdict == "fail":
        assert [finding.code for finding in found.findings] == ["guard-changes-posterior"]
        assert "in 32 bits, NumPyro clamps a probability" in found.cause


@pytest.mark.long
def test_a_reference_with_the_same_guard_agrees():
    model = running_in(32, logistic(400))
    assert check_model(model, model)
    assert check_model(model, by_hand(400, EPS))


@pytest.mark.long
def test_a_guard_is_judged_against_a_case_too():
    def coin(hits, trials):
        p = numpyro.sample("theta", dist.Beta(2.0, 2.0))
        numpyro.sample("y", dist.Binomial(trials, p), obs=hits)

    for hits, trials, verdict in [(7, 10, "pass"), (10**8 - 1, 10**8, "fail")]:
        case = Case(BetaBinomial(2, 2), [hits], n=trials)
        assert check_model(running_in(32, coin, hits, trials), case).verdict == verdict


def test_32_bits_that_ruin_the_posterior_fail():
    """Near 1e8, neighbouring numbers of 32 bits lie 8 apart."""
    origin = 1e8
    y = origin + np.linspace(0, 3, 20)

    def model():
        mu = numpyro.sample("mu", dist.Normal(0, 5))
        numpyro.sample("y", dist.Normal(jnp.asarray(origin) + mu), obs=y)

    def log_density(mu):
        return stats.norm.logpdf(mu, 0, 5) + stats.norm.logpdf(y - origin, mu).sum()

    found = check_model(running_in(32, model), from_function(log_density, mu="real"))
    assert found.verdict == "fail"
    assert "enable_x64" in found.message


def test_noise_from_32_bits_is_no_difference():
    """The terms of a count of 300,000 cancel, and leave about 0.1 nats of noise."""
    counts = 300_000 + 100 * np.arange(20)

    def model():
        numpyro.sample(
            "y", dist.Poisson(jnp.exp(numpyro.sample("a", dist.Normal(10, 5)))), obs=counts
        )

    def log_density(a):
        return stats.norm.logpdf(a, 10, 5) + stats.poisson.logpmf(counts, np.exp(a)).sum()

    assert check_model(running_in(32, model), from_function(log_density, a="real"))
