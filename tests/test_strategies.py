"""Each situation must be what its name says."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytic import Mixture
from validation._catalogue.strategies import Situation, cases
from validation._catalogue.suites import Scope
from validation._references import priors
from validation._references.entry import CONJUGATE_FORMS, Form
from validation._references.families import FAMILIES
from validation._run.generate import generate_cases

BETA = FAMILIES["beta-binomial"]


def kind(case):
    if priors.spikes(case.prior):
        return case.family, Form.SPIKED
    return case.family, Form.MIXTURE if isinstance(case.prior, Mixture) else Form.SINGLE


@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
@settings(max_examples=5)
@given(data=st.data(), form=st.sampled_from(CONJUGATE_FORMS))
def test_empty_single_and_alike(entry, data, form):
    def y(situation):
        case = data.draw(cases(entry, form=form, situation=situation))
        assert kind(case) == (entry.name, form)
        return case.data["y"]

    assert (len(y(Situation.EMPTY)), len(y(Situation.SINGLE))) == (0, 1)
    alike = y(Situation.ALIKE)
    assert len(alike) > 1
    assert np.all(alike == alike[0])


@given(cases(BETA, situation=Situation.LARGE), cases(BETA, situation=Situation.SMALL))
def test_large_and_small(large, small):
    assert min(large.prior.alpha, large.prior.beta, *large.data["n"]) >= 1e4
    assert max(small.prior.alpha, small.prior.beta) <= 1


@given(cases(BETA, situation=Situation.LOPSIDED))
def test_lopsided(case):
    assert abs(np.log10(case.prior.alpha / case.prior.beta)) >= 4


@given(cases(FAMILIES["normal-normal"], situation=Situation.AT_ODDS))
def test_at_odds_with_the_prior(case):
    # The true mean is at least 3 prior sds out, and the data's mean within 5 errors of it.
    weights = case.data["sigma"] ** -2
    gap = abs(np.average(case.data["y"], weights=weights) - case.prior.mu0)
    assert gap > 3 * case.prior.sigma0 - 5 / np.sqrt(weights.sum())


@pytest.mark.slow
def test_generated_cases_cover_the_catalogue_and_follow_the_seed():
    kinds = len(CONJUGATE_FORMS) * len(FAMILIES)
    assert len(set(map(kind, generate_cases(kinds, 0, Scope())))) == kinds
    first, again, other = (generate_cases(6, seed) for seed in (0, 0, 1))
    assert repr(first) == repr(again) != repr(other)
