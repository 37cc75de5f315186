"""The tables and numbers of a case file, each checked under the name of its field."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array

MOST_VALUES = 10_000


@contextmanager
def within(prefix: str) -> Iterator[None]:
    """Put a place before the field of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(prefix + error.field, error.problem) from None


def read_table(field: str, value: object, keys: Iterable[str] = ()) -> dict[str, Any]:
    """With its keys in lower case, or as they are spelt in `keys`."""
    if not isinstance(value, dict):
        raise InputError(field, "must be a table, such as { key = value }")
    spelt = {key.lower(): key for key in keys}
    lowered = {spelt.get(key.lower(), key.lower()): item for key, item in value.items()}
    if len(lowered) < len(value):
        raise InputError(field, "has two keys that differ only in letter case")
    return lowered


def read_number(field: str, value: object, axes: int) -> Array:
    array = inputs.numbers(field, value)
    if array.ndim != axes or isinstance(value, bool):
        expected = ["one number", "a list of numbers", "a matrix: a list of rows"]
        raise InputError(field, f"must be {expected[axes]}")
    if array.size > MOST_VALUES:
        raise InputError(field, f"has {array.size:,} values; the limit is {MOST_VALUES:,}")
    return array


def plain(values: Array) -> Any:
    whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
    return (values.astype(np.int64) if whole else values).tolist()
