"""The Weibull twin has a distribution of its own, so its draws need a test too."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import pp_models
from pp_models._weibull import RateWeibull


def test_the_draws_are_scipys():
    k, lam = np.array([0.4, 3.0]), 2.5
    draws = pm.draw(RateWeibull.dist(k, lam, size=(20_000, 2)), random_seed=0, mode="FAST_COMPILE")
    levels = stats.weibull_min.cdf(draws, k, scale=lam ** (-1 / k))
    assert stats.kstest(levels, "uniform").pvalue.min() > 1e-4


def test_the_density_where_pymcs_scale_would_overflow():
    model = pp_models.gamma_weibull(1, 1, y=[1.0], k=0.01)
    logp = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    # At y = 1 the likelihood is k lam exp(−lam), and the prior is exp(−lam).
    assert logp({"lam_log__": -20.0}) == pytest.approx(np.log(0.01) - 20 - 2 * np.exp(-20))
