"""Against the published lambda numbers, and the formulas written afresh in mpmath."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy import stats

from analytic import InputError, conservation_prior, motif_posterior, motif_prior

LAMBDA = json.loads(Path(__file__).with_name("lambda_logo.json").read_text())["positions"]
COUNTS = np.array([position["counts"] for position in LAMBDA])


@pytest.mark.parametrize("key", list(LAMBDA[0]))
def test_the_lambda_operators(key):
    expected = [position[key] for position in LAMBDA]
    np.testing.assert_allclose(getattr(motif_posterior(COUNTS), key), expected, rtol=1e-10)


@mpmath.workdps(60)
def by_hand(column, concentration, weights, p_c):
    n, gamma = [mpmath.mpf(count) for count in column], mpmath.gamma
    ways = gamma(sum(n) + 1) / mpmath.fprod(gamma(count + 1) for count in n)

    def evidence(alpha):
        gained = mpmath.fprod(gamma(a + c) / gamma(a) for a, c in zip(alpha, n, strict=True))
        return ways * gained * gamma(sum(alpha)) / gamma(sum(alpha) + sum(n))

    letters = range(len(n))
    alphas = [[mpmath.mpf(concentration if j == k else 1) for j in letters] for k in letters]
    each = [w * evidence(alpha) / sum(weights) for w, alpha in zip(weights, alphas, strict=True)]
    motif, flat = sum(each), evidence([1] * len(n))
    total = sum(alphas[0]) + sum(n)
    return {
        "weights": [part / motif for part in each],
        "mean_mixture": [
            sum(each[k] / motif * (alphas[k][j] + n[j]) / total for k in letters) for j in letters
        ],
        "mean_uniform": [(count + 1) / (sum(n) + len(n)) for count in n],
        "p_conserved": p_c * motif / (p_c * motif + (1 - p_c) * flat),
        "log_evidence": mpmath.log(p_c * motif + (1 - p_c) * flat),
        "log_evidence_mixture": mpmath.log(motif),
        "log_evidence_uniform": mpmath.log(flat),
    }


@pytest.mark.parametrize(
    ("column", "concentration", "p_c"),
    [
        ([0, 0, 0, 0], 50, 0.5),
        ([2.5, 0.25, 7.1, 0], 7.5, 0.2),
        ([9000, 8990, 3, 0], 50, 0.9),
        ([90_000, 89_000, 3, 0.5], 50, 0.5),
        ([1e9, 1e9 - 7, 1e7, 0], 50, 0.5),
        ([3, 3, 0, 1], 1e9, 0.5),
        ([3, 1, 0, 9], 0.01, 0.5),
        ([*range(19), 40], 50, 0.3),
    ],
)
def test_nine_digits(column, concentration, p_c):
    weights = np.arange(1.0, len(column) + 1)
    found = motif_posterior([column], concentration, weights, p_c)
    for key, expected in by_hand(column, concentration, weights, p_c).items():
        floor = 1e-9 if key.startswith("log") else 1e-300
        expected = np.array(expected, dtype=float)
        np.testing.assert_allclose(getattr(found, key)[0], expected, 1e-9, floor, err_msg=key)


def test_it_is_the_generic_mixture_in_every_chunk():
    counts = np.random.default_rng(0).integers(0, 9, (40_000, 4))
    found, some = motif_posterior(counts, 20, [1, 2, 3, 4], 0.3), slice(None, None, 997)
    generic = conservation_prior(4, 20, [1, 2, 3, 4], 0.3).update(counts[some, None])
    np.testing.assert_allclose(found.p_conserved[some], generic.weights[:, 0])
    np.testing.assert_allclose(found.mean_mixture[some], generic.components[0].mean()["theta"])


@pytest.mark.parametrize("letters", [4, 20])
def test_intervals_hold_their_mass(letters):
    counts = np.random.default_rng(0).integers(0, 6, (30, letters)) * 1.5
    counts[0], counts[1, 0] = 0, 5000
    found = motif_posterior(counts)
    alphas = counts[:, None] + 1 + 49 * np.eye(letters)
    for level, end in zip([0.05, 0.95], found.intervals(0.9)["mixture"], strict=True):
        each = stats.beta.cdf(end[:, None], alphas, alphas.sum(-1, keepdims=True) - alphas)
        np.testing.assert_allclose((found.weights[..., None] * each).sum(1), level, atol=1e-9)
    flat = stats.beta.interval(0.9, counts + 1, counts.sum(1)[:, None] - counts + letters - 1)
    np.testing.assert_allclose(found.intervals(0.9)["uniform"], flat)


def test_the_fitted_p_c_is_the_best_on_a_grid():
    grid = np.linspace(0, 1, 201)
    best = grid[np.argmax([motif_posterior(COUNTS, p_c=p).log_evidence.sum() for p in grid])]
    assert 0 < best < 1
    assert motif_posterior(COUNTS, p_c="fit").p_c == pytest.approx(best, abs=0.005)


@pytest.mark.parametrize(("column", "limit"), [([30, 0, 0, 0], 1), ([8, 7, 8, 7], 0)])
def test_a_fit_at_a_limit(column, limit):
    found = motif_posterior([column] * 3, p_c="fit")
    assert found.p_c == limit
    assert (found.p_conserved == limit).all()


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"counts": [1, 2, 3, 4]}, "counts"),
        ({"counts": [[1, -2, 3, 4]]}, "counts"),
        ({"counts": [[1, np.nan, 3, 4]]}, "counts"),
        ({"concentration": 0}, "concentration"),
        ({"concentration": [1, 2]}, "concentration"),
        ({"weights": [1, 2]}, "weights"),
        ({"p_c": 1.5}, "p_c"),
        ({"p_c": "best"}, "p_c"),
    ],
)
def test_bad_input_is_named(arguments, field):
    with pytest.raises(InputError, match=f"^{field}: "):
        motif_posterior(**{"counts": COUNTS} | arguments)


def test_fractions_are_allowed_nowhere_else():
    with pytest.raises(InputError, match="whole number"):
        motif_prior().update([[1.5, 0, 0, 0]])
