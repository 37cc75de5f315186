"""Quick versions of benchmarks/calibration.py. Each bound is a binomial tail of its target."""

from collections import Counter

import pytest
from scipy.stats import binom

from benchmarks.calibration import ROWS

UNLIKELY = 1e-3


def rows(group):
    return [pytest.param(row, id=row.name) for row in ROWS if row.group == group]


def assert_rate_at_most(rate, count, trials):
    assert count <= binom.isf(UNLIKELY, trials, rate)


def pooled(group):
    cheap = [row for row in ROWS if row.group == group and row.trials >= 100]
    return sum((row.run(row.trials // 50) for row in cheap), Counter())


def test_quick_correct_chains_pass():
    counts = pooled("correct, quick chains")
    assert_rate_at_most(0.001, counts["fail"], counts.total())
    assert_rate_at_most(0.05, counts.total() - counts["pass"], counts.total())


@pytest.mark.slow
def test_the_false_alarm_rate_is_told_from_ten_times_as_much():
    trials, rate = 1200, 0.001
    most = binom.isf(2 * UNLIKELY, trials, rate)
    assert binom.sf(most, trials, 10 * rate) > 0.97  # This is the power of the test.
    cheap = [row for row in ROWS if row.group.startswith("correct") and "normal," in row.name]
    counts = sum((row.run(-(-trials // len(cheap))) for row in cheap), Counter())
    assert counts.total() >= trials
    assert counts["fail"] <= most


@pytest.mark.slow
def test_slow_correct_chains_do_not_fail():
    counts = pooled("correct, slow chains")
    assert_rate_at_most(0.001, counts["fail"], counts.total())


@pytest.mark.slow
@pytest.mark.parametrize("group", ["correct, rearranged", "correct, rounded", "correct, many"])
def test_correct_draws_pass_as_people_bring_them(group):
    counts = pooled(group)
    assert_rate_at_most(0.001, counts["fail"], counts.total())
    assert_rate_at_most(0.1, counts.total() - counts["pass"], counts.total())


@pytest.mark.parametrize("row", rows("correct evidence"))
def test_a_correct_evidence_passes(row):
    counts = row.run(500)
    assert_rate_at_most(0.05, 500 - counts["pass"], 500)
    assert_rate_at_most(0.001, counts["fail"], 500)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("row", rows("noisy evidence"))
def test_an_unbiased_evidence_does_not_fail_for_its_noise(row):
    assert_rate_at_most(0.001, row.run(500)["fail"], 500)


@pytest.mark.parametrize("row", rows("wrong"))
def test_errors_of_the_target_sizes_fail(row):
    trials = row.trials // 20
    assert_rate_at_most(0.05, trials - row.run(trials)["fail"], trials)


@pytest.mark.parametrize("row", rows("too short"))
def test_a_short_run_does_not_pass(row):
    trials = row.trials // 20
    assert_rate_at_most(0.01 if "evidence" in row.name else 0, row.run(trials)["pass"], trials)
