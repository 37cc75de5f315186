"""The density check: log p(θ, D) − log p(θ | D) = log p(D) at every θ, with no sampling.

The first term is the model's, taken where samplers take it: in unconstrained space, Jacobian on.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from analytic import Mixture
from validation._checks.chart import Chart, flatten, join, where
from validation._core.arrays import Array, Named
from validation._core.results import Result, Verdict
from validation._references import priors, rounding
from validation._references.case import Case

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

# A pass needs the rounding to leave at least this resolution, in nats, over most of the posterior.
TOLERANCE = 0.01
_DRAWS = 24
_FAR_VALUES = np.array([-12.0, -6.0, -2.0, -0.5, 0.3, 1.0, 3.0, 7.0, 12.0])
_FAR_SDS = np.array([-100.0, -20.0, -6.0, 6.0, 20.0, 100.0])


@dataclass(frozen=True)
class Residuals:
    point: Named
    residual: Array  # the model's log joint, less the exact one
    slack: Array  # how much of that rounding can explain


def check_density(target: "BatchedModel", case: Case, rng: np.random.Generator) -> Result:
    """The model must have a free variable or a `Deterministic` named for each parameter."""
    return check_chart(Chart(target, case.prior), case, rng)


def check_chart(chart: Chart, case: Case, rng: np.random.Generator) -> Result:
    with np.errstate(all="ignore"):
        typical = typical_points(case, rng)
        points = join([typical, *other_points(case, typical, rng)])
        values = chart.values(points)
        unreachable = np.isnan(flatten(values)).any(1) & rounding.is_resolved(case, points)
        if unreachable.any():
            place = where(points, int(unreachable.argmax()))
            return failed(
                f"The model's posterior differs from the exact one: it rules out {place}."
            )
        return judge(_residuals(chart, case, join([values, _far_values(values, rng)])))


def judge(found: Residuals) -> Result:
    residual, slack = found.residual, found.slack
    usable = np.isfinite(slack)
    wrong = usable & ~(np.abs(residual) <= slack)
    if not wrong.any():
        resolution = float(np.median(slack[:_DRAWS]))
        if resolution > TOLERANCE:
            # The typical draws may have rounded onto the boundary, where nothing can be compared.
            resolution = float(np.sort(slack)[len(_FAR_VALUES) - 1])
        if resolution > TOLERANCE:
            return hidden_by_rounding(resolution)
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
        return failed(
            "The model's posterior differs from the exact one: it has "
            f"{problem.get(residual[index], 'a NaN density')} at {where(found.point, index)}."
        )
    best, drift = _drift(residual, slack)
    if drift.max() <= 0:
        return failed(
            "The model's posterior is right, but its evidence is not: the log density is "
            f"{abs(residual[best]):.6g} too {'high' if residual[best] > 0 else 'low'} everywhere."
        )
    residual = np.where(np.abs(residual) <= slack, 0.0, residual)
    # Prefer to point within the posterior, where the error matters most.
    other = int(drift[:_DRAWS].argmax() if drift[:_DRAWS].max() > 0 else drift.argmax())
    return failed(
        "The model's posterior differs from the exact one: its log density is off by "
        f"{residual[best]:+.4g} at {where(found.point, best)}, and by {residual[other]:+.4g} at "
        f"{where(found.point, other)}."
    )


def offset(residual: Array, slack: Array) -> float | None:
    """The residual if it is constant, 0 if rounding explains it, and None if it varies."""
    usable = np.isfinite(slack)
    if not usable.any() or not np.isfinite(residual[usable]).all():
        return None
    if np.all(np.abs(residual[usable]) <= slack[usable]):
        return 0.0
    best, drift = _drift(residual, slack)
    return float(residual[best]) if drift.max() <= 0 else None


def _drift(residual: Array, slack: Array) -> tuple[int, Array]:
    """The sharpest point, and by how much more than rounding each differs from it."""
    best = int(slack.argmin())
    beyond = np.abs(residual - residual[best]) - slack - slack[best]
    return best, np.where(np.isfinite(slack), beyond, -np.inf)


def failed(message: str) -> Result:
    return Result(check="density", verdict=Verdict.FAIL, message=message, fault="model")


def hidden_by_rounding(resolution: float) -> Result:
    size = f"an error of {resolution:.2g} nats" if np.isfinite(resolution) else "any error"
    message = f"At these magnitudes rounding could hide {size}."
    advice = "Check the model on smaller numbers."
    return Result(check="density", verdict=Verdict.INCONCLUSIVE, message=f"{message} {advice}")


def typical_points(case: Case, rng: np.random.Generator) -> Named:
    log_weights, slabs = zip(*priors.slabs(case.posterior), strict=True)
    return Mixture(slabs, softmax(log_weights)).sample(_DRAWS, rng)


def other_points(case: Case, typical: Named, rng: np.random.Generator) -> list[Named]:
    """Posterior draws alone miss the tails, and the components that the data have ruled out."""
    before, posteriors = priors.slabs(case.prior), priors.slabs(case.posterior)
    each = max(2, _DRAWS // len(before))
    from_prior = join([leaf.sample(each, rng) for _, leaf in before])
    points = [from_prior, *(leaf.sample(each, rng) for _, leaf in posteriors)]
    for draws in (from_prior, typical):
        far = {}
        for name, values in draws.items():
            # Quantiles, because moments may not exist.
            low, centre, high = np.quantile(values, [0.16, 0.5, 0.84], axis=0)
            far[name] = centre + np.multiply.outer(_FAR_SDS, (high - low) / 2)
        inside = np.isfinite(priors.log_density(case.posterior, far))
        points.append({name: values[inside] for name, values in far.items()})
    return points


def _far_values(values: Named, rng: np.random.Generator) -> Named:
    """Points spread over the model's own space, which may be wider than the exact support."""
    return {
        name: np.multiply.outer(_FAR_VALUES, rng.uniform(0.5, 1, values[name].shape[1:]))
        for name in values
    }


def _residuals(chart: Chart, case: Case, values: Named) -> Residuals:
    point = chart.point(values)
    exact = priors.log_density(case.posterior, point)
    log_jacobian, model = chart.log_jacobian(values), chart.log_joint(values)
    residual = model - log_jacobian - exact - case.log_evidence
    residual[np.isneginf(model) & np.isneginf(exact)] = 0.0
    slack = rounding.slack(case, point, exact)
    usable = rounding.is_resolved(case, point) & np.isfinite(log_jacobian)
    return Residuals(point, residual, np.where(usable & ~np.isnan(slack), slack, np.inf))
