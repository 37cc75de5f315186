"""A density on up to three real axes: its integral, averages under it, and draws from it.

Each axis is u = centre + scale · sinh(t), which brings a far tail within reach. The boxes lie in t.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from analytic._inputs import Array
from analytic._integrals import rule
from analytic._integrals.modes import LogDensity, Mode
from analytic._integrals.refinement import cover, refine
from analytic._integrals.rule import Boxes
from analytic._integrals.witnesses import Witnesses

_SCALE = 3  # This many widths of the best mode make one unit.
_FIRST_REACH = 1.62  # This is 7.3 widths, beyond which a normal has no mass that matters.
_FARTHEST = 1e100
_MOST_NODES = 5_000_000
_NODES_AT_ONCE = 10_000
_HIGHEST = 300  # A node may be this many nats above the best mode, so that nothing overflows.
_ENVELOPE = 1.5  # Between nodes, a density that they resolve rises less than this above them.


class NoIntegral(ArithmeticError):
    """Completes the sentence "The posterior …"."""


class Cubature:
    """`error` estimates that of `log_total`, and that of each marginal CDF."""

    @np.errstate(all="ignore")
    def __init__(
        self, log_density: LogDensity, modes: Sequence[Mode], tolerance: float, at_worst: float
    ) -> None:
        """Aim for an error of `tolerance`, and raise `NoIntegral` if it exceeds `at_worst`."""
        if not modes:
            raise NoIntegral("has no density at any point that was tried")
        self._log_density, self._centre = log_density, modes[0].place
        self._scale, self._top = _SCALE * modes[0].widths, modes[0].height
        self._most_boxes = min(_MOST_NODES // rule.ORDER**self.axes, 20_000)
        places = np.arcsinh((np.array([mode.place for mode in modes]) - self._centre) / self._scale)
        witnesses = Witnesses(
            places,
            np.array([mode.height for mode in modes]) - self._top + np.log(np.cosh(places)).sum(1),
            4 * np.array([mode.widths for mode in modes]) / self._scale / np.cosh(places),
        )
        matters = np.exp(witnesses.logs) * witnesses.widths.prod(1) > 1e-14
        reach = np.full((1, self.axes), _FIRST_REACH)
        first = cover(self._make(-reach, reach), self._make, places[matters])
        found = refine(first, self._make, _ones, tolerance, self._most_boxes, witnesses)
        self._boxes, self._total, self.error = found.boxes, found.values[0], float(found.errors[0])
        if not self.error <= at_worst or found.boxes.tops.max() >= _HIGHEST:
            raise NoIntegral(
                "is improper, or has mass beyond the reach of floats: it does not fall off"
                if found.is_cut_off[0]
                else f"could not be integrated: the error stayed at {self.error:.1g}, above "
                f"{at_worst:g}. A slanting edge or a thin, curved ridge can do that"
            )
        self.log_total = float(np.log(self._total) + self._top + np.log(self._scale).sum())

    @property
    def axes(self) -> int:
        return len(self._centre)

    @np.errstate(all="ignore")
    def average(
        self, function: Callable[[Sequence[Array]], Array], tolerance: float
    ) -> tuple[Array, Array]:
        """Give the means of the entries on `function`'s last axis, and their errors.

        The entries should be of order 1. A mean that does not exist has an infinite error.
        """
        inner = self._boxes.low.min(0), self._boxes.high.max(0)

        def make(low: Array, high: Array) -> Boxes:
            boxes = self._make(low, high)
            # There is no mass out there, so a density that says otherwise has lost its digits.
            is_outside = ((high <= inner[0]) | (low >= inner[1])).any(1)
            logs = boxes.logs[is_outside]
            boxes.logs[is_outside] = np.where(logs > np.log(1e-6 * self._total), np.nan, logs)
            return boxes

        def factors(boxes: Boxes) -> Array:
            found = function(self._from_t(rule.mesh(boxes.low, boxes.high)))
            found = np.broadcast_to(found, (*boxes.logs.shape, found.shape[-1]))
            return np.concatenate([_ones(boxes), found], -1)

        tolerance = max(tolerance, 5 * self.error) if self.error > tolerance else tolerance
        found = refine(self._boxes, make, factors, tolerance, self._most_boxes // 2)
        errors = np.where(found.is_cut_off, np.inf, found.errors)
        return found.values[1:] / found.values[0], errors[1:]

    @np.errstate(all="ignore")
    def cdf(self, axis: int, u: Array) -> Array:
        t = np.arcsinh((np.asarray(u) - self._centre[axis]) / self._scale[axis])
        total = np.zeros(t.shape)
        for (low, high), density in self._marginals[axis]:
            total += rule.integral_up_to(density, np.clip((t - low) / (high - low), 0, 1))
        return total.clip(0, 1)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw points × axes independently, by rejection within the cells between the nodes."""
        ceilings, masses = self._cells
        parts, needed = [np.empty((0, self.axes))], count
        while needed > 0:
            tries = min(int(1.2 * needed * masses[-1] / self._total) + 10, 500_000)
            chosen = masses.searchsorted(masses[-1] * rng.random(tries))
            box, *cell = np.unravel_index(chosen, ceilings.shape)
            corner = np.transpose(cell)
            shares = rule.NODES[corner] + np.diff(rule.NODES)[corner] * rng.random(corner.shape)
            kept = ceilings.ravel()[chosen] * rng.random(tries) < self._interpolate(box, shares)
            parts.append(self._place(box[kept], shares[kept]))
            needed -= kept.sum()
        return np.concatenate(parts)[:count]

    def cloud(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Spread about `count` points evenly within the boxes, in two independent halves.

        Give the points, the log of the volume that each stands for, and which half it is in.
        """
        from scipy.stats import qmc

        volumes = self._boxes.widths.prod(1)
        peaks = np.sqrt(volumes * np.exp(self._boxes.tops))
        wanted = count / 2 * peaks / peaks.sum()
        sizes = np.where(peaks > 0, 2 ** np.log2(wanted.clip(32)).round().astype(int), 0)
        box = np.arange(len(sizes)).repeat(sizes)
        even = qmc.Sobol(self.axes, scramble=False).random(sizes.max())
        shifts = rng.random((2, len(sizes), self.axes))
        shares = (even[np.arange(len(box)) - box.searchsorted(box)] + shifts[:, box]) % 1
        points = self._place(np.tile(box, 2), np.vstack([*shares]))
        slopes = np.log(np.hypot(self._scale, points - self._centre)).sum(1)
        halves = np.arange(len(points)) < len(box)
        return points, np.tile(np.log(volumes[box] / sizes[box] / 2), 2) + slopes, halves

    def _from_t(self, t: Sequence[Array]) -> list[Array]:
        return [c + s * np.sinh(x) for c, s, x in zip(self._centre, self._scale, t, strict=True)]

    def _make(self, low: Array, high: Array) -> Boxes:
        parts, step = [], max(1, _NODES_AT_ONCE // rule.ORDER**self.axes)
        for start in range(0, len(low), step):
            t = rule.mesh(low[start : start + step], high[start : start + step])
            u = [np.where(np.abs(x) < _FARTHEST, x, np.nan) for x in self._from_t(t)]
            logs = self._log_density([np.nan_to_num(x) for x in u]) - self._top
            logs = logs + sum(np.log(np.cosh(x)) for x in t) + 0 * sum(u)
            parts.append(np.where(logs < np.inf, np.minimum(logs, _HIGHEST), np.nan))
        return Boxes(low, high, np.concatenate(parts))

    @cached_property
    def _densities(self) -> Array:
        return np.nan_to_num(np.exp(self._boxes.logs))

    @cached_property
    def _marginals(self) -> list[list[tuple[Array, Array]]]:
        """For each axis: the ends of each span that a box has, and the density at its nodes."""
        return [list(self._spans(axis)) for axis in range(self.axes)]

    def _spans(self, axis: int) -> Iterator[tuple[Array, Array]]:
        boxes = self._boxes
        along = rule.lines(self._densities[..., None], axis)[..., 0]
        each = along @ rule.node_weights(self.axes - 1) * boxes.widths.prod(1, keepdims=True)
        ends = np.column_stack([boxes.low[:, axis], boxes.high[:, axis]])
        for span in np.unique(ends, axis=0):
            yield span, each[(ends == span).all(1)].sum(0) / self._total

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """The ceiling of each cell, and the running total of the masses under those ceilings."""
        ceilings, volumes = _ENVELOPE * self._densities, self._boxes.widths.prod(1)
        for axis in range(1, 1 + self.axes):
            ceilings = np.maximum(np.delete(ceilings, 0, axis), np.delete(ceilings, -1, axis))
            volumes = np.multiply.outer(volumes, np.diff(rule.NODES))
        return ceilings, np.cumsum(ceilings * volumes)

    def _interpolate(self, box: Array, shares: Array) -> Array:
        found, order = np.empty(len(box)), np.argsort(box, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(box[order])) + 1):
            for rows in np.array_split(own, 1 + len(own) // _NODES_AT_ONCE):
                found[rows] = rule.interpolate(self._densities[box[rows[0]]], shares[rows])
        return found

    def _place(self, box: Array, shares: Array) -> Array:
        t = self._boxes.low[box] + self._boxes.widths[box] * shares
        return np.column_stack(self._from_t(list(t.T)))


def _ones(boxes: Boxes) -> Array:
    return np.ones((*boxes.logs.shape, 1))
