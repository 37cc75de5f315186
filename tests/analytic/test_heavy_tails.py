"""Moments that may not exist, and the marginals of a matrix, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from analytic import InverseGammaNormal, InverseWishartNormal, Mixture, UniformPareto

SCALE = np.array([[4, 1, -2.5], [1, 2, 0.5], [-2.5, 0.5, 3]])


@pytest.mark.parametrize("shape", [0.7, 1, 1.5, 2, 2.1])
@pytest.mark.parametrize(
    ("family", "scipys"), [(InverseGammaNormal, stats.invgamma), (UniformPareto, stats.pareto)]
)
def test_a_moment_that_does_not_exist_is_infinite(family, scipys, shape):
    prior, expected = family(shape, 3), scipys(shape, scale=3)
    assert_allclose([*prior.mean().values(), *prior.var().values()], expected.stats())


def test_a_light_component_carries_its_heavy_tail_into_a_mixture():
    components = [InverseGammaNormal(9, 1), InverseGammaNormal(1.5, 1)]
    assert Mixture(components, [1, 1e-30]).sd()["sigma2"] == np.inf
    assert Mixture(components, [1, 0]).sd() == pytest.approx(components[0].sd())


@pytest.mark.mostly_slow
@pytest.mark.parametrize("df", [2.5, 4, 30])
def test_the_quantiles_of_each_entry_of_a_covariance(df):
    draws = stats.invwishart(df, SCALE).rvs(200_000, random_state=0)
    levels = np.array([0.02, 0.3, 0.5, 0.9])
    quantiles = InverseWishartNormal(df, SCALE).quantile(levels)["cov"]
    shares = (draws[:, None] <= quantiles).mean(0)
    assert np.abs(shares - levels[:, None, None]).max() < 0.005  # 4.5 standard errors


def test_the_covariances_between_entries():
    draws = stats.invwishart(30, SCALE).rvs(400_000, random_state=0).reshape(-1, 9)
    found = InverseWishartNormal(30, SCALE).cov()["cov"].reshape(9, 9)
    sds = draws.std(0)
    assert np.abs((found - np.cov(draws.T)) / np.outer(sds, sds)).max() < 0.02
