"""Model choice, exact and by SMC."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pp_models
from analytic import (
    BetaBernoulli,
    BetaBinomial,
    GammaExponential,
    GammaPoisson,
    LinearRegression,
    Mixture,
    PointMass,
    model_probabilities,
)
from validation import Case, InputError, choose_model

RADIATA = LinearRegression([3000, 185], np.diag([0.06, 6]), shape=3, scale=180_000)
FIRM, FLAT = (Case(BetaBinomial(a, a), [50], n=100) for a in (30, 1))


def test_model_probabilities_survive_huge_logs():
    found = model_probabilities([-1e5, -1e5 + np.log(3), -np.inf], weights=[2, 1, 5])
    assert_allclose(found, [0.4, 0.6, 0])


def test_the_bayes_factor_of_pymcs_example():
    choice = choose_model([FLAT, FIRM], weights=[3, 1])
    flat = choice.models[0]
    assert (choice.verdict, choice.best) == ("pass", 1)
    assert np.exp(-flat.log_bayes_factor) == pytest.approx(4.90976, abs=5e-6)
    assert flat.probability == pytest.approx(3 / (3 + 4.90976))
    for exact, (value, error) in [
        (flat.log_bayes_factor, dict(flat.smc_log_bayes_factor).values()),
        (flat.probability, dict(flat.smc_probability).values()),
    ]:
        assert 0 < abs(value - exact) < 4 * error < 0.1


def test_a_wrong_twin_fails_the_choice(monkeypatch):
    right = pp_models.beta_binomial
    monkeypatch.setattr(pp_models, "beta_binomial", lambda alpha, **rest: right(2 * alpha, **rest))
    assert choose_model([FLAT, FIRM]).verdict == "fail"


def test_a_component_that_the_data_rule_out():
    prior = Mixture([PointMass(BetaBernoulli, theta=theta) for theta in (1, 1 / 3, 2 / 3)])
    choice = choose_model(Case(prior, [1, 0, 0]))
    assert choice
    assert [model.probability for model in choice.models] == pytest.approx([0, 2 / 3, 1 / 3])
    assert choice.models[0].log_evidence is None


def test_radiata_pine(real_data):
    _, y, *predictors = np.loadtxt(real_data / "radiata_pine.dat").T
    cases = [Case(RADIATA, y, X=np.c_[np.ones(len(x)), x - x.mean()]) for x in predictors]
    choice = choose_model(cases)
    assert choice.models[0].log_evidence == pytest.approx(-310.128, abs=5e-4)
    assert choice.models[1].log_evidence == pytest.approx(-301.7046, abs=5e-5)
    assert choice.verdict == "pass"


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([FLAT, Case(FLAT.prior, [51], n=100)], "differ in data.y"),
        ([FLAT, Case(FLAT.prior, [50], n=101)], "differ in data.n"),
        ([Case(GammaExponential(1, 1), [2], censored=c) for c in (0, 1)], "data.censored"),
        ([Case(f(1, 1), [2]) for f in (GammaPoisson, GammaExponential)], "and a density"),
    ],
)
def test_models_of_other_data_are_refused(cases, message):
    with pytest.raises(InputError, match=message):
        choose_model(cases)


@pytest.mark.slow
def test_the_command(crosscheck):
    example = Path(__file__).parents[2] / "examples/fair-or-not.toml"
    found = json.loads(crosscheck("choose", example, "--json", "--jobs", 1).stdout)
    assert found["models"][0]["probability"] == pytest.approx(0.2802215)
    done = crosscheck("choose", example, "--weight", 1, "--weight", 1e-9, "--jobs", 1)
    assert done.returncode == 0
    assert "most probable model, PointMass(theta=0.5)" in done.stdout
