"""The twins through PyMC's public calls alone."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import pp_models
from analytic import BetaNegativeBinomial, Mixture, PointMass
from validation import Case
from validation._sampled.twins import check_twin_density


def log_density(model, **point):
    return model.compile_logp(jacobian=False, mode="FAST_COMPILE")(point)


def test_set_data_moves_a_compiled_model_to_another_case():
    model = pp_models.beta_binomial(alpha=2, beta=5, y=[4], n=[7])
    logp = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    pm.set_data({"alpha": 2.5, "y": [1, 3], "n": [5, 6]}, model)
    expected = stats.beta.logpdf(0.5, 2.5, 5) + stats.binom.logpmf([1, 3], [5, 6], 0.5).sum()
    assert logp({"theta_logodds__": 0.0}) == pytest.approx(expected)


def test_the_indicator_sums_to_the_other_spelling():
    arguments = {"mu0": [-2, 3], "sigma0": [0.5, 1], "y": [0.2], "sigma": 2, "weights": [3, 7]}
    explicit = pp_models.normal_normal(**arguments, indicator=True)
    summed = np.logaddexp(*(log_density(explicit, mu=-0.5, component=k) for k in (0, 1)))
    prior = stats.norm.pdf(-0.5, [-2, 3], [0.5, 1]) @ [0.3, 0.7]
    assert summed == pytest.approx(np.log(prior) + stats.norm.logpdf(0.2, -0.5, 2))
    assert log_density(pp_models.normal_normal(**arguments), mu=-0.5) == pytest.approx(summed)


@pytest.mark.parametrize("y", [[0.29 * 100], [np.nan], [-1], [2**31]])
def test_counts_that_pymc_would_alter_are_refused(y):
    with pytest.raises(ValueError, match="y: must be whole numbers"):
        pp_models.gamma_poisson(2, 3, y)


def test_the_inverse_wishart_draws_are_scipys():
    df, scale = 9.5, np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 3]])
    model = pp_models.inverse_wishart_normal(df, scale, [], np.zeros(3))
    many = model["cov"].owner.op(df, scale, size=20_000)
    ours = pm.draw(many, random_seed=0, mode="FAST_COMPILE")
    theirs = stats.invwishart(df, scale).rvs(20_000, random_state=1)
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4
    assert stats.ks_2samp(np.linalg.det(ours), np.linalg.det(theirs)).pvalue > 1e-4


def test_a_long_censored_time_keeps_its_density():
    model = pp_models.gamma_exponential(2, 3, y=[5000], censored=[1])
    expected = stats.gamma.logpdf(1, 2, scale=1 / 3) - 5000
    assert log_density(model, lam_log__=0.0) == pytest.approx(expected)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("theta", [0, 1])
@pytest.mark.parametrize("y", [[0, 0], [0, 2]])
def test_a_point_mass_at_an_end_of_the_negative_binomial(theta, y):
    prior = Mixture([PointMass(BetaNegativeBinomial, theta=theta), BetaNegativeBinomial(2, 3)])
    assert check_twin_density(Case(prior, y, r=1.3), seed=0).verdict == "pass"
