"""The density check: log p(θ, D) − log p(θ | D) = log p(D) at every θ, with no sampling.

The first term is the model's, taken where samplers take it: in unconstrained space, Jacobian on.
"""

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from validation import _exact
from validation._case import Case
from validation._catalogue.families import FAMILIES, Quantity
from validation._exact import Array, Named
from validation._results import Result, Verdict

if TYPE_CHECKING:
    from validation._samplers.model import BatchedModel

# A pass needs the rounding to leave at least this resolution, in nats, over most of the posterior.
TOLERANCE = 0.01
_FLOOR = 1e-7
_ROUNDING = 200 * np.finfo(float).eps
_DRAWS = 24
_FAR_VALUES = np.array([-12.0, -6.0, -2.0, -0.5, 0.3, 1.0, 3.0, 7.0, 12.0])
_FAR_SDS = np.array([-100.0, -20.0, -6.0, 6.0, 20.0, 100.0])


@dataclass(frozen=True)
class _Residuals:
    point: Named
    residual: Array  # the model's log joint, less the exact one
    slack: Array  # how much of that rounding can explain

    def where(self, index: int) -> str:
        return ", ".join(
            f"{name} = {np.array2string(v[index], precision=4, threshold=6, separator=', ')}"
            for name, v in self.point.items()
        )


def check_density(target: "BatchedModel", case: Case, rng: np.random.Generator) -> Result:
    """The model's continuous free variables must bear the names of the case's parameters."""
    with np.errstate(all="ignore"):
        typical = case.posterior.sample(_DRAWS, rng)
        points = _join([typical, *_other_points(case, rng)])
        values = _join([_unconstrain(target, points), _far_values(target, typical, rng)])
        if (index := _first_unreachable(target, case, points, values)) is not None:
            where = _Residuals(points, np.empty(0), np.empty(0)).where(index)
            return _fail(f"The model's posterior differs from the exact one: it rules out {where}.")
        return _judge(_residuals(target, case, values))


def _judge(found: _Residuals) -> Result:
    residual, slack = found.residual, found.slack
    usable = np.isfinite(slack)
    wrong = usable & ~(np.abs(residual) <= slack)
    if not wrong.any():
        resolution = float(np.median(slack[:_DRAWS]))
        if resolution > TOLERANCE:
            # The typical draws may have rounded onto the boundary, where nothing can be compared.
            resolution = float(np.sort(slack)[len(_FAR_VALUES) - 1])
        if resolution > TOLERANCE:
            message = f"At these magnitudes rounding could hide an error of {resolution:.2g} nats."
            advice = "Check the model on smaller numbers."
            return Result(
                check="density", verdict=Verdict.INCONCLUSIVE, message=f"{message} {advice}"
            )
        return Result(
            check="density",
            verdict=Verdict.PASS,
            message=f"The model's density is the exact one at {usable.sum()} points. "
            f"An error of {resolution:.1g} nats would have failed.",
            would_catch=resolution,
        )
    if (broken := wrong & ~np.isfinite(residual)).any():
        index = int(broken.argmax())
        problem = {np.inf: "mass where there should be none", -np.inf: "no mass"}
        return _fail(
            "The model's posterior differs from the exact one: it has "
            f"{problem.get(residual[index], 'a NaN density')} at {found.where(index)}."
        )
    best = int(slack.argmin())
    drift = np.where(usable, np.abs(residual - residual[best]) - slack - slack[best], -np.inf)
    if drift.max() <= 0:
        return _fail(
            "The model's posterior is right, but its evidence is not: the log density is "
            f"{abs(residual[best]):.6g} too {'high' if residual[best] > 0 else 'low'} everywhere."
        )
    residual = np.where(np.abs(residual) <= slack, 0.0, residual)
    # Prefer to point within the posterior, where the error matters most.
    other = int(drift[:_DRAWS].argmax() if drift[:_DRAWS].max() > 0 else drift.argmax())
    return _fail(
        "The model's posterior differs from the exact one: its log density is off by "
        f"{residual[best]:+.4g} at {found.where(best)}, and by {residual[other]:+.4g} at "
        f"{found.where(other)}."
    )


def _fail(message: str) -> Result:
    return Result(check="density", verdict=Verdict.FAIL, message=message, fault="model")


def _other_points(case: Case, rng: np.random.Generator) -> list[Named]:
    """Posterior draws alone miss the tails, and the components that the data have ruled out."""
    leaves = [leaf for _, leaf in _exact.leaves(case.prior) + _exact.leaves(case.posterior)]
    points = [leaf.sample(max(2, 2 * _DRAWS // len(leaves)), rng) for leaf in leaves]
    if all(p.support != "simplex" for p in _exact.parameters(case.prior).values()):
        for side in (case.prior, case.posterior):
            mean, sd = side.mean(), side.sd()
            far = {name: mean[name] + np.multiply.outer(_FAR_SDS, sd[name]) for name in mean}
            inside = np.isfinite(side.logpdf(far))
            points.append({name: values[inside] for name, values in far.items()})
    return points


def _far_values(target: "BatchedModel", typical: Named, rng: np.random.Generator) -> Named:
    """Points spread over the model's own space, which may be wider than the exact support."""
    values = _unconstrain(target, typical)
    return {
        name: np.multiply.outer(_FAR_VALUES, rng.uniform(0.5, 1, values[name].shape[1:]))
        for name in values
    }


def _first_unreachable(
    target: "BatchedModel", case: Case, points: Named, values: Named
) -> int | None:
    """A point inside the exact support that the model's transforms cannot express."""
    size = len(next(iter(points.values())))
    lost = np.any([np.isnan(v[:size]).reshape(size, -1).any(1) for v in values.values()], axis=0)
    lost &= _resolved(case, points)
    return int(lost.argmax()) if lost.any() else None


def _residuals(target: "BatchedModel", case: Case, values: Named) -> _Residuals:
    point = _constrain(target, values)
    usable = _resolved(case, point)
    # Unusable points keep their place, and are evaluated at a harmless one.
    safe = {n: np.where(_along(usable, v), v, case.prior.mean()[n]) for n, v in point.items()}
    exact = case.posterior.logpdf(safe)
    log_jacobian = _log_jacobian(target, case, values)
    model = _log_joint(target, case, values)
    residual = model - log_jacobian - exact - case.log_evidence
    residual[np.isneginf(model) & np.isneginf(exact)] = 0.0

    # Both sides see θ only to its last digit, so allow for what moving that digit would do.
    nudged = {name: v * (1 - 8 * np.finfo(float).eps) for name, v in safe.items()}
    moved = np.abs(case.posterior.logpdf(nudged) - exact) + _boundary_rounding(case, safe)
    size = np.abs(exact) + abs(case.log_evidence) + _log_gamma_size(case)
    slack = _FLOOR + np.where(np.isfinite(exact), _ROUNDING * size + 4 * moved, 0.0)
    return _Residuals(point, residual, np.where(usable & np.isfinite(log_jacobian), slack, np.inf))


def _resolved(case: Case, point: Named) -> Array:
    """Whether each point is finite, and has not rounded onto the boundary of the support."""
    fine = []
    for name, parameter in _exact.parameters(case.prior).items():
        values = point[name].reshape(len(point[name]), -1)
        clear = np.isfinite(values)
        if parameter.support != "real":
            clear &= np.abs(values) > 1e-150
        if parameter.support == "unit":
            clear &= np.abs(1 - values) > 1e-13
        fine.append(clear.all(1))
    return np.all(fine, axis=0)


def _boundary_rounding(case: Case, point: Named) -> Array | float:
    """1 − θ loses digits near θ = 1, and the model takes its log once for every pseudo-count."""
    near = [
        np.finfo(float).eps / np.abs(1 - point[name])
        for name, parameter in _exact.parameters(case.prior).items()
        if parameter.support == "unit"
    ]
    return 2 * np.sum(near, axis=0) if near else 0.0


def _log_gamma_size(case: Case) -> float:
    """The size of the log Γ terms that cancel within a log density."""
    kinds = FAMILIES[case.family].prior
    largest = max(
        sum(
            float(np.sum(value))
            for key, value in _exact.hyperparameters(leaf).items()
            if kinds[key] in (Quantity.SHAPE, Quantity.SHAPES)
        )
        for _, leaf in _exact.leaves(case.posterior)
    )
    return largest * np.log1p(largest)


def _log_joint(target: "BatchedModel", case: Case, values: Named) -> Array:
    """The model's log density, with any explicit indicator summed out."""
    components = range(len(_exact.leaves(case.prior)))
    choices = np.array(list(product(components, repeat=len(target.discrete))), dtype=int)
    size = len(next(iter(values.values())))
    stacked = _join([values] * len(choices))
    stacked |= {name: choices[:, i].repeat(size) for i, name in enumerate(target.discrete)}
    return logsumexp(np.add(*target.log_densities(stacked)).reshape(-1, size), axis=0)


def _log_jacobian(target: "BatchedModel", case: Case, values: Named) -> Array:
    matrices = target.jacobian(_with_indicators(target, values))
    point, parameters = _constrain(target, values), _exact.parameters(case.prior)
    keep = []
    for name in target.continuous:
        coordinates = point[name].reshape(len(matrices), -1)
        kept = np.ones(coordinates.shape, dtype=bool)
        if parameters[name].support == "simplex":
            # One coordinate is redundant. The largest is the one whose derivative cancels.
            kept[np.arange(len(kept)), np.nan_to_num(coordinates).argmax(1)] = False
        keep.append(kept)
    square = matrices[np.hstack(keep)].reshape(len(matrices), -1, matrices.shape[-1])
    scales = np.abs(square).max(-1, keepdims=True)
    return np.linalg.slogdet(square / scales)[1] + np.log(scales).sum((1, 2))


def _with_indicators(target: "BatchedModel", named: Named) -> Named:
    size = len(next(iter(named.values())))
    return named | {name: np.zeros(size, dtype=int) for name in target.discrete}


def _constrain(target: "BatchedModel", values: Named) -> Named:
    point = target.constrain(_with_indicators(target, values))
    return {name: point[name] for name in target.continuous}


def _unconstrain(target: "BatchedModel", point: Named) -> Named:
    values = target.unconstrain(_with_indicators(target, point))
    return {name: values[name] for name in target.continuous}


def _join(parts: list[Named]) -> Named:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _along(mask: Array, values: Array) -> Array:
    return mask.reshape(-1, *[1] * (values.ndim - 1))
