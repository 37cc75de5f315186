import json
from itertools import pairwise
from pathlib import Path

import pytest
from typer.testing import CliRunner

from validation import InputError, load_case
from validation._cli import app
from validation._report.changes import compare_reports
from validation._sampled.twins import could_not_run, summarise

STORED = Path(__file__).parents[1] / "stored/1"


@pytest.fixture
def compare(tmp_path, report_of):
    def run(old, new):
        for name, results in {"old": old, "new": new}.items():
            (tmp_path / name).write_text(report_of(*results).model_dump_json())
        return command(tmp_path / "old", tmp_path / "new")

    return run


def command(*files):
    done = CliRunner().invoke(app, ["compare", *map(str, files)], catch_exceptions=False)
    return done.exit_code, done.stdout


def test_other_seeds_change_nothing(judged, report_of):
    reports = [report_of(judged("steps", seed), judged("die", seed)) for seed in range(10)]
    for old, new in pairwise(reports):
        assert all("error of" not in c.what for c in compare_reports(old, new, 0.001)[0])


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ({}, {}, 0, "Nothing changed beyond chance"),
        ({}, {"shift": 0.5}, 1, "REGRESSION   steps: posterior: pass → fail"),
        ({"shift": 0.5}, {}, 0, "IMPROVEMENT  steps: posterior: fail → pass"),
        ({"shift": 0.5}, {"shift": 0.5}, 0, "Nothing changed"),
        ({"shift": 0.5}, {"shift": 1}, 1, "The error of the 50% quantile of mu went from +0."),
        ({}, {"bias": 0.08}, 1, "REGRESSION   steps: The error of the log evidence"),
    ],
)
def test_verdicts_and_errors(compare, judged, old, new, status, said):
    found = compare([judged("steps", 1, **old)], [judged("steps", 2, **new)])
    assert found[0] == status
    assert said in found[1]


def test_what_cannot_be_compared_is_no_pass(compare, judged):
    die, steps = judged("die"), judged("steps")
    assert compare([die, steps], [die])[0] == 3
    assert compare([die], [die, steps])[0] == 0
    other = judged("mixture").model_copy(update={"name": "steps"})
    assert compare([die, steps], [die, other])[0] == 3
    assert compare([steps], [judged("steps", bias=0.1)])[0] != 0
    with pytest.raises(InputError, match="no case in common"):
        compare([die], [steps])


def test_a_check_that_could_not_run_and_now_fails(compare, judged):
    failing = judged("steps", shift=0.5)
    lost = summarise("steps", [could_not_run("posterior", "It died.")])
    assert compare([lost.model_copy(update={"case": failing.case})], [failing])[0] == 1


def test_a_stored_report_and_its_folder():
    assert command(STORED / "report.json", STORED)[0] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "cases": "anything"}, "is 2, which is newer .* upgrade"),
        ({"cases": [{"name": "a"}]}, r"cases\.0\.verdict: field required"),
        ({"format_version": "1"}, "must be a whole number"),
    ],
)
def test_a_report_that_cannot_be_read(tmp_path, change, message):
    document = json.loads((STORED / "report.json").read_text("utf-8")) | change
    (tmp_path / "new.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"new.json: .*{message}"):
        command(STORED, tmp_path / "new.json")


def test_a_case_file_of_a_newer_format(tmp_path):
    text = (STORED / "vague.toml").read_text()
    (tmp_path / "case.toml").write_text(f"format_version = 1\n{text}")
    assert load_case(tmp_path / "case.toml").family == "normal-normal"
    (tmp_path / "case.toml").write_text(f"format_version = 2\nlater = 1\n{text}")
    with pytest.raises(InputError, match="newer than this release"):
        load_case(tmp_path / "case.toml")
