"""Laws that hold for every family in the catalogue, alone and in mixtures."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from analytic import Mixture
from validation._catalogue.strategies import MODERATE, Situation, cases
from validation._draws.digits import Rounding
from validation._draws.summaries import cdf_levels
from validation._files.case_file import case_document, parse_case
from validation._references import priors
from validation._references.entry import CONJUGATE_FORMS
from validation._references.families import FAMILIES
from validation._references.numbers import next_design
from validation._references.posterior import ClosedForm, coordinates
from validation._sampled.twins import check_twin_density

pytestmark = pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)


def any_form(entry, **options):
    return st.one_of([cases(entry, form=form, **options) for form in CONJUGATE_FORMS])


def rows(case, index):
    return {key: values[index] for key, values in case.data.items()}


def split(case, data):
    cut = data.draw(st.integers(0, len(case.data["y"])))
    return rows(case, slice(cut)), rows(case, slice(cut, None))


def assert_mean_of(draws, mean, sd):
    with np.errstate(invalid="ignore"):
        near = abs(draws.mean(0) - mean) <= 0.05 * sd + 1e-9 * abs(mean)
    assert np.all(near | np.isinf(sd))


def assert_same(first, second):
    for name, sd in second.sd().items():
        spread = np.nan_to_num(sd, posinf=0)
        assert np.isclose(first.mean()[name], second.mean()[name], 1e-7, 1e-7 * spread, True).all()
        assert_allclose(first.sd()[name], sd, rtol=1e-6)
    if isinstance(first, Mixture) and isinstance(second, Mixture):
        assert_allclose(first.weights, second.weights, atol=1e-7)


@given(data=st.data())
def test_steps_equal_one_batch(entry, data):
    case = data.draw(any_form(entry))
    early, late = split(case, data)
    assert_same(case.prior.update(**early).update(**late), case.posterior)


@given(data=st.data())
def test_order_does_not_matter(entry, data):
    case = data.draw(any_form(entry))
    shuffled = rows(case, np.array(data.draw(st.permutations(range(len(case.data["y"])))), int))
    assert_same(case.prior.update(**shuffled), case.posterior)
    assert_allclose(case.prior.log_evidence(**shuffled), case.log_evidence, 1e-9, 1e-9)


@given(data=st.data())
def test_chain_rule_of_the_evidence(entry, data):
    case = data.draw(any_form(entry))
    early, late = split(case, data)
    chained = case.prior.log_evidence(**early) + case.prior.update(**early).log_evidence(**late)
    assert_allclose(chained, case.log_evidence, 1e-9, 1e-9)


@given(data=st.data())
def test_no_data_changes_nothing(entry, data):
    case = data.draw(any_form(entry, situation=Situation.EMPTY))
    assert case.posterior == case.prior
    assert case.log_evidence == 0


@given(data=st.data())
def test_a_mixture_of_one_is_its_component(entry, data):
    case = data.draw(any_form(entry))
    wrapped = Mixture([case.prior])
    assert_allclose(wrapped.log_evidence(**case.data), case.log_evidence, 1e-12, 1e-12)
    posterior, point = wrapped.update(**case.data), case.posterior.sample(seed=0)
    assert posterior.components == (case.posterior,)
    assert_allclose(posterior.logpdf(point), case.posterior.logpdf(point))
    for name, sd in case.posterior.sd().items():
        assert_allclose(posterior.sd()[name], sd)


@given(data=st.data())
def test_a_nested_mixture_is_the_flat_one(entry, data):
    case = data.draw(any_form(entry))
    log_weights, leaves = zip(*priors.leaves(case.prior), strict=True)
    twice = Mixture([case.prior, Mixture(leaves, np.exp(log_weights))], [1, 3])
    assert_allclose(twice.log_evidence(**case.data), case.log_evidence, 1e-9, 1e-9)
    assert_allclose(twice.update(**case.data).weights, [0.25, 0.75], rtol=1e-6)


@given(data=st.data())
def test_quantiles_invert_the_cdf(entry, data):
    posterior = data.draw(any_form(entry, reach=MODERATE)).posterior
    levels = np.array([0.01, 0.4, 0.975])
    # At a point mass the CDF jumps, and the level lies within the jump.
    quantiles = posterior.quantile(levels)
    below = {name: np.nextafter(values, -np.inf) for name, values in quantiles.items()}
    for found in coordinates(posterior, posterior.cdf(quantiles)).values():
        assert np.all(found >= levels * (1 - 1e-6))
    for found in coordinates(posterior, posterior.cdf(below)).values():
        assert np.all(found <= levels * (1 + 1e-6))


@given(data=st.data())
def test_exact_draws_follow_the_cdf_and_the_moments(entry, data):
    posterior = data.draw(any_form(entry, reach=MODERATE)).posterior
    draws = posterior.sample((1, 20_000), seed=1)
    roundings = dict.fromkeys(draws, Rounding())
    for u in cdf_levels(ClosedForm(posterior), draws, roundings, np.random.default_rng(2))[
        0
    ].values():
        u = u.ravel()
        # By the DKW inequality, correct draws stray this far with a probability of 2e-7.
        assert np.abs(np.sort(u) - np.linspace(0, 1, len(u))).max() < 0.02
    for name, values in draws.items():
        assert_mean_of(values[0], posterior.mean()[name], posterior.sd()[name])


@given(data=st.data())
def test_the_predictive_averages_the_likelihood_over_the_posterior(entry, data):
    case = data.draw(any_form(entry, reach=MODERATE))
    predictive = case.posterior.predictive(**next_design(case))
    draws = predictive.sample(20_000, seed=1)
    assert_mean_of(draws, predictive.mean(), predictive.sd())
    y = draws[np.abs(draws).reshape(len(draws), -1).sum(1).argsort()[5000]]  # not an overflow
    known = {key: value for key, value in next_design(case).items() if key in case.data}
    each = [
        log_weight + leaf.log_evidence(y[None], **known)
        for log_weight, leaf in priors.leaves(case.posterior)
    ]
    assert_allclose(predictive.logpdf(y), logsumexp(each), 1e-9, 1e-9)


@given(data=st.data())
def test_a_batch_of_data_sets_equals_a_loop(entry, data):
    case = data.draw(any_form(entry, situation=Situation.TYPICAL))
    each = {key: values[:, None] for key, values in case.data.items()}
    posteriors, evidences = case.prior.update(**each), case.prior.log_evidence(**each)
    assert posteriors.batch_shape == (len(case.data["y"]),)
    for index in (0, -1):
        one = rows(case, [index])
        assert_allclose(evidences[index], case.prior.log_evidence(**one), 1e-12, 1e-12)
        for name, sd in case.prior.update(**one).sd().items():
            assert_allclose(posteriors.sd()[name][index], sd)


@given(data=st.data())
def test_a_case_survives_a_file_and_a_pickle(entry, data):
    case = data.draw(any_form(entry))
    assert_same(parse_case(case_document(case)).posterior, case.posterior)
    assert pickle.loads(pickle.dumps(case)).posterior == case.posterior


@pytest.mark.slow
@given(data=st.data())
def test_the_twin_has_the_exact_density(entry, data):
    result = check_twin_density(data.draw(any_form(entry)), seed=0)
    # Where terms of 1e10 cancel, the check must say that this hides the answer.
    assert result.verdict == "pass" or "rounding could hide" in result.message, result.message


def test_the_density_of_the_example_is_resolved(entry):
    assert check_twin_density(entry.case(), seed=0).would_catch < 1e-6
