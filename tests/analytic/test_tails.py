"""CDFs and quantiles in both tails, at any shape, against integrals of the density in mpmath."""

import itertools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr

from analytic import (
    BetaBernoulli,
    GammaPoisson,
    InverseGammaNormal,
    InverseWishartNormal,
    Mixture,
    NormalInverseGamma,
)

mp = mpmath.MPContext()
mp.dps = 50
SCORES = [-8, -4.6, -1, -0.01, 0, 4.6]
RULE = list(zip(*np.polynomial.legendre.leggauss(40), strict=True))


def integral(function, start, stop):
    middle, half = (mp.mpf(start) + stop) / 2, (mp.mpf(stop) - start) / 2
    return abs(half) * sum(weight * function(middle + half * node) for node, weight in RULE)


def level_at(log_density, x, centre, sd):
    """Of a nearly normal density, which has nothing left 10 sds further out."""
    tail = integral(lambda t: mp.exp(log_density(t)), x, x + np.copysign(10 * sd, x - centre))
    return tail if x < centre else 1 - tail


def gamma_density(shape):
    a = mp.mpf(shape)
    constant = mp.loggamma(a)
    return lambda t: (a - 1) * mp.log(t) - t - constant


def assert_tail(prior, name, x, level, sd):
    # Next to 1, a float holds a level only to its last digit.
    level = float(level)
    assert abs(prior.cdf({name: x})[name] - level) <= 1e-6 * min(level, 1 - level) + 2e-16 * level
    if 1e-300 < level < 1 - 1e-8:
        assert_allclose(prior.quantile(level)[name], x, rtol=1e-15, atol=1e-7 * sd)


@pytest.mark.parametrize("shape", [1e3, 99_999, 1e5, 1e6, 1e7, 1e9, 1e12, 1e15])
def test_gamma_and_inverse_gamma_of_large_shape(shape):
    density, sd = gamma_density(shape), shape**0.5
    for score in [*SCORES, 8]:
        x = shape + score * sd
        level = level_at(density, x, shape, sd)
        assert_tail(GammaPoisson(shape, 4), "lam", x / 4, level, sd / 4)
        assert_tail(InverseGammaNormal(shape, x), "sigma2", 1.0, 1 - level, 1 / sd)


@pytest.mark.parametrize("shape", [1e-6, 0.01, 1, 30])
@pytest.mark.parametrize("x", [1e-9, 0.1, 5, 35])
def test_gamma_and_inverse_gamma_of_small_shape(shape, x):
    below = mp.gammainc(shape, 0, x, regularized=True)
    above = mp.gammainc(shape, x, mp.inf, regularized=True)
    assert_tail(GammaPoisson(shape, 1), "lam", x, below, x)
    assert_tail(InverseGammaNormal(shape, x), "sigma2", 1.0, above, 1)


@pytest.mark.parametrize(
    "shapes",
    [
        (1e3, 1e12),
        (9e7, 9e7),
        (1e8, 1e8),
        (1e8, 1e15),
        (1e12, 1e9),
        (1e12, 1e12),
        (1e15, 1e15),
        (1e15, 3e15),
    ],
)
def test_beta(shapes):
    a, b = map(mp.mpf, shapes)
    constant = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    mean, sd = float(a / (a + b)), float(mp.sqrt(a * b / (a + b) ** 3))
    for score in SCORES:
        x = mean + score * sd
        level = level_at(
            lambda t: (a - 1) * mp.log(t) + (b - 1) * mp.log(1 - t) - constant, x, mean, sd
        )
        assert_tail(BetaBernoulli(*shapes), "theta", x, level, sd)


@pytest.mark.parametrize("shape", [1e3, 1e7, 1e12, 1e15])
def test_student_t(shape):
    df = 2 * mp.mpf(shape)
    constant = mp.loggamma((df + 1) / 2) - mp.loggamma(df / 2) - mp.log(df * mp.pi) / 2
    for x in SCORES:
        level = level_at(lambda t: constant - (df + 1) / 2 * mp.log1p(t * t / df), x, 0, 1)
        assert_tail(NormalInverseGamma(0, 1, shape, shape), "mu", x, level, 1)


# At any df, the rule that integrates a covariance's CDF is less exact at a strong correlation.
@pytest.mark.parametrize(("rho", "slack"), [(0.3, 0), (0.9, 0), (0.99, 1e-8)])
@pytest.mark.parametrize("score", [-4.6, 0.5, 4.6])
def test_the_entries_of_a_covariance(rho, slack, score):
    df = 1e12
    prior = InverseWishartNormal(df, df * np.array([[1, rho], [rho, 1]]))
    x = prior.mean()["cov"] + score * prior.sd()["cov"]
    # With G ~ Gamma(a), a variance is df / 2G, and the covariance is that times a Student-t, which
    # is normal to ten digits here.
    a = (df - 1) / 2
    density, spread = gamma_density(a), np.sqrt((1 - rho**2) / df)
    edges = a + np.sqrt(a) * np.linspace(-12, 12, 13)
    covariance = sum(
        integral(
            lambda g: mp.exp(density(g)) * mp.ncdf((2 * g * x[0, 1] / df - rho) / spread), *ends
        )
        for ends in itertools.pairwise(edges)
    )
    variance = 1 - level_at(density, df / 2 / x[0, 0], a, np.sqrt(a))
    expected = np.array([variance, covariance], float)
    error = prior.cdf(x)["cov"][0] - expected
    assert np.all(abs(error) <= 1e-4 * np.minimum(expected, 1 - expected) + slack)


def test_still_larger_shapes_are_normal():
    prior = BetaBernoulli(1e18, 3e18)
    x = 0.25 + np.array(SCORES) * prior.sd()["theta"]
    assert_allclose(prior.cdf(x)["theta"], ndtr(SCORES), rtol=1e-5)
    assert GammaPoisson(1e50, 1).cdf([0.9e50, 1e50, 1.1e50])["lam"].tolist() == [0, 0.5, 1]


def test_large_and_small_shapes_in_one_batch_and_at_the_ends():
    for family, name in (GammaPoisson, "lam"), (InverseGammaNormal, "sigma2"):
        prior = family([2, 1e12], 3)
        assert prior.cdf([[-1], [0], [np.inf]])[name].tolist() == [[0, 0], [0, 0], [1, 1]]
        assert prior.quantile([0, 1])[name].tolist() == [[0, 0], [np.inf, np.inf]]
        assert_allclose(prior.cdf(prior.quantile(1e-7))[name], 1e-7, rtol=1e-6)
    mixture = Mixture([GammaPoisson(1e12, 1), GammaPoisson(2e12, 1)])
    assert_allclose(mixture.quantile(ndtr(-4.6) / 2)["lam"], 1e12 - 4.6e6, atol=10, rtol=0)
