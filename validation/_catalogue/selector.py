"""The part of a twin's density check that its point masses need.

Such a twin picks its component by a uniform selector. The mass that it gives to each is measured
as a length of the selector's range, and the rest then goes through the usual check.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit, logit

from validation._core.arrays import Array, Named, count, describe_point, flatten, join
from validation._core.contracts import NamedModel
from validation._core.verdicts import Reading
from validation._density.attempt import Options
from validation._density.outcomes import failed, passed
from validation._density.settle import by_names_alone
from validation._languages.views import Held
from validation._references import priors, rounding
from validation._references.cases import Cases
from validation._references.log_joint import LogJoint
from validation._references.numbers import point_masses

_SELECTOR = "selector"
_HAIR = 1e-9  # This is a share of a component's length.
_SHORTEST = 1e-14  # This is a share of the whole range.


@np.errstate(all="ignore")
def read_spiked_density(twin: NamedModel, reference: Cases, options: Options) -> Reading:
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
    slab = _Slab(twin, places[1, -1], weights[-1])
    options = replace(options, params={name: f"{name}_slab" for name in points}, explains=False)
    return by_names_alone(slab, LogJoint(reference, without_point_masses=True), options).reading


class _Slab(Held):
    """The twin with its selector held, and the slab's weight in place of the selector's density."""

    def __init__(self, twin: NamedModel, place: float, weight: float) -> None:
        super().__init__(twin, {_SELECTOR: place})
        (log_odds,), self.keeps_its_constant = self._rest, True
        # A uniform's density in log-odds is p (1 − p).
        self._log_factor = np.log(weight) - log_expit(log_odds) - log_expit(-log_odds)

    def log_density(self, x: Array) -> Array:
        return np.asarray(super().log_density(x) + self._log_factor)

    def log_density_as_run(self, x: Array) -> Array | None:
        return None if (logs := super().log_density_as_run(x)) is None else logs + self._log_factor


def _at(twin: NamedModel, places: Array) -> Array:
    """Put the selector at these places, and each other variable at a harmless value."""
    return np.where(twin.owners == _SELECTOR, logit(places)[:, None], 0.37)


def _misplaced(twin: NamedModel, places: Array, points: Named) -> str | None:
    chosen, spikes = twin.constrain(_at(twin, places)), count(points)
    if len(places) > spikes:
        points = join([points, {name: chosen[f"{name}_slab"][-1:] for name in points}])
    right = flatten({name: chosen[name] == values for name, values in points.items()}).all(1)
    if right.all():
        return None
    index = int(right.argmin())
    part = "the slab" if index == spikes else f"the point mass at {describe_point(points, index)}"
    return f"{part} has the wrong weight or place"
