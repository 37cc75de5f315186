"""Check how a model is put together. This needs no reference, and draws nothing."""

import warnings
from collections.abc import Collection, Iterator

import numpy as np

from validation._core.contracts import NamedModel
from validation._core.errors import UserCodeError
from validation._core.results import Finding, Result
from validation._core.verdicts import Reading, conclude, weigh
from validation._core.wiring import Wiring
from validation._wiring import data, reach, start, tails, terms
from validation._wiring.survey import Survey

_ASSURANCE = "No slip was found in how the model is put together."


@np.errstate(all="ignore")
def check_wiring(
    model: NamedModel, allow: Collection[str] = (), seed: int = 0, with_its_data: bool = True
) -> Result:
    """`allow` comes from `read_allow`.

    Against a simulator the model's own data are placeholders. Without `with_its_data`, it is only
    asked whether it has a place for any.
    """
    if not model.size:
        return weigh("wiring", [], allow, "The model has no parameters.", basis="own density")
    wiring, unchecked = Wiring(model), list[str]()
    try:
        with warnings.catch_warnings(action="ignore"):  # Far points overflow.
            wiring = model.wiring()
            survey = Survey(wiring, np.random.default_rng([seed, *b"wiring"]))
            found = list(_findings(survey, unchecked) if with_its_data else reach.no_data(survey))
    except UserCodeError as error:
        if not (found := data.misshapen(wiring)):
            return conclude("wiring", Reading(crash=str(error)), basis="own density")
    distinct = list({(each.code, each.message): each for each in found}.values())
    return weigh("wiring", distinct, allow, _ASSURANCE, unchecked, basis="own density")


def _findings(survey: Survey, unchecked: list[str]) -> Iterator[Finding]:
    """One slip is told once, by the finding that names it best."""
    impossible = list(data.impossible_values(survey))
    yield from impossible
    yield from data.broadcast(survey)
    yield from data.fill_values(survey)
    yield from data.indexes(survey)
    yield from reach.no_data(survey)
    yield from reach.containers(survey)
    yield from reach.unused_variables(survey)
    repeated = list(terms.counted_twice(survey))
    yield from repeated
    told = {name for each in repeated for name in each.variables}
    yield from (each for each in terms.added_priors(survey) if not {*each.variables} <= told)
    yield from terms.probability_for_log(survey)
    yield from tails.improper(survey, unchecked)
    if not any(each.level == "fault" for each in impossible):
        yield from start.density_at_the_start(survey)
    yield from start.gradient_at_the_start(survey, unchecked)
    yield from reach.unused_levels(survey)
    yield from reach.prior_predictive(survey)
