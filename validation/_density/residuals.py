"""Both log densities at the same points, and how far rounding can part them."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from validation._checks.probing import TOLERANCE
from validation._core.arrays import Array, flatten
from validation._match.link import Link, Side

DOUBLE, SINGLE = 2.0**-52, 2.0**-24
# This far below the bulk, a density that is worked out without logs has underflowed.
UNDERFLOW = 600
PLAIN = 1e-3  # In the bulk, no rounding that escaped measurement comes to this.
_FLOOR, _ROUNDINGS = 1e-7, 200
_HUGE = 1e50  # Past this, a product of a few values may overflow in one model and not the other.


class Region(IntEnum):
    BULK = 0
    NEAR = 1
    FAR = 2


@dataclass(frozen=True)
class Residuals:
    """Each array has the points first. A second axis of two holds the model and the reference."""

    x: Array
    origin: Array  # The point was chosen in this side's space.
    region: Array
    heights: Array  # Each side's log density, in its own space.
    log_jacobians: Array  # These are of the maps from each space to the shared quantities.
    orientation: Array  # This is the sign of the Jacobian from one space to the other.
    slack: Array  # Rounding can explain this much. It is infinite where nothing can be compared.
    is_beyond: Array  # The other side cannot take this point.
    is_lost: Array  # It may, but the search for it failed.

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[index] for f in fields(self)})

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return replace(
            self, **{n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names}
        )

    @cached_property
    def residual(self) -> Array:
        """The model's log density less the reference's, both of the shared quantities."""
        return np.asarray(np.subtract(*(self.heights - self.log_jacobians).T))

    @cached_property
    def has_mass(self) -> Array:
        """A NaN is as good as no mass, since samplers reject both."""
        return np.isfinite(self.heights)

    @cached_property
    def is_compared(self) -> Array:
        return np.asarray(self.has_mass.all(1) & np.isfinite(self.slack + self.residual))

    @cached_property
    def is_sharp(self) -> Array:
        return self.is_compared & (self.slack < TOLERANCE)


@np.errstate(all="ignore")
def compare_at(
    link: Link, x: Array, origin: int, region: Region, precision: float = DOUBLE
) -> Residuals:
    """`x` holds points of side `origin`. The models' numbers are good to a relative `precision`."""
    own, other = link.sides[origin], link.sides[1 - origin]
    goals = own.shared(x)
    is_resolved = _is_resolved(own, x) & np.isfinite(goals).all(1)
    found = Residuals(
        x=np.full((len(x), 2, x.shape[1]), np.nan),
        origin=np.full(len(x), origin),
        region=np.full(len(x), region),
        heights=np.full((len(x), 2), np.nan),
        log_jacobians=np.full((len(x), 2), np.nan),
        orientation=np.zeros(len(x)),
        slack=np.full(len(x), np.inf),
        is_beyond=np.zeros(len(x), bool),
        is_lost=np.zeros(len(x), bool),
    )
    if is_resolved.any():
        found.x[is_resolved, origin] = x[is_resolved]
        found.x[is_resolved, 1 - origin] = other.reach(goals[is_resolved])
    if (missed := is_resolved & np.isnan(found.x).any((1, 2))).any():
        found.heights[missed, origin] = own.model.log_density(x[missed])
        found.is_beyond[missed] = other.is_beyond(goals[missed])
        found.is_lost[:] = missed & ~found.is_beyond
    if (both := np.isfinite(found.x).all((1, 2))).any():
        each = [
            _measure(s, found.x[both, k], goals[both], precision) for k, s in enumerate(link.sides)
        ]
        heights, log_jacobians, signs, slack = np.transpose(each, (1, 2, 0))
        found.heights[both], found.log_jacobians[both] = heights, log_jacobians
        found.orientation[both] = signs.prod(1)
        found.slack[both] = np.nan_to_num(_FLOOR + slack.sum(1), nan=np.inf, posinf=np.inf)
    return found


def _is_resolved(side: Side, x: Array) -> Array:
    """Whether the model's own variables still tell the point from its neighbours."""
    model = side.model
    point = model.values(x, model.shapes)
    sizes, back = np.abs(flatten(point)), model.unconstrain(point)
    is_moderate = (sizes == 0) | ((sizes > 1 / _HUGE) & (sizes < _HUGE))
    return np.asarray(is_moderate.all(1) & (np.abs(back - x) <= 1e-3 + 1e-6 * np.abs(x)).all(1))


def _measure(side: Side, x: Array, goals: Array, precision: float) -> list[Array]:
    """Rounding is measured: the density is taken again with the last digits of the point moved."""
    jacobians, rng = side.slopes.at(x), np.random.default_rng(0)
    values = side.shared(x)[:, side.rows]
    misfit = jacobians.solve(goals[:, side.rows] - values)
    moves = [
        misfit + 4 * precision * (jacobians.solve(values * a) + x * b)
        for a, b in rng.choice([-1, 1], (2, 2, x.shape[1]))
    ]
    points = np.vstack([x, *(x + np.nan_to_num(move) for move in moves)])
    heights, *moved = side.model.log_density(points).reshape(3, -1)
    noise = np.abs(moved - heights).max(0)
    arithmetic = (_ROUNDINGS * DOUBLE + 4 * precision) * np.abs(heights)
    # A side that has no mass there has no digits to lose, unless it lies right at its edge.
    is_empty = ~np.isfinite([heights, *moved]).any(0)
    slack = np.where(is_empty, 0, 8 * noise + arithmetic) + side.slopes.error(x, jacobians)
    return [heights, jacobians.logs, jacobians.signs, slack]
