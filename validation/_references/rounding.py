"""A case's known error: how far rounding alone can part a model's log density from its own."""

from typing import Any

import numpy as np

from analytic import Mixture, Prior
from validation._core.arrays import Array, Named, count
from validation._core.support import REAL, SIMPLEX, UNIT, Interval, Parameter
from validation._numerics.rounding import DOUBLE, FLOOR, ROUNDINGS, SINGLE
from validation._references import priors, structures
from validation._references.case import Case, has_labels
from validation._references.entry import Quantity
from validation._references.families import FAMILIES

_SIGNED = Quantity.LOCATION, Quantity.LOCATIONS, Quantity.PREDICTORS
_PSEUDO_COUNTS = Quantity.SHAPE, Quantity.SHAPES, Quantity.FREEDOM, Quantity.TRIALS


def slack(case: Case, point: Named, indirect: bool) -> Array:
    """The bound on the error of the log density at each point, in nats."""
    exact = priors.log_density(case.posterior, point)
    moved = _last_digit(case, point, exact) + _near_one(case, point)
    cancelled = _log_gamma_size(case)
    size = np.abs(exact) + abs(case.log_evidence) + cancelled
    rounding = DOUBLE * (ROUNDINGS + 10 * _condition(case, point)) * size
    rounding += _powers(case, point)
    if indirect:
        rounding += _derived(case, point, cancelled)
    # The exact density is NaN where the posterior's own matrix has rounded to a singular one.
    return FLOOR + np.where(np.isinf(exact), 0.0, rounding + 4 * moved)


def structured_slack(case: Case, point: Named, size: Array, slope: Array, indirect: bool) -> Array:
    """The same for a structured case, from the size of its terms and their relative slope."""
    given = structures.joint(case.posterior).conditional(point)[0].given
    entry = FAMILIES[case.family]
    groups = max(own.shape[1] if own.ndim > 1 else 1 for own in point.values())
    total, condition, each = np.zeros(len(size)), np.zeros(len(size)), (given.prior,)
    if has_labels(case):
        each, groups, total = case.prior.priors, 1, total + case.prior.concentration.sum()
    for _, leaf in (slab for prior in each for slab in priors.slabs(prior)):
        for key, axes in priors.prior_axes(entry.formula).items():
            values = np.asarray(priors.hyperparameters(leaf)[key])
            if entry.prior[key] in _PSEUDO_COUNTS:
                total += groups * values.sum(tuple(range(-axes, 0)))
            if axes == 2:
                condition += _condition_of(values)
    for key, values in given.data.items():
        if entry.design.get(key) in _PSEUDO_COUNTS or (key == "y" and entry.discrete):
            total += values.sum(tuple(range(len(given.data_batch), values.ndim)))
    if "cov" in given.data:
        condition += _condition_of(given.data["cov"]).max(-1, initial=0)
    if "cov" in point:
        condition += _condition_of(point["cov"]).reshape(len(size), -1).max(1)
    cancelled = total * np.log1p(total)
    slack = DOUBLE * (
        (ROUNDINGS + 10 * condition) * (size + cancelled) + (32 + 32 * indirect) * slope
    )
    return np.asarray(FLOOR + np.where(np.isinf(size), 0.0, slack))


def near_the_ends(parameters: dict[str, Parameter], point: Named) -> Array:
    """A transform's slope loses its digits where a value does, next to an end that is not 0."""
    lost = np.zeros(count(point))
    for name, (support, _) in parameters.items():
        ends = [support.low, support.high] if isinstance(support, Interval) else []
        if finite := [end for end in ends if np.isfinite(end)]:
            gaps = (np.abs(point[name] - end) for end in finite if end or end == ends[1])
            lost += sum(np.abs(finite).max() / gap.reshape(len(lost), -1).min(1) for gap in gaps)
    return 16 * DOUBLE * lost


def nudged(case: Case, rng: np.random.Generator, sign: int) -> Case:
    """The case with each number that is no count moved, up or down, as far as 32 bits may."""
    entry = FAMILIES[case.family]
    kinds = {"y": None if entry.logarithmic else Quantity.LOCATION, **entry.design}

    def nudge(values: Array, kind: Quantity | None = None, is_matrix: bool = False) -> Array:
        signs = sign * rng.choice([-1.0, 1.0], values.shape)
        # A model may hold the log of a positive number, and round that.
        logs = 0 if kind in _SIGNED else np.abs(np.log(np.where(values > 0, values, 1)))
        moved = values * (1 + SINGLE * (1 + logs) * signs)
        return np.triu(moved) + np.triu(moved, 1).mT if is_matrix else moved

    def nudge_prior(prior: Prior) -> Prior:
        if isinstance(prior, Mixture):
            return Mixture(map(nudge_prior, prior.components), nudge(prior.weights))
        own = priors.hyperparameters(prior).items()
        return entry.formula(**{key: nudge(v, entry.prior[key], v.ndim == 2) for key, v in own})

    counts = [key for key in case.data if kinds[key] in (Quantity.TRIALS, Quantity.FLAG)]
    data: dict[str, Any] = {
        key: v
        if key in counts or (key == "y" and entry.discrete)
        else nudge(v, kinds[key], v.ndim == 3)
        for key, v in case.data.items()
    }
    return Case(nudge_prior(case.prior), **data)


def likelihood_slack(case: Case, point: Named, exact: Array) -> Array:
    """The same for the log likelihood alone, at points where it is `exact`."""
    entry, y = FAMILIES[case.family], case.data["y"]
    counts = [v for key, v in case.data.items() if entry.design.get(key) in _PSEUDO_COUNTS]
    total = y.size + sum(values.sum() for values in counts) + (y.sum() if entry.discrete else 0)
    size = np.nan_to_num(np.abs(exact), posinf=0) + total * np.log1p(total)
    return FLOOR + DOUBLE * (ROUNDINGS + 10 * _condition(case, point)) * size + _powers(case, point)


def _powers(case: Case, point: Named) -> Array | float:
    """A Pareto's density is a ratio of two powers, whose logs are vast and all but cancel."""
    if "minimum" not in case.data or "lam" not in point:
        return 0.0
    return np.asarray(8 * DOUBLE * np.abs(point["lam"]) * np.abs(np.log(case.data["y"])).sum())


def _derived(case: Case, point: Named, cancelled: float) -> Array | float:
    """A share may be what the others leave, and a matrix may be an inverse."""
    shares = [
        np.abs(point[name]).reshape(len(point[name]), -1).min(1)
        for name, parameter in priors.parameters(case.prior).items()
        if parameter.support in (UNIT, SIMPLEX)
    ]
    small = (10 + cancelled) / np.min(shares, axis=0) if shares else 0.0
    singular = sum(_condition_of(values) ** 3 for values in point.values() if values.ndim == 3)
    return 8 * DOUBLE * (small + singular)


def _last_digit(case: Case, point: Named, exact: Array) -> Array:
    """Both sides see θ only to its last digit, so allow for what moving that digit would do."""
    moved = np.zeros(exact.shape)
    for name, parameter in priors.parameters(case.prior).items():
        # Coordinates that move together may stay on a ridge, and so hide its steepness.
        apart = parameter.support == REAL and parameter.shape
        for step in np.eye(parameter.shape[0]) if apart else [1.0]:
            nudged = point | {name: point[name] * (1 - 8 * DOUBLE * step)}
            moved += np.abs(priors.log_density(case.posterior, nudged) - exact)
    return moved


def _near_one(case: Case, point: Named) -> Array | float:
    """1 − θ loses digits near θ = 1, and the model takes its log once for every pseudo-count."""
    near = [
        DOUBLE / np.abs(1 - point[name])
        for name, parameter in priors.parameters(case.prior).items()
        if parameter.support == UNIT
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
    """The condition number of the worst matrix that either side must invert."""
    leaves = priors.slabs(case.prior) + priors.slabs(case.posterior)
    fixed = [v for _, leaf in leaves for v in priors.hyperparameters(leaf).values() if v.ndim == 2]
    fixed += [values for values in case.data.values() if values.ndim == 3]
    worst = max((_condition_of(matrices).max(initial=0) for matrices in fixed), default=0.0)
    return worst + sum(_condition_of(values) for values in point.values() if values.ndim == 3)


def _condition_of(matrices: Array) -> Array:
    sds = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    values = np.linalg.eigvalsh(np.nan_to_num(matrices / sds[..., None] / sds[..., None, :]))
    return np.asarray(values[..., -1] / np.maximum(values[..., 0], 1e-300))
