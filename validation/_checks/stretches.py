"""Find one chain, or one stretch of the chains, that is unlike the rest.

Such a part lowers the effective size of the whole, and so hides in the statistics of the whole.
Here it is measured against the spread of the other parts.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from validation._checks.effective import effective_size
from validation._checks.scores import DRAWS_PER_FREEDOM, Score, legendre, two_sided
from validation._core.arrays import Array

_SHORTEST_STRETCH, _SHORTEST_START, _FEWEST_STRETCHES = 20, 4, 8
_PARTS = 1, 4, 16, 64, 256
# The means of short stretches have heavier tails than a normal, so a proof doubles their variance.
_CAUTION = 2
_MEDIAN_SQUARE, _MEDIAN_EFFICIENCY = chdtri(1, 0.5), 0.37
_WORDS = {1: ("lie too low", "lie too high"), 2: ("are too narrow", "are too wide")}
_WORTH_CONFIRMING = 0.001


def stretch_scores(label: str, u: Array, values: Array) -> Iterator[Score]:
    series = {order: legendre(u, order) for order in _WORDS}
    for find in _odd_stretch, _unsettled_start:
        if found := list(find(series)):
            proof, doubt, order, where = min(found, key=lambda each: (each[0] > 1e-4, each[1]))
            part = values[where]
            finding = (
                f"{_place(where, u.shape)}, the draws of {label} "
                f"{_WORDS[order][bool(series[order][where].mean() > 0)]}: {_figures(part)}, "
                f"against {_figures(values)} over all."
            )
            if find is _unsettled_start:
                finding += " Was the warm-up left in? If so, give discard (--discard)."
            yield Score(min(1.0, proof * len(found)), finding, doubt=doubt * len(found))


# Each is a p-value that may fail the draws, one that may withhold a pass, an order and a place.
_Found = tuple[float, float, int, tuple[slice, slice]]


def _means(series: Array, parts: int) -> Array:
    length = series.shape[1] // parts
    return series[:, : parts * length].reshape(len(series), parts, length).mean(-1)


def _odd_stretch(series: dict[int, Array]) -> Iterator[_Found]:
    chains, whole = series[1].shape
    for parts in _PARTS:
        if (length := whole // parts) < _SHORTEST_STRETCH or chains * parts < _FEWEST_STRETCHES:
            continue
        for order, values in series.items():
            squares = _means(values, parts) ** 2
            chain, part = divmod(int(squares.argmax()), parts)
            where = slice(chain, chain + 1), slice(part * length, (part + 1) * length)
            size, freedom = np.sqrt(squares.max()), _MEDIAN_EFFICIENCY * squares.size
            variance = max(float(np.median(squares)) / _MEDIAN_SQUARE, 1 / length)
            doubt, proof = (two_sided(size, np.sqrt(c * variance), freedom) for c in (1, _CAUTION))
            if proof * squares.size < _WORTH_CONFIRMING:
                # A slow part of a right chain can stray that far, but shows its slowness.
                own = np.nan_to_num(
                    np.min([effective_size(s[where]) for s in series.values()]), nan=1
                )
                proof = max(
                    proof, two_sided(size, np.sqrt(_CAUTION / own), own / DRAWS_PER_FREEDOM)
                )
            yield proof * squares.size, doubt * squares.size, order, where


def _unsettled_start(series: dict[int, Array]) -> Iterator[_Found]:
    chains, whole = series[1].shape
    for parts in _PARTS[1:]:
        if (length := whole // parts) < _SHORTEST_START:
            continue
        for order, values in series.items():
            means = _means(values, parts)
            later, size = means[:, parts // 2 :], means[:, 0].mean()
            variance, freedom = max(np.mean(later**2), 1 / length) / chains, later.size / 2
            if two_sided(size, np.sqrt(variance), freedom) < _WORTH_CONFIRMING:
                # Slow chains tie their stretches together, and so show less of the variance.
                freedom = float(
                    np.fmin(freedom, effective_size(values[:, whole // 2 :]) / DRAWS_PER_FREEDOM)
                )
            doubt, proof = (two_sided(size, np.sqrt(c * variance), freedom) for c in (1, _CAUTION))
            yield proof, doubt, order, (slice(0, chains), slice(0, length))


def _place(where: tuple[slice, slice], shape: tuple[int, ...]) -> str:
    chains, draws = where
    of = f"chain {chains.start}" if chains.stop - chains.start == 1 else "every chain"
    if draws.stop - draws.start == shape[1]:
        return f"In {of}"
    return f"From draw {draws.start:,} to {draws.stop - 1:,} of {of}"


def _figures(values: Array) -> str:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    digits = int(np.clip(np.nan_to_num(np.log10(abs(median) / (high - low))), 0, 12)) + 3
    return f"median {median:.{digits}g} and IQR {high - low:.3g}"
