import numpy as np
import pytest

from analytic import BetaBinomial
from validation import Case, InputError, check_evidence

# Under a flat prior every count from 0 to 9 is as likely as any other.
CASE, EXACT = Case(BetaBinomial(1, 1), [4], n=9), np.log(1 / 10)


def runs(error=0.0, sd=0.05, count=16):
    return np.random.default_rng(0).normal(EXACT + error, sd, count)


def test_a_pass_states_what_it_rules_out():
    result = check_evidence(runs(), CASE)
    assert result.verdict == "pass"
    assert f"An error of {result.would_catch:.2g} nats would have failed" in result.message


@pytest.mark.parametrize(("error", "cause"), [(0.3, "too high"), (-0.3, "too low")])
def test_a_wrong_evidence_fails(error, cause):
    result = check_evidence(runs(error), CASE)
    assert result.verdict == "fail"
    assert cause in result.message


def test_the_small_bias_of_a_correct_smc_passes_however_well_it_is_measured():
    assert check_evidence(runs(-0.025, count=10_000), CASE).verdict == "pass"
    assert check_evidence(runs(-0.025, count=10_000), CASE, tolerance=0.01).verdict == "fail"


def test_noisy_unbiased_runs_do_not_fail_though_their_logs_are_low():
    assert check_evidence(runs(-0.5, sd=1, count=400), CASE).verdict == "inconclusive"


@pytest.mark.parametrize(
    "values",
    [runs(count=1), runs(count=2), runs(sd=1), [EXACT + 0.01] * 16],
    ids=["one run", "two runs", "noisy", "one seed"],
)
def test_too_little_to_go_on_is_inconclusive(values):
    assert check_evidence(values, CASE).verdict == "inconclusive"


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_broken_run_fails(value):
    assert check_evidence([*runs(), value], CASE).verdict == "fail"


@pytest.mark.parametrize("values", [[], np.ones((4, 3)), ["-2.3"]])
def test_bad_input_is_refused_by_name(values):
    with pytest.raises(InputError, match="log_evidences: must be"):
        check_evidence(values, CASE)
