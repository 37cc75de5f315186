"""Floats that share one bound on their rounding error, for large batches.

A `Rounded` array follows the error of each entry, which takes many times as long as the formula
itself. Here the bound is two numbers, and so costs little more than finding an array's ends.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from analytic._inputs import Array
from analytic._rounded import UNIT, Rounded

FEWEST_DATA_SETS = 1000
_SHORT_AXIS = 32
_ALL_RELATIVE = 1e-12


class Bounded(Rounded):
    """Each true entry lies within `relative` × |value| + `absolute` of its value."""

    def __init__(self, value: Any, relative: float = 0.0, absolute: float = 0.0) -> None:
        self.value, self.relative, self.absolute = value, relative, absolute

    @property
    def error(self) -> Any:
        return self.absolute + (self.relative * np.abs(self.value) if self.relative else 0.0)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest of the finite entries."""
        values = np.asarray(self.value, dtype=float)
        if not (np.isfinite(low := values.min()) and np.isfinite(high := values.max())):
            finite = np.isfinite(values)
            low = values.min(where=finite, initial=np.inf)
            high = values.max(where=finite, initial=-np.inf)
        return (low, high) if low <= high else (np.float64(0), np.float64(0))

    @property
    def largest(self) -> float:
        return max(map(abs, self.ends))

    @property
    def smallest(self) -> float:
        """The least magnitude of any entry, or 0 if they have both signs."""
        return max(self.ends[0], -self.ends[1], np.float64(0))

    @property
    def as_absolute(self) -> float:
        """The whole bound, as an error that does not depend on the entry."""
        return self.absolute + (self.relative * self.largest if self.relative else 0.0)

    @property
    def as_relative(self) -> float:
        """The whole bound, as a share of each value and of each true entry."""
        share = self.relative + (self.absolute / self.smallest if self.absolute else 0.0)
        return share / (1 - share) if share < 0.5 else np.inf

    def rearranged(self, move: Callable[[Array], Array]) -> "Bounded":
        return Bounded(move(np.asarray(self.value)), self.relative, self.absolute)

    def sum(self, axis: int) -> "Bounded":
        terms = np.moveaxis(self.value, axis, -1)
        if (length := terms.shape[-1]) == 1:
            return Bounded(terms[..., 0], self.relative, self.absolute)
        if length <= _SHORT_AXIS:
            total, roundings = terms.sum(-1), length - 1
        else:  # NumPy sums a contiguous axis pairwise, so no term meets many roundings.
            total, roundings = np.ascontiguousarray(terms).sum(-1), 20 + length.bit_length()
        relative = self.relative + roundings * UNIT
        if _have_one_sign(self):
            return Bounded(total, relative, length * self.absolute)
        return Bounded(total, 0.0, length * (self.absolute + relative * self.largest))

    def __neg__(self) -> "Bounded":
        return Bounded(-self.value, self.relative, self.absolute)

    def __add__(self, other: Any) -> "Bounded":
        other = bounded(other)
        if (self.relative or other.relative) and _have_one_sign(self, other):
            relative = np.maximum(self.relative, other.relative) + UNIT
            return Bounded(self.value + other.value, relative, self.absolute + other.absolute)
        return Bounded(self.value + other.value, UNIT, self.as_absolute + other.as_absolute)

    def __sub__(self, other: Any) -> "Bounded":
        other = bounded(other)
        return Bounded(self.value - other.value, UNIT, self.as_absolute + other.as_absolute)

    def __mul__(self, other: Any) -> "Bounded":
        other = bounded(other)
        relative = self.relative + other.relative + self.relative * other.relative + UNIT
        absolute = self.absolute * other.absolute
        for one, another in (self, other), (other, self):
            if one.absolute:
                absolute += one.absolute * another.largest * (1 + another.relative)
        return Bounded(self.value * other.value, relative, absolute)

    def __truediv__(self, other: Any) -> "Bounded":
        other = bounded(other)
        share = other.as_relative
        absolute = self.absolute * (1 + share) / other.smallest if self.absolute else 0.0
        relative = self.relative + share + self.relative * share + UNIT
        return Bounded(self.value / other.value, relative, absolute)

    def __matmul__(self, other: Any) -> "Bounded":
        other, length = bounded(other), self.shape[-1]
        each = Bounded(self.largest, 0.0, self.as_absolute) * Bounded(
            other.largest, length * UNIT, other.as_absolute
        )
        # `@` would take small matrices one by one.
        at_once = partial(np.einsum, "...ij,...jk->...ik", order="F")
        product = at_once if length <= _SHORT_AXIS else np.matmul
        return Bounded(product(self.value, other.value), 0.0, length * each.as_absolute)

    def __pow__(self, power: Any) -> "Bounded":
        if isinstance(power, int) and power == 2:
            return self * self
        power = bounded(power)
        if self.relative or self.absolute or power.relative or power.absolute:
            return bounded(super().__pow__(power))
        return Bounded(np.power(self.value, power.value, dtype=float), 8 * UNIT)

    def __rsub__(self, other: Any) -> "Bounded":
        return bounded(other) - self

    def __rtruediv__(self, other: Any) -> "Bounded":
        return bounded(other) / self

    def __rmatmul__(self, other: Any) -> "Bounded":
        return bounded(other) @ self

    __radd__ = __add__
    __rmul__ = __mul__


def bounded(x: Any) -> Bounded:
    """Plain numbers count as exact. The errors of a `Rounded` array give way to the worst."""
    if not isinstance(x, Rounded) or isinstance(x, Bounded):
        return x if isinstance(x, Bounded) else Bounded(x)
    relative = np.max(np.where(x.error == 0, 0.0, x.error / np.abs(x.value)))
    if relative <= _ALL_RELATIVE:
        return Bounded(x.value, relative)
    return Bounded(x.value, 0.0, np.max(np.where(np.isinf(x.value), 0.0, x.error)))


def from_batch(values: Array, batch_axes: int) -> Bounded:
    """Exact numbers, without the repeats that broadcasting made along the batch."""
    values = np.asarray(values)
    own = values[tuple(slice(None) if step else slice(1) for step in values.strides[:batch_axes])]
    # With the data sets next to each other in memory, NumPy's inner loops are long.
    is_short = own.ndim > 1 and max(own.shape[batch_axes:], default=1) <= _SHORT_AXIS
    return Bounded(np.asfortranarray(own) if is_short else own)


def _have_one_sign(*numbers: Bounded) -> bool:
    return all(x.ends[0] >= 0 for x in numbers) or all(x.ends[1] <= 0 for x in numbers)
