"""A sampled model is excused only if the case's own twin errs alike under the same sampler."""

import math

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from analytic import BetaBinomial, DirichletMultinomial, Mixture, NormalNormal, PointMass
from validation import Case, check_model
from validation._core.verdicts import Reading, least_of
from validation._sampled.sampling import _beside_the_twin
from validation._samplers.hazards import known_cause


@pytest.mark.slow
def test_wrong_data_fail_though_the_case_meets_a_known_fault():
    case = Case(Mixture([PointMass(NormalNormal, mu=0), NormalNormal(0, 2)]), [14, 13], sigma=1)
    assert known_cause([case], particles=True)
    with pm.Model() as model:
        mu = pm.Deterministic("mu", pm.Bernoulli("on", 0.5) * pm.Normal("slab", 0, 2))
        pm.Normal("y", mu, 1, observed=[40, 41])
    found = check_model(model, case)
    assert [check.verdict for check in found.checks] == ["fail", "fail"]
    assert "may be at fault" not in found.message
    assert "Known cause" not in found.message
    assert "could not be sampled" not in found.message


@pytest.mark.slow
def test_a_missing_coefficient_fails_though_the_case_meets_a_known_fault():
    counts = np.array([0, 30, 0, 7])
    case = Case(DirichletMultinomial([1, 1, 2, 1]), [counts])
    assert known_cause([case], particles=True)
    with pm.Model() as model:
        gammas = pm.Gamma("g", [1.0, 1, 2, 1], 1)
        pm.Potential("y", counts @ pt.log(pm.Deterministic("theta", gammas / gammas.sum())))
    with pytest.warns(UserWarning, match="Potential y may be"):
        evidence = check_model(model, case).checks[-1]
    assert evidence.verdict == "fail"
    assert "could not be sampled" not in evidence.message
    assert evidence.error == pytest.approx(-np.log(math.comb(37, 7)), abs=0.3)


@pytest.mark.slow
def test_a_right_model_is_excused_where_its_twin_errs_alike():
    # SMC cannot narrow so vague a prior, whichever way the model is written.
    case = Case(Mixture([PointMass(NormalNormal, mu=-5e4), NormalNormal(0, 1e6)]), [3], sigma=0.2)
    with pm.Model() as model:
        mu = pt.where(pm.Bernoulli("off", 0.5), -5e4, pm.Normal("slab", 0, 1e6))
        pm.Normal("y", pm.Deterministic("mu", mu), 0.2, observed=[3.0])
    found = check_model(model, case)
    assert found.verdict == "inconclusive", found
    assert "errs alike on the case's own twin" in found.message
    assert "too coarse for so vague a prior" in found.message


@pytest.mark.parametrize(
    ("twin", "verdict"),
    [
        (Reading(1e-9, distance=-0.8), "inconclusive"),
        (Reading(0.3, distance=-0.8), "inconclusive"),
        (Reading(1e-9, distance=-0.2), "fail"),
        (Reading(1e-9, distance=0.8), "fail"),
        (Reading(0.5, sharp=True, distance=-0.01), "fail"),
        (Reading(crash="ValueError"), "fail"),
    ],
    ids=["alike", "alike, and noisy", "smaller", "the other way", "right", "crashed"],
)
def test_what_counts_as_alike(twin, verdict):
    assert _beside_the_twin(Reading(1e-9, distance=-1.0), twin, 0.1).judge(0.001)[0] == verdict


def test_a_nan_among_the_groups_p_values_is_no_pass():
    for each in [0.5, np.nan], [np.nan, 0.5]:
        assert Reading(least_of(each), sharp=True).judge()[0] == "inconclusive"


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("swapped", "verdict"), [(False, "pass"), (True, "fail")])
def test_a_users_predictions_are_checked(swapped, verdict):
    def random(n, p, rng, size):
        return rng.binomial(n, 1 - p if swapped else p, size)

    def logp(y, n, p):
        return pm.logp(pm.Binomial.dist(n, p), y)

    with pm.Model() as model:
        theta = pm.Beta("theta", 2, 5)
        pm.CustomDist("y", np.array([20, 7]), theta, logp=logp, random=random, observed=[3, 3])
    found = check_model(model, Case(BetaBinomial(2, 5), [3, 3], n=[20, 7]), sample=True)
    assert [check.verdict for check in found.checks] == ["pass", verdict, "pass"]
    assert ("next y" in found.message, found.fault == "model") == (swapped, swapped)
    assert "not its random function" not in found.message
    # In another order the model's last observation is not the case's, and is left unjudged.
    found = check_model(model, Case(BetaBinomial(2, 5), [3, 3], n=[7, 20]), sample=True)
    assert found.verdict == "pass"
    assert "not its random function" in found.message
