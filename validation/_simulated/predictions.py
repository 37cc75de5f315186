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
_WHY_OF_THE_PRIOR = "They may come from another version of the model, or a wrong random function."
_BLUNT = 1.0  # A variable is unchecked if a shift of this many sds might have gone unseen.


@np.errstate(all="ignore")
def read_predictions(
    joint: Joint, names: Collection[str], rng: np.random.Generator, of_the_prior: bool = False
) -> Reading:
    """Given their parameters, predictions are independent, however slow the chains are."""
    noun, own = ("prior draws", "distribution") if of_the_prior else ("predictions", "likelihood")
    why = _WHY_OF_THE_PRIOR if of_the_prior else _WHY
    for name in names:
        # A vague prior may well draw numbers that overflow.
        if (broken := ~np.isfinite(joint.sets[name])).mean() > of_the_prior / 2:
            finding = f"{broken.mean():.2%} of the {noun} of {name} are NaN or infinite."
            return Reading(0.0, finding=finding, variables=(name,))
    sets = sort_sets(joint.model, joint.sets)
    if sets.ruled_out >= _OFTEN * sets.total and sets.culprit in names:
        finding = f"The model rules out {sets.ruled_out:,} of {sets.total:,} {noun}."
        finding += f" In the first, {sets.reason}. {why}"
        return Reading(0.0, finding=finding, variables=(sets.culprit,))
    if len(sets.x) < _FEWEST_SOUND:
        return Reading(unchecked=tuple(names))
    prober = Prober(joint, sets, rng)
    probes = [probe for name in names for probe in prober.of_a_prediction(name)]
    tallies = [each for probe in probes for each in tally(probe, sets, joint.model.owners)]
    least = min(each.log_p for each in tallies)
    worst = plainest([each for each in tallies if each.log_p <= max(least, least / 4)])
    if worst.probe.kind == "point mass" or worst.forecast or worst.value is not None:
        finding = worst.say(f"the {noun}")
    else:
        quoted = quote_ranks(worst.probe.cells, worst.order, worst.counted, f"the {own}'s")
        words = SHAPES[worst.order - 1][worst.is_high]
        finding = f"The {noun} of {worst.label} {words} for their parameters: {quoted}."
    level = FALSE_ALARM / 10 / len(probes)  # They get about a tenth of the rate.
    shifts = {
        name: min(would_catch(p, sets.lost, level) for p in probes if p.variable == name)
        for name in names
    }
    seen = {name: shift for name, shift in shifts.items() if shift < _BLUNT}
    assurance = f"The {noun} of {listed([*seen])} follow the {own}."
    if (shift := max(seen.values(), default=0)) > TOLERANCE:
        assurance += f" A shift of {shift:.2g} sd in them would have failed."
    return Reading(
        float(min(1, len(probes) * np.exp(least))),
        finding=f"{finding} {why}",
        variables=(worst.probe.variable,),
        assurance=assurance if seen else "",
        unchecked=tuple(name for name in names if name not in seen),
        details={"ranks": [worst.plot()]},
    )
