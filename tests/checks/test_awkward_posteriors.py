"""The checks on posteriors with point masses, heavy tails and matrices. Draws are SciPy's."""

import numpy as np
import pytest
from scipy import stats

import pp_models
from analytic import (
    BetaBinomial,
    InverseGammaNormal,
    InverseWishartNormal,
    Mixture,
    NormalNormal,
    PointMass,
)
from validation import Case, check_draws
from validation._sampled.twins import check_twin_density

SHAPE = 4, 2000
THIRD, TWO_THIRDS = (PointMass(BetaBinomial, theta=k / 3) for k in (1, 2))
SPIKED = Case(Mixture([THIRD, BetaBinomial(2, 5)], [0.3, 0.7]), [], n=1)
LIGHT_SLAB = Case(Mixture([THIRD, BetaBinomial(2, 5)], [0.97, 0.03]), [], n=1)
EITHER = Case(Mixture([THIRD, TWO_THIRDS], [0.3, 0.7]), [], n=1)


def spiked(weight=0.3, place=1 / 3, rest=None):
    rng = np.random.default_rng(0)
    rest = rng.beta(2, 5, SHAPE) if rest is None else rest
    return np.where(rng.random(SHAPE) < weight, place, rest)


@pytest.mark.parametrize(
    ("draws", "case", "verdict"),
    [
        (spiked(), SPIKED, "pass"),
        (spiked().round(6), SPIKED, "pass"),
        (spiked().astype(np.float32), SPIKED, "pass"),
        (spiked(weight=0.4), SPIKED, "fail"),
        (spiked(weight=0), SPIKED, "fail"),
        (spiked(weight=1), SPIKED, "fail"),
        (spiked(place=0.333), SPIKED, "fail"),
        (spiked(weight=0.97), LIGHT_SLAB, "pass"),
        (spiked(weight=0.97, rest=0.26), LIGHT_SLAB, "fail"),
        (spiked(rest=2 / 3), EITHER, "pass"),
        (spiked(weight=0.4, rest=2 / 3), EITHER, "fail"),
        (spiked(rest=0.66), EITHER, "fail"),
    ],
)
def test_draws_on_point_masses(draws, case, verdict):
    assert check_draws({"theta": draws}, case).verdict == verdict


def test_a_slow_chain_may_miss_a_light_slab_by_chance():
    # At autocorrelation 0.95 it would make about 12 visits of 20 draws. Three short ones can occur.
    theta = np.full(SHAPE, 1 / 3)
    theta[0, 100:102], theta[1, 900:904], theta[3, 50:53] = 0.2, 0.4, 0.1
    assert check_draws({"theta": theta}, LIGHT_SLAB).verdict == "inconclusive"


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        ("weights", lambda w: w * [1, 1.001], "wrong weight or place"),
        ("points", lambda at: {"theta": at["theta"] + 1e-6}, "wrong weight or place"),
        ("n", lambda n: n + 1, "log likelihood"),
        ("alpha", lambda alpha: alpha + 0.01, "differs"),
    ],
)
def test_a_wrong_twin_with_a_point_mass_fails(monkeypatch, key, change, words):
    case, right = Case(SPIKED.prior, [3], n=10), pp_models.beta_binomial
    assert check_twin_density(case, seed=0)
    monkeypatch.setattr(
        pp_models, "beta_binomial", lambda **given: right(**given | {key: change(given[key])})
    )
    result = check_twin_density(case, seed=0)
    assert result.verdict == "fail"
    assert words in result.message


@pytest.mark.parametrize(("scale", "verdict"), [(2, "pass"), (2.8, "fail")])
def test_with_no_mean_the_cdf_decides(scale, verdict):
    draws = stats.invgamma(0.7, scale=scale).rvs(SHAPE, random_state=0)
    result = check_draws({"sigma2": draws}, Case(InverseGammaNormal(0.7, 2), [], mu=0))
    assert result.verdict == verdict
    assert ("no variance of sigma2" if result else "median") in result.message


@pytest.mark.parametrize(("covariance", "verdict"), [(1, "pass"), (0.5, "fail")])
def test_draws_of_a_matrix(covariance, verdict):
    scale = [[4, covariance], [covariance, 2]]
    draws = stats.invwishart(5, scale).rvs(SHAPE, random_state=0)
    case = Case(InverseWishartNormal(5, [[4, 1], [1, 2]]), [], mu=[0, 0])
    assert check_draws({"cov": draws}, case).verdict == verdict


@pytest.mark.parametrize(("missed", "verdict"), [(0.12, "fail"), (0.0, "inconclusive")])
def test_a_chain_that_sticks_is_still_judged_by_its_trips_to_the_tail(missed, verdict):
    """As at the neck of a funnel, one long stay leaves the draws a small effective size."""
    u = np.random.default_rng(0).uniform(missed, 1, (4, 1000))
    u[0, 300:600] = missed + 0.02
    found = check_draws({"mu": stats.norm.ppf(u)}, Case(NormalNormal(0, 1), [], sigma=1))
    assert found.verdict == verdict, found
    assert missed == 0 or "cut off" in found.message
