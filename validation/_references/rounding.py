"""How far rounding alone can part a model's log density from the exact one."""

import numpy as np

from validation._checks.chart import flatten
from validation._core.arrays import Array, Named
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import Quantity
from validation._references.families import FAMILIES

_FLOOR = 1e-7
_EPSILON = np.finfo(float).eps
_ROUNDINGS = 200
_PSEUDO_COUNTS = Quantity.SHAPE, Quantity.SHAPES, Quantity.FREEDOM, Quantity.TRIALS


def is_resolved(case: Case, point: Named) -> Array:
    """Whether each point's square is finite, and it has not rounded onto the support's boundary."""
    clear = {}
    for name, parameter in priors.parameters(case.prior).items():
        values = point[name]
        clear[name] = np.abs(values) < 1e150
        if parameter.support == "covariance":
            clear[name] &= priors.is_covariance(values, 1e-12)[:, None, None]
        elif parameter.support != "real":
            clear[name] &= np.abs(values) > 1e-150
        if parameter.support == "unit":
            clear[name] &= np.abs(1 - values) > 1e-13
    return flatten(clear).all(1)


def slack(case: Case, point: Named, exact: Array) -> Array:
    """In nats, at points where the exact log density is `exact`."""
    moved = _last_digit(case, point, exact) + _near_one(case, point)
    size = np.abs(exact) + abs(case.log_evidence) + _log_gamma_size(case)
    rounding = _EPSILON * (_ROUNDINGS + 10 * _condition(case, point)) * size
    # The exact density is NaN where the posterior's own matrix has rounded to a singular one.
    return _FLOOR + np.where(np.isinf(exact), 0.0, rounding + 4 * moved)


def likelihood_slack(case: Case, point: Named, exact: Array) -> Array:
    """In nats, at points where the exact log likelihood is `exact`."""
    entry, y = FAMILIES[case.family], case.data["y"]
    counts = [v for key, v in case.data.items() if entry.design.get(key) in _PSEUDO_COUNTS]
    total = y.size + sum(values.sum() for values in counts) + (y.sum() if entry.discrete else 0)
    size = np.nan_to_num(np.abs(exact), posinf=0) + total * np.log1p(total)
    return _FLOOR + _EPSILON * (_ROUNDINGS + 10 * _condition(case, point)) * size


def derived(case: Case, point: Named) -> Array | float:
    """More, for a share that may be what the others leave, or a matrix that may be an inverse."""
    shares = [
        np.abs(point[name]).reshape(len(point[name]), -1).min(1)
        for name, parameter in priors.parameters(case.prior).items()
        if parameter.support in ("unit", "simplex")
    ]
    small = (10 + _log_gamma_size(case)) / np.min(shares, axis=0) if shares else 0.0
    singular = sum(_condition_of(values) ** 3 for values in point.values() if values.ndim == 3)
    return 8 * _EPSILON * (small + singular)


def _last_digit(case: Case, point: Named, exact: Array) -> Array:
    """Both sides see θ only to its last digit, so allow for what moving that digit would do."""
    moved = np.zeros(exact.shape)
    for name, parameter in priors.parameters(case.prior).items():
        # Coordinates that move together may stay on a ridge, and so hide its steepness.
        apart = parameter.support == "real" and parameter.shape
        for step in np.eye(parameter.shape[0]) if apart else [1.0]:
            nudged = point | {name: point[name] * (1 - 8 * _EPSILON * step)}
            moved += np.abs(priors.log_density(case.posterior, nudged) - exact)
    return moved


def _near_one(case: Case, point: Named) -> Array | float:
    """1 − θ loses digits near θ = 1, and the model takes its log once for every pseudo-count."""
    near = [
        _EPSILON / np.abs(1 - point[name])
        for name, parameter in priors.parameters(case.prior).items()
        if parameter.support == "unit"
    ]
    return 2 * np.sum(near, axis=0) if near else 0.0


def _log_gamma_size(case: Case) -> float:
    """The size of the log Γ terms that cancel within a log density."""
    kinds = FAMILIES[case.family].prior
    totals = [
        sum(float(np.sum(v)) for key, v in state.items() if kinds[key] in _PSEUDO_COUNTS)
        for state in (priors.hyperparameters(leaf) for _, leaf in priors.slabs(case.posterior))
    ]
    largest = max(totals, default=0.0)
    return largest * np.log1p(largest)


def _condition(case: Case, point: Named) -> Array | float:
    """Of the worst matrix that either side must invert."""
    leaves = priors.slabs(case.prior) + priors.slabs(case.posterior)
    fixed = [v for _, leaf in leaves for v in priors.hyperparameters(leaf).values() if v.ndim == 2]
    fixed += [values for values in case.data.values() if values.ndim == 3]
    worst = max((_condition_of(matrices).max(initial=0) for matrices in fixed), default=0.0)
    return worst + sum(_condition_of(values) for values in point.values() if values.ndim == 3)


def _condition_of(matrices: Array) -> Array:
    sds = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    values = np.linalg.eigvalsh(np.nan_to_num(matrices / sds[..., None] / sds[..., None, :]))
    return np.asarray(values[..., -1] / np.maximum(values[..., 0], 1e-300))
