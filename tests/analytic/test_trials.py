"""Two arms, and a prior's worth. The published numbers are from the reference pages of RBesT."""

import numpy as np
import pytest
from scipy import integrate, stats

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaExponential,
    GammaPoisson,
    InputError,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    PointMass,
    UniformPareto,
    difference,
    effective_sample_size,
    ratio,
)

BETAS = Mixture([BetaBinomial(1, 1), BetaBinomial(10, 2)], [0.2, 0.8])
NORMALS = Mixture([NormalNormal(0, 2), NormalNormal(3, 4)])


def gammas(family):
    return Mixture([family(20, 4), family(50, 10)], [0.3, 0.7])


def test_published_differences():
    plain = difference(BetaBinomial(11, 4), BetaBinomial(8, 7))
    assert plain.sf(0) == pytest.approx(0.8817696, abs=1e-7)
    assert plain.cdf(0.3) - plain.cdf(0) == pytest.approx(0.6005884, abs=1e-6)
    robust = Mixture([BetaBinomial(20, 50), BetaBinomial(1, 1)], [0.75, 0.25])
    mixed = difference(BetaBinomial(30, 50), robust)
    assert mixed.cdf([0, 0.2]) == pytest.approx([0.2467158, 0.9025757], abs=1e-6)
    # RBesT's own search for a quantile stops at about four digits.
    assert mixed.interval() == pytest.approx([-0.5257954, 0.2877204], abs=2e-4)


@pytest.mark.parametrize(
    ("prior", "options", "expected"),
    [
        (BetaBinomial(5, 15), {}, 20),
        (BETAS, {}, 7.65152),
        (BETAS, {"method": "moment"}, 3.161034),
        (NORMALS, {"sigma": 10}, 10.82796),
        (NORMALS, {"sigma": 20}, 43.31185),
        (NORMALS, {"sigma": 10, "method": "moment"}, 8.163265),
        (gammas(GammaPoisson), {}, 7.159378),
        (gammas(GammaExponential), {}, 34.93388),
    ],
)
def test_published_sample_sizes(prior, options, expected):
    assert effective_sample_size(prior, **options) == pytest.approx(expected, rel=2e-6)


def test_ten_more_trials_add_ten_on_average():
    prior = Mixture([BetaBinomial(1.02, 11.5), BetaBinomial(400, 90), BetaBinomial(3, 1.1)])
    after = [effective_sample_size(prior.update(y, n=10)) for y in range(11)]
    chances = np.exp(prior.predictive(n=10).logpdf(np.arange(11)))
    assert chances @ after == pytest.approx(effective_sample_size(prior) + 10, rel=1e-7)


@pytest.mark.parametrize("sds", [(1, 2), (1e-6, 5), (5, 1e-6)])
def test_a_difference_of_normals_however_unlike_their_widths(sds):
    found = difference(NormalNormal(3, sds[0]), NormalNormal(1, sds[1]))
    expected, levels = stats.norm(2, np.hypot(*sds)), np.array([1e-6, 0.025, 0.5, 0.9])
    assert found.cdf(expected.ppf(levels)) == pytest.approx(levels, abs=1e-10)
    assert found.quantile(levels) == pytest.approx(expected.ppf(levels), abs=1e-5)
    assert found.quantile([0, 1]).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("shapes", [(3, 8), (0.3, 0.5), (4000, 2)])
def test_a_ratio_of_rates_is_beta_prime(shapes):
    found = ratio(GammaPoisson(shapes[0], 2), GammaPoisson(shapes[1], 5))
    expected, levels = stats.betaprime(*shapes, scale=2.5), np.array([0.001, 0.3, 0.975])
    assert found.cdf(expected.ppf(levels)) == pytest.approx(levels, abs=1e-9)
    assert found.quantile(levels) == pytest.approx(expected.ppf(levels), rel=1e-6)
    assert found.cdf([-1, 0]) == pytest.approx([0, 0], abs=1e-12)
    assert stats.kstest(found.sample(2000, 0), expected.cdf).pvalue > 0.001


def test_a_relative_risk_and_a_point_mass():
    first, second = stats.beta(0.5, 12), stats.beta(3, 0.5)
    expected = integrate.quad(lambda u: first.cdf(0.1 * second.ppf(u)), 0, 1, epsabs=1e-12)[0]
    assert ratio(BetaBinomial(0.5, 12), BetaBinomial(3, 0.5)).cdf(0.1) == pytest.approx(expected)
    null = Mixture([PointMass(BetaBinomial, theta=0.5), BetaBinomial(1, 1)])
    # A quarter of the time they tie, and the rest is symmetric.
    assert difference(null, null).sf(0) == pytest.approx(0.375)
    assert difference(null, null).quantile(0.5) == pytest.approx(0, abs=1e-12)


def test_one_of_two_parameters():
    arms = NormalInverseGamma(0, 1, 3, 2), NormalInverseGamma(5, 1, 4, 6)
    assert difference(*arms).quantile(0.5) == pytest.approx(-5)
    assert ratio(*arms, "sigma2").cdf(0.7) == pytest.approx(stats.betaprime.cdf(2.1, 4, 3))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ratio(NORMALS, NORMALS), "may be negative"),
        (lambda: difference(BETAS, NORMALS), "not in both arms"),
        (lambda: difference(BetaBinomial([1, 2], 1), BETAS), "must be one"),
        (lambda: difference(*[DirichletMultinomial([1, 2])] * 2), "is an array"),
        (lambda: difference(*[BetaBinomial(9, 0.01)] * 2), "than floats can tell"),
        (lambda: ratio(BETAS, PointMass(BetaBinomial, theta=0)), "point mass at 0"),
        (lambda: effective_sample_size(BetaBinomial(0.5, 0.5)), "shape below 1"),
        (lambda: effective_sample_size(GammaExponential(0.5, 1)), "negative ELIR"),
        (lambda: effective_sample_size(Mixture([BetaBinomial(1, b) for b in (1, 30)])), "negative"),
        (lambda: effective_sample_size(NORMALS), "sigma: is needed"),
        (lambda: effective_sample_size(BETAS, "morita"), "method"),
        (lambda: effective_sample_size(UniformPareto(1, 1)), "must be one of"),
    ],
)
def test_what_has_no_answer_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()
