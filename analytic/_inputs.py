"""Turn what a caller passes into float arrays, or refuse it by name."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Named: TypeAlias = dict[str, Array]
Shape: TypeAlias = tuple[int, ...]

# Within these limits no square or ratio of squares overflows, and counts are exact.
LARGEST = 1e50
SMALLEST = 1e-50
LARGEST_COUNT = 1e15


class InputError(ValueError):
    """Input that cannot be used. `field` names it and `problem` says what is wrong."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        # A user's names may hold control characters, which a terminal would obey.
        text = f"{self.field}: {self.problem}"
        return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def numbers(field: str, value: object, copy: bool = False) -> Array:
    if np.ma.is_masked(value):
        raise InputError(field, "has masked values; remove them first")
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(field, "has rows of unequal length") from None
    if array.dtype == object and hasattr(value, "isna"):  # pandas has mixed or nullable columns.
        if np.any(value.isna()):
            raise InputError(field, "has missing values; remove them first")
        array = np.asarray(array.tolist())
    if array.dtype.kind not in "biuf":
        raise InputError(field, f"must be numbers, not {reprlib.repr(value)}")
    return array.astype(float, copy=copy)


def require(field: str, values: Array, holds: Array, rule: str) -> None:
    """Refuse `values` unless `holds` everywhere, and point at the first offender."""
    if np.all(holds):
        return
    index = np.unravel_index(np.argmin(holds), np.shape(holds))
    found = repr(float(np.broadcast_to(values, np.shape(holds))[index])).removesuffix(".0")
    where = f" at index {', '.join(map(str, index))}" if index else ""
    raise InputError(field, f"{rule}; found {found.replace('nan', 'NaN')}{where}")


def real(field: str, value: object) -> Array:
    array = numbers(field, value, copy=True)  # priors keep it, and the caller may change theirs
    if array.min(initial=0) >= -LARGEST and array.max(initial=0) <= LARGEST:
        return array
    require(field, array, np.isfinite(array), "must be finite")
    require(field, array, np.abs(array) <= LARGEST, f"must lie within ±{LARGEST:g}")
    return array


def positive(field: str, value: object) -> Array:
    array = real(field, value)
    require(field, array, array > 0, "must be positive")
    require(field, array, array >= SMALLEST, f"must be at least {SMALLEST:g}")
    return array


def counts(field: str, value: object) -> Array:
    array = real(field, value)
    require(field, array, array >= 0, "must not be negative")
    require(field, array, array == np.floor(array), "must be a whole number")
    require(field, array, array <= LARGEST_COUNT, f"must be at most {LARGEST_COUNT:g}")
    return array


def is_count(values: Array) -> Array:
    return (values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values))


def common_shape(shapes: Mapping[str, Shape]) -> Shape:
    """Broadcast the shapes, naming the first field that does not fit."""
    common: Shape = ()
    seen: list[str] = []
    for field, shape in shapes.items():
        try:
            common = np.broadcast_shapes(common, shape)
        except ValueError:
            raise InputError(
                field, f"has shape {shape}, which does not fit {' and '.join(seen)}: {common}"
            ) from None
        seen.append(field)
    return common


def require_keys(
    given: Iterable[str], required: Collection[str], optional: Collection[str] = (), *, of: str
) -> None:
    given = list(given)
    expected = ", ".join([*required, *optional]) or "none"
    for key in given:
        if key not in required and key not in optional:
            raise InputError(key, f"unknown key for {of} (its keys: {expected})")
    for key in required:
        if key not in given:
            raise InputError(key, f"missing for {of} (its keys: {expected})")
