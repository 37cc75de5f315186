"""Many small matrices at once. PyTensor would call LAPACK on each in turn, from Python."""

import numpy as np

from validation._core.arrays import Array


def cholesky(matrices: Array) -> Array:
    """As in PyTensor, and unlike in NumPy, a matrix that is not positive definite gives NaN."""
    lower = np.zeros(matrices.shape)
    for j in range(matrices.shape[-1]):
        column = matrices[..., j:, j] - (lower[..., j:, :j] * lower[..., j, None, :j]).sum(-1)
        lower[..., j:, j] = column / np.sqrt(column[..., :1])
    return np.where(np.isnan(lower).any((-2, -1), keepdims=True), np.nan, lower)


def solve_lower(lower: Array, right: Array) -> Array:
    """As in PyTensor, a singular matrix gives NaN throughout."""
    if lower.shape[-2:] != (right.shape[-2],) * 2:
        raise ValueError(f"shapes {lower.shape[-2:]} and {right.shape[-2:]} are incompatible")
    solved = np.empty(np.broadcast_shapes(lower.shape[:-2], right.shape[:-2]) + right.shape[-2:])
    for i in range(lower.shape[-1]):
        known = np.einsum("...j,...jk->...k", lower[..., i, :i], solved[..., :i, :])
        solved[..., i, :] = (right[..., i, :] - known) / lower[..., i, i, None]
    if not (diagonal := np.diagonal(lower, axis1=-2, axis2=-1)).all():
        return np.where(diagonal.all(-1)[..., None, None], solved, np.nan)
    return solved


def solve_upper(upper: Array, matrix: Array) -> Array:
    return solve_lower(upper[..., ::-1, ::-1], matrix[..., ::-1, :])[..., ::-1, :]
