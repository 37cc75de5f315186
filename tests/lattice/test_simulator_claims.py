"""A pass against a simulator claims what was tested, and no more."""

from functools import partial

import numpy as np
import pymc as pm
import pytest

from benchmarks import simulator_claims as everyday
from validation import check_model, from_function

slow, long = pytest.mark.slow, pytest.mark.long


def codes(found):
    return {finding.code: finding.variables for finding in found.findings}


def changed(simulate, **changes):
    def changed_one(rng):
        drawn = simulate(rng)
        return drawn | {name: change(drawn[name]) for name, change in changes.items()}

    return changed_one


@slow
@long
@pytest.mark.parametrize("name", everyday.MODELS)
def test_everyday_models_pass(name):
    model, simulate = everyday.MODELS[name]()
    found = check_model(model, simulator=simulate)
    assert (found.verdict, found.unchecked) == ("pass", [])


@slow
@long
def test_a_swamped_prior_beside_a_likelihood_in_a_potential_is_in_doubt():
    model, _ = everyday.line("potential")
    found = check_model(model, simulator=partial(everyday.simulate_line, shift=0.3))
    assert (found.verdict, found.unchecked) == ("inconclusive", ["a"])
    assert codes(found) == {"prior-in-doubt": ["a"]}


@slow
def test_a_swamped_prior_of_a_plain_function_fails():
    def density(a, y):
        return -(a**2) / 32 - 5000 * ((y - a) ** 2).sum()

    def simulate(rng):
        return {"a": (a := rng.normal(0, 2)), "y": rng.normal(a, 0.01, 3)}

    found = check_model(from_function(density, a="real", y=("real", 3)), simulator=simulate)
    assert (found.verdict, codes(found)) == ("fail", {"wrong-conditional": ["a"]})


@slow
@pytest.mark.parametrize(("base", "verdict"), [(-6, "fail"), (-12, "inconclusive")])
def test_a_wrong_sign_under_rare_events(base, verdict):
    model, simulate = everyday.rare_events(base)
    found = check_model(model, simulator=changed(simulate, b=np.negative))
    assert found.verdict == verdict
    assert "b" in codes(found).get("effect-not-tested", found.findings[0].variables)
    assert ("b" in found.unchecked) == (verdict == "inconclusive")


@slow
@pytest.mark.parametrize(("sign", "verdict"), [(1, "pass"), (-1, "fail")])
def test_one_slope_of_several_under_rare_events(sign, verdict):
    """The third has no effect to test, and the fourth has a faint one."""
    x = np.random.default_rng(0).normal(size=(20, 4)) * [1, 1, 0, 1e-3]
    with pm.Model() as model:
        logit = x @ pm.Normal("b", 0, 0.5, shape=4) - 4.5
        pm.Bernoulli("y", logit_p=logit, observed=np.zeros(20))

    def simulate(rng):
        b = rng.normal(0, 0.5, 4)
        return {"b": b, "y": rng.logistic(x @ (b * [1, sign, 1, 1]) - 4.5) > 0}

    found = check_model(model, simulator=simulate)
    assert (found.verdict, found.unchecked) == (verdict, ["b[3]"] * (verdict == "pass"))


@slow
def test_a_shift_of_the_stated_size_in_entries_that_go_closely_together():
    factor = np.linalg.cholesky(0.999 + 0.001 * np.eye(6))
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(6), chol=factor, observed=np.zeros(6))

    def simulate(rng, shift=0):
        return {"y": shift + factor @ rng.normal(size=6)}

    size = check_model(model, simulator=simulate).checks[0].would_catch
    assert size < 0.2
    found = check_model(model, simulator=partial(simulate, shift=size))
    assert codes(found) == {"wrong-likelihood": ["y"]}


@slow
@pytest.mark.parametrize(("sd", "verdict"), [(1, "pass"), (1.3, "fail")])
def test_a_swamped_prior_whose_sum_is_held_near_zero(sd, verdict):
    factor = np.linalg.cholesky(np.linalg.inv(np.eye(4) + 1e4))
    with pm.Model() as model:
        u = pm.Normal("u", 0, sd, shape=4)
        pm.Potential("sum", -1e4 * u.sum() ** 2 / 2)
        pm.Normal("y", u, 0.01, observed=np.zeros(4))

    def simulate(rng):
        return {"u": (u := factor @ rng.normal(size=4)), "y": rng.normal(u, 0.01)}

    assert check_model(model, simulator=simulate).verdict == verdict


@slow
def test_a_derived_variable_shows_a_wrong_horseshoe():
    model, simulate = everyday.horseshoe(power=1)
    assert codes(check_model(model, simulator=simulate)) == {"wrong-derived-value": ["beta"]}


def test_a_pass_says_what_its_size_is_of_and_asks_for_derived_variables():
    with pm.Model() as model:
        pm.Normal("y", mu := pm.Normal("mu"), observed=np.zeros(3))
        pm.Deterministic("odds", pm.math.exp(mu))
    found = check_model(model, simulator=simulate_mean)
    assert (found.verdict, found.unchecked) == ("pass", ["odds"])
    assert codes(found) == {"derived-not-compared": ["odds"]}
    assert "no bound on your posterior" in found.message


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("top", "as_an_index"), [(20, False), (20, True), (110, False)])
def test_a_value_that_never_comes_up(top, as_an_index):
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 0, top)
        pm.Normal("y", pm.math.constant(np.arange(top + 1) / top)[k] if as_an_index else k / top)

    def simulate(rng):
        return {"k": (k := rng.integers(top)), "y": rng.normal(k / top)}

    found = check_model(model, simulator=simulate)
    assert (found.verdict, codes(found)["wrong-chance-of-a-value"]) == ("fail", ["k"])
    assert f"k = {top}, which never comes up" in found.cause


def simulate_mean(rng):
    return {"mu": (mu := rng.normal()), "y": rng.normal(mu, 1, 3)}


@pytest.fixture(scope="module")
def mean():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), observed=np.zeros(3))
    return model


def seldom(spoil):
    return lambda rng: spoil(rng) if rng.random() < 0.005 else simulate_mean(rng)


@pytest.mark.parametrize(
    ("spoil", "verdict", "code", "words"),
    [
        (lambda rng: 1 / 0, "inconclusive", "simulator-raised", "ZeroDivisionError"),
        (lambda rng: rng.poisson(1e30), "pass", "simulator-raised", "too large"),
        (
            changed(simulate_mean, y=lambda y: [*y[:2], np.nan]),
            "inconclusive",
            "simulator-gave-nan",
            "y[2]",
        ),
    ],
)
def test_what_a_simulator_does_in_a_few_calls_is_said(mean, spoil, verdict, code, words):
    found = check_model(mean, simulator=seldom(spoil))
    assert (found.verdict, [*codes(found)]) == (verdict, [code])
    assert words in found.findings[0].message
    assert "priors" not in found.message


@pytest.mark.mostly_slow
@pytest.mark.parametrize("scale", [1e-12, 1e-200])
def test_no_derived_value_is_too_small_to_differ(scale):
    with pm.Model() as model:
        pm.Binomial("y", 10, p := pm.Beta("p", 2, 2), observed=3)
        pm.Deterministic("risk", scale * p)

    def simulate(rng):
        return {"p": (p := rng.beta(2, 2)), "y": rng.binomial(10, p), "risk": scale * p}

    assert check_model(model, simulator=simulate)
    found = check_model(model, simulator=changed(simulate, risk=lambda risk: scale - risk))
    assert codes(found) == {"wrong-derived-value": ["risk"]}
