"""Posterior predictive draws, where a result holds them."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import analytic
from validation import Case, check_draws

Y = np.array([7, 9, 8, 11])
CASE = Case(analytic.GammaPoisson(shape=2, rate=1), Y)
with pm.Model() as MODEL:
    pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=Y)


def result(predicted_from, observed=Y, step=1):
    rng, axes = np.random.default_rng(0), ("chain", "draw")
    lam = rng.gamma(2 + Y.sum(), 1 / 5, (4, 1000))
    rates = {"posterior": lam, "prior": rng.gamma(2, 1, lam.shape), "the mean": lam * 0 + 7.4}
    y = rng.poisson(rates[predicted_from][..., None], (4, 1000, len(observed)))
    coords = {"chain": range(4), "draw": range(1000)}
    predicted = xr.Dataset({"y": ((*axes, "row"), y)}, coords).isel(draw=slice(0, None, step))
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset({"lam": (axes, lam)}, coords),
            "posterior_predictive": predicted,
            "observed_data": xr.Dataset({"y": ("row", Y)}),
        }
    )


@pytest.mark.mostly_slow
@pytest.mark.parametrize("truth", [CASE, MODEL], ids=type)
def test_predictions_from_the_prior_fail(truth, tmp_path):
    found = check_draws(result("posterior"), truth)
    assert (found.verdict, "predictions" in found.message) == ("pass", True)
    result("prior").to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    found = check_draws(tmp_path / "draws.nc", truth)
    assert (found.verdict, found.fault, "lie too low" in found.message) == ("fail", "model", True)


@pytest.mark.slow
def test_a_model_pairs_each_prediction_with_its_own_draw():
    assert check_draws(result("posterior", step=5), MODEL)
    assert check_draws(result("the mean"), MODEL).verdict == "fail"


@pytest.mark.parametrize("truth", [CASE, MODEL], ids=type)
def test_predictions_of_other_data_are_said_to_be_unchecked(truth):
    found = check_draws(result("prior", observed=Y[:3]), truth)
    assert (found.verdict, found.unchecked) == ("pass", ["posterior_predictive.y"])


def test_predictions_that_are_nan_fail():
    trace = result("posterior")
    predicted = trace["posterior_predictive"].to_dataset()
    trace["posterior_predictive"] = predicted.where(predicted["draw"] % 2)
    assert "50.00% of the predictions of y are NaN" in check_draws(trace, MODEL).message


@pytest.mark.slow
def test_what_pymc_itself_makes():
    with MODEL:
        trace = pm.sample(nuts_sampler="nutpie", chains=4, random_seed=0, progressbar=False)
        pm.sample_posterior_predictive(trace, extend_inferencedata=True, random_seed=0)
    for truth in CASE, MODEL:
        found = check_draws(trace, truth)
        assert (found.verdict, "unchecked, since" in found.message) == ("pass", False)
        assert "predictions" in found.message
