"""The density check of a twin with point masses.

Such a twin picks its component by a uniform selector. The mass that it gives to each is measured
as a length of the selector's range, and the parts are then checked one by one.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_expit, logit

from validation._catalogue.twins import twin_points
from validation._checks.chart import Chart, flatten, join, where
from validation._checks.density import TOLERANCE, check_chart, failed, hidden_by_rounding
from validation._core.arrays import Array, Named
from validation._core.results import Result, Verdict
from validation._references import priors, rounding
from validation._references.case import Case

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

_SELECTOR = "selector"
_HAIR = 1e-9  # of a component's length
_SHORTEST = 1e-14  # of the whole range


def check_spiked_density(target: "BatchedModel", case: Case, rng: np.random.Generator) -> Result:
    with np.errstate(all="ignore"):
        # The twin lays the point masses out from 0 upwards, the last one first.
        spikes = priors.spikes(case.prior)[::-1]
        points = {name: values[::-1] for name, values in twin_points(case).items()}
        weights = np.exp([weight for weight, _ in spikes])
        if slabs := priors.slabs(case.prior):
            weights = np.append(weights, np.exp([weight for weight, _ in slabs]).sum())
        if weights.min() < 4 * _SHORTEST:
            message = f"The twin's selector cannot resolve a weight of {weights.min():.2g}."
            return Result(check="density", verdict=Verdict.INCONCLUSIVE, message=message)
        starts = np.cumsum(weights) - weights
        hair = np.maximum(_HAIR, _SHORTEST / weights)
        places = starts + weights * np.stack([hair, np.full_like(hair, 0.5), 1 - hair])
        others = _other_values(target)
        for place in places:
            if problem := _misplaced(target, others, place, points):
                return failed(f"The model's prior differs from the exact one: {problem}.")

        values = _at(others, places[1, : len(spikes)])
        found = target.log_densities(values)[1]
        exact = np.array([spike.log_evidence(**case.data) for _, spike in spikes])
        slack = rounding.likelihood_slack(case, points, exact)
        wrong = ~((np.abs(found - exact) <= slack) | (found == exact))
        if wrong.any():
            index = int(wrong.argmax())
            return failed(
                f"The model's posterior differs from the exact one: at {where(points, index)} its "
                f"log likelihood is {found[index]:.8g}, and should be {exact[index]:.8g}."
            )
        if slabs:
            return _check_slab(target, case, rng, places[1, -1], weights[-1])
        if (resolution := float(slack[exact.argmax()])) > TOLERANCE:
            return hidden_by_rounding(resolution)
        message = (
            "The model's weights and likelihood are the exact ones at each point mass. "
            f"An error of {resolution:.1g} nats would have failed."
        )
        return Result(
            check="density", verdict=Verdict.PASS, message=message, would_catch=resolution
        )


def _check_slab(
    target: "BatchedModel", case: Case, rng: np.random.Generator, place: float, weight: float
) -> Result:
    log_odds = float(logit(place))
    # A uniform's density in log-odds is p (1 − p).
    log_factor = np.log(weight) - log_expit(log_odds) - log_expit(-log_odds)
    names = {name: f"{name}_slab" for name in priors.parameters(case.prior)}
    held = {_SELECTOR: log_odds}
    return check_chart(Chart(target, case.prior, names, held, log_factor), case, rng)


def _other_values(target: "BatchedModel") -> Named:
    """One harmless value of every free variable."""
    return {n: v + 0.37 * (n not in target.discrete) for n, v in target.zeros().items()}


def _at(others: Named, places: Array) -> Named:
    return join([others] * len(places)) | {_SELECTOR: logit(places)}


def _misplaced(target: "BatchedModel", others: Named, places: Array, points: Named) -> str | None:
    chosen = target.constrain(_at(others, places))
    count = len(next(iter(points.values())))
    if len(places) > count:
        points = join([points, {name: chosen[f"{name}_slab"][-1:] for name in points}])
    right = flatten({name: chosen[name] == values for name, values in points.items()}).all(1)
    if right.all():
        return None
    index = int(right.argmin())
    part = "the slab" if index == count else f"the point mass at {where(points, index)}"
    return f"{part} has the wrong weight or place"
