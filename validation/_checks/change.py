"""The change of variables between a model's unconstrained space and a reference's parameters."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from validation._checks.tiers import Tier, find_tiers
from validation._core.arrays import Array, Named, Shape, count, flatten, take, unflatten
from validation._core.contracts import Model, Reference
from validation._core.support import SIMPLEX

WHOLE_LINE = np.sinh(np.linspace(-40, 40, 161))[:, None]
_SPREAD = np.array([-12.0, -6.0, -2.0, -0.5, 0.3, 1.0, 3.0, 7.0, 12.0])
_NEWTON_STEPS = 40
_FRACTIONS = 0.25 ** np.arange(8)
# This is in posterior sds, or in logs. Near will do, since the check goes back from the point.
_NEAR = 1e-3
_MOST_NUMBERS = 2_000_000  # One batch of derivatives has no more.
_DIFFERENCE_STEP = 2.0**-10
_FEWEST_IN_TIERS = 32  # With fewer columns, the whole Jacobian is as quick.


def spread(size: int, rng: np.random.Generator) -> Array:
    """Points from all over a model's space, and from the unit cube in case it has no transform."""
    far = np.multiply.outer(_SPREAD, rng.uniform(0.5, 1, size))
    mixed = far * rng.choice([-1, 1], far.shape)
    return np.vstack([far, mixed if size > 1 else far[:0], rng.uniform(0, 1, (2, size))])


@dataclass(frozen=True)
class ChangeOfVariables:
    """An `entry` is a place in the flattened parameters, and a `column` is a place in `x`."""

    model: Model
    reference: Reference

    @cached_property
    def _shapes(self) -> dict[str, Shape]:
        return {name: parameter.shape for name, parameter in self.reference.parameters.items()}

    def point(self, x: Array) -> Named:
        values = self.model.constrain(x)
        return {name: values[name].reshape(len(x), *shape) for name, shape in self._shapes.items()}

    def log_jacobian(self, x: Array, point: Named) -> tuple[Array, Array, Array | float]:
        """Its sign, its log and that log's error. The model's own is under test, so is not used."""
        if self._tiers:
            diagonal = self._diagonal(x, self._tiers)
            return np.sign(diagonal).prod(1), np.log(np.abs(diagonal)).sum(1), 0.0
        keep = flatten(self._independent(point))
        each = [_log_determinant(self._squares(x[rows], keep[rows])) for rows in self._batches(x)]
        signs, logs = (np.concatenate(parts) for parts in zip(*each, strict=True))
        for name, parameter in self.reference.parameters.items():
            if parameter.support == SIMPLEX:  # Which share is left out decides the sign.
                places = SIMPLEX.independent(point[name]).argmin(-1)
                signs = signs * (-1) ** places.reshape(len(x), -1).sum(1)
        if self._has_derivatives:
            return signs, logs, 0.0
        coarser = _log_determinant(self._squares(x, keep, 3 * _DIFFERENCE_STEP))[1]
        return signs, logs, 10 * np.abs(logs - coarser)

    def search(
        self, goals: Named, units: Named, starts: Array, own_starts: Array | None
    ) -> tuple[Array, Array]:
        """Find the `x` of each goal by Newton's method, and say whether it was found.

        It sets out from the goal's own start if there is one, and otherwise from the nearest.
        """

        def step(rows: Array, at: Named) -> tuple[Array, Array]:
            return self._step(at, take(goals, rows), take(units, rows))

        if own_starts is None:
            rows, origins = np.indices((count(goals), len(starts))).reshape(2, -1)
            distances = step(rows, take(self.point(starts), origins))[1].reshape(count(goals), -1)
            x, distance = starts[distances.argmin(1)], distances.min(1)
        else:
            x = own_starts.copy()
            distance = step(np.arange(count(goals)), self.point(own_starts))[1]
        active = np.flatnonzero(np.isfinite(distance) & (distance > _NEAR))
        for _ in range(_NEWTON_STEPS):
            if not active.size:
                break
            here = self.point(x[active])
            directions = step(active, here)[0]
            moves = np.vstack(
                [
                    self._solve(x[active[k]], take(here, k), directions[k])
                    for k in self._batches(active)
                ]
            )
            trials = x[active, None] + _FRACTIONS[:, None] * moves[:, None]
            there = self.point(trials.reshape(-1, self.model.size))
            after = step(active.repeat(len(_FRACTIONS)), there)[1].reshape(len(active), -1)
            better = after.min(1) < distance[active]
            active, best = active[better], after.argmin(1)[better]
            x[active], distance[active] = trials[better, best], after[better, best]
            active = active[distance[active] > _NEAR]
        return x, distance <= _NEAR

    def _batches(self, points: Array) -> list[Array]:
        """Split their places, so that only a few large Jacobians are held at once."""
        if self._tiers:
            return [np.arange(len(points))]
        each = max(1, 4 * _MOST_NUMBERS // self._layout[1].size // self._layout[1].shape[1])
        return np.split(np.arange(len(points)), range(each, len(points), each))

    def _step(self, here: Named, goals: Named, units: Named) -> tuple[Array, Array]:
        directions, distances = {}, {}
        for name, (support, _) in self.reference.parameters.items():
            directions[name], distances[name] = support.step(here[name], goals[name], units[name])
        distance = np.linalg.norm(flatten(distances), axis=1)
        return flatten(directions), np.where(np.isnan(distance), np.inf, distance)

    def _solve(self, x: Array, point: Named, directions: Array) -> Array:
        if self._tiers:
            return self._solve_by_tiers(x, directions, self._tiers)
        (entries, columns), keep = self._layout, flatten(self._independent(point))
        squares = np.nan_to_num(self._squares(x, keep), posinf=0, neginf=0)
        squares[np.linalg.slogdet(squares)[0] == 0] = np.eye(squares.shape[-1])
        wanted = directions[:, entries][keep[:, entries]].reshape(*squares.shape[:-1], 1)
        moves = np.empty(x.shape)
        moves[:, columns] = np.linalg.solve(squares, wanted)[..., 0]
        return moves

    def _solve_by_tiers(self, x: Array, directions: Array, tiers: list[Tier]) -> Array:
        diagonal, moves = self._diagonal(x, tiers), np.zeros(x.shape)
        for entries, columns in tiers:
            # The earlier tiers' moves have already taken these entries some way.
            step = _DIFFERENCE_STEP / np.maximum(np.abs(moves).max(1, keepdims=True), 1)
            ahead, behind = (flatten(self.point(x + way * moves)) for way in (step, -step))
            rest = (directions - (ahead - behind) / (2 * step))[:, entries]
            moves[:, columns] = np.nan_to_num(rest / diagonal[:, columns], posinf=0, neginf=0)
        return moves

    def _diagonal(self, x: Array, tiers: list[Tier]) -> Array:
        """The slope along each column of the entry that is its own."""
        diagonal = np.empty(x.shape)
        for entries, columns in tiers:
            weights = np.zeros(x.shape)
            weights[:, entries] = 1
            slopes = self.model.pull_back(x, unflatten(weights, self._shapes))
            diagonal[:, columns] = slopes[:, columns]
        return diagonal

    @cached_property
    def _tiers(self) -> list[Tier] | None:
        entries, columns = self._layout
        is_one_square = entries.shape == columns.shape == (1, self.model.size)
        if not (is_one_square and self._has_derivatives) or self.model.size < _FEWEST_IN_TIERS:
            return None
        return find_tiers(self._touches)

    @cached_property
    def _touches(self) -> Array:
        """Whether each entry depends on each column, at points from all over the space."""
        every = np.arange(sum(map(prod, self._shapes.values())))[None]
        samples = spread(self.model.size, np.random.default_rng(0))[[2, 6, 11, -1]]
        return np.any([self._derivatives(x[None], every)[0] != 0 for x in samples], axis=0)

    def _independent(self, point: Named) -> Named:
        return {n: p.support.independent(point[n]) for n, p in self.reference.parameters.items()}

    @cached_property
    def _layout(self) -> tuple[Array, Array]:
        """The entries and columns of each group, or of the whole if the model ties them."""
        groups = len(self.reference.posteriors)
        every = np.arange(sum(map(prod, self._shapes.values())))
        if groups > 1:
            entries = flatten(unflatten(every, self._shapes))
            touches = self._touches[entries].any(1)
            if (touches.sum(0) == 1).all() and not np.ptp(touches.sum(1)):
                return entries, np.nonzero(touches)[1].reshape(groups, -1)
        return every[None], np.arange(self.model.size)[None]

    def _squares(self, x: Array, keep: Array, step: float = _DIFFERENCE_STEP) -> Array:
        """The Jacobian of the entries to `keep`, as points × groups × d × d."""
        entries, columns = self._layout
        parts = self._derivatives(x, entries, step)[:, :, columns].swapaxes(1, 2)
        return parts[keep[:, entries]].reshape(len(x), *columns.shape, -1)

    @property
    def _has_derivatives(self) -> bool:
        return type(self.model).pull_back is not Model.pull_back

    def _derivatives(self, x: Array, entries: Array, step: float = _DIFFERENCE_STEP) -> Array:
        """At each point, the gradient of the sum of each column of `entries`."""
        sums = np.zeros((entries.shape[1], entries.size))
        np.put_along_axis(sums, entries.T, 1.0, axis=1)
        if not self._has_derivatives:
            moves = step * np.multiply.outer([1, -1, 2, -2], np.eye(x.shape[1]))
            values = flatten(self.point((x[:, None, None] + moves).reshape(-1, x.shape[1])))
            a, b, c, d = values.reshape(len(x), *moves.shape[:2], -1).swapaxes(0, 1)
            return sums @ (8 * (a - b) - (c - d)).mT / (12 * step)
        each = max(1, _MOST_NUMBERS // sums.size)
        gradients = [
            self.model.pull_back(
                part.repeat(len(sums), 0), unflatten(np.tile(sums, (len(part), 1)), self._shapes)
            )
            for part in np.split(x, range(each, len(x), each))
        ]
        return np.concatenate(gradients).reshape(len(x), len(sums), -1)


def _log_determinant(squares: Array) -> tuple[Array, Array]:
    scales = np.maximum(np.abs(squares).max(-1, keepdims=True), 1e-300)
    signs, logs = np.linalg.slogdet(squares / scales)
    return signs.prod(1), logs.sum(1) + np.log(scales).sum((1, 2, 3))
