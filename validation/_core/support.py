"""The values that a parameter can take, and all that the checks need to know of their shape."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from analytic._matrices import is_covariance
from validation._core.arrays import Array, Shape

_SLACK = 1e-4  # A sum or an eigenvalue of draws that were saved with six digits is this near.
_TINY, _HUGE = 1e-150, 1e150  # Between these, a square neither underflows nor overflows.


class Precision(NamedTuple):
    """How far a draw may lie from the value that it was rounded from."""

    relative: float
    absolute: float


FLOAT64 = Precision(float(np.finfo(float).eps), float(np.finfo(float).tiny))


class Support(ABC):
    """Each method takes an array of values, and its result broadcasts against that array."""

    @abstractmethod
    def contains(self, values: Array) -> Array: ...

    def is_resolved(self, values: Array) -> Array:
        """Whether floats still tell each value from the boundary and from infinity."""
        return np.abs(values) < _HUGE

    def inside(self, values: Array, precision: Precision) -> Array:
        """Move values off a boundary onto which they may have rounded."""
        return values

    def step(self, start: Array, goal: Array, unit: Array) -> tuple[Array, Array]:
        """The direction and the distance to `goal`, on a scale with no boundary."""
        return goal - start, (goal - start) / unit

    def independent(self, values: Array) -> Array:
        """Mark the entries from which the others follow."""
        return np.ones(values.shape, dtype=bool)


@dataclass(frozen=True)
class Interval(Support):
    low: float = -inf
    high: float = inf

    def contains(self, values: Array) -> Array:
        return (values >= self.low) & (values <= self.high)

    def is_resolved(self, values: Array) -> Array:
        clear = super().is_resolved(values)
        for end in filter(np.isfinite, (self.low, self.high)):
            clear &= np.abs(values - end) > max(_TINY, 1e-13 * abs(end))
        return clear

    def inside(self, values: Array, precision: Precision) -> Array:
        least = max(1e-30 if self.high < inf else 1e-300, 100 * precision.absolute)
        low, high = (
            max(least, 100 * precision.relative * abs(end)) if np.isfinite(end) else 0
            for end in (self.low, self.high)
        )
        return np.clip(values, self.low + low, self.high - high)

    def step(self, start: Array, goal: Array, unit: Array) -> tuple[Array, Array]:
        ends = [(end, sign) for end, sign in [(self.low, 1), (self.high, -1)] if np.isfinite(end)]
        if not ends:
            return super().step(start, goal, unit)
        # The scale is the log of the distance from one end, or the log-odds between two.
        distance = sum(sign * np.log((goal - end) / (start - end)) for end, sign in ends)
        slope = sum(sign / (start - end) for end, sign in ends)
        return np.divide(distance, slope), np.asarray(distance)


@dataclass(frozen=True)
class Integers(Support):
    low: float = -inf
    high: float = inf

    def contains(self, values: Array) -> Array:
        return Interval(self.low, self.high).contains(values) & (values % 1 == 0)


@dataclass(frozen=True)
class Simplex(Support):
    """Shares along the last axis, which sum to 1."""

    def contains(self, values: Array) -> Array:
        gap = np.abs(values.sum(-1, keepdims=True) - 1)
        return UNIT.contains(values) & (gap <= _SLACK * values.shape[-1])

    def is_resolved(self, values: Array) -> Array:
        return POSITIVE.is_resolved(values)

    def inside(self, values: Array, precision: Precision) -> Array:
        clipped = UNIT.inside(values, precision)
        return clipped / clipped.sum(-1, keepdims=True)

    def step(self, start: Array, goal: Array, unit: Array) -> tuple[Array, Array]:
        distance = np.log(goal / start)
        return start * (distance - (start * distance).sum(-1, keepdims=True)), distance

    def independent(self, values: Array) -> Array:
        # The largest share is left out, since its derivative is the one that cancels.
        return np.arange(values.shape[-1]) != np.nan_to_num(values).argmax(-1, keepdims=True)


@dataclass(frozen=True)
class Covariance(Support):
    """Symmetric, positive definite matrices along the last two axes."""

    def contains(self, values: Array) -> Array:
        return is_covariance(values, -_SLACK)[..., None, None]

    def is_resolved(self, values: Array) -> Array:
        return super().is_resolved(values) & is_covariance(values, 1e-12)[..., None, None]

    def step(self, start: Array, goal: Array, unit: Array) -> tuple[Array, Array]:
        def applied(function: np.ufunc, matrices: Array) -> Array:
            values, vectors = np.linalg.eigh(np.nan_to_num(matrices, posinf=0, neginf=0))
            return vectors * function(values)[..., None, :] @ vectors.mT

        root = applied(np.sqrt, start)
        inverse = applied(np.reciprocal, root)
        distance = applied(np.log, inverse @ goal @ inverse)
        return root @ distance @ root, distance

    def independent(self, values: Array) -> Array:
        return np.triu(super().independent(values))


REAL, POSITIVE, UNIT = Interval(), Interval(0), Interval(0, 1)
SIMPLEX, COVARIANCE = Simplex(), Covariance()


class Parameter(NamedTuple):
    support: Support
    shape: Shape = ()

    @property
    def dimension(self) -> int:
        """The number of entries that can vary freely."""
        return int(self.support.independent(np.ones(self.shape)).sum()) if prod(self.shape) else 0

    def labels(self, name: str) -> dict[str, Any]:
        """The index of each distinct entry, under a label such as `theta[2]`."""
        distinct = (
            index
            for index in np.ndindex(*self.shape)
            if self.support != COVARIANCE or index[-2] <= index[-1]
        )
        return {f"{name}{list(index) or ''}": index for index in distinct}
