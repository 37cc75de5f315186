"""The lattice test, which ranks a point among a few others on a line through it.

The lattice does not betray which of its points is the given one. If that was drawn from the
density, it is therefore point k with a probability in proportion to the density there. Its cell in
that discrete CDF is then uniform, however poor the spacing, and with no quadrature.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from validation._core.arrays import Array
from validation._core.errors import UserCodeError

ORDERS = 4
_SEARCH_STEPS = 12
_TRIED, _FAR = 8, 10**6
_MOST_UNSEEN = 3  # An index is tried this far beyond the values seen.
_WHOLE_STEPS_IN_AN_SD = 1.7


@dataclass(frozen=True)
class Lines:
    """Lines through a set of points. Each point may have several, which are its entries."""

    places: Array  # This is where each point lies on its lines, as points × entries.
    # Given some of the points, and places as points × entries × any number, this gives the log
    # density along the lines. It includes the Jacobian, and may be off by a constant on each.
    heights: Callable[[Array, Array], Array]
    # These are rough guesses. Neither may depend on where on its line a point lies.
    centre: Array | float
    scale: Array | float
    is_whole: bool = False  # Only whole numbers are places.


@dataclass(frozen=True)
class Cells:
    """A lattice on each line. Arrays are points × entries × the lattice's size."""

    places: Array
    weights: Array
    is_own: Array  # This marks the point that the line was drawn through.
    log_spacing: Array | float = 0.0

    def of_the_points(self, values: Array) -> Array:
        return np.asarray(np.sum(values, -1, where=self.is_own))

    @cached_property
    def _tops(self) -> Array:
        return self.weights.cumsum(-1)

    def legendre(self, order: int) -> tuple[Array, Array]:
        """The `polynomial` in each point's own cell, and the variance that it should have."""
        means = self.polynomial(order)
        return self.of_the_points(means), (self.weights * means * means).sum(-1)

    def polynomial(self, order: int) -> Array:
        """A Legendre polynomial's mean over each cell. It never exceeds √(2 order + 1)."""
        middle, spread = 2 * self._tops - self.weights - 1, self.weights**2
        square = middle * middle
        if order == 1:
            means = middle
        elif order == 2:
            means = (3 * square + spread - 1) / 2
        elif order == 3:
            means = middle * (5 * (square + spread) - 3) / 2
        else:
            fourth = square * (square + 2 * spread) + spread * spread / 5
            means = (35 * fourth - 30 * square - 10 * spread + 3) / 8
        return np.asarray(means * np.sqrt(2 * order + 1))

    def shares_below(self, levels: Array, counted: Array | None = None) -> Array:
        """The share of the points that rank below each level, which should be that level."""
        tops, widths = self.of_the_points(self._tops), self.of_the_points(self.weights)
        chosen = np.ones(tops.shape, bool) if counted is None else counted
        tops, widths = tops[chosen].clip(1e-12, 1), widths[chosen].clip(1e-13)
        return np.array([(1 - (tops - level) / widths).clip(0, 1).mean() for level in levels])


@np.errstate(all="ignore")
def find_cells(lines: Lines, size: int, search: bool = True) -> Cells:
    """With `search`, each lattice is fitted to the density on its line. That only adds power."""
    centre, scale = (np.zeros(lines.places.shape) + v for v in (lines.centre, lines.scale))
    if lines.is_whole:
        lines = _kept_in_range(lines)
    if search:
        centre, scale = _fit(lines, centre, scale)
    lattice = _on_whole_numbers if lines.is_whole else _on_the_real_line
    places, is_own, log_spacing = lattice(lines.places, centre, scale, size)
    return _weigh(lines, places, is_own, log_spacing)


@np.errstate(all="ignore")
def reweigh(cells: Cells, lines: Lines) -> Cells:
    """The same lattices, under another density on the same lines."""
    lines = _kept_in_range(lines) if lines.is_whole else lines
    return _weigh(lines, cells.places, cells.is_own, cells.log_spacing)


def _weigh(lines: Lines, places: Array, is_own: Array, log_spacing: Array | float) -> Cells:
    logs = _finite(lines.heights(np.arange(len(places)), places) + log_spacing)
    # A line with no density anywhere says nothing.
    logs = np.where(np.isfinite(logs).any(-1, keepdims=True) | ~is_own, logs, 0)
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return Cells(places, weights / weights.sum(-1, keepdims=True), is_own, log_spacing)


def _kept_in_range(lines: Lines) -> Lines:
    """A whole number may be an index. Its lines then end where the model can no longer take it."""
    low, high = lines.places.min(), lines.places.max()
    rows = np.arange(len(lines.places))[:_TRIED]

    def takes(*places: float) -> bool:
        try:
            lines.heights(rows, lines.places[rows, :, None] * 0 + places)
        except (IndexError, UserCodeError):
            return False
        return True

    if takes(low - _FAR, high + _FAR):
        return lines
    # A value that is never seen may be the very error.
    steps = range(1, _MOST_UNSEEN + 1)
    low -= len([*takewhile(takes, [low - step for step in steps])])
    high += len([*takewhile(takes, [high + step for step in steps])])

    def heights(rows: Array, places: Array) -> Array:
        is_inside = (places >= low) & (places <= high)
        safe = np.where(is_inside, places, lines.places[rows, :, None])
        return np.where(is_inside, lines.heights(rows, safe), -np.inf)

    return replace(lines, heights=heights)


def _on_the_real_line(
    own: Array, centre: Array, scale: Array, size: int
) -> tuple[Array, Array, Array]:
    """The points are evenly spaced in the CDF of a Student-t(2), and so cover the whole line."""
    z = (own - centre) / scale
    index, offset = np.divmod(size * (0.5 + z / np.hypot(z, 2**0.5) / 2).clip(1e-15, 1 - 1e-15), 1)
    levels = ((np.arange(size) + offset[..., None]) / size).clip(1e-15, 1 - 1e-15)
    is_own = np.arange(size) == index[..., None]
    z = np.where(is_own, z[..., None], (2 * levels - 1) / np.sqrt(2 * levels * (1 - levels)))
    places = np.where(is_own, own[..., None], centre[..., None] + scale[..., None] * z)
    return places, is_own, 3 * np.log(np.hypot(z, 2**0.5))


def _on_whole_numbers(
    own: Array, centre: Array, scale: Array, size: int
) -> tuple[Array, Array, Array]:
    """The line is cut into blocks, and the lattice takes even steps through the point's block."""
    step = np.maximum(1, np.round(scale / _WHOLE_STEPS_IN_AN_SD))
    index = ((own - np.round(centre)) // step + size // 2) % size
    steps = np.arange(size) - index[..., None]
    return own[..., None] + step[..., None] * steps, steps == 0, np.zeros(size)


def _fit(lines: Lines, centre: Array, scale: Array) -> tuple[Array, Array]:
    """Climb each line by parabolas through three places. It never looks at the point itself."""
    guesses, centre, scale = (centre, scale), centre.copy(), scale.copy()
    is_open, is_lost = np.ones(centre.shape, bool), np.zeros(centre.shape, bool)
    for _ in range(_SEARCH_STEPS):
        if not (rows := np.flatnonzero(is_open.any(1))).size:
            break
        c, s = centre[rows], scale[rows]
        if lines.is_whole:
            c, s = np.round(c), np.maximum(1, np.round(s))
        logs = _finite(lines.heights(rows, c[..., None] + s[..., None] * [-1, 0, 1]))
        shift, factor, fits = _parabola(*np.moveaxis(logs, -1, 0))
        if lines.is_whole:
            fits |= (s == 1) & (logs.argmax(-1) == 1) & (factor < 1) & np.isfinite(logs[..., 1])
        moves = is_open[rows]
        centre[rows] = np.where(moves, c + shift * s, centre[rows])
        scale[rows] = np.where(moves, s * factor, scale[rows])
        is_open[rows] &= ~fits
        is_lost[rows] = is_open[rows] & (lines.is_whole | ~np.isfinite(logs[..., 1]))
    return np.where(is_lost, guesses[0], centre), np.where(is_lost, guesses[1], scale)


def _parabola(left: Array, middle: Array, right: Array) -> tuple[Array, Array, Array]:
    """How many scales to move, the factor for the scale, and whether the two then fit."""
    bend = 2 * middle - left - right
    is_bent = np.isfinite(bend) & (bend > 1e-9)
    vertex, sd = (right - left) / (2 * bend), bend**-0.5
    fits = is_bent & (np.abs(vertex) < 2) & (sd > 0.45) & (sd < 2.5)
    is_between = (middle >= left) & (middle >= right)
    # A steep wall on one side makes the parabola too narrow, so only a level one is trusted far.
    narrowed = np.where(is_bent, sd.clip(np.where(np.abs(vertex) < 0.4, 0.01, 0.15), 8), 0.4)
    is_wider = ~np.isfinite(middle) | (np.abs(bend) <= 1e-9)
    uphill = np.where(right > left, 1, -1) * np.where(is_bent, np.abs(vertex).clip(1, 12), 2)
    shift = np.select([fits | (is_between & is_bent), is_between], [vertex, 0], uphill)
    factor = np.select(
        [fits, is_between & is_wider, is_between, ~is_bent | (np.abs(vertex) > 12)],
        [sd, 2, narrowed, 2],
        1,
    )
    return shift, factor, fits


def _finite(logs: Array) -> Array:
    return np.where(np.isfinite(logs), logs, -np.inf)
