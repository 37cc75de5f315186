"""A simulator gives a covariance or its factor, however the model happens to store that."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._core.contracts import Generative


def as_stored(given: Mapping[str, Any], model: Generative) -> dict[str, Any]:
    found = dict(given)
    for name, form in model.matrices.items():
        corr, stds = f"{name}_corr", f"{name}_stds"  # These are PyMC's names for the two parts.
        if name not in found and corr in found and stds in found:
            sds, shared = as_numbers(stds, found[stds]).ravel(), as_numbers(corr, found[corr])
            if shared.shape == (len(sds), len(sds)):
                found[name] = shared * np.outer(sds, sds)
        matrix = as_numbers(name, found.get(name, np.nan))
        if matrix.ndim < 2 or not matrix.shape[-1] == matrix.shape[-2] > 1:
            continue
        factor = _factor(name, matrix)
        sds = np.linalg.norm(factor, axis=-1)
        shared = factor @ factor.swapaxes(-1, -2) / (sds[..., None] * sds[..., None, :])
        if form == "factor":
            found[name] = factor
        elif form == "packed factor":
            parts = {n: v for n, v in {corr: shared, stds: sds}.items() if n in model.derived}
            found = parts | found | {name: factor[..., *np.tril_indices(factor.shape[-1])]}
        elif (np.abs(sds - 1) > 1e-5).any():
            raise InputError("simulator", f"must return correlations for {name}, with sds of 1")
        else:
            found[name] = shared[..., *np.triu_indices(factor.shape[-1], 1)]
    return found


def as_numbers(name: str, given: Any) -> Array:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError("simulator", f"must return numbers for {name}") from None


def _factor(name: str, matrix: Array) -> Array:
    if not (np.triu(matrix, 1).any() and np.isfinite(matrix).all()):
        return matrix
    if np.abs(matrix - matrix.swapaxes(-1, -2)).max() > 1e-5 * np.abs(matrix).max():
        problem = f"returns a matrix for {name} that is neither symmetric nor lower triangular"
        raise InputError("simulator", f"{problem}. Return a covariance, or its lower factor")
    return np.linalg.cholesky(matrix)
