"""A third opinion: SciPy's densities, integrated numerically, over the whole catalogue."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_expit, logsumexp, xlogy

import analytic
from validation import _exact
from validation._catalogue.families import FAMILIES
from validation._catalogue.strategies import MODERATE, cases
from validation._catalogue.twins import next_design


def dirichlet(theta, alpha):
    centre = np.full(len(alpha), 1 / len(alpha))
    return stats.dirichlet.logpdf(centre, alpha) + xlogy(alpha - 1, theta / centre).sum(-1)


# For each family: the prior's log density, and the log likelihood of one observation.
MODELS = {
    "beta-bernoulli": (
        lambda t, alpha, beta: stats.beta.logpdf(t, alpha, beta),
        lambda t, y: stats.bernoulli.logpmf(y, t),
    ),
    "beta-binomial": (
        lambda t, alpha, beta: stats.beta.logpdf(t, alpha, beta),
        lambda t, y, n: stats.binom.logpmf(y, n, t),
    ),
    "dirichlet-categorical": (dirichlet, lambda t, y: np.log(t[:, int(y)])),
    "dirichlet-multinomial": (
        dirichlet,
        lambda t, y: (
            stats.multinomial.logpmf(y, y.sum(), np.full(len(y), 1 / len(y)))
            + xlogy(y, t * len(y)).sum(-1)
        ),
    ),
    "normal-normal": (
        lambda m, mu0, sigma0: stats.norm.logpdf(m, mu0, sigma0),
        lambda m, y, sigma: stats.norm.logpdf(y, m, sigma),
    ),
    "gamma-poisson": (
        lambda lam, shape, rate: stats.gamma.logpdf(lam, shape, scale=1 / rate),
        lambda lam, y, exposure: stats.poisson.logpmf(y, lam * exposure),
    ),
}
# The grids below have two dimensions at most, and resolve no peak narrower than these give.
REACH = replace(MODERATE, faces=3, observations=8, trials=(0, 1.5))


def grid(case):
    """Nodes and log weights of the trapezoid rule in unconstrained space."""
    ((name, parameter),) = _exact.parameters(case.prior).items()
    if parameter.support in ("real", "positive"):
        to_line = np.log if parameter.support == "positive" else np.asarray
        leaves = [leaf for _, leaf in _exact.leaves(case.posterior)]
        ends = to_line([leaf.quantile([1e-13, 1 - 1e-13])[name] for leaf in leaves])
        x, step = np.linspace(ends.min(), ends.max(), 100_001, retstep=True)
        if parameter.support == "real":
            return x, np.full(len(x), np.log(step))
        return np.exp(x), x + np.log(step)
    faces = parameter.shape[0] if parameter.shape else 2
    # Breaking a stick at expit(sinh(s)): dense in the middle, and far into both tails.
    s, step = np.linspace(-4.25, 4.25, 701 if faces == 3 else 20_001, retstep=True)
    x = np.sinh(s)
    p, q, log_w = expit(x), expit(-x), log_expit(x) + log_expit(-x) + np.log(step * np.cosh(s))
    if faces == 2:
        return np.stack([p, q], -1) if parameter.shape else p, log_w
    nodes = np.stack(np.broadcast_arrays(p[:, None], np.outer(q, p), np.outer(q, q)), -1)
    return nodes.reshape(-1, 3), np.add.outer(log_w + np.log(q), log_w).ravel()


def log_joint(case, nodes):
    prior, likelihood = MODELS[case.family]
    each = [w + prior(nodes, **_exact.hyperparameters(p)) for w, p in _exact.leaves(case.prior)]
    observations = (
        dict(zip(case.data, row, strict=True)) for row in zip(*case.data.values(), strict=True)
    )
    return logsumexp(each, axis=0) + sum(likelihood(nodes, **row) for row in observations)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mixture", [False, True], ids=["single", "mixture"])
@settings(max_examples=10)
@given(data=st.data())
def test_closed_forms_match_quadrature(family, mixture, data):
    case = data.draw(cases(FAMILIES[family], mixture=mixture, reach=REACH))
    nodes, log_weights = grid(case)
    (name,) = case.posterior.mean()
    assert_allclose(logsumexp(case.posterior.logpdf(nodes) + log_weights), 0, atol=1e-6)

    log_mass = log_joint(case, nodes) + log_weights
    assert_allclose(case.log_evidence, logsumexp(log_mass), atol=1e-6)
    mass = np.exp(log_mass - logsumexp(log_mass))
    mean, cov = mass @ nodes, np.cov(nodes.T, aweights=mass, bias=True)
    assert_allclose(case.posterior.mean()[name], mean, atol=1e-5 * np.sqrt(cov.max()))
    assert_allclose(case.posterior.cov()[name], cov, atol=1e-4 * cov.max())
    assert_allclose(case.posterior.var()[name], np.diag(np.atleast_2d(cov)).squeeze(), rtol=1e-4)

    design = next_design(case)
    predictive = case.posterior.predictive(**design)
    y, known = predictive.sample(seed=0), {k: v for k, v in design.items() if k in case.data}
    expected = mass @ np.exp(MODELS[family][1](nodes, y, **known))
    assert_allclose(np.exp(predictive.logpdf(y)), expected, rtol=1e-5)


def mixed(first, second):
    return analytic.Mixture([first, second], [0.3, 0.7])


ROWS_OF_FIVE = np.array([row for row in product(range(6), repeat=3) if sum(row) == 5])
LINE = np.linspace(-40, 40, 8001)


@pytest.mark.parametrize(
    ("family", "first", "second", "design", "outcomes", "step"),
    [
        ("BetaBernoulli", (2, 5), (9, 1), {}, np.arange(-1, 3), 1),
        ("BetaBinomial", (2, 5), (9, 1), {"n": 7}, np.arange(-1, 10), 1),
        ("DirichletCategorical", ([2, 5, 1],), ([9, 1, 3],), {}, np.arange(-1, 5), 1),
        ("DirichletMultinomial", ([2, 5, 1],), ([9, 1, 3],), {"n": 5}, ROWS_OF_FIVE, 1),
        ("NormalNormal", (-2, 0.5), (3, 2), {"sigma": 1.5}, LINE, 0.01),
        ("GammaPoisson", (2, 3), (9, 2), {"exposure": 2.5}, np.arange(-1, 200), 1),
    ],
)
def test_predictive_moments_are_those_of_its_density(family, first, second, design, outcomes, step):
    first, second = getattr(analytic, family)(*first), getattr(analytic, family)(*second)
    for prior in first, mixed(first, second):
        predictive = prior.predictive(**design)
        mass = step * np.exp(predictive.logpdf(outcomes))
        assert_allclose(mass.sum(), 1)
        assert_allclose(predictive.mean(), mass @ outcomes)
        assert_allclose(predictive.var(), mass @ (outcomes - mass @ outcomes) ** 2)
        assert_allclose(predictive.sample(100_000, seed=0).std(0), predictive.sd(), rtol=0.02)
