"""Find where a density has its mass, and whether it falls off far from there."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from analytic._inputs import Array

# It takes an array for each axis, and they broadcast. NaN means that it cannot be worked out.
LogDensity = Callable[[Sequence[Array]], Array]

_MOST_STEPS = 400
_LEVEL = 0.02  # A search stops once its corners lie within this many nats.
_NEGLIGIBLE = 100  # A mode this many nats below the best is left out.
_FAR = 30  # This is in logs.
_MOVES = np.array([1, 2, 0.5, -0.5])  # These reflect, expand, and contract on either side.
_LADDER = 4.0 ** np.arange(-30, 30)


class Mode(NamedTuple):
    place: Array
    height: float
    widths: Array  # Along each axis, this is about the sd with the other axes held.


def at_points(log_density: LogDensity, points: Array) -> Array:
    """The axes come last in `points`. What cannot be worked out counts as no density."""
    logs = log_density(list(points.reshape(-1, points.shape[-1]).T))
    return np.where(logs < np.inf, logs, -np.inf).reshape(points.shape[:-1])


@np.errstate(all="ignore")
def find_modes(log_density: LogDensity, candidates: Array, searches: int) -> list[Mode]:
    """Climb from the candidates that top their neighbours. The highest mode comes first."""
    from scipy.spatial import KDTree

    heights = at_points(log_density, candidates)
    if not (possible := np.flatnonzero(np.isfinite(heights))).size:
        return []
    ranks = candidates.argsort(0).argsort(0)  # In ranks, no axis has a scale of its own.
    nearest = np.arange(min(len(ranks), 1 + 4 * ranks.shape[1])) + 1
    neighbours = KDTree(ranks).query(ranks[possible], nearest)[1]
    is_overtopped = heights[neighbours].max(1) > heights[possible]
    starts = possible[np.lexsort((-heights[possible], is_overtopped))[:searches]]
    places, heights = _climb(log_density, candidates[starts])
    # A simplex can flatten on a ridge and stop short, so the survivors start afresh.
    places, heights = _climb(log_density, _one_for_each_hill(log_density, places, heights))
    return [_measure(log_density, p) for p in _one_for_each_hill(log_density, places, heights)]


def _climb(log_density: LogDensity, starts: Array) -> tuple[Array, Array]:
    """Run Nelder and Mead's search from all the starts at once, which SciPy's cannot do."""
    axes = starts.shape[1]
    steps = np.maximum(0.5, 0.05 * np.abs(starts))[:, None] * np.eye(axes + 1, axes, -1)
    corners = starts[:, None] + steps
    heights = at_points(log_density, corners)
    for _ in range(_MOST_STEPS):
        order = np.argsort(-heights, axis=1)
        heights = np.take_along_axis(heights, order, 1)
        corners = np.take_along_axis(corners, order[..., None], 1)
        if not (live := np.flatnonzero(heights[:, 0] - heights[:, -1] > _LEVEL)).size:
            break
        centre = corners[live, :-1].mean(1, keepdims=True)
        trials = centre + _MOVES[:, None] * (centre - corners[live, -1:])
        found = at_points(log_density, trials)
        rows, best = np.arange(len(live)), found.argmax(1)
        gains = found[rows, best] > heights[live, -1]
        corners[live[gains], -1] = trials[rows, best][gains]
        heights[live[gains], -1] = found[rows, best][gains]
        if (stuck := live[~gains]).size:
            corners[stuck] = (corners[stuck] + corners[stuck, :1]) / 2
            heights[stuck] = at_points(log_density, corners[stuck])
    return corners[np.arange(len(corners)), heights.argmax(1)], heights.max(1)


def _one_for_each_hill(log_density: LogDensity, places: Array, heights: Array) -> Array:
    left = np.argsort(-heights)[: np.count_nonzero(heights >= heights.max() - _NEGLIGIBLE)]
    kept = []
    while left.size:
        kept.append(top := places[left[0]])
        between = top + np.array([0.23, 0.5, 0.81])[:, None, None] * (places[left] - top)
        has_a_valley = at_points(log_density, between).min(0) < heights[left] - 1
        left = left[1:][has_a_valley[1:]]
    return np.array(kept)


def _measure(log_density: LogDensity, place: Array) -> Mode:
    height = float(at_points(log_density, place[None])[0])
    moves = np.multiply.outer(np.outer([1, -1], _LADDER), np.eye(len(place)))
    drops = height - at_points(log_density, place + moves)
    drops[:, -1] = np.inf
    first = (drops > 0.5).argmax(1)
    drop = np.take_along_axis(drops, first[:, None], 1)[:, 0]
    return Mode(place, height, (_LADDER[first] / np.sqrt(2 * drop).clip(1, 4)).max(0))


@np.errstate(all="ignore")
def find_plateau(log_density: LogDensity, mode: Mode, is_log: Array) -> Array | None:
    """Give a direction in which the mass never falls off, if there is one.

    Such a plateau may lie too deep for any quadrature to feel, and still have infinite mass.
    """
    is_far = is_log & (np.abs(mode.place) > _FAR)
    if is_far.any() and mode.widths[is_far].min() < 1e-9:  # It climbed until floats gave out.
        return np.asarray(np.sign(mode.place) * is_far, int)
    ways = np.array([way for way in product([0, 1, -1], repeat=len(is_log)) if any(way)])
    ways = ways[np.argsort(np.count_nonzero(ways, axis=1), kind="stable")]
    masses = []
    for distance in 18.0, 25.0:
        offsets = np.where(is_log, distance, mode.widths * np.exp(distance))
        room = distance * np.count_nonzero(ways[:, ~is_log], axis=1)
        masses.append(at_points(log_density, mode.place + ways * offsets) + room)
    near, far = masses
    is_level = np.isfinite(near) & (far > near - 0.02)
    return ways[is_level.argmax()] if is_level.any() else None
