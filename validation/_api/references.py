"""Wherever a case is taken, a model may stand."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from analytic import InputError
from validation._api.builder import build_model, is_built_model
from validation._api.languages import as_named, is_stan_file
from validation._core.contracts import NamedModel, NotApplicable, Reference
from validation._languages.views import continuous_part
from validation._references.case import require_case
from validation._references.cases import reference_of
from validation._references.small import MOST_DIMENSIONS, TooLarge, integrate, is_small

_MOST_WITHOUT_A_REFERENCE = 5000


class Truth(NamedTuple):
    reference: Reference
    notes: tuple[str, ...] = ()  # These say what a verdict against it leaves unchecked.


def is_a_model(given: object) -> bool:
    """Whether it is a model, or a function that may build one."""
    return callable(given) or is_built_model(given) or is_stan_file(given)


def find_truth(given: Any) -> Truth:
    if isinstance(given, Reference):
        return Truth(given)
    if not is_a_model(given):
        return Truth(reference_of(require_case(given)))
    model = as_named(built := build_model(given, None), ())
    # Predictions and imputed values are parameters too, unless it is too large with them.
    if model.left_out and is_small(model) and is_small(fuller := as_named(built, model.left_out)):
        model = fuller
    reference = integrate(model)
    left_out = [n for n in [*model.shapes, *model.left_out] if n not in reference.parameters]
    scope = "The reference is the model's own density, so the model itself is unchecked."
    return Truth(reference, (scope, *_unchecked(left_out)))


def truth_if_small(built: Any) -> Truth | None:
    model = as_named(built, ())
    if sum(w for name, w in model.widths.items() if name not in model.discrete) <= MOST_DIMENSIONS:
        with suppress(TooLarge):  # Its discrete variables may still be too many.
            return find_truth(built)
    return None


def own_density(built: Any) -> tuple[NamedModel, tuple[str, ...]]:
    """The model to hold draws against, with a note on what it leaves out."""
    model = whole = as_named(built, ())
    with suppress(NotApplicable):  # The discrete variables then stay, and their draws are needed.
        model = continuous_part(whole, {})
    if model.widths.keys() <= model.discrete.keys():
        raise InputError("model", "has no continuous variable that is free")
    if model.size > _MOST_WITHOUT_A_REFERENCE:
        problem = f"has {model.size:,} dimensions, and the limit is {_MOST_WITHOUT_A_REFERENCE:,}"
        raise InputError("model", problem)
    return model, _unchecked([name for name in model.left_out if name not in whole.derived])


def without_some(truth: Truth, params: Any) -> tuple[Truth, Any]:
    """Leave out each parameter that `params` maps to None, and give the rest of `params`."""
    if not isinstance(params, Mapping):
        return truth, params
    reference, own = truth.reference, truth.reference.parameters
    if not (left_out := [name for name in own if params.get(name, "") is None]):
        return truth, params
    if not hasattr(reference, "only") or len(left_out) == len(own):
        raise InputError("params", f"cannot leave out {' and '.join(left_out)} of this case")
    part = reference.only(own.keys() - left_out)
    rest = {name: value for name, value in params.items() if name not in left_out}
    return Truth(part, truth.notes + _unchecked(left_out)), rest


def _unchecked(names: list[str]) -> tuple[str, ...]:
    return (f"Unchecked: {', '.join(names)}.",) if names else ()
