"""The twins of hierarchies, change points and selections, on generated cases."""

import numpy as np
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, softmax

from analytic import (
    BetaBinomial,
    ChangePoint,
    GammaPoisson,
    Hierarchy,
    Hyperprior,
    Mixture,
    NormalNormal,
    motif_prior,
)
from validation import Case, InputError, Target, check_draws, check_sampler
from validation._catalogue import hard, published
from validation._catalogue.planned import PlannedCase
from validation._catalogue.structured_strategies import cases
from validation._catalogue.twins import build_twin, load_twin
from validation._languages.pymc.model import PyMCModel
from validation._references.entry import STRUCTURED_FORMS, Spelling
from validation._references.families import FAMILIES
from validation._sampled.twins import check_twin, check_twin_density

QUICK = "normal-normal", "linear-gaussian"
KINDS = [
    pytest.param(name, form, marks=[] if name in QUICK else pytest.mark.slow)
    for name, entry in FAMILIES.items()
    for form in STRUCTURED_FORMS
    if form in entry.forms
]


@pytest.mark.parametrize(("family", "form"), KINDS)
@settings(max_examples=max(2, settings().max_examples // 30))
@given(data=st.data())
@pytest.mark.slow
def test_the_twin_has_the_density(family, form, data):
    found = check_twin_density(data.draw(cases(FAMILIES[family], form=form)), seed=0)
    assert found, found


@pytest.mark.mostly_slow
@pytest.mark.parametrize("empty", ["first", "second", "either"])
def test_the_twin_of_a_segment_that_may_be_empty(empty):
    case = Case(ChangePoint(Mixture([GammaPoisson(2, 1), GammaPoisson(9, 2)]), empty), [3, 2, 4, 1])
    assert check_twin_density(case, seed=0)


def test_a_twin_with_a_wrong_hyperprior_fails():
    def build(case, spelling):
        model = build_twin(case, spelling)
        model["sigma0_beta"].set_value(5.1)
        return model

    found = check_twin_density(hard.eight_schools(), 0, build)
    assert found.verdict == "fail"
    assert "hyperprior is at fault" in found.cause


def test_groups_may_share_a_mixture():
    prior = Hierarchy(
        Mixture([NormalNormal(-2, 1), NormalNormal(2, 0.5)], [1, 3]), {"sigma": "Gamma(4, 4)"}
    )
    assert check_twin_density(Case(prior, [1.5, -2.2, 2.4, 1.9], groups=[0, 1, 0, 2]), 0)


def test_both_spellings_of_a_selection_have_one_likelihood_and_one_prior():
    case, rng = hard.cement(), np.random.default_rng(0)
    plain, other = (PyMCModel(build_twin(case, s)) for s in (Spelling.PLAIN, Spelling.INDICATOR))
    x = plain.draw_prior(4000, rng)
    point = plain.constrain(x)
    assert point["included"].mean(0) == pytest.approx(case.prior.inclusion, abs=0.03)
    assert other.log_parts(other.unconstrain(point))[1] == pytest.approx(plain.log_parts(x)[1])


def test_a_variable_with_a_size_is_drawn_given_an_earlier_one():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.Uniform("sd", [1, 10], [2, 20]), size=2)
    whole = PyMCModel(model)
    point = whole.constrain(whole.draw_prior(4000, np.random.default_rng(0)))
    assert (point["x"] / point["sd"]).std(0) == pytest.approx([1, 1], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "empty"), [(0.002, None), (0.5, "either")])
def test_a_change_point_goes_through_all_three_checks(rate, empty):
    case = Case(ChangePoint(GammaPoisson(1, rate), empty), published.DISASTERS[25:55])
    found = check_twin(PlannedCase(case), seed=0, false_alarm=0.001)
    assert [check.verdict for check in found.checks] == ["pass"] * 3, found.checks


@pytest.mark.long
@pytest.mark.slow
def test_nuts_misses_an_empty_segment_under_a_vague_prior():
    """An empty segment's rate keeps its prior, of mean 500, so it forms a mode far away."""
    y, rate = np.array(published.DISASTERS[25:55]), 0.002
    case = Case(ChangePoint(GammaPoisson(1, rate), "either"), y)

    def log_evidence(segment):
        return gammaln(1 + segment.sum()) - (1 + segment.sum()) * np.log(rate + segment.size)

    logs = [log_evidence(y[:k]) + log_evidence(y[k:]) for k in range(y.size + 1)]
    assert case.posterior.cdf({"change": 0})["change"] == pytest.approx(softmax(logs)[0])
    assert softmax(logs)[0] > 0.03
    assert check_twin_density(case, seed=0)
    with build_twin(case, Spelling.PLAIN):
        trace = pm.sample(nuts_sampler="nutpie", random_seed=0, chains=4, progressbar=False)
    # Most chains miss the mode and a few stick in it, so the pooled share may be anything.
    assert (trace.posterior["change"] == 0).mean("draw").min() < 0.003
    assert check_draws(trace, case).verdict != "pass"
    found = check_twin(PlannedCase(case), seed=0, false_alarm=0.001)
    assert [check.verdict == "pass" for check in found.checks] == [True, False, False], found.checks


def test_a_hyperprior_that_is_a_function_has_no_twin():
    prior = Hierarchy(BetaBinomial, Hyperprior(lambda alpha: -alpha, alpha="positive"), beta=2)
    with pytest.raises(InputError, match="Write the model yourself"):
        check_sampler("smc", Case(prior, [1, 2], n=5))


def without_data(case):
    return Case(case.prior, **{key: values[:0] for key, values in case.data.items()})


@pytest.mark.parametrize("family", [name for name in FAMILIES if "wishart" not in name])
def test_the_unit_cube_maps_onto_the_prior(family):
    case = FAMILIES[family].case()
    target = Target(load_twin(case), 1000)
    x = target.from_unit_cube(np.random.default_rng(0).random((4, 1000, target.size)))
    assert check_draws(target.constrain(x), without_data(case))


def test_the_unit_cube_maps_onto_mixtures_and_hierarchies():
    for case in hard.TARGETS["separated modes"][0](), Case(motif_prior(), [[3, 3, 0, 6]]):
        target = Target(load_twin(case), 1000)
        x = target.from_unit_cube(np.random.default_rng(0).random((4, 1000, target.size)))
        assert check_draws(target.constrain(x), without_data(case))
    with pm.Model() as model:
        pm.Normal("x", pm.Bernoulli("on", 0.25), pm.Exponential("sd", 2), shape=2)
    target = Target(PyMCModel(model), 1000)
    point = target.constrain(target.from_unit_cube([0.8, 0.5, 0.5, 0.975]))
    assert point["x"] == pytest.approx([1, 1 + 1.959964 * np.log(2) / 2])
