"""Bambi models in the variables that Bambi reports. The densities here are worked out by SciPy."""

import bambi
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from validation import check_model, from_function
from validation._languages.pymc.bambi import from_bambi
from validation._languages.pymc.model import PyMCModel

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(3, 1, 12), "y": RNG.normal(0.3, 1, 12)})
TABLE["g"], TABLE["c"] = np.tile([*"abc"], 4), np.repeat([*"uvw"], 4)
X, Y = TABLE.x.to_numpy(), TABLE.y.to_numpy()
NORMAL = bambi.Prior("Normal", mu=0, sigma=2)
INTERCEPTS = {
    "HalfFlat": ({}, lambda centred: np.where(centred < 0, -np.inf, 0)),
    "Flat": ({}, np.zeros_like),
    "HalfNormal": ({"sigma": 2}, stats.halfnorm(0, 2).logpdf),
    "Uniform": ({"lower": -1, "upper": 3}, stats.uniform(-1, 4).logpdf),
}


def line(prior):
    priors = {"Intercept": bambi.Prior(prior, **INTERCEPTS[prior][0]), "x": NORMAL, "sigma": 1}
    return bambi.Model("y ~ x", TABLE, priors=priors)


def line_by_hand(prior):
    def log_density(Intercept, x):
        own = INTERCEPTS[prior][1](Intercept + X.mean() * x) + stats.norm.logpdf(x, 0, 2)
        return own + stats.norm.logpdf(Y, Intercept + x * X).sum()

    return log_density


@pytest.mark.mostly_slow
@pytest.mark.parametrize("prior", INTERCEPTS)
def test_the_prior_and_its_bounds_are_on_the_centred_intercept(prior):
    ours = PyMCModel(from_bambi(line(prior)))
    point = ours.constrain(x := np.random.default_rng(1).normal(0, 2, (20, 2)))
    expected = [*map(line_by_hand(prior), point["Intercept"], point["x"])]
    assert np.isfinite(expected).all()
    assert_allclose(sum(term.total for term in ours.log_terms(x)), expected, 1e-6)
    assert_allclose(ours.unconstrain(point), x, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "verdict"), [("HalfFlat", "pass"), ("Flat", "fail")])
def test_a_half_flat_intercept_keeps_its_bound(prior, verdict):
    reference = from_function(line_by_hand(prior), Intercept="real", x="real")
    assert check_model(line("HalfFlat"), reference).verdict == verdict


@pytest.mark.long
@pytest.mark.slow
def test_priors_that_are_not_scaled():
    model = bambi.Model("y ~ x", TABLE, auto_scale=False)
    assert check_model(model, bambi.Model("y ~ x", TABLE, auto_scale=False))
    assert check_model(model, bambi.Model("y ~ x", TABLE)).verdict == "fail"


@pytest.mark.slow
def test_a_categorical_outcome_with_a_number_and_a_factor():
    priors = {name: bambi.Prior("Normal", mu=0, sigma=2) for name in ("Intercept", "x", "g")}
    design = np.c_[X, TABLE.g == "b", TABLE.g == "c"]

    def log_density(Intercept, x, g):
        slopes = np.vstack([x, g])
        logs = special.log_softmax(np.c_[np.zeros(12), Intercept + design @ slopes], 1)
        prior = stats.norm.logpdf([Intercept + design.mean(0) @ slopes, *slopes], 0, 2)
        return prior.sum() + logs[range(12), np.arange(12) // 4].sum()

    model = bambi.Model("c ~ x + g", TABLE, family="categorical", priors=priors)
    reference = from_function(log_density, Intercept=("real", 2), x=("real", 2), g=("real", (2, 2)))
    assert check_model(model, reference, accept_constant=False)
