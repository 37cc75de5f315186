import numpy as np
import pytest
from scipy import stats

from analytic import NormalNormal
from validation import Case, InputError, check_draws, check_evidence

CASE = Case(NormalNormal(0, 1), [], sigma=1)


def weighted(seed, proposal, target=(0, 1), size=(4, 2000)):
    mu = np.random.default_rng(seed).normal(*proposal, size)
    return {"mu": mu}, stats.norm.logpdf(mu, *target) - stats.norm.logpdf(mu, *proposal)


@pytest.mark.parametrize(
    ("proposal", "target", "allowed"),
    [
        ((1, 2), (0, 1), {"pass", "inconclusive"}),
        ((1, 2), (0.25, 1), {"fail"}),
        ((0, 200), (0, 1), {"inconclusive"}),
    ],
)
def test_weighted_draws(proposal, target, allowed):
    runs = (weighted(seed, proposal, target) for seed in range(20))
    verdicts = [check_draws(draws, CASE, log_weights=logs).verdict for draws, logs in runs]
    assert set(verdicts) <= allowed
    assert "pass" not in allowed or verdicts.count("pass") >= 18


def test_copies_of_a_weighted_chain_do_not_pass():
    draws, logs = weighted(0, (1, 2), size=8000)
    twice = {"mu": [draws["mu"]] * 2, "log_weights": [logs] * 2}
    assert "copies" in check_draws(twice, CASE).message


def test_resampled_draws_count_for_less():
    rng = np.random.default_rng(0)
    results = [
        check_draws({"mu": rng.choice(rng.normal(size=1000), (4, 1000))}, CASE) for _ in range(20)
    ]
    assert all(result.effective_size < 1000 and result.verdict != "fail" for result in results)


def test_a_nan_counts_unless_it_has_no_weight():
    draws, logs = weighted(0, (1, 2))
    draws["mu"][0, 0], logs[0, 0] = np.nan, -50
    assert check_draws(draws, CASE, weights=np.exp(logs)).verdict == "fail"
    logs[0, 0] = -np.inf
    assert check_draws(draws, CASE, weights=np.exp(logs)).verdict == "pass"
    logs[0, 0] = -1e300
    assert check_draws(draws, CASE, log_weights=logs).verdict == "pass"


@pytest.mark.parametrize(
    ("weights", "words"),
    [([1, -1], "negative"), ([1, np.nan], "NaN"), ([0, 0], "no weight"), ([1], "shape")],
)
def test_bad_weights(weights, words):
    with pytest.raises(InputError, match=words):
        check_draws({"mu": [0.1, 0.2]}, CASE, weights=weights)


@pytest.mark.parametrize(
    ("value", "error", "verdict"),
    [(0.01, 0.02, "pass"), (0.3, 0.02, "fail"), (0, 0.2, "inconclusive"), (np.nan, 1, "fail")],
)
def test_an_evidence_with_its_error(value, error, verdict):
    assert check_evidence(value, CASE, error=error).verdict == verdict


def test_an_error_goes_with_one_value():
    with pytest.raises(InputError, match="single value"):
        check_evidence([0, 0.1], CASE, error=0.1)
