"""Floats that carry a bound on their rounding error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from analytic._inputs import Array, Shape

UNIT = 2.0**-53  # the relative error of one operation
_UNDERFLOW = 2.0**-1074  # the absolute error of a result too small for a float
_LONGEST_PLAIN_PRODUCT = 256


class Rounded:
    """An array whose true entries lie within `error` of `value`. Plain operands count as exact."""

    __array_ufunc__ = None  # so that `array + rounded` comes here too

    def __init__(self, value: Any, error: Any = 0.0) -> None:
        self.value, self.error = value, error

    @property
    def shape(self) -> Shape:
        return np.shape(self.value)

    def rearranged(self, move: Callable[[Array], Array]) -> "Rounded":
        """For a function that only picks or moves entries."""
        exact = np.ndim(self.error) == 0 and self.error == 0
        error = 0.0 if exact else move(np.broadcast_to(self.error, self.shape))
        return Rounded(move(np.asarray(self.value)), error)

    def __getitem__(self, index: Any) -> "Rounded":
        return self.rearranged(lambda array: array[index])

    def swapaxes(self, first: int, second: int) -> "Rounded":
        return self.rearranged(lambda array: array.swapaxes(first, second))

    def sum(self, axis: int) -> "Rounded":
        terms = self.rearranged(lambda array: np.moveaxis(array, axis, -1))
        length = terms.shape[-1]
        # NumPy sums a contiguous axis pairwise, in blocks, so no term meets many roundings.
        roundings = min(length - 1, 20 + length.bit_length())
        slack = terms.error + roundings * UNIT * np.abs(terms.value)
        return Rounded(np.ascontiguousarray(terms.value).sum(-1), slack.sum(-1))

    def __neg__(self) -> "Rounded":
        return Rounded(-self.value, self.error)

    def __add__(self, other: Any) -> "Rounded":
        other = rounded(other)
        return _result(self.value + other.value, self.error + other.error)

    def __sub__(self, other: Any) -> "Rounded":
        other = rounded(other)
        return _result(self.value - other.value, self.error + other.error)

    def __mul__(self, other: Any) -> "Rounded":
        other = rounded(other)
        carried = abs(self.value) * other.error + self.error * (abs(other.value) + other.error)
        return _result(self.value * other.value, carried)

    def __truediv__(self, other: Any) -> "Rounded":
        other = rounded(other)
        ratio = self.value / other.value
        return _result(ratio, (self.error + abs(ratio) * other.error) / other.least())

    def __matmul__(self, other: "Rounded") -> "Rounded":
        length = self.shape[-1]
        if length > _LONGEST_PLAIN_PRODUCT:
            half = length // 2
            return self[..., :half] @ other[..., :half, :] + self[..., half:] @ other[..., half:, :]
        left, right = np.abs(self.value), np.abs(other.value)
        error = (self.error + length * UNIT * left) @ (right + other.error)
        error += left @ np.broadcast_to(other.error, other.shape)
        return Rounded(self.value @ other.value, error)

    def __pow__(self, power: Any) -> "Rounded":
        if isinstance(power, int) and power == 2:  # The commonest power needs no logs.
            return self * self
        power = rounded(power)
        value = np.float_power(self.value, power.value)
        return Rounded(value, _carried_by_power(self, power, value) + 4 * UNIT * np.abs(value))

    def __rpow__(self, base: Any) -> "Rounded":
        return rounded(base) ** self

    def __rsub__(self, other: Any) -> "Rounded":
        return rounded(other) - self

    def __rtruediv__(self, other: Any) -> "Rounded":
        return rounded(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def least(self) -> Array:
        """The smallest magnitude that the true value may have."""
        return np.maximum(abs(self.value) - self.error, 0.0)


def rounded(x: Any) -> Rounded:
    return x if isinstance(x, Rounded) else Rounded(x)


def _result(value: Array, carried: Array) -> Rounded:
    return Rounded(value, carried + UNIT * abs(value))


@np.errstate(all="ignore")
def _carried_by_power(base: Rounded, power: Rounded, value: Array) -> Array:
    """How far base ** power can move within their errors, wherever it is a real number."""
    size, least_power = np.abs(base.value), power.value - power.error
    # Away from a base of 0, the log of the result moves by this much at most.
    log_error = (np.abs(power.value) + power.error) * np.log1p(base.error / base.least())
    log_error = log_error + power.error * np.abs(np.log(size))
    away = (np.abs(value) + _UNDERFLOW) * np.expm1(log_error) + _UNDERFLOW
    # If the base may be 0, a positive power is largest at the far end, and any other is unbounded.
    far = size + base.error
    largest = np.maximum(far**least_power, far ** (power.value + power.error))
    around_zero = np.where(least_power > 0, largest + np.abs(value), np.inf)
    # The sign of a negative base's power is known only if the power is exact.
    sign = np.where((base.value < 0) & (power.error > 0), 2 * np.abs(value), 0.0)
    carried = np.where(base.least() > 0, away + sign, around_zero)
    # The bound is itself rounded, and exponentials magnify that.
    return np.where((power.value == 0) & (power.error == 0), 0.0, carried * (1 + 1e-9))
