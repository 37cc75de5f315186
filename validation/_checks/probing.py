"""Choose the points of the density check, and evaluate the model and the reference at them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from validation._checks.change import WHOLE_LINE, ChangeOfVariables, spread
from validation._checks.edges import beside_the_edges
from validation._core.arrays import Array, Named, count, flatten, join
from validation._core.contracts import Model, NotApplicable, Reference
from validation._core.support import Integers

# A pass needs the rounding to leave at least this resolution, in nats, over most of the posterior.
TOLERANCE = 0.01
# This far below the peak, a density that is worked out without logs has underflowed.
_UNDERFLOW = 600
_PRIOR_DRAWS = 32
_LAST_DIGITS = np.finfo(float).eps * np.array([-9, -7, -5, -3, 3, 5, 7, 9])
_OUTSIDE = 1e-7  # This slack makes any mass outside the support a failure.


@dataclass(frozen=True)
class Probe:
    """Each array has one entry for each point. The first `typical` are posterior draws."""

    model: Model
    reference: Reference
    x: Array
    point: Named
    typical: int
    log_density: Array  # This is the model's, in its own space.
    log_jacobian: Array
    expected: Array  # This is the reference's log joint.
    slack: Array  # Rounding can explain this much. It is infinite where nothing can be compared.
    ruled_out: Named  # The reference has mass at these points, which the model cannot reach.

    @cached_property
    def residual(self) -> Array:
        return difference(self.log_density - self.log_jacobian, self.expected)


def difference(found: Array, expected: Array) -> Array:
    """Outside the support, a NaN is as good as no mass, since samplers reject both."""
    return np.where(np.isneginf(expected) & ~(found > -np.inf), 0.0, found - expected)


def probe(model: Model, reference: Reference, rng: np.random.Generator) -> Probe:
    """Raises `NotApplicable` if even a right model need not have the reference's density."""
    _require_same_dimension(model, reference)
    change = ChangeOfVariables(model, reference)
    typical, near, far = reference.probes(rng)
    goals, own = join([typical, near, far]), spread(model.size, rng)
    inverse = model.unconstrain(goals)
    partial, is_beyond = model.start_towards(goals) if inverse is None else None, False
    if inverse is not None:
        x, missed = np.vstack([inverse, own]), np.isnan(inverse).any(1)
    else:
        starts = np.vstack([own, WHOLE_LINE]) if model.size == 1 else own
        found, reached = change.search(goals, _units(typical, goals), starts, partial)
        missed = ~reached & (np.arange(len(found)) < count(typical) + count(near))
        if is_beyond := partial is not None and bool(np.isnan(partial).any()):
            missed = np.isnan(np.asarray(partial)).any(1)
        # A map such as x² shows its other branch in the mirror.
        x = np.vstack([found, own, -found[: count(typical)]])
    if missed.any():
        heights = reference.log_joint(goals)
        usual = np.nanmedian(np.where(heights < np.inf, heights, 0)[: count(typical)])
        floor = usual - _UNDERFLOW * len(reference.posteriors)
        missed &= _is_resolved(reference, goals) & (heights > floor)
    if missed.any() and inverse is None and not is_beyond:
        missed = _beyond_reach(change, goals, missed)
    ruled_out = {name: values[missed] for name, values in goals.items()}
    x = np.vstack([x, _where_the_model_has_mass(model, rng)])
    first = _evaluate(change, x, count(typical), ruled_out, indirect=inverse is None)
    usable = np.isfinite(first.slack) & np.isfinite(x).all(1)
    inside = x[usable & np.isfinite(first.expected)]
    outside = x[usable & np.isneginf(first.expected)]
    if not (inside.size and outside.size):
        return first
    x = np.vstack([x, beside_the_edges(change, inside[0], outside)])
    return _evaluate(change, x, count(typical), ruled_out, indirect=inverse is None)


def with_the_models_noise(found: Probe, constant: float) -> Probe:
    """Allow for digits that the model loses far out, as PyMC's kernels do at a tiny length scale.

    They show as a density that jumps about when only the last digits of a point move.
    """
    gaps = np.abs(found.residual - constant)
    suspects = np.flatnonzero((gaps > found.slack) & (gaps < TOLERANCE))
    if not suspects.size:
        return found
    moved = np.multiply.outer(1 + _LAST_DIGITS, found.x[suspects]).reshape(-1, found.x.shape[1])
    heights = found.model.log_density(moved).reshape(len(_LAST_DIGITS), -1)
    noise = np.abs(heights - found.log_density[suspects]).max(0)
    slack = found.slack.copy()
    slack[suspects] += np.where(noise < TOLERANCE, 4 * noise, 0)
    return replace(found, slack=slack)


def _where_the_model_has_mass(model: Model, rng: np.random.Generator) -> Array:
    try:
        return model.draw_prior(_PRIOR_DRAWS, rng)
    except NotImplementedError:
        return np.empty((0, model.size))


def _require_same_dimension(model: Model, reference: Reference) -> None:
    for name, parameter in reference.parameters.items():
        if isinstance(parameter.support, Integers) and not model.steps_through_integers:
            raise NotApplicable(f"{name} is discrete")
    if model.size != (dimension := sum(p.dimension for p in reference.parameters.values())):
        raise NotApplicable(
            f"the model has {model.size} free dimensions, and the case {dimension}. If the rest "
            "are not part of the case, fix them with `given`"
        )


def _is_resolved(reference: Reference, point: Named) -> Array:
    each = {name: p.support.is_resolved(point[name]) for name, p in reference.parameters.items()}
    return np.asarray(flatten(each).all(1))


def _units(typical: Named, goals: Named) -> Named:
    """The posterior's spread, and more for a goal that lies far from it."""
    quantiles = {name: np.quantile(v, [0.16, 0.5, 0.84], axis=0) for name, v in typical.items()}
    return {n: high - low + np.abs(goals[n] - mid) for n, (low, mid, high) in quantiles.items()}


def _beyond_reach(change: ChangeOfVariables, goals: Named, missed: Array) -> Array:
    """On a line, the ends of the range show whether the search failed, or the model."""
    if change.model.size == 1:
        reach = flatten(change.point(np.vstack([WHOLE_LINE, WHOLE_LINE**17])))[:, 0]
        first = flatten(goals)[:, 0]
        if (beyond := missed & ((first < np.nanmin(reach)) | (first > np.nanmax(reach)))).any():
            return np.asarray(beyond)
    raise NotApplicable("the map to the parameters could not be inverted")


def _evaluate(
    change: ChangeOfVariables, x: Array, typical: int, ruled_out: Named, indirect: bool
) -> Probe:
    model, reference, point = change.model, change.reference, change.point(x)
    signs, log_jacobian, jacobian_error = change.log_jacobian(x, point)
    found, expected = model.log_density(x), reference.log_joint(point)
    resolved = _is_resolved(reference, point)
    slack = reference.error(point, indirect) + jacobian_error
    counted = resolved & np.isfinite(found) & (slack < TOLERANCE) & ~np.isnan(signs)
    if indirect and not count(ruled_out) and len(set(signs[counted])) > 1:
        raise NotApplicable("several values of the model's variables give the same parameters")
    # A draw that has rounded onto the boundary may have an infinite density, and is no peak.
    peak = expected[:typical][np.isfinite(expected[:typical])].max(initial=-np.inf)
    negligible = expected < peak - _UNDERFLOW
    slack = np.where(negligible, np.where(found > -np.inf, np.maximum(slack, 1), np.inf), slack)
    slack = np.where(np.isneginf(expected), _OUTSIDE, slack)
    slack = np.where(resolved & np.isfinite(log_jacobian) & ~np.isnan(slack), slack, np.inf)
    return Probe(
        model, reference, x, point, typical, found, log_jacobian, expected, slack, ruled_out
    )
