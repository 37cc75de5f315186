"""A predictive's CDF is held to its density, which comes from the evidence by another route."""

import numpy as np
import pytest
from scipy import integrate, stats

from analytic import (
    BetaBinomial,
    GammaPoisson,
    Hierarchy,
    Mixture,
    NormalNormal,
    PointMass,
)
from validation._references.families import FAMILIES
from validation._references.numbers import next_design

LEVELS = np.array([0.02, 0.4, 0.93])


def predictives(entry):
    case = entry.case()
    spike = PointMass(entry.formula, **case.posterior.sample(seed=0))
    each = case.posterior, spike, Mixture([case.prior, spike], [2, 1])
    return [prior.predictive(**next_design(case)) for prior in each]


@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
def test_the_cdf_is_the_integral_of_the_density(entry):
    for predictive in predictives(entry):
        at = predictive.quantile(LEVELS)
        levels = predictive.cdf(at)
        # A row has no density of one entry, so its draws stand in for that.
        draws = predictive.sample((20_000, 1), 0)
        np.testing.assert_allclose((draws <= at).mean(0), levels, atol=0.015)
        if entry.discrete:
            assert np.all(predictive.cdf(at - 1).T < LEVELS)
            assert np.all(levels.T >= LEVELS)
        else:
            np.testing.assert_allclose(levels.T - LEVELS, 0, atol=1e-12)
        if at.ndim == 1 and entry.discrete:
            summed = np.exp(predictive.logpdf(np.arange(at[-1] + 1))).cumsum()
            np.testing.assert_allclose(summed[at.astype(int)], levels, atol=1e-9)
        elif at.ndim == 1:
            # The rule adapts, since a uniform's density has a jump.
            area, _ = integrate.quad(
                lambda y, p=predictive: np.exp(p.logpdf(y)), at[0], at[-1], limit=200
            )
            assert area == pytest.approx(levels[-1] - levels[0], abs=1e-6)
        ends = np.multiply.outer([-np.inf, np.inf], np.ones(at.shape[1:]))
        np.testing.assert_allclose(predictive.cdf(ends).T - [0, 1], 0, atol=1e-12)


def test_levels_that_fall_on_a_step_and_the_ends():
    die = BetaBinomial(1, 1).predictive(n=9)
    assert die.quantile([0, 0.1, 0.5, 0.51, 1]).tolist() == [0, 0, 4, 5, 9]
    assert GammaPoisson(3, 2).predictive().quantile(1) == np.inf
    assert NormalNormal(0, 1).predictive(sigma=1).quantile([0, 1]).tolist() == [-np.inf, np.inf]


def test_a_billion_trials_and_an_array_of_priors():
    many = BetaBinomial(3, 7).predictive(n=10**9)
    assert many.quantile(0.3) / 1e9 == pytest.approx(stats.beta.ppf(0.3, 3, 7), rel=1e-7)
    several = BetaBinomial([0.05, 2, 40], 0.3).predictive(n=[[5], [60]])
    expected = stats.betabinom([[5], [60]], [0.05, 2, 40], 0.3)
    np.testing.assert_allclose(several.cdf(4), expected.cdf(4), atol=1e-10)
    assert several.quantile([0.3]).tolist() == [expected.ppf(0.3).tolist()]


def test_under_a_hyperprior():
    # A normal hyperprior on the centre leaves a new group's observation normal.
    prior = Hierarchy(NormalNormal, {"mu0": "Normal(0, 3)"}, sigma0=2)
    found = prior.update([4.0], sigma=1, groups=True).predictive(sigma=1)
    expected = stats.norm(4 * 9 / 14, np.sqrt(9 * 5 / 14 + 5))
    assert found.quantile(LEVELS) == pytest.approx(expected.ppf(LEVELS), abs=1e-4)
    shapes = Hierarchy(BetaBinomial, {"alpha": "Exponential(1)"}, beta=3)
    counts = shapes.update([1, 4], n=9, groups=True).predictive(n=6)
    summed = np.exp(counts.logpdf(np.arange(7))).cumsum()
    assert counts.cdf([0, 3]) == pytest.approx(summed[[0, 3]], abs=1e-5)
    assert counts.quantile(0.8) == summed.searchsorted(0.8)
