"""Linear algebra on stacks of symmetric positive definite matrices, for each kind of number."""

import math
from typing import NamedTuple

import numpy as np

from analytic import _numbers
from analytic._bounded import FEWEST_DATA_SETS
from analytic._inputs import Array, Shape
from analytic._numbers import Number, floats
from analytic._rounded import UNIT, Rounded

_LARGEST_SWEPT = 5


class Inverse(NamedTuple):
    matrix: Number
    log_det: Number  # of the matrix that was inverted


def diagonal(matrix: Number) -> Number:
    return _numbers.rearranged(matrix, lambda array: np.diagonal(array, axis1=-2, axis2=-1))


def outer(a: Number, b: Number) -> Number:
    return a[..., :, None] * b[..., None, :]


def times(matrix: Number, vector: Number) -> Number:
    return (matrix @ vector[..., None])[..., 0]


def quadratic(matrix: Number, vector: Number) -> Number:
    return (vector * times(matrix, vector)).sum(-1)


def gram(a: Number, b: Number) -> Number:
    """aᵀb, for a product that is known to be symmetric."""
    return _symmetric(a.swapaxes(-1, -2) @ b)


def entry_scales(matrix: Number) -> Array:
    """The size against which each entry's error counts."""
    roots = np.sqrt(np.abs(diagonal(floats(matrix))))
    return outer(roots, roots)


def invert(matrix: Number) -> Inverse:
    """NaN where, as floats, a matrix is not positive definite."""
    if _numbers.is_precise(matrix):
        return _sweep(matrix)
    if _numbers.is_bounded(matrix) and _are_many_and_small(matrix.shape):
        return _sweep_at_once(matrix)
    scales, values, vectors = _spectrum(floats(matrix))
    values = np.where(values > 0, values, np.nan)
    inverse = gram(vectors.swapaxes(-1, -2), (vectors / values[..., None, :]).swapaxes(-1, -2))
    inverse /= scales
    logs = np.concatenate([np.log(values), np.log(diagonal(scales))], -1)
    if not _numbers.is_rounded(matrix):
        return Inverse(inverse, logs.sum(-1))
    # The computed inverse is the true one of a matrix that is off by no more than this.
    slack = matrix.error + 8 * values.shape[-1] * UNIT * scales
    size = np.abs(inverse)
    moved = (size * slack).sum((-2, -1))
    growth = np.where(moved < 0.01, 1.1, np.inf)  # beyond this, first order no longer holds
    return Inverse(
        Rounded(inverse, growth[..., None, None] * (size @ slack @ size)),
        Rounded(logs, 4 * UNIT * np.abs(logs)).sum(-1) + Rounded(0.0, growth * moved),
    )


def quick_inverse(matrices: Array) -> Inverse:
    """For plain floats that should be positive definite. It is several times quicker."""
    signs, logs = np.linalg.slogdet(matrices)
    is_sound = (signs > 0) & np.isfinite(logs)
    safe = np.where(is_sound[..., None, None], matrices, np.eye(matrices.shape[-1]))
    return Inverse(np.linalg.inv(safe), np.where(is_sound, logs, np.nan))


def root(matrix: Array) -> Array:
    """R with R Rᵀ = matrix. Unlike a Cholesky factor, it exists near a singular matrix too."""
    scales, values, vectors = _spectrum(matrix)
    return outer(np.sqrt(diagonal(scales)), np.sqrt(np.maximum(values, 0))) * vectors


def is_covariance(matrix: Array, least: float = 0.0) -> Array:
    """Symmetric, and with eigenvalues above `least` once scaled to a unit diagonal."""
    with np.errstate(all="ignore"):
        scales, values, _ = _spectrum(matrix)
        symmetric = (np.abs(matrix - matrix.swapaxes(-1, -2)) <= 1e-6 * scales).all((-2, -1))
        return symmetric & (values[..., 0] > least)


def _symmetric(matrix: Number) -> Number:
    return (matrix + matrix.swapaxes(-1, -2)) / 2


def _spectrum(matrix: Array) -> tuple[Array, Array, Array]:
    """Of the matrix scaled to a unit diagonal, so that units do not count as ill conditioning."""
    scales = entry_scales(matrix)
    scaled = matrix / scales
    finite = np.isfinite(scaled).all((-2, -1))
    values, vectors = np.linalg.eigh(np.where(finite[..., None, None], scaled, 0.0))
    return scales, np.where(finite[..., None], values, np.nan), vectors


def _are_many_and_small(shape: Shape) -> bool:
    return shape[-1] <= _LARGEST_SWEPT and math.prod(shape[:-2]) >= FEWEST_DATA_SETS


def _sweep_at_once(matrix: Number) -> Inverse:
    """As `_sweep`, with a number for each entry, so that each has its own bound."""
    side = range(matrix.shape[-1])
    entries, pivots = {(i, j): matrix[..., i, j] for i in side for j in side[i:]}, []
    for k in side:
        column = [entries[min(i, k), max(i, k)] for i in side]
        pivots.append(column[k])
        ratios = {i: column[i] / column[k] for i in side if i != k}
        for i, j in entries:
            if k not in (i, j):
                entries[i, j] = entries[i, j] - ratios[i] * column[j]
        entries |= {(min(i, k), max(i, k)): ratio for i, ratio in ratios.items()}
        entries[k, k] = -1 / column[k]
    rows = [_numbers.stack([entries[min(i, j), max(i, j)] for j in side]) for i in side]
    return Inverse(-_numbers.stack(rows), sum(map(_numbers.log, pivots)))


def _sweep(matrix: Array) -> Inverse:
    """Gauss-Jordan elimination, on one triangle. A positive definite matrix needs no pivoting."""
    swept, pivots = matrix.copy(), []
    rows, columns = np.triu_indices(matrix.shape[-1])
    for k in range(matrix.shape[-1]):
        column = np.concatenate([swept[..., :k, k], swept[..., k, k:]], -1)
        pivots.append(column[..., k])
        ratios = column / column[..., k, None]
        swept[..., rows, columns] -= ratios[..., rows] * column[..., columns]
        swept[..., :k, k], swept[..., k, k:] = ratios[..., :k], ratios[..., k:]
        swept[..., k, k] = -1 / column[..., k]
    swept[..., columns, rows] = swept[..., rows, columns]
    return Inverse(-swept, _numbers.log(np.stack(pivots, -1)).sum(-1))
