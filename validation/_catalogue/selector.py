"""The part of a twin's density check that its point masses need.

Such a twin picks its component by a uniform selector. The mass that it gives to each is measured
as a length of the selector's range, and the rest then goes through the usual check.
"""

import numpy as np
from scipy.special import log_expit, logit

from validation._checks.density import check_density, failed, passed
from validation._core.arrays import Array, Named, count, describe_point, flatten, join
from validation._core.verdicts import Reading
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.summed import by_name
from validation._references import priors, rounding
from validation._references.cases import Cases
from validation._references.numbers import point_masses

_SELECTOR = "selector"
_HAIR = 1e-9  # This is a share of a component's length.
_SHORTEST = 1e-14  # This is a share of the whole range.


@np.errstate(all="ignore")
def read_spiked_density(twin: PyMCModel, reference: Cases, rng: np.random.Generator) -> Reading:
    (case,) = reference.cases
    # The twin lays the point masses out from 0 upwards, the last one first.
    spikes = priors.spikes(case.prior)[::-1]
    points = {name: values[::-1] for name, values in point_masses(case).items()}
    weights = np.exp([weight for weight, _ in spikes])
    if slabs := priors.slabs(case.prior):
        weights = np.append(weights, np.exp([weight for weight, _ in slabs]).sum())
    if weights.min() < 4 * _SHORTEST:
        return Reading(
            shortfall=f"The twin's selector cannot resolve a weight of {weights.min():.2g}."
        )
    hair = np.maximum(_HAIR, _SHORTEST / weights)
    places = np.cumsum(weights) - weights + weights * np.stack([hair, 0.5 + 0 * hair, 1 - hair])
    for place in places:
        if problem := _misplaced(twin, place, points):
            return failed(f"The model's prior differs from the exact one: {problem}.")

    found = twin.log_parts(_at(twin, places[1, : len(spikes)]))[1]
    exact = np.array([spike.log_evidence(**case.data) for _, spike in spikes])
    slack = rounding.likelihood_slack(case, points, exact)
    if (wrong := ~((np.abs(found - exact) <= slack) | (found == exact))).any():
        index = int(wrong.argmax())
        return failed(
            f"The model's posterior differs from the exact one: at {describe_point(points, index)} "
            f"its log likelihood is {found[index]:.8g}, and should be {exact[index]:.8g}."
        )
    if not slabs:
        assurance = "The model's weights and likelihood are the exact ones at each point mass."
        return passed(assurance, float(slack[exact.argmax()]))
    log_odds = float(logit(places[1, -1]))
    # A uniform's density in log-odds is p (1 − p).
    log_factor = np.log(weights[-1]) - log_expit(log_odds) - log_expit(-log_odds)
    names = {name: f"{name}_slab" for name in points}
    slab = by_name(twin, names, held={_SELECTOR: log_odds}, log_factor=log_factor)
    return check_density(slab, reference, rng).reading


def _at(twin: PyMCModel, places: Array) -> Array:
    """Put the selector at these places, and each other variable at a harmless value."""
    others = {name: np.full((len(places), *shape), 0.37) for name, shape in twin.layout.items()}
    return flatten(others | {_SELECTOR: logit(places)})


def _misplaced(twin: PyMCModel, places: Array, points: Named) -> str | None:
    chosen, spikes = twin.constrain(_at(twin, places)), count(points)
    if len(places) > spikes:
        points = join([points, {name: chosen[f"{name}_slab"][-1:] for name in points}])
    right = flatten({name: chosen[name] == values for name, values in points.items()}).all(1)
    if right.all():
        return None
    index = int(right.argmin())
    part = "the slab" if index == spikes else f"the point mass at {describe_point(points, index)}"
    return f"{part} has the wrong weight or place"
