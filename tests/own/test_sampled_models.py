"""Models to which the density identity does not apply, and `sample=True`."""

import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    Mixture,
    NormalNormal,
    PointMass,
)
from validation import Case, check_model

COIN = Case(BetaBinomial(2, 5), [4], n=7)


def normalised_gammas(slip):
    weights = pm.Gamma("g", np.array([5 + 4 * slip, 6, 7]), 1)
    theta = pm.Deterministic("theta", weights / weights.sum())
    pm.Multinomial("y", 9, theta, observed=[2, 3, 4])
    return Case(DirichletMultinomial([5, 6, 7]), [[2, 3, 4]]), "3 free dimensions"


def a_square(slip):
    lam = pm.Deterministic("lam", pm.Normal("x", 0, 1 + slip) ** 2)
    pm.Poisson("y", lam, observed=[2, 1])
    return Case(GammaPoisson(0.5, 0.5), [2, 1]), "several values"


def spike_and_slab(slip):
    on = pm.Bernoulli("on", 0.3 + 0.3 * slip)
    pm.Normal("y", pm.Deterministic("mu", on * pm.Normal("slab", 0, 2)), 1, observed=[1.4, 0.9])
    prior = Mixture([PointMass(NormalNormal, mu=0), NormalNormal(0, 2)], [0.7, 0.3])
    return Case(prior, [1.4, 0.9], sigma=1), "point mass"


def two_biases(slip):
    k = pm.Categorical("k", [0.5 + 0.2 * slip, 0.5 - 0.2 * slip])
    pm.Binomial("y", 7, pm.Deterministic("theta", pt.as_tensor([1 / 3, 2 / 3])[k]), observed=4)
    prior = Mixture([PointMass(BetaBinomial, theta=theta) for theta in (1 / 3, 2 / 3)])
    return Case(prior, [4], n=7), "point mass"


@pytest.mark.mostly_slow
@pytest.mark.parametrize("build", [normalised_gammas, a_square, spike_and_slab, two_biases])
@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (1, "fail")])
def test_it_is_sampled_instead_and_says_so(build, slip, verdict):
    with pm.Model() as model:
        case, reason = build(slip)
    found = check_model(model, case)
    assert [check.check for check in found.checks] == ["posterior", "evidence"]
    assert found.verdict == verdict, found
    assert "density check does not apply" in found.message
    assert reason in found.message


@pytest.mark.parametrize(("beta", "verdict"), [(5, "pass"), (2, "fail")])
def test_sampling_a_block_of_groups(beta, verdict):
    with pm.Model() as model:
        theta = pm.Beta("theta", pm.Exponential("a", 1), [5, beta])
        pm.Binomial("y", 7, theta, observed=[4, 1])
    case = Case(BetaBinomial(2, 5), [4, 1], n=7)
    found = check_model(model, case, given={"a": 2}, groups=True, sample=True)
    assert [check.verdict for check in found.checks] == [verdict] * 3
    assert ("In group 1" in found.message) == (verdict == "fail")


def test_an_initval_is_warned_of_before_smc():
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Beta("theta", 2, 5, initval=0.5), observed=4)
    assert "initval" in check_model(model, COIN).warnings[0]
    with (
        pytest.raises(UserWarning, match="theta has an initval"),
        warnings.catch_warnings(action="error"),
    ):
        check_model(model, COIN, sample=True)


@pytest.mark.slow
def test_a_potential_is_warned_of_only_if_it_is_the_prior():
    with pm.Model() as model:
        theta = pm.Uniform("theta")
        pm.Potential("belief", pm.logp(pm.Beta.dist(2, 5), theta))
        pm.Potential("data", pm.logp(pm.Binomial.dist(7, theta), 4))
    (warning,) = check_model(model, COIN).warnings
    assert warning.startswith("The Potential belief is part of the prior")


@pytest.mark.slow
def test_a_flat_prior_has_draws_but_no_evidence():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("prior", pm.logp(pm.Normal.dist(1, 3), mu))
        pm.Normal("y", mu, 2, observed=[2.9])
    with pytest.warns(UserWarning, match="part of the prior"):
        found = check_model(model, Case(NormalNormal(1, 3), [2.9], sigma=2), sample=True)
    assert [check.verdict for check in found.checks] == ["pass", "pass", "inconclusive"]
    assert "cannot draw from its own" in found.message
