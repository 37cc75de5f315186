"""Put a case into its PyMC twin."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError
from validation._catalogue import structured_twins
from validation._references import priors, structures
from validation._references.case import (
    Case,
    conjugate_prior,
    dimension_of,
    is_structured,
    stated_spelling,
)
from validation._references.entry import Quantity, Spelling
from validation._references.families import FAMILIES
from validation._references.numbers import is_single, plain_numbers, point_masses

if TYPE_CHECKING:
    from validation._languages.pymc.model import PyMCModel

LARGEST_COUNT = np.iinfo(np.int32).max
MOST_NUMBERS = 100_000
MOST_VALUES = 100
MOST_DIMENSIONS = 1500

Builder = Callable[[Case, Spelling], Any]


def spellings(case: Case) -> list[Spelling]:
    """The spellings of the case's twin whose densities are written differently."""
    if is_structured(case):
        return structured_twins.spellings(case)
    if is_single(case.prior):
        return list(FAMILIES[case.family].spellings)
    return [Spelling.PLAIN, Spelling.INDICATOR] if priors.slabs(case.prior) else [Spelling.PLAIN]


def usual_spelling(case: Case) -> Spelling:
    """The one that a suite has stated, or else the one that is easiest to sample."""
    has_a_funnel = is_structured(case) and structures.has_a_funnel(case.prior)
    avoids_it = has_a_funnel and Spelling.NON_CENTRED in spellings(case)
    return stated_spelling(case) or (Spelling.NON_CENTRED if avoids_it else Spelling.PLAIN)


def build_twin(case: Case, spelling: Spelling = Spelling.PLAIN) -> Any:
    if is_structured(case):
        return structured_twins.build(case, spelling)
    options = {Spelling.INDICATOR: {"indicator": True}, Spelling.NON_CENTRED: {"centred": False}}
    model = FAMILIES[case.family].twin(
        **plain_numbers(case), points=point_masses(case), **options.get(spelling, {})
    )
    if spelling is Spelling.INITVAL:
        for name, mean in case.prior.mean().items():
            model.set_initval(model[name], mean)
    return model


def load_twin(
    case: Case, spelling: Spelling = Spelling.PLAIN, build: Builder = build_twin
) -> "PyMCModel":
    from validation._languages.pymc.reuse import reuse_built

    token = case, spelling, build, FAMILIES[case.family].twin
    return reuse_built(token, lambda: build(case, spelling))


def side_by_side(cases: Sequence[Case], parameters: Collection[str]) -> "PyMCModel":
    """One model of every case's twin, whose parameters have a first axis if there are several."""
    import pymc as pm

    from validation._languages.pymc.model import PyMCModel

    with pm.Model(model=None) as model:
        twins = []
        for index, case in enumerate(cases):
            require_within_reach(case)
            with pm.Model(str(index)):
                twins.append(build_twin(case))
        for name in parameters:
            each = [twin[name] for twin in twins]
            pm.Deterministic(name, pm.math.stack(each) if each[1:] else each[0])
    return PyMCModel(model)


def require_spelling(case: Case, spelling: Spelling) -> None:
    can_start = not (is_structured(case) or priors.spikes(case.prior))
    can_start = can_start and all(np.isfinite(mean).all() for mean in case.prior.mean().values())
    if spelling not in (possible := spellings(case) + ([Spelling.INITVAL] if can_start else [])):
        raise InputError("--spelling", f"this case's twin can only be {' or '.join(possible)}")


def require_within_reach(case: Case) -> None:
    """Refuse a case that has an exact answer but is too large for a twin."""
    y = case.data["y"]
    if y.size > MOST_NUMBERS:
        raise InputError("data.y", f"has {y.size:,} numbers; a run takes {MOST_NUMBERS:,} at most")
    entry = FAMILIES[case.family]
    counted = [key for key in case.data if entry.design.get(key) is Quantity.TRIALS]
    if entry.discrete:
        counted.append("y")
    for key in counted:
        if case.data[key].max(initial=0) > LARGEST_COUNT:
            raise InputError(f"data.{key}", f"PyMC's data hold counts up to {LARGEST_COUNT:,}")
    for name, parameter in priors.parameters(conjugate_prior(case)).items():
        if np.prod(parameter.shape) > MOST_VALUES:
            raise InputError("prior", f"a run takes {name} with {MOST_VALUES} values at most")
    if is_structured(case):
        structured_twins.require_a_twin(case)
        case.log_evidence  # noqa: B018  (A sum over labels that is past its limit is refused here.)
        if (size := dimension_of(case)) > MOST_DIMENSIONS:
            raise InputError(
                "groups", f"make {size:,} dimensions; a run takes {MOST_DIMENSIONS:,} at most"
            )
