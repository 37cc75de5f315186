import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from analytic import (
    BetaBinomial,
    GammaPoisson,
    InputError,
    Mixture,
    MultivariateNormalMean,
    NormalNormal,
    PointMass,
    fit_prior,
    fit_weights,
)
from validation._references.families import FAMILIES

# Rubin's eight schools
EFFECTS, ERRORS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]


def test_a_normal_prior_has_its_closed_form():
    y = np.random.default_rng(0).normal(1e6, 3, (200, 4))
    y += np.random.default_rng(1).normal(0, 5, (200, 1))
    means = y.mean(1)
    for fit in (
        fit_prior(NormalNormal(1e6 - 40, 1), y, sigma=3),
        fit_prior(NormalNormal(1e6 - 40, 1), y.T.ravel(), groups=[*range(200)] * 4, sigma=3),
    ):
        assert not fit.at_infinity
        assert fit.prior.mu0 == pytest.approx(means.mean(), abs=1e-4)
        assert fit.prior.sigma0 == pytest.approx(np.sqrt(means.var() - 9 / 4), rel=1e-5)


@pytest.mark.parametrize(("unit", "start"), [(1e6, 1), (1, 1e-4), (1, 1e8)])
def test_a_start_of_the_wrong_scale_is_not_taken_for_infinity(unit, start):
    y = np.array([-30, 20, 5, 60])
    fit = fit_prior(NormalNormal(0, start), y * unit, sigma=unit)
    assert not fit.at_infinity
    assert_allclose(
        [fit.prior.mu0, fit.prior.sigma0], [y.mean() * unit, np.sqrt(y.var() - 1) * unit], 1e-4
    )


def test_a_covariance_has_its_closed_form():
    y = np.random.default_rng(0).multivariate_normal([1, -2], [[5, 2], [2, 3]], 300)
    fit = fit_prior(MultivariateNormalMean([0, 0], np.eye(2)), y, cov=np.eye(2))
    assert_allclose(fit.prior.cov0, np.cov(y.T, bias=True) - np.eye(2), rtol=1e-4)


def test_the_rat_tumours(real_data):
    y, n = np.loadtxt(real_data / "rat_tumours.csv", delimiter=",", skiprows=1).T
    best = optimize.minimize(
        lambda logs: -stats.betabinom.logpmf(y, n, *np.exp(logs)).sum(), [1, 2], tol=1e-9
    )
    fit = fit_prior(BetaBinomial(1, 1), y, n=n)
    assert_allclose([fit.prior.alpha, fit.prior.beta], np.exp(best.x), rtol=1e-4)
    assert fit.log_evidence == pytest.approx(-best.fun)


def test_a_fixed_value_stays():
    # With a shape of 1 the counts are geometric, and the best rate is one over their mean.
    fit = fit_prior(GammaPoisson(1, 5), [0, 3, 9, 1, 7], fixed="shape")
    assert (fit.prior.shape, fit.prior.rate) == (1, pytest.approx(1 / 4))


@pytest.mark.parametrize(
    ("start", "data", "limits"),
    [
        (NormalNormal(0, 10), {"y": EFFECTS, "sigma": ERRORS}, {"sigma0": 0}),
        (BetaBinomial(1, 1), {"y": [5, 6, 5, 4], "n": 10}, {"alpha": np.inf, "beta": np.inf}),
        (BetaBinomial(1, 1), {"y": [0, 10, 10, 0], "n": 10}, {"alpha": 0, "beta": 0}),
        (GammaPoisson(1, 1), {"y": [3, 4, 3, 4]}, {"shape": np.inf, "rate": np.inf}),
    ],
)
def test_an_optimum_at_infinity_is_named(start, data, limits):
    with pytest.warns(RuntimeWarning, match="optimum lies at infinity"):
        assert fit_prior(start, **data).limits == limits


@pytest.mark.filterwarnings("ignore:The optimum lies at infinity")
@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
def test_every_family_fits_at_least_as_well_as_the_truth(entry):
    case = entry.case()
    truth, size = case.prior, len(case.data["y"])
    known = {key: values for key, values in case.data.items() if key not in ("y", "censored")}
    design = known | ({"n": 10} if entry.name == "dirichlet-multinomial" else {})
    y = np.array([truth.simulate(size, seed, **design).y for seed in range(30)])
    fit = fit_prior(case.posterior, y, **known)
    assert fit.log_evidence == pytest.approx(fit.prior.log_evidence(y, **known).sum())
    assert fit.log_evidence >= truth.log_evidence(y, **known).sum()


def test_the_weights_of_a_spike_and_a_slab():
    y = np.random.default_rng(0).normal(0, np.repeat([1, np.sqrt(10)], [700, 300]))
    spike, slab = stats.norm.pdf(y), stats.norm.pdf(y, 0, np.sqrt(10))
    best = optimize.brentq(
        lambda w: ((spike - slab) / (w * spike + (1 - w) * slab)).sum(), 0.1, 0.9
    )
    fit = fit_weights(Mixture([PointMass(NormalNormal, mu=0), NormalNormal(0, 3)]), y, sigma=1)
    assert_allclose(fit.prior.weights, [best, 1 - best], rtol=1e-6)
    assert not fit.limits


def test_a_useless_component_gets_no_weight():
    fit = fit_weights(Mixture([BetaBinomial(9, 1), BetaBinomial(1, 9)]), [9, 10, 8], n=10)
    assert (fit.prior.weights.tolist(), fit.limits) == ([1, 0], {"weights[1]": 0})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": []}, "y: is empty"),
        ({"y": [1, 2], "groups": [0]}, "groups: must be True, or a label for each"),
        ({"y": [1, 2], "groups": ["a", None]}, "groups: has a missing label"),
        ({"y": [1, 2], "fixed": ["scale"]}, "scale: unknown key"),
        ({"y": [1, 2], "fixed": ["shape", "rate"]}, "fixed: leaves nothing"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        fit_prior(GammaPoisson(1, 1), **options)
