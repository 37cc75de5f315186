"""A third opinion: SciPy's densities, integrated numerically, over the whole catalogue."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_expit, logsumexp, xlogy

import analytic
from validation._catalogue.strategies import MODERATE, cases
from validation._core.arrays import join
from validation._core.support import REAL
from validation._references import priors
from validation._references.entry import Form
from validation._references.families import FAMILIES
from validation._references.numbers import next_design


def dirichlet(theta, alpha):
    centre = np.full(len(alpha), 1 / len(alpha))
    return stats.dirichlet.logpdf(centre, alpha) + xlogy(alpha - 1, theta / centre).sum(-1)


def beta(theta, alpha, beta):
    return stats.beta.logpdf(theta, alpha, beta)


def gamma(lam, shape, rate):
    return stats.gamma.logpdf(lam, shape, scale=1 / rate)


def normal(x, mean, variance):
    return stats.norm.logpdf(x, mean, np.sqrt(variance))


def variance(sigma2, shape, scale):
    return stats.invgamma.logpdf(sigma2, shape, scale=scale)


def mean_and_variance(mu, sigma2, mu0, kappa0, shape, scale):
    return normal(mu, mu0, sigma2 / kappa0) + variance(sigma2, shape, scale)


# For each family: the prior's log density, and the log likelihood of one observation. Vectors and
# matrices have one entry here; test_accuracy.py and the twins cover larger ones.
MODELS = {
    "beta-bernoulli": (beta, lambda theta, y: stats.bernoulli.logpmf(y, theta)),
    "beta-binomial": (beta, lambda theta, y, n: stats.binom.logpmf(y, n, theta)),
    "beta-geometric": (beta, lambda theta, y: stats.geom.logpmf(y, theta)),
    "beta-negative-binomial": (beta, lambda theta, y, r: stats.nbinom.logpmf(y, r, theta)),
    "dirichlet-categorical": (dirichlet, lambda theta, y: np.log(theta[:, int(y)])),
    "dirichlet-multinomial": (
        dirichlet,
        lambda theta, y: (
            stats.multinomial.logpmf(y, y.sum(), np.full(len(y), 1 / len(y)))
            + xlogy(y, theta * len(y)).sum(-1)
        ),
    ),
    "gamma-poisson": (gamma, lambda lam, y, exposure: stats.poisson.logpmf(y, lam * exposure)),
    "gamma-exponential": (
        gamma,
        lambda lam, y, censored=0: (stats.expon.logsf if censored else stats.expon.logpdf)(
            y, scale=1 / lam
        ),
    ),
    "gamma-gamma": (gamma, lambda lam, y, k: gamma(y, k, lam)),
    "gamma-pareto": (gamma, lambda lam, y, minimum: stats.pareto.logpdf(y, lam, scale=minimum)),
    "gamma-weibull": (
        gamma,
        lambda lam, y, k, censored=0: (
            stats.weibull_min.logsf if censored else stats.weibull_min.logpdf
        )(y, k, scale=lam ** (-1 / k)),
    ),
    "uniform-pareto": (
        lambda upper, shape, minimum: stats.pareto.logpdf(upper, shape, scale=minimum),
        lambda upper, y: stats.uniform.logpdf(y, 0, upper),
    ),
    "normal-normal": (
        lambda mu, mu0, sigma0: normal(mu, mu0, sigma0**2),
        lambda mu, y, sigma: normal(y, mu, sigma**2),
    ),
    "inverse-gamma-normal": (variance, lambda sigma2, y, mu: normal(y, mu, sigma2)),
    "normal-inverse-gamma": (mean_and_variance, lambda mu, sigma2, y: normal(y, mu, sigma2)),
    "log-normal-inverse-gamma": (
        mean_and_variance,
        lambda mu, sigma2, y: normal(np.log(y), mu, sigma2) - np.log(y),
    ),
    "multivariate-normal-mean": (
        lambda mu, mu0, cov0: normal(mu, mu0, cov0),
        lambda mu, y, cov: normal(y, mu, cov),
    ),
    "inverse-wishart-normal": (
        lambda cov, df, scale: variance(cov, df / 2, scale / 2),
        lambda cov, y, mu: normal(y, mu, cov),
    ),
    "normal-inverse-wishart": (
        lambda mu, cov, mu0, kappa0, df, scale: mean_and_variance(
            mu, cov, mu0, kappa0, df / 2, scale / 2
        ),
        lambda mu, cov, y: normal(y, mu, cov),
    ),
    "linear-regression": (
        lambda coef, sigma2, precision, **rest: mean_and_variance(
            coef, sigma2, kappa0=precision, **rest
        ),
        lambda coef, sigma2, y, X: normal(y, X * coef, sigma2),
    ),
    "linear-gaussian": (
        lambda coef, mu0, cov0: normal(coef, mu0, cov0),
        lambda coef, y, X, sigma: normal(y, X * coef, sigma**2),
    ),
}
# The grids below have two dimensions at most, and resolve no peak narrower than these give.
REACH = replace(MODERATE, faces=3, dimension=1, observations=8, trials=(0, 1.5))


def line(leaf, name, support, points):
    """Nodes and log weights of the trapezoid rule: dense in the middle, and far into both tails."""
    s, step = np.linspace(-6, 6, points, retstep=True)
    least, *ends = leaf.quantile([0, 0.2, 0.8])[name].ravel()
    low, high = ends if support == REAL else np.log(ends - least)
    x = (low + high) / 2 + (high - low) / 4 * np.sinh(s)
    log_weights = np.log((high - low) / 4 * np.cosh(s) * step)
    if support == REAL:
        return x, log_weights
    return least + np.exp(x[abs(x) < 150]), (x + log_weights)[abs(x) < 150]


def grid(leaf):
    parameters = priors.parameters(leaf)
    if "theta" not in parameters:
        points = 20_001 if len(parameters) == 1 else 201
        lines = [line(leaf, name, p.support, points) for name, p in parameters.items()]
        nodes, logs = (np.meshgrid(*each) for each in zip(*lines, strict=True))
        return dict(zip(parameters, map(np.ravel, nodes), strict=True)), sum(logs).ravel()
    shape = parameters["theta"].shape
    # Breaking a stick at expit(sinh(s)).
    s, step = np.linspace(-4.25, 4.25, 401 if shape == (3,) else 20_001, retstep=True)
    x = np.sinh(s)
    p, q, log_w = expit(x), expit(-x), log_expit(x) + log_expit(-x) + np.log(step * np.cosh(s))
    if shape != (3,):
        return (
            ({"theta": np.stack([p, q], -1)}, log_w)
            if shape
            else ({"theta": p[p < 1]}, log_w[p < 1])
        )
    nodes = np.stack(np.broadcast_arrays(p[:, None], np.outer(q, p), np.outer(q, q)), -1)
    return {"theta": nodes.reshape(-1, 3)}, np.add.outer(log_w + np.log(q), log_w).ravel()


def squeezed(named):
    return {key: np.squeeze(value) for key, value in named.items()}


def log_joint(case, leaf, nodes):
    prior, likelihood = MODELS[case.family]
    rows = (dict(zip(case.data, row, strict=True)) for row in zip(*case.data.values(), strict=True))
    fit = sum(likelihood(**nodes, **squeezed(row)) for row in rows)
    return prior(**nodes, **squeezed(priors.hyperparameters(leaf))) + fit


def integrate(case):
    """Nodes with their joint log masses, from a grid for each component."""
    grids, logs = [], []
    for log_weight, leaf in priors.leaves(case.prior):
        posterior = leaf.update(**case.data)
        nodes, log_weights = grid(posterior)
        shapes = {name: p.shape for name, p in priors.parameters(leaf).items()}
        density = posterior.logpdf({n: v.reshape(-1, *shapes[n]) for n, v in nodes.items()})
        assert_allclose(logsumexp(density + log_weights), 0, atol=1e-6)
        grids.append(nodes)
        logs.append(log_weight + log_joint(case, leaf, nodes) + log_weights)
    return join(grids), np.concatenate(logs)


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data(), form=st.sampled_from([Form.SINGLE, Form.MIXTURE]))
@np.errstate(all="ignore")
def test_closed_forms_match_quadrature(family, data, form):
    case = data.draw(cases(FAMILIES[family], form=form, reach=REACH))
    posterior = case.posterior
    # A variance that barely exists lies in tails beyond any grid.
    tails = [priors.hyperparameters(leaf) for _, leaf in priors.leaves(posterior)]
    heavy = "rate" not in tails[0] and any(t.get("shape", t.get("df", 99) / 2) < 4 for t in tails)
    assume(not heavy or len(posterior.mean()) == 1)
    nodes, log_mass = integrate(case)
    assert_allclose(case.log_evidence, logsumexp(log_mass), atol=1e-6)
    mass = np.exp(log_mass - logsumexp(log_mass))
    for name, values in () if heavy else nodes.items():
        mean, cov = mass @ values, np.cov(values.T, aweights=mass, bias=True)
        assert_allclose(posterior.mean()[name].squeeze(), mean, atol=1e-5 * np.sqrt(cov.max()))
        assert_allclose(posterior.cov()[name].squeeze(), cov, atol=1e-4 * cov.max())
        assert_allclose(posterior.var()[name].ravel(), np.diag(np.atleast_2d(cov)), rtol=1e-4)

    design = next_design(case)
    predictive = posterior.predictive(**design)
    draws = predictive.sample(9, seed=0)
    y = draws[draws.reshape(9, -1)[:, 0].argsort()[4]]
    if family == "uniform-pareto":  # a y above a minimum would put a step within a grid
        y = min(t["minimum"] for t in tails) / 2
    known = {key: value for key, value in design.items() if key in case.data}
    expected = mass @ np.exp(MODELS[family][1](**nodes, **squeezed({"y": y} | known)))
    assert_allclose(np.exp(predictive.logpdf(y)), expected, rtol=1e-5)


def mixed(first, second):
    return analytic.Mixture([first, second], [0.3, 0.7])


ROWS_OF_FIVE = np.array([row for row in product(range(6), repeat=3) if sum(row) == 5])
LINE = np.linspace(-40, 40, 8001)
TIMES = np.arange(0.0005, 80, 0.001)
ONE = [[1.0]]


@pytest.mark.parametrize(
    ("family", "first", "second", "design", "outcomes", "step"),
    [
        ("BetaBernoulli", (2, 5), (9, 1), {}, np.arange(-1, 3), 1),
        ("BetaBinomial", (2, 5), (9, 1), {"n": 7}, np.arange(-1, 10), 1),
        ("DirichletCategorical", ([2, 5, 1],), ([9, 1, 3],), {}, np.arange(-1, 5), 1),
        ("DirichletMultinomial", ([2, 5, 1],), ([9, 1, 3],), {"n": 5}, ROWS_OF_FIVE, 1),
        ("NormalNormal", (-2, 0.5), (3, 2), {"sigma": 1.5}, LINE, 0.01),
        ("GammaPoisson", (2, 3), (9, 2), {"exposure": 2.5}, np.arange(-1, 200), 1),
        ("BetaGeometric", (12, 5), (19, 30), {}, np.arange(-1, 2000), 1),
        ("BetaNegativeBinomial", (12, 5), (19, 30), {"r": 2.5}, np.arange(-1, 2000), 1),
        ("GammaExponential", (12, 9), (19, 30), {}, TIMES, 0.001),
        ("GammaGamma", (12, 9), (19, 20), {"k": 3}, TIMES, 0.001),
        ("GammaWeibull", (12, 9), (19, 20), {"k": 2.5}, TIMES, 0.001),
        ("UniformPareto", (9, 2), (12, 3), {}, TIMES, 0.001),
        ("InverseGammaNormal", (9, 7), (12, 30), {"mu": 2}, LINE, 0.01),
        ("NormalInverseGamma", (-2, 0.5, 9, 7), (3, 2, 12, 30), {}, LINE, 0.01),
        ("MultivariateNormalMean", ([-2], ONE), ([3], [[4]]), {"cov": [[2]]}, LINE[:, None], 0.01),
        ("InverseWishartNormal", (18, [[9]]), (25, [[60]]), {"mu": [2]}, LINE[:, None], 0.01),
        ("NormalInverseWishart", ([1], 2, 18, [[9]]), ([3], 1, 25, ONE), {}, LINE[:, None], 0.01),
        ("LinearRegression", ([1], [[2]], 9, 7), ([3], ONE, 12, 3), {"X": [1.5]}, LINE, 0.01),
        ("LinearGaussian", ([1], [[2]]), ([3], ONE), {"X": [1.5], "sigma": 2}, LINE, 0.01),
    ],
)
def test_predictive_moments_are_those_of_its_density(family, first, second, design, outcomes, step):
    first, second = getattr(analytic, family)(*first), getattr(analytic, family)(*second)
    spike = analytic.PointMass(type(first), **first.mean())
    for prior in first, mixed(first, second), mixed(second, spike):
        predictive = prior.predictive(**design)
        mass = step * np.exp(predictive.logpdf(outcomes))
        assert_allclose(mass.sum(), 1, 1e-6)
        assert_allclose(predictive.mean(), mass @ outcomes, 1e-6)
        assert_allclose(predictive.var(), mass @ (outcomes - mass @ outcomes) ** 2, 1e-6)
        assert_allclose(predictive.sample(100_000, seed=0).std(0), predictive.sd(), rtol=0.02)
