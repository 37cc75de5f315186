"""A guess at which variable is which leads to a pass or a question, unless it is borne out."""

import numpy as np
import pymc as pm
import pytest

from analytic import BetaBinomial, GammaPoisson, InverseGammaNormal, NormalNormal
from validation import Case, InputError, check_model

Y = [2.9, 1.1, 4.0]
COIN = Case(BetaBinomial(2, 5), [4], n=7)
SPREAD = Case(InverseGammaNormal(3, 4), Y, mu=2)


def two_arms():
    p = pm.Beta("p", 1, 1, shape=2)
    pm.Deterministic("diff", p[1] - p[0])
    pm.Binomial("y", [100, 110], p, observed=[12, 25])
    return Case(BetaBinomial(1, 1), [12, 25], n=[100, 110]), {"groups": True}


def a_failure_rate():
    pm.Binomial("y", 7, 1 - pm.Beta("q", 5, 2), observed=4)
    return COIN, {"params": {"theta": "1-q"}}


def a_failure_rate_under_a_symmetric_prior():
    pm.Binomial("y", 7, 1 - pm.Beta("q", 2, 2), observed=5)
    return Case(BetaBinomial(2, 2), [5], n=7), {"params": {"theta": "1-q"}}


def not_centred():
    pm.Normal("y", 1 + 3 * pm.Normal("z"), 2, observed=Y)
    return Case(NormalNormal(1, 3), Y, sigma=2), {"params": {"mu": "1+3*z"}}


def a_rate_in_other_units():
    pm.Poisson("y", 24 * pm.Gamma("hourly", 3, 48), observed=[1, 0, 2])
    return Case(GammaPoisson(3, 2), [1, 0, 2]), {"params": {"lam": "24*hourly"}}


def a_share_of_two_gammas():
    a, b = pm.Gamma("a", 2, 1), pm.Gamma("b", 5, 1)
    pm.Deterministic("log_odds_against", pm.math.log(b / a))
    pm.Binomial("y", 7, a / (a + b), observed=4)
    return COIN, {"params": {"theta": "a/(a+b)"}}


@pytest.mark.parametrize(
    "build",
    [
        two_arms,
        a_failure_rate,
        a_failure_rate_under_a_symmetric_prior,
        not_centred,
        a_rate_in_other_units,
        a_share_of_two_gammas,
    ],
)
def test_a_right_model_gets_a_question_whose_answer_passes(build):
    with pm.Model() as model:
        case, answer = build()
    with pytest.raises(InputError, match="That was a guess") as asked:
        check_model(model, case)
    assert ("groups=True" in str(asked.value)) == ("groups" in answer)
    assert check_model(model, case, **answer).verdict == "pass"


def sampled_precision(shape=3, y=Y):
    """Its second free variable keeps the density check from applying."""
    with pm.Model() as model:
        halves = pm.Gamma("halves", shape / 2, 4, shape=2)
        pm.Normal("y", 2, tau=pm.Deterministic("tau", halves.sum()), observed=y)
    return model


def test_a_precision_is_recognised_in_a_model_that_is_sampled():
    found = check_model(sampled_precision(), SPREAD)
    assert (found.verdict, found.params) == ("pass", {"sigma2": "1/tau"})


@pytest.mark.parametrize("slip", [{"shape": 8}, {"y": [12.9, 1.1, 4.0]}], ids=["prior", "data"])
def test_a_sampled_model_fails_if_its_other_part_bears_the_guess_out(slip):
    found = check_model(sampled_precision(**slip), SPREAD)
    assert (found.verdict, found.params) == ("fail", {"sigma2": "1/tau"})


@pytest.mark.parametrize(("alpha", "y"), [(3, 4), (2, 5)], ids=["prior", "data"])
def test_a_model_fails_if_its_other_part_bears_the_guess_out(alpha, y):
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Beta("p", alpha, 5), observed=y)
    assert check_model(model, COIN).verdict == "fail"


def test_a_model_that_is_wrong_twice_fails_once_the_question_is_answered():
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Beta("p", 3, 5), observed=np.array(5))
    with pytest.raises(InputError, match=r"params=\{'theta': 'p'\}.*observes y = \[5\]"):
        check_model(model, COIN)
    assert check_model(model, COIN, params={"theta": "p"}).verdict == "fail"
