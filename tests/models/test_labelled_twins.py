"""The twins of mixture models and hidden Markov models."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytic import Clusters, GammaPoisson, HiddenMarkov, Mixture
from validation import Case, cases
from validation._catalogue import hard
from validation._catalogue.planned import PlannedCase
from validation._catalogue.twins import build_twin
from validation._references.families import FAMILIES
from validation._sampled.twins import check_twin, check_twin_density

RATE = GammaPoisson(2, 0.4)
IN_CI = {("gamma-poisson", "hidden-markov"), ("gamma-weibull", "clusters")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior"),
    [
        pytest.param(family, prior, marks=[] if (family, prior) in IN_CI else pytest.mark.long)
        for family in FAMILIES
        for prior in ("clusters", "hidden-markov")
    ],
)
@settings(max_examples=max(2, settings().max_examples // 30))
@given(data=st.data())
def test_the_twin_has_the_density(family, prior, data):
    found = check_twin_density(data.draw(cases(family, prior=prior)), seed=0)
    assert found, found


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("prior", "y"),
    [
        (Clusters(Mixture([RATE, GammaPoisson(9, 1)], [1, 3]), 2), [1, 8, 2]),
        (Clusters([RATE, GammaPoisson(9, 1)], 2, [3, 0.5]), [1, 8, 2]),
        (Clusters(RATE, 2), []),
        (HiddenMarkov(RATE, 1), [1, 8]),
        (HiddenMarkov(RATE, 2), [4]),
        (HiddenMarkov(RATE, 2), []),
    ],
)
def test_the_twin_of_an_awkward_case(prior, y):
    found = check_twin_density(Case(prior, y), seed=0)
    assert found, found


def test_a_twin_with_a_wrong_concentration_fails():
    def build(case, spelling):
        model = build_twin(case, spelling)
        model["concentration"].set_value([2, 2.01])
        return model

    found = check_twin_density(hard.rival_clusterings(), 0, build)
    assert found.verdict == "fail"
    assert "The prior differs" in found.cause


@pytest.mark.slow
@pytest.mark.long
def test_smc_finds_both_clusterings():
    found = check_twin(PlannedCase(hard.rival_clusterings()), seed=0, false_alarm=0.001)
    assert [check.verdict for check in found.checks] == ["pass"] * 3, found.checks
