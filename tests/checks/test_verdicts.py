"""The driver, on scripted readings."""

from dataclasses import replace

import numpy as np
import pytest

from analytic import BetaBinomial
from validation import Case, Verdict
from validation._catalogue.planned import PlannedCase
from validation._core.draws import Draws
from validation._core.verdicts import Reading, conclude, decide
from validation._density.outcomes import failed, passed
from validation._sampled import twins
from validation._samplers import SAMPLERS

CLEAR, BLUNT = Reading(0.5, sharp=True), Reading(0.5, shortfall="too short")
SUSPECT, WRONG = Reading(0.002, sharp=True), Reading(1e-9, sharp=True)


def run(*readings):
    levels = []

    def read(attempt, level):
        levels.append(level)
        return readings[attempt]

    return decide("posterior", read, false_alarm=0.001, rounds=len(readings)), levels


@pytest.mark.parametrize(
    ("readings", "verdict", "rounds"),
    [
        ((CLEAR, WRONG), "pass", 1),
        ((WRONG, CLEAR), "fail", 1),
        ((BLUNT, CLEAR, WRONG), "pass", 2),
        ((SUSPECT, WRONG, CLEAR), "fail", 2),
        ((BLUNT, BLUNT, BLUNT), "inconclusive", 3),
        ((SUSPECT, SUSPECT), "inconclusive", 2),
        ((Reading(np.nan, sharp=True),), "inconclusive", 1),
    ],
)
def test_it_draws_more_only_while_the_answer_is_open(readings, verdict, rounds):
    result, levels = run(*readings)
    assert (result.verdict, result.rounds, len(levels)) == (verdict, rounds, rounds)


def test_the_rounds_share_one_budget():
    assert sum(run(BLUNT, BLUNT, BLUNT)[1]) == pytest.approx(0.001)


def test_only_a_pass_is_true():
    assert [verdict for verdict in Verdict if verdict] == ["pass"]
    assert not run(BLUNT)[0]


@pytest.mark.parametrize(
    ("density", "fault"),
    [(passed("", 1e-7), "inference"), (failed(""), "model"), (Reading(), None)],
    ids=["pass", "fail", "inconclusive"],
)
def test_the_inference_is_blamed_only_once_the_model_is_proved(density, fault, monkeypatch):
    monkeypatch.setattr(twins, "check_twin_density", lambda *_: conclude("density", density))
    uniform = replace(
        SAMPLERS["metropolis"],
        name="uniform",
        sample=lambda _, __, rng: Draws({"theta": rng.random((4, 1000))}),
    )
    planned = PlannedCase(Case(BetaBinomial(2, 5), [4], n=7))
    result = twins.check_twin(planned, 0, 0.001, sampler=uniform)
    assert (result.verdict, result.fault) == ("fail", fault)
