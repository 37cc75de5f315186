"""Models that differ from the case only beyond an edge, or where the case has no mass."""

import re

import numpy as np
import pymc as pm
import pytest

from analytic import BetaBinomial, GammaExponential, GammaPoisson, NormalNormal, UniformPareto
from validation import Case, check_model


def ranges(y, scale=1):
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("upper", 2, scale, shape=np.shape(y)), observed=y)
    return model


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("y", "verdict"), [(100, "pass"), (50, "fail"), (99.99, "fail"), (100.01, "fail")]
)
def test_an_edge_must_be_where_the_case_has_it(y, verdict, seed):
    found = check_model(ranges(float(y)), Case(UniformPareto(2, 1), [100.0]), seed=seed)
    assert found.verdict == verdict


def test_the_message_names_a_point_between_the_two_edges():
    found = check_model(ranges(50.0), Case(UniformPareto(2, 1), [100.0]))
    place = re.search(r"the case has no mass where \w+ = ([\d.]+\d)", found.message)
    assert 50 < float(place[1]) < 100


@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (-0.01, "fail")])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_one_groups_edge_is_not_hidden_by_the_others(slip, verdict, dtype):
    y = np.linspace(20.1, 90.3, 12)
    model = ranges((y + slip * (np.arange(12) == 7)).astype(dtype))
    assert check_model(model, Case(UniformPareto(2, 1), y), groups=True).verdict == verdict


def test_a_mode_that_only_the_model_has_is_not_taken_for_a_constant():
    with pm.Model() as model:
        mu = pm.NormalMixture("mu", [0.8, 0.2], [0, 40], [1, 0.001])
        pm.Normal("y", mu, 30, observed=[3.0])
    found = check_model(model, Case(NormalNormal(0, 1), [3.0], sigma=30), accept_constant=True)
    assert found.verdict == "fail"


def test_a_density_that_is_nan_outside_the_support_is_right():
    with pm.Model() as model:
        lam = pm.Flat("lam")
        pm.Potential("prior", pm.logp(pm.Gamma.dist(3, 2), lam))
        pm.Potential("likelihood", 2 * pm.math.log(lam) - 2.5 * lam)
    assert check_model(model, Case(GammaExponential(3, 2), [1.0, 1.5])).verdict == "pass"


def test_mass_at_an_impossible_rate_is_named():
    with pm.Model() as model:
        pm.Poisson("y", abs(pm.Normal("lam", 1.5, 1)), observed=[1, 0, 2])
    found = check_model(model, Case(GammaPoisson(3, 2), [1, 0, 2]))
    assert found.verdict == "fail"
    assert "the case has no mass where lam = -" in found.message


@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (0.001, "fail")])
def test_draws_on_a_boundary_of_infinite_density_blunt_nothing(slip, verdict):
    with pm.Model() as model:
        pm.Binomial("y", 20, pm.Beta("theta", 0.05 + slip, 0.05), observed=20)
    assert check_model(model, Case(BetaBinomial(0.05, 0.05), [20], n=20)).verdict == verdict
