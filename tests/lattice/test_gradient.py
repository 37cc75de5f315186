"""Every check of a model holds its gradient against finite differences."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

import analytic
from validation import Case, check_model, from_numpyro

Y = np.array([0.3, -1.2, 2.0])
CASE = Case(analytic.NormalNormal(0, 1), Y, sigma=1)


def with_slope(factor):
    class Copy(pytensor.graph.Op):
        itypes = otypes = (pt.dscalar,)

        def perform(self, node, inputs, outputs):
            outputs[0][0] = np.array(inputs[0])

        def grad(self, inputs, slopes):
            return [factor * slopes[0]] if factor else super().grad(inputs, slopes)

    return Copy()


def through(operation):
    with pm.Model() as model:
        pm.Normal("y", operation(pm.Normal("mu")), 1, observed=Y)
    return model


@pytest.mark.mostly_slow
@pytest.mark.parametrize("reference", [CASE, through(lambda mu: mu), None], ids=type)
def test_a_wrong_sign_fails_and_a_right_one_is_said(reference):
    found = check_model(through(with_slope(-1)), reference)
    assert (found.verdict, found.fault) == ("fail", "model")
    assert found.cause.startswith("The gradient along mu")
    found = check_model(through(with_slope(1)), reference)
    assert (found.verdict, "gradient agrees" in found.message) == ("pass", True)


@pytest.mark.parametrize(("factor", "words"), [(1.1, "is wrong"), (np.nan, "is NaN")])
def test_other_wrong_gradients(factor, words):
    assert words in check_model(through(with_slope(factor)), CASE).cause


def test_a_nan_that_pytensor_rewrites_away_is_no_fault():
    assert check_model(through(lambda mu: pt.switch(mu > 0, mu + 1e-30 * pt.sqrt(mu), mu)), CASE)


def test_no_gradient_is_no_fault():
    found = check_model(through(with_slope(None)), CASE)
    assert (found.verdict, "gradient" in found.message) == ("pass", False)


@pytest.mark.slow
def test_in_numpyro():
    def model():
        mu = jax.lax.stop_gradient(numpyro.sample("mu", dist.Normal()))
        numpyro.sample("y", dist.Normal(mu), obs=Y)

    assert "gradient along mu" in check_model(from_numpyro(model), CASE).cause
