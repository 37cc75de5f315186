"""Functions of each kind of array: floats, `Bounded` and `Rounded` floats, and mpmath numbers.

A formula that is written with these and with + − * / ** @ runs on them all. See `_state`.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from analytic._bounded import Bounded, bounded
from analytic._inputs import Array
from analytic._rounded import UNIT, Rounded, rounded

Number: TypeAlias = Any  # an array of any of those kinds

LOG_2PI = float(np.log(2 * np.pi))
# Enough for the widest cancellation that the limits on input allow.
_BITS = 1200


@cache
def context(bits: int = _BITS) -> Any:
    """Our own, so that the user's `mpmath.mp` neither matters nor changes."""
    import mpmath

    made = mpmath.MPContext()
    made.prec = bits
    return made


def is_precise(*numbers: Number) -> bool:
    return any(isinstance(x, np.ndarray) and x.dtype == object for x in numbers)


def is_rounded(*numbers: Number) -> bool:
    return any(isinstance(x, Rounded) for x in numbers)


def is_bounded(*numbers: Number) -> bool:
    return any(isinstance(x, Bounded) for x in numbers)


def precise(x: Array) -> Array:
    return np.frompyfunc(context().mpf, 1, 1)(x)


def floats(x: Number) -> Array:
    return np.asarray(x.value if isinstance(x, Rounded) else x, dtype=float)


def like(model: Number, exact: Array) -> Number:
    """Floats with no error, as the same kind of array as `model`."""
    if is_bounded(model):
        return Bounded(np.asfortranarray(exact))
    return Rounded(exact) if is_rounded(model) else precise(exact) if is_precise(model) else exact


def as_exact(x: Number) -> Number:
    """For a value that need only be near: a first guess, or a point of reference."""
    return type(x)(x.value) if is_rounded(x) else x


def rearranged(x: Number, move: Callable[[Array], Array]) -> Number:
    return x.rearranged(move) if is_rounded(x) else move(np.asarray(x))


def where(condition: Array, a: Number, b: Number) -> Number:
    if not is_rounded(a, b):
        return np.where(condition, a, b)
    if is_bounded(a, b):
        a, b = bounded(a), bounded(b)
        shape = np.broadcast_shapes(np.shape(condition), a.shape, b.shape)
        hits = np.count_nonzero(condition)
        if hits in (0, np.size(condition)) and (only := a if hits else b).shape == shape:
            return only
        return Bounded(np.where(condition, a.value, b.value), *_worst_bound([a, b]))
    a, b = rounded(a), rounded(b)
    return Rounded(np.where(condition, a.value, b.value), np.where(condition, a.error, b.error))


def stack(parts: Sequence[Number]) -> Number:
    """Along a new last axis."""
    if not is_rounded(*parts):
        # With each part in one piece of memory, sums across the parts are quick.
        return np.moveaxis(np.stack(np.broadcast_arrays(*parts)), 0, -1)
    if is_bounded(*parts):
        each = [bounded(part) for part in parts]
        return Bounded(stack([part.value for part in each]), *_worst_bound(each))
    return Rounded(
        stack([rounded(p).value for p in parts]), stack([rounded(p).error for p in parts])
    )


def _worst_bound(numbers: list[Bounded]) -> tuple[float, float]:
    return np.max([x.relative for x in numbers]), np.max([x.absolute for x in numbers])


def elementary(
    of_floats: Callable[[Array], Array],
    of_precise: Callable[[Any, Any], Any],
    carried: Callable[[Rounded, Array], Array],
    carried_by_all: Callable[[Bounded], tuple[float, float]],
) -> Callable[[Number], Number]:
    """`carried(x, f(x))` bounds the error in f(x), but for that of its last digits.

    `carried_by_all(x)` does so for the whole array, in a relative and an absolute part.
    """

    def apply(x: Number) -> Number:
        if is_precise(x):
            return np.frompyfunc(lambda entry: of_precise(context(), entry), 1, 1)(x)
        if not is_rounded(x):
            return of_floats(x)
        value = of_floats(x.value)
        if is_bounded(x):
            relative, absolute = carried_by_all(x)
            return Bounded(value, relative + 4 * UNIT, absolute)
        return Rounded(value, carried(x, value) + 4 * UNIT * np.abs(value))

    return apply


def _carried_by_exp(x: Rounded, value: Array) -> Array:
    return np.where(np.isneginf(x.value), 0.0, np.exp(x.value + x.error) * np.minimum(x.error, 1))


def _carried_by_any_log1p(x: Bounded) -> tuple[float, float]:
    # From 0 up, the slope times x is less than log1p(x), and the slope is at most 1.
    is_plain = x.ends[0] >= 0 and x.relative + x.absolute < 0.25
    return (2 * x.relative, 2 * x.absolute) if is_plain else (0.0, (1 + x).as_relative)


log = elementary(
    np.log, lambda mp, x: mp.log(x), lambda x, _: x.error / x.least(), lambda x: (0, x.as_relative)
)
log1p = elementary(
    np.log1p,
    lambda mp, x: mp.log1p(x),
    lambda x, _: x.error / (1 + x).least(),
    _carried_by_any_log1p,
)
sqrt = elementary(
    np.sqrt, lambda mp, x: mp.sqrt(x), lambda x, root: x.error / root, lambda x: (x.as_relative, 0)
)
exp = elementary(
    np.exp, lambda mp, x: mp.exp(x), _carried_by_exp, lambda x: (np.expm1(x.as_absolute), 1e-300)
)


def xlogy(x: Number, y: Number) -> Number:
    """x log y, and 0 where x is 0."""
    if is_bounded(y):  # A sum is quicker than a choice that changes from entry to entry.
        return x * log(Bounded(y.value + (floats(x) == 0), y.relative, y.absolute))
    return x * log(where(floats(x) == 0, 1.0, y))


def over(top: Number, bottom: Number, otherwise: Any = np.inf) -> Number:
    """top / bottom where bottom is positive: the form of a moment that may not exist."""
    exists = floats(bottom) > 0
    return where(exists, top / where(exists, bottom, 1.0), otherwise)


def log_shares(logs: Number) -> tuple[Number, Number]:
    """The log of each term's share along the last axis, and of their total."""
    is_quick = is_bounded(logs) or not (is_rounded(logs) or is_precise(logs))
    if is_quick and np.isfinite(top := floats(logs).max(-1)).all():
        gaps = logs - top[..., None]
        rest = log(exp(gaps).sum(-1))
        return gaps - rest[..., None], top + rest
    is_top = np.arange(logs.shape[-1]) == floats(logs).argmax(-1)[..., None]
    top = where(is_top, logs, 0.0).sum(-1)
    # The top term's own error cancels in its gap. An infinite top is the total.
    gaps = where(is_top | np.isinf(floats(top))[..., None], 0.0, logs - top[..., None])
    if is_precise(gaps):
        # As floats, terms that differ may have tied, so the top may not be the largest.
        top, gaps = top + gaps.max(-1), gaps - gaps.max(-1)[..., None]
    rest = log(exp(gaps).sum(-1))
    return gaps - rest[..., None], top + rest
