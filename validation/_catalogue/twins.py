"""Put a case into its PyMC twin."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError, Mixture
from validation import _exact
from validation._case import Case
from validation._catalogue.families import FAMILIES, Quantity
from validation._exact import Named

if TYPE_CHECKING:
    from validation._samplers.model import BatchedModel

LARGEST_COUNT = np.iinfo(np.int32).max
MOST_NUMBERS = 100_000
MOST_FACES = 100


class Spelling(StrEnum):
    """Ways to write the same model."""

    PLAIN = "plain"  # with a mixture's indicator summed out
    INDICATOR = "indicator"
    INITVAL = "initval"  # the plain one, told to start at the prior's mean


def spellings(mixture: bool) -> list[Spelling]:
    """Those that differ in their density."""
    return [Spelling.PLAIN, Spelling.INDICATOR] if mixture else [Spelling.PLAIN]


def twin_arguments(case: Case) -> Named:
    """Plain numbers. A nested mixture becomes a flat one."""
    if not isinstance(case.prior, Mixture):
        return _exact.hyperparameters(case.prior) | case.data
    log_weights, priors = zip(*_exact.leaves(case.prior), strict=True)
    each = [_exact.hyperparameters(prior) for prior in priors]
    stacked = {key: np.stack([values[key] for values in each]) for key in each[0]}
    return stacked | {"weights": np.exp(log_weights)} | case.data


def build_twin(case: Case, spelling: Spelling = Spelling.PLAIN) -> Any:
    indicator = spelling is Spelling.INDICATOR
    model = FAMILIES[case.family].twin(**twin_arguments(case), indicator=indicator)
    if spelling is Spelling.INITVAL:
        for name, mean in case.prior.mean().items():
            model.set_initval(model[name], mean)
    return model


def load_twin(case: Case, spelling: Spelling = Spelling.PLAIN) -> "BatchedModel":
    from validation._samplers.reuse import reuse

    return reuse(build_twin(case, spelling))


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
    for name, parameter in _exact.parameters(case.prior).items():
        if np.prod(parameter.shape) > MOST_FACES:
            raise InputError("prior", f"a run takes {name} with {MOST_FACES} values at most")


def next_design(case: Case) -> Named:
    """The conditions of the observation that the predictive is about: those of the last one."""
    y, design = case.data["y"], {}
    for key, quantity in FAMILIES[case.family].design.items():
        if len(y) == 0:
            design[key] = np.asarray(10.0 if quantity is Quantity.TRIALS else 1.0)
        else:
            design[key] = np.asarray(case.data[key][-1] if key in case.data else y[-1].sum())
    return design
