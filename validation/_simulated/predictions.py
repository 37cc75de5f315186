"""Hold posterior predictive draws against the model's likelihood, each at its own parameters."""

from collections.abc import Collection

import numpy as np

from validation._core.contracts import Joint
from validation._core.verdicts import FALSE_ALARM, Reading
from validation._core.wording import listed
from validation._draws.differences import SHAPES
from validation._draws.posterior import TOLERANCE
from validation._numerics.lattice.ranks import quote_ranks
from validation._simulated.planting import would_catch
from validation._simulated.probes import Prober
from validation._simulated.sets import sort_sets
from validation._simulated.tallies import plainest, tally

_OFTEN = 0.01
_FEWEST_SOUND = 100
_WHY = "They may come from the prior, from other draws or data, or from a wrong random function."


@np.errstate(all="ignore")
def read_predictions(joint: Joint, names: Collection[str], rng: np.random.Generator) -> Reading:
    """Given their parameters, predictions are independent, however slow the chains are."""
    for name in names:
        if (broken := ~np.isfinite(joint.sets[name])).any():
            finding = f"{broken.mean():.2%} of the predictions of {name} are NaN or infinite."
            return Reading(0.0, finding=finding)
    sets = sort_sets(joint.model, joint.sets)
    if sets.ruled_out >= _OFTEN * sets.total and sets.culprit in names:
        finding = f"The model rules out {sets.ruled_out:,} of {sets.total:,} predictions."
        return Reading(0.0, finding=f"{finding} In the first, {sets.reason}. {_WHY}")
    subject = f"The predictions of {listed(list(names))}"
    too_few = f"{subject} are unchecked, since too few of them are sound."
    if len(sets.x) < _FEWEST_SOUND:
        return Reading(notes=(too_few,))
    prober = Prober(joint, sets, rng)
    probes = [probe for name in names for probe in prober.of_a_prediction(name)]
    tallies = [each for probe in probes for each in tally(probe, sets, joint.model.owners)]
    least = min(each.log_p for each in tallies)
    worst = plainest([each for each in tallies if each.log_p <= max(least, least / 4)])
    if worst.probe.kind == "point mass" or worst.forecast or worst.value is not None:
        finding = worst.say("the predictions")
    else:
        quoted = quote_ranks(worst.probe.cells, worst.order, worst.counted, "the likelihood's")
        words = SHAPES[worst.order - 1][worst.is_high]
        finding = f"The predictions of {worst.label} {words} for their parameters: {quoted}."
    is_sharp = all(
        min(
            would_catch(p, sets.lost, FALSE_ALARM / len(probes))
            for p in probes
            if p.variable == name
        )
        <= TOLERANCE
        for name in names
    )
    return Reading(
        float(min(1, len(probes) * np.exp(least))),
        finding=f"{finding} {_WHY}",
        assurance=f"{subject} follow the likelihood." if is_sharp else "",
        notes=() if is_sharp else (too_few,),
        details={"ranks": [worst.plot()]},
    )
