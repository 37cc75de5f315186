"""The values that a parameter can take, and all that the checks need to know of their shape."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from analytic._matrices import is_covariance
from validation._core.arrays import Array, Shape

SLACK = 1e-4  # A sum or an eigenvalue may be this far off, whatever the digits shown.
_TINY, _HUGE = 1e-150, 1e150  # Between these, a square neither underflows nor overflows.


class Support(ABC):
    """Each method takes an array of values, and its result broadcasts against that array."""

    @abstractmethod
    def contains(self, values: Array, cell: Array) -> Array:
        """Whether each value may have been rounded, by up to `cell`, from one in the support."""

    def is_resolved(self, values: Array) -> Array:
        """Whether floats still tell each value from the boundary and from infinity."""
        return np.abs(values) < _HUGE

    def inside(self, values: Array, margin: Array) -> Array:
        """Move values off a boundary onto which they may have rounded."""
        return values

    def independent(self, values: Array) -> Array:
        """Mark the entries from which the others follow."""
        return np.ones(values.shape, dtype=bool)


@dataclass(frozen=True)
class Interval(Support):
    low: float = -inf
    high: float = inf

    def contains(self, values: Array, cell: Array) -> Array:
        return (values >= self.low - cell) & (values <= self.high + cell)

    def is_resolved(self, values: Array) -> Array:
        clear = super().is_resolved(values)
        for end in filter(np.isfinite, (self.low, self.high)):
            clear &= np.abs(values - end) > max(_TINY, 1e-13 * abs(end))
        return clear

    def inside(self, values: Array, margin: Array) -> Array:
        margin = np.maximum(margin, 1e-30 if self.high < inf else 1e-300)
        return np.clip(values, self.low + margin, self.high - margin)


@dataclass(frozen=True)
class ZeroOrReal(Interval):
    """Each entry has a point mass at 0, as a coefficient does that may be left out."""


@dataclass(frozen=True)
class Integers(Support):
    low: float = -inf
    high: float = inf

    def contains(self, values: Array, cell: Array) -> Array:
        return (values >= self.low) & (values <= self.high) & (values % 1 == 0)


@dataclass(frozen=True)
class Simplex(Support):
    """Shares along the last axis, which sum to 1."""

    def contains(self, values: Array, cell: Array) -> Array:
        gap = np.abs(values.sum(-1, keepdims=True) - 1)
        return UNIT.contains(values, cell) & (gap <= np.maximum(cell, SLACK).sum(-1, keepdims=True))

    def is_resolved(self, values: Array) -> Array:
        return POSITIVE.is_resolved(values)

    def inside(self, values: Array, margin: Array) -> Array:
        clipped = UNIT.inside(values, margin)
        return clipped / clipped.sum(-1, keepdims=True)

    def independent(self, values: Array) -> Array:
        return np.broadcast_to(np.arange(values.shape[-1]) > 0, values.shape)


@dataclass(frozen=True)
class Covariance(Support):
    """Symmetric, positive definite matrices along the last two axes."""

    def contains(self, values: Array, cell: Array) -> Array:
        return is_covariance(
            values + cell.sum(-1, keepdims=True) * np.eye(values.shape[-1]), -SLACK
        )[..., None, None]

    def is_resolved(self, values: Array) -> Array:
        return super().is_resolved(values) & is_covariance(values, 1e-12)[..., None, None]

    def independent(self, values: Array) -> Array:
        return np.triu(super().independent(values))


REAL, POSITIVE, UNIT = Interval(), Interval(0), Interval(0, 1)
SIMPLEX, COVARIANCE, ZERO_OR_REAL = Simplex(), Covariance(), ZeroOrReal()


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
