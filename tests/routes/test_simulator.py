"""The table of routes for a simulator: one model has one verdict, whichever way it goes."""

import json

import pytest

from tests.routes import regressions
from validation import check_model

# Each row has what the model does otherwise, its verdict, and a variable that a fault must name.
INPUTS = {
    "a prior 0.3 sd off, beside a term that is 0": ({"mean": 0.6, "pull": 0}, "fail", "a"),
    "right": ({}, "pass", None),
    "half of a prior in a term of its own": ({"sd": 8**0.5, "pull": 1 / 16}, "pass", None),
    "a prior 30% too wide": ({"sd": 2.6}, "fail", "a"),
    "a slope of the wrong sign": ({"sign": -1}, "fail", None),
    "noise 20% too large": ({"noise": 0.6}, "fail", None),
}


def routes(door, in_ci):
    """`in_ci` says how many rows CI sends through each language. The long run has the rest."""
    for language, count in in_ci.items():
        for row, name in enumerate(INPUTS):
            is_quick = (door, language, row) == ("Python", "in_pymc", 0)
            marks = [pytest.mark.slow] * (not is_quick) + [pytest.mark.long] * (row >= count)
            yield pytest.param(language, name, marks=marks)


def hold(found, name):
    _, verdict, variable = INPUTS[name]
    assert (found["verdict"], found["basis"], found["unchecked"]) == (verdict, "simulator", [])
    faults = [each for each in found["findings"] if each["level"] == "fault"]
    assert len(faults) == (verdict == "fail")
    assert variable is None or variable in faults[0]["variables"]


@pytest.mark.parametrize(
    ("language", "name"), [*routes("Python", {"in_pymc": 6, "in_python": 2, "in_numpyro": 1})]
)
def test_from_python(language, name):
    model = getattr(regressions, language)(**INPUTS[name][0])
    hold(check_model(model, simulator=regressions.simulate).model_dump(), name)


@pytest.mark.parametrize(
    ("language", "name"), [*routes("command", {"in_pymc": 0, "in_python": 1, "in_numpyro": 0})]
)
def test_from_the_command(language, name, crosscheck, tmp_path):
    slip, verdict, _ = INPUTS[name]
    (tmp_path / "slip.json").write_text(json.dumps(slip))
    model, simulator = (f"{regressions.__file__}:{each}" for each in (language, "simulate"))
    data = ["--data", "slip.json"] if slip else []
    done = crosscheck("model", model, "--simulator", simulator, *data, "--json")
    assert done.returncode == (verdict == "fail"), done.stderr
    hold(json.loads(done.stdout), name)
