"""Models that hold their numbers in 32 bits, or to a few digits."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from analytic import (
    BetaBinomial,
    GammaPoisson,
    Hierarchy,
    LinearGaussian,
    NormalNormal,
    UniformPareto,
)
from validation import Case, InputError, check_model
from validation._sampled.twins import check_twin_density

Y = np.random.default_rng(0).normal(50, 0.5, 200)
EXPOSURE = np.array([11, 20, 5], dtype=np.int16)


def short_data(slip):
    pm.Normal("y", pm.Normal("mu", 50 + slip, 3), 0.5, observed=np.float32(Y))
    return Case(NormalNormal(50, 3), Y, sigma=0.5)


def short_log_of_the_exposure(slip):
    log_rate = pm.math.log(pm.Gamma("lam", 3 + slip, 2))
    pm.Poisson("y", pm.math.exp(log_rate + np.log(EXPOSURE)), observed=[14, 31, 4])
    return Case(GammaPoisson(3, 2), [14, 31, 4], exposure=EXPOSURE)


def short_hyperparameters(slip):
    pm.Binomial("y", 7, pm.Beta("theta", np.float32(2.4 + slip), np.float32(14.3)), observed=4)
    return Case(BetaBinomial(2.4, 14.3), [4], n=7)


def short_edge(slip):
    pm.Uniform("y", 0, pm.Pareto("upper", 3 + slip, np.float32(0.1)), observed=np.float32([0.05]))
    return Case(UniformPareto(3, 0.1), [0.05])


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "build", [short_data, short_log_of_the_exposure, short_hyperparameters, short_edge]
)
@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (0.01, "fail")])
def test_32_bit_numbers(build, slip, verdict):
    with pm.Model() as model:
        case = build(slip)
    assert check_model(model, case).verdict == verdict
    assert check_twin_density(case, 0, build=lambda *_: model).verdict == verdict


def test_the_stated_resolution_covers_what_the_rounding_did():
    with pm.Model() as model:
        case = short_data(0)
    moved = stats.norm.logpdf(np.float32(Y).astype(float), 50, 0.5) - stats.norm.logpdf(Y, 50, 0.5)
    assert 1e-6 < abs(moved.sum()) < check_model(model, case).checks[0].would_catch < 0.01


def test_the_stated_resolution_covers_literals_as_written():
    with pm.Model() as model:
        theta = pm.Beta("theta", 2, 5)
        pm.Binomial("y", 7, theta, observed=4)
        large = pm.math.log(pm.math.constant(np.float32(3))) * 1000
        pm.Potential("nothing", large - np.array([1000 * np.log(3)]).sum(keepdims=True))
    error = abs(float(model["nothing"].eval(mode="FAST_COMPILE")[0]))
    assert (
        1e-6
        < error
        <= 1.1 * check_model(model, Case(BetaBinomial(2, 5), [4], n=7)).checks[0].would_catch
    )


def from_a_printout(alpha=2.305, beta=14.09):
    with pm.Model() as model:
        pm.Binomial("y", 70, pm.Beta("theta", alpha, beta), observed=9)
    return model, Case(BetaBinomial(2.3047931, 14.0912377), [9], n=70)


def test_a_prior_from_a_printout_passes_with_the_tolerance_that_its_failure_suggests():
    assert "pass tolerance=0.001 " in check_model(*from_a_printout()).message
    found = check_model(*from_a_printout(), tolerance=0.001)
    assert found.verdict == "pass"
    assert "within the tolerance" in found.message
    assert found.checks[0].would_catch == pytest.approx(0.001, rel=0.01)


@pytest.mark.parametrize("accept_constant", [False, True])
def test_a_tolerance_excuses_no_larger_error(accept_constant):
    found = check_model(*from_a_printout(2.4), tolerance=0.001, accept_constant=accept_constant)
    assert found.verdict == "fail"


@pytest.mark.parametrize(("upper", "verdict"), [(3, "fail"), (8, "pass")])
def test_a_tolerance_excuses_a_bound_only_far_from_the_mass(upper, verdict):
    with pm.Model() as model:
        pm.Poisson("y", pm.Truncated("lam", pm.Gamma.dist(3, 2), upper=upper), observed=[1, 0, 2])
    case = Case(GammaPoisson(3, 2), [1, 0, 2])
    assert check_model(model, case, accept_constant=True).verdict == "fail"
    assert check_model(model, case, accept_constant=True, tolerance=0.01).verdict == verdict


@pytest.mark.parametrize("tolerance", [-1, np.nan, "a", None])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(InputError, match="tolerance"):
        check_model(*from_a_printout(), tolerance=tolerance)


def test_data_that_differ_slightly_are_not_printed_alike():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 1e6), 0.001, observed=[123456.701])
    found = check_model(model, Case(NormalNormal(0, 1e6), [123456.702], sigma=0.001))
    assert "123456.701" in found.message
    assert "123456.702" in found.message


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("step", "verdict"), [(0.0, "pass"), (1.5e-7, "fail"), (1e-5, "fail")])
def test_digits_that_a_kernel_loses_far_out_excuse_nothing_else(step, verdict):
    t, y = np.linspace(0, 5, 10), np.sin(np.linspace(0, 5, 10))
    with pm.Model() as model:
        length = pm.Gamma("length", 4, 3)
        gp = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, ls=length))
        gp.marginal_likelihood("y", t[:, None], y, pm.HalfNormal("sigma", 0.5), jitter=0.01)
        pm.Potential("slip", step * (length > 30))

    def cov0(length):
        return np.exp(-((t[:, None] - t) ** 2) / 2 / length**2) + 0.01 * np.eye(10)

    unknowns = {"length": "Gamma(4, 3)", "sigma": "HalfNormal(0.5)"}
    case = Case(Hierarchy(LinearGaussian, unknowns, mu0=0 * t, cov0=cov0), y, X=np.eye(10))
    found = check_model(model, case)
    assert found.verdict == verdict
    assert "everywhere" not in found.message


@pytest.mark.parametrize(("rate", "verdict"), [(5, "pass"), (5.0001, "fail")])
def test_a_small_literal_whose_reciprocal_pymc_takes_in_32_bits(rate, verdict):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 3, 5), observed=[1, 0, 3])
    assert check_model(model, Case(GammaPoisson(3, rate), [1, 0, 3])).verdict == verdict
