import dynesty
import numpy as np
import pytest
from scipy import stats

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


@pytest.mark.parametrize("arrange", [np.repeat, np.tile])
def test_repeating_runs_changes_nothing(arrange):
    few = EXACT + np.array([0.35, -0.3, 0.3, -0.35])
    for values, verdict in [(few, "inconclusive"), (runs(), "pass"), (runs(0.3), "fail")]:
        once, again = check_evidence(values, CASE), check_evidence(arrange(values, 1000), CASE)
        assert once.verdict == again.verdict == verdict
        assert again.would_catch == pytest.approx(once.would_catch)
    assert "worth 16 runs" in again.message


def test_values_that_follow_on_from_each_other_are_not_independent():
    column = np.repeat(EXACT + np.array([0.35, -0.3, 0.3, -0.35]), 1000)
    column += np.random.default_rng(0).normal(0, 0.001, column.size)
    assert check_evidence(column, CASE).verdict == "inconclusive"


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (0.35, "inconclusive"), (3, "fail")])
def test_one_value_in_a_column(error, verdict):
    assert check_evidence([EXACT + error] * 1000, CASE).verdict == verdict


@pytest.mark.parametrize(
    ("errors", "options"),
    [
        ([-0.1, -40, -60, -95, -110, -120, -150, -165], {}),
        ([-55, -130], {}),
        ([-92.5], {}),
        ([-92.5], {"error": 19}),
        ([92.5], {"error": 40}),
    ],
)
def test_a_gross_error_fails_however_noisy_the_runs(errors, options):
    result = check_evidence(EXACT + np.array(errors), CASE, **options)
    assert result.verdict == "fail"
    assert "nats" in result.message


def test_one_wild_run_among_right_ones_is_no_proof():
    assert check_evidence([*runs(), EXACT - 500], CASE).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("centre", "cause"),
    [
        (EXACT - np.log(126), "leaves out the binomial coefficient"),  # C(9, 4) is 126.
        (-EXACT, "sign is wrong"),
        (-1, "base 10"),
        (EXACT - 3, None),
    ],
)
def test_a_slip_of_just_that_size_is_named(centre, cause):
    result = check_evidence(runs(centre - EXACT), CASE)
    assert result.verdict == "fail"
    assert (cause in result.cause and cause in result.message) if cause else result.cause is None


def test_a_small_error_is_quoted_with_the_digits_that_show_it():
    result = check_evidence(runs(1e-5, sd=1e-7), CASE, tolerance=1e-6)
    assert "-2.302575" in result.message
    assert "-2.302585" in result.message


def test_runs_that_tie_because_they_were_rounded_still_count():
    values = runs(sd=0.006, count=19).round(2)
    assert len(set(values)) < 5
    assert check_evidence(values, CASE).verdict == "pass"


def test_dynestys_results_give_a_value_and_its_error():
    sampler = dynesty.NestedSampler(
        lambda x: stats.binom.logpmf(4, 9, x[0]),
        lambda u: u,
        1,
        100,
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(print_progress=False)
    value, error = sampler.results.logz[-1], sampler.results.logzerr[-1]
    expected = check_evidence(value, CASE, error=error, tolerance=0.5)
    assert expected.verdict == "pass"
    assert check_evidence(sampler, CASE, tolerance=0.5) == expected
    assert check_evidence(sampler.results, CASE, tolerance=0.5) == expected
