from io import StringIO

import pytest
from rich.console import Console

from validation import Result
from validation._cli.selftest import print_trials
from validation._zoo.selftest import Trial


@pytest.mark.slow
def test_every_bug_is_caught_and_every_corrected_twin_passes(crosscheck):
    done = crosscheck("selftest")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line for line in done.stdout.splitlines() if line.rstrip().endswith(" pass")]
    assert len(rows) >= 25
    assert f"{len(rows)} of {len(rows)} bugs caught" in done.stdout


@pytest.mark.parametrize(
    ("wrong", "corrected", "verdict"),
    [
        ("fail", "pass", "pass"),
        ("pass", "pass", "fail"),
        ("inconclusive", "pass", "fail"),
        ("error", "pass", "error"),
        ("fail", "fail", "fail"),
    ],
)
def test_a_miss_or_a_false_alarm_fails_the_selftest(wrong, corrected, verdict):
    results = ([Result(check="density", verdict=v, message="")] for v in (wrong, corrected))
    console = Console(file=StringIO())
    assert print_trials([Trial("model", "a bug", *results)], False, console) == verdict
    assert ("MISSED" in console.file.getvalue()) == (wrong != "fail")
