"""A guess at which variable is which leads to a pass or a question, unless it is borne out."""

import numpy as np
import pymc as pm
import pytest

from analytic import BetaBinomial, GammaPoisson, InverseGammaNormal, LinearGaussian, NormalNormal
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


def reversed_coefficients():
    w, x = pm.Normal("w", 0, 2, shape=2), np.array([0.5, -1, 2])
    pm.Normal("y", w[0] * x + w[1], 0.5, observed=Y)
    case = Case(LinearGaussian([0, 0], 4 * np.eye(2)), Y, X=np.c_[[1, 1, 1], x], sigma=0.5)
    return case, {"params": {"coef": ["w[1]", "w[0]"]}}


def groups_in_order_of_appearance():
    pm.Poisson("y", pm.Gamma("rate", 3, 2, shape=2)[[0, 0, 1, 1]], observed=[1, 0, 7, 9])
    cases = [Case(GammaPoisson(3, 2), y) for y in ([7, 9], [1, 0])]
    return cases, {"params": {"lam": "rate[::-1]"}}


def a_negated_effect():
    pm.Normal("y", -pm.Normal("effect", 0, 3), 2, observed=Y)
    return Case(NormalNormal(0, 3), Y, sigma=2), {"params": {"mu": "-effect"}}


def the_name_on_the_expected_count():
    pm.Poisson("y", pm.Deterministic("lam", 4 * pm.Gamma("rate", 3, 2)), observed=7)
    return Case(GammaPoisson(3, 2), [7], exposure=4), {"params": {"lam": "rate"}}


def the_name_on_the_log_odds():
    pm.Binomial("y", 10, logit_p=pm.Logistic("theta", 0, 1), observed=3)
    return Case(BetaBinomial(1, 1), [3], n=10), {"params": {"theta": "expit(theta)"}}


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "build",
    [
        two_arms,
        a_failure_rate,
        a_failure_rate_under_a_symmetric_prior,
        not_centred,
        a_rate_in_other_units,
        a_share_of_two_gammas,
        reversed_coefficients,
        groups_in_order_of_appearance,
        a_negated_effect,
        the_name_on_the_expected_count,
        the_name_on_the_log_odds,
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


@pytest.mark.mostly_slow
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


def test_a_name_is_believed_if_nothing_else_fits():
    with pm.Model() as model:
        pm.Binomial("y", 7, pm.Beta("theta", 3, 5), observed=5)
    assert check_model(model, COIN).verdict == "fail"
