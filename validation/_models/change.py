"""The change of variables between a block's unconstrained space and the case's parameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from validation._checks.chart import flatten, size
from validation._core.arrays import Array, Named
from validation._models.jacobian import Jacobian
from validation._models.space import Space
from validation._references import priors
from validation._references.groups import Groups

_NEWTON_STEPS = 40
_FRACTIONS = 0.25 ** np.arange(8)
# In posterior sds, or in logs. A row need only be near, since the check goes back from it.
_NEAR = 1e-3


@dataclass(frozen=True)
class Change:
    space: Space
    groups: Groups
    free: dict[str, str]  # the free variable that a parameter is, if it simply is one

    @property
    def is_direct(self) -> bool:
        own = sorted(self.free.values())
        return len(own) == len(self.groups.parameters) and own == sorted(self.space.shapes)

    @property
    def dimension(self) -> int:
        each = (
            len(priors.indices(p.shape)) - (p.support == "simplex")
            for p in self.groups.parameters.values()
        )
        return len(self.groups.cases) * sum(each)

    def point(self, rows: Array) -> Named:
        outputs = self.space.outputs(rows)
        return {n: v.reshape(len(rows), *self.groups.shape(n)) for n, v in outputs.items()}

    def log_jacobian(self, rows: Array) -> tuple[Array, Array]:
        """The sign and the log. The transforms' own `log_jac_det` is under test, so is not used."""
        keep, turns = self._independent(self.point(rows))
        squares = self._jacobian.squares(rows, keep)
        scales = np.maximum(np.abs(squares).max(-1, keepdims=True), 1e-300)
        signs, logs = np.linalg.slogdet(squares / scales)
        return signs.prod(1) * turns, logs.sum(1) + np.log(scales).sum((1, 2, 3))

    def rows(self, point: Named, units: Named, starts: Array) -> tuple[Array, Array]:
        """The row for each point, and whether it was found."""
        target = self.space.target
        if self.is_direct:
            values = self.space.values(np.zeros((size(point), self.space.size)))
            for name, own in self.free.items():
                values[own] = point[name].reshape(-1, *target.shapes()[own])
            rows = self.space.rows(target.unconstrain(values))
            return rows, ~np.isnan(rows).any(1)

        def miss(wanted: Array, at: Named) -> tuple[Array, Array]:
            return self._miss(at, _taken(point, wanted), _taken(units, wanted))

        count, from_starts = size(point), self.point(starts)
        pairs = np.arange(count).repeat(len(starts)), np.tile(np.arange(len(starts)), count)
        distances = miss(pairs[0], _taken(from_starts, pairs[1]))[1].reshape(count, -1)
        rows, distance = starts[distances.argmin(1)], distances.min(1)
        active = np.flatnonzero(np.isfinite(distance) & (distance > _NEAR))
        for _ in range(_NEWTON_STEPS):
            if not active.size:
                break
            here = self.point(rows[active])
            steps = self._steps(rows[active], miss(active, here)[0])
            trials = rows[active, None] + _FRACTIONS[:, None] * steps[:, None]
            there = self.point(trials.reshape(-1, self.space.size))
            after = miss(active.repeat(len(_FRACTIONS)), there)[1].reshape(len(active), -1)
            better = after.min(1) < distance[active]
            active, best = active[better], after.argmin(1)[better]
            rows[active], distance[active] = trials[better, best], after[better, best]
            active = active[distance[active] > _NEAR]
        return rows, distance <= _NEAR

    @cached_property
    def _jacobian(self) -> Jacobian:
        return Jacobian(self.space, self.groups)

    def _steps(self, rows: Array, tangents: Array) -> Array:
        (entries, columns), keep = self._jacobian.layout, self._independent(self.point(rows))[0]
        squares = np.nan_to_num(self._jacobian.squares(rows, keep), posinf=0, neginf=0)
        squares[np.linalg.slogdet(squares)[0] == 0] = np.eye(squares.shape[-1])
        wanted = tangents[:, entries][keep[:, entries]].reshape(*squares.shape[:-1], 1)
        steps = np.empty(rows.shape)
        steps[:, columns] = np.linalg.solve(squares, wanted)[..., 0]
        return steps

    def _miss(self, here: Named, wanted: Named, units: Named) -> tuple[Array, Array]:
        """The direction and the distance, on a scale on which most maps are nearly straight."""
        tangents, misses = {}, {}
        for name, parameter in self.groups.parameters.items():
            a, b = here[name], wanted[name]
            if parameter.support == "covariance":
                tangents[name], misses[name] = _between_matrices(a, b)
            elif parameter.support == "real":
                tangents[name], misses[name] = b - a, (b - a) / units[name]
            elif parameter.support == "unit":
                misses[name] = logit(b) - logit(a)
                tangents[name] = a * (1 - a) * misses[name]
            else:
                misses[name] = np.log(b) - np.log(a)
                on_simplex = parameter.support == "simplex"
                common = (a * misses[name]).sum(-1, keepdims=True) if on_simplex else 0
                tangents[name] = a * (misses[name] - common)
        distance = np.linalg.norm(flatten(misses), axis=1)
        return flatten(tangents), np.where(np.isnan(distance), np.inf, distance)

    def _independent(self, point: Named) -> tuple[Array, Array]:
        """Which entries are coordinates, and what that choice does to a determinant's sign."""
        keep, turns = {}, np.ones(size(point))
        for name, parameter in self.groups.parameters.items():
            keep[name] = np.ones(point[name].shape, dtype=bool)
            if parameter.support == "simplex":
                # One is redundant. The largest is the one whose derivative cancels.
                largest = np.nan_to_num(point[name]).argmax(-1, keepdims=True)
                np.put_along_axis(keep[name], largest, False, -1)
                turns *= (-1.0) ** largest.sum((1, 2))
            elif parameter.support == "covariance":
                keep[name] = np.triu(keep[name])
        return flatten(keep), turns


def _taken(point: Named, index: Array) -> Named:
    return {name: values[index] for name, values in point.items()}


def _between_matrices(a: Array, b: Array) -> tuple[Array, Array]:
    def applied(function: np.ufunc, matrices: Array) -> Array:
        values, vectors = np.linalg.eigh(np.nan_to_num(matrices, posinf=0, neginf=0))
        return vectors * function(values)[..., None, :] @ vectors.swapaxes(-1, -2)

    root = applied(np.sqrt, a)
    inverse = applied(np.reciprocal, root)
    miss = applied(np.log, inverse @ b @ inverse)
    return root @ miss @ root, miss
