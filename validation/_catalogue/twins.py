"""Put a case into its PyMC twin."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError, Prior
from validation._core.arrays import Named
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import Quantity, Spelling
from validation._references.families import FAMILIES

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

LARGEST_COUNT = np.iinfo(np.int32).max
MOST_NUMBERS = 100_000
MOST_VALUES = 100

Builder = Callable[[Case, Spelling], Any]


def is_single(prior: Prior) -> bool:
    """Neither a mixture nor a point mass."""
    return isinstance(prior, priors.Family)


def spellings(case: Case) -> list[Spelling]:
    """Those that differ in their density."""
    if is_single(case.prior):
        return list(FAMILIES[case.family].spellings)
    return [Spelling.PLAIN, Spelling.INDICATOR] if priors.slabs(case.prior) else [Spelling.PLAIN]


def twin_arguments(case: Case) -> Named:
    """Plain numbers. A nested mixture becomes a flat one, with its point masses last."""
    if is_single(case.prior):
        return priors.hyperparameters(case.prior) | case.data
    slabs, spikes = priors.slabs(case.prior), priors.spikes(case.prior)
    sides = [side for p in priors.parameters(case.prior).values() for side in p.shape]
    none = {
        key: np.empty([0, *sides[:1] * axes])
        for key, axes in priors.prior_axes(FAMILIES[case.family].formula).items()
    }
    weights = np.exp([log_weight for log_weight, _ in slabs + spikes])
    return (_stacked(slabs) or none) | {"weights": weights} | case.data


def twin_points(case: Case) -> Named:
    return _stacked(priors.spikes(case.prior))


def _stacked(leaves: list[tuple[float, Prior]]) -> Named:
    each = [priors.hyperparameters(leaf) for _, leaf in leaves]
    return {key: np.stack([values[key] for values in each]) for key in (each[0] if each else ())}


def build_twin(case: Case, spelling: Spelling = Spelling.PLAIN) -> Any:
    options = {Spelling.INDICATOR: {"indicator": True}, Spelling.NON_CENTRED: {"centred": False}}
    model = FAMILIES[case.family].twin(
        **twin_arguments(case), points=twin_points(case), **options.get(spelling, {})
    )
    if spelling is Spelling.INITVAL:
        for name, mean in case.prior.mean().items():
            model.set_initval(model[name], mean)
    return model


def load_twin(
    case: Case, spelling: Spelling = Spelling.PLAIN, build: Builder = build_twin
) -> "BatchedModel":
    from validation._models.pymc.reuse import reuse_built

    token = case, spelling, build, FAMILIES[case.family].twin
    return reuse_built(token, lambda: build(case, spelling))


def require_spelling(case: Case, spelling: Spelling) -> None:
    has_mean = all(np.isfinite(mean).all() for mean in case.prior.mean().values())
    can_start = has_mean and not priors.spikes(case.prior)
    if spelling not in (possible := spellings(case) + [Spelling.INITVAL] * can_start):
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
    for name, parameter in priors.parameters(case.prior).items():
        if np.prod(parameter.shape) > MOST_VALUES:
            raise InputError("prior", f"a run takes {name} with {MOST_VALUES} values at most")


def next_design(case: Case) -> Named:
    """The conditions of the observation that the predictive is about: those of the last one."""
    y, design = case.data["y"], {}
    for key, shape in priors.design_shapes(case.prior).items():
        if len(y):
            design[key] = np.asarray(case.data[key][-1] if key in case.data else y[-1].sum())
        elif FAMILIES[case.family].design[key] is Quantity.TRIALS:
            design[key] = np.asarray(10.0)
        else:
            design[key] = np.eye(*shape) if len(shape) == 2 else np.ones(shape)
    return design
