"""The kinds of value that a hyperparameter, an observation or a known quantity can be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from analytic import _inputs, _matrices
from analytic._inputs import LARGEST, LARGEST_COUNT, SMALLEST, Array, InputError

# The side of a matrix. At this size a fall back on mpmath takes several seconds.
LARGEST_MATRIX = 100
_LEAST_EIGENVALUE = 1e-14


class Range(NamedTuple):
    """The values that a key can take, ends included."""

    least: Array | float
    most: Array | float
    rule: str = ""  # What a refusal says, in place of the two ends.

    def require(self, field: str, values: Array) -> None:
        holds = (values >= self.least) & (values <= self.most)
        if not holds.all():
            rule = self.rule or f"must lie between {self.least:g} and {self.most:g}"
            _inputs.require(field, values, holds, rule)


@dataclass(frozen=True)
class Key:
    check: Callable[[str, object], Array]
    axes: int = 0  # of one value; each has the length of the family's dimension
    default: float | None = None
    valid: Range = Range(-LARGEST, LARGEST)  # noqa: RUF009  (A Range is immutable.)

    def read(self, field: str, value: object) -> Array:
        array = self.check(field, value)
        self.valid.require(field, array)
        if array.ndim < self.axes or 0 in array.shape[array.ndim - self.axes :]:
            raise InputError(field, "must be a list of numbers")
        return array


def _covariance(field: str, value: object) -> Array:
    matrix = _inputs.real(field, value)
    if matrix.ndim < 2 or not 0 < matrix.shape[-1] == matrix.shape[-2]:
        raise InputError(field, f"must be a square matrix, but has shape {matrix.shape}")
    if matrix.shape[-1] > LARGEST_MATRIX:
        raise InputError(field, f"has {matrix.shape[-1]:,} rows; the limit is {LARGEST_MATRIX}")
    variances = _matrices.diagonal(matrix)
    _inputs.require(field, variances, variances > 0, "is not positive definite on its diagonal")
    _inputs.positive(field, variances)
    mirror = matrix.swapaxes(-1, -2)
    # The slack lets in the result of np.linalg.inv.
    symmetric = np.abs(matrix - mirror) <= 1e-8 * _matrices.entry_scales(matrix)
    _inputs.require(field, matrix, symmetric, "must be symmetric")
    matrix = (matrix + mirror) / 2
    if not _matrices.is_covariance(matrix, _LEAST_EIGENVALUE).all():
        least = np.linalg.eigvalsh(matrix).min()
        raise InputError(
            field,
            "is not positive definite, or too nearly singular to tell "
            f"(its least eigenvalue is {least:.3g})",
        )
    return matrix


def _flags(field: str, value: object) -> Array:
    array = _inputs.real(field, value)
    _inputs.require(field, array, (array == 0) | (array == 1), "must be 0 or 1")
    return array


def _probabilities(field: str, value: object) -> Array:
    array = _inputs.real(field, value)
    _inputs.require(field, array, (array >= 0) & (array <= 1), "must lie between 0 and 1")
    return array


def _simplex(field: str, value: object) -> Array:
    array = np.atleast_1d(_probabilities(field, value))
    total = array.sum(-1)
    _inputs.require(field, total, np.abs(total - 1) < 1e-8, "must sum to 1")
    return array


def _non_negative(field: str, value: object) -> Array:
    array = _inputs.real(field, value)
    _inputs.require(field, array, array >= 0, "must not be negative")
    return array


REAL, REALS = Key(_inputs.real), Key(_inputs.real, 1)
POSITIVE = Key(_inputs.positive, valid=Range(SMALLEST, LARGEST))
COUNT = Key(_inputs.counts, valid=Range(0, LARGEST_COUNT))
POSITIVES, COUNTS = replace(POSITIVE, axes=1), replace(COUNT, axes=1)
NON_NEGATIVE = Key(_non_negative, valid=Range(0, LARGEST))
FLAG = Key(_flags, valid=Range(0, 1))
PROBABILITY = Key(_probabilities, valid=Range(0, 1))
SIMPLEX = Key(_simplex, 1, valid=Range(0, 1))
MATRIX = Key(_covariance, 2)
