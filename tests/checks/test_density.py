import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaPareto,
    GammaPoisson,
    InverseWishartNormal,
    Mixture,
    NormalInverseWishart,
    NormalNormal,
    PointMass,
)
from validation import Case, check_model
from validation._sampled.twins import check_twin_density

COIN = Case(BetaBinomial(2, 5), [4], n=7)
EVENTS = Case(GammaPoisson(3, 2), [0, 1, 0, 2])


def check(model, case):
    return check_model(model, case).checks[0]


def coin(alpha=2, extra=0.0, **options):
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Beta("theta", alpha, 5, **options), observed=4)
        pm.Potential("extra", pt.constant(extra))
    return model


@pytest.mark.parametrize("options", [{}, {"default_transform": None}])
def test_a_correct_model_passes_and_says_how_finely(options):
    result = check(coin(**options), COIN)
    assert result.verdict == "pass"
    assert result.would_catch < 1e-6


def test_a_prior_that_is_off_in_the_fifth_digit_fails():
    result = check(coin(alpha=2.0001), COIN)
    assert (result.verdict, result.fault) == ("fail", "model")
    assert "posterior differs" in result.message


def test_a_wrong_constant_is_told_from_a_wrong_posterior():
    result = check(coin(extra=-np.log(35)), COIN)
    assert result.verdict == "fail"
    assert "posterior is right" in result.message
    assert "3.55535 below" in result.message


def test_an_error_far_beyond_the_posterior_fails():
    assert stats.gamma.sf(9, 6, scale=1 / 6) < 1e-15
    with pm.Model() as model:
        pm.Poisson("y", pt.clip(pm.Gamma("lam", 3, 2), 0, 9), observed=[0, 1, 0, 2])
    assert check(model, EVENTS).verdict == "fail"


def test_a_narrower_support_fails():
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Uniform("theta", 0.1, 1), observed=4)
    assert "rules out" in check(model, Case(BetaBinomial(1, 1), [4], n=7)).message


def test_a_nan_density_fails():
    assert check(coin(extra=np.nan), COIN).verdict == "fail"


def test_swapped_faces_fail():
    with pm.Model() as model:
        pm.Multinomial("y", 20, pm.Dirichlet("theta", [2, 3, 4]), observed=[3, 12, 5])
    assert check(model, Case(DirichletMultinomial([2, 3, 4]), [[3, 12, 5]])).verdict == "pass"
    assert check(model, Case(DirichletMultinomial([2, 3, 4]), [[3, 5, 12]])).verdict == "fail"


def test_rounding_over_many_observations_is_no_failure():
    y = np.random.default_rng(0).normal(1e4, 3, 100_000)
    case = Case(NormalNormal(0, 1e4), y, sigma=3)
    assert check_twin_density(case, seed=0).verdict == "pass"


def test_magnitudes_at_which_rounding_would_hide_an_error_do_not_pass():
    case = Case(BetaBinomial(1e14, 2e14), [4], n=7)
    result = check_twin_density(case, seed=0)
    assert result.verdict == "inconclusive"
    assert "rounding" in result.message


@pytest.mark.mostly_slow
@pytest.mark.parametrize("spike", [False, True])
def test_a_posterior_whose_matrix_rounds_to_a_singular_one_is_not_blamed_on_the_twin(spike):
    prior = NormalInverseWishart([1, 1, 1], 1, 2.1, np.eye(3))
    if spike:
        prior = Mixture([PointMass(NormalInverseWishart, mu=[0, 0, 0], cov=np.eye(3)), prior])
    result = check_twin_density(Case(prior, [[596423411.4, 401169212.8, 237206459.7]]), seed=0)
    assert result.verdict == "inconclusive"
    assert "rounding could hide" in result.message


def test_powers_that_cancel_in_a_paretos_density_are_no_failure():
    prior = Mixture([PointMass(GammaPareto, lam=7697729.43649891), GammaPareto(3, 1e-6)])
    case = Case(prior, np.full(44, 0.00032), minimum=0.00032)
    assert check_twin_density(case, seed=0).verdict == "pass"


@pytest.mark.mostly_slow
@pytest.mark.parametrize("rows", [2, 0])
def test_a_tiny_covariance_is_compared_as_finely_as_any(rows):
    scale = 1e-12 * np.array([[1, 5.7, 1.7], [5.7, 38.4, 11.4], [1.7, 11.4, 4]])
    y = 1e-6 * np.array([[0.3, 1.9, 0.5], [-1, -5, -1.2]])[:rows]
    result = check_twin_density(Case(InverseWishartNormal(9, scale), y, mu=[0, 0, 0]), seed=0)
    assert result.verdict == "pass"
    assert result.would_catch < 1e-5
