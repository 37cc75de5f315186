"""The values at which a block's other variables are held."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Named, flatten
from validation._core.contracts import NamedModel
from validation._core.expressions import find_name
from validation._languages.views import holding

TRIES = 5


def read_open(given: object) -> tuple[Any, list[str]]:
    """Part the values that the user has fixed from the names of those to draw."""
    if isinstance(given, str):
        return {}, [given]
    if isinstance(given, list | tuple | set):
        return {}, sorted(given) if isinstance(given, set) else list(given)
    if not isinstance(given, Mapping):
        return given, []
    fixed = {name: value for name, value in given.items() if value is not None}
    return fixed, [name for name in given if name not in fixed]


def draw_values(model: NamedModel, fixed: Any, names: list[str], seed: int) -> Iterator[Named]:
    """Draw these variables from the model's prior, given the fixed ones."""
    model, own = model.keeping([*names, *fixed]), {}
    for name in names:
        if (found := find_name(str(name).removeprefix(f"{model.name}::"), model.variables)) is None:
            has = ", ".join(model.variables)
            raise InputError("given", f"the model has no {name!r}; it has {has}")
        own[name] = found
    part = holding(model, fixed, list(own.values()))
    try:
        x = part.draw_prior(20 * TRIES, np.random.default_rng([seed, *b"given"]))
    except NotImplementedError:
        raise InputError("given", "the model cannot draw from its prior, so give values") from None
    drawn = part.values(x, own.values())
    values = {name: drawn[theirs] for name, theirs in own.items()}
    # A vague prior's draws can be too extreme to check anything by.
    sizes = np.abs(flatten(values) + 0.0)
    is_moderate = ((sizes < 1e6) & ((sizes > 1e-6) | (sizes == 0))).all(1)
    if not is_moderate.any():
        raise InputError(
            "given", "the prior's draws are all below 1e-6 or above 1e6, so give values"
        )
    for row in np.flatnonzero(is_moderate)[:TRIES]:
        yield {name: own[row] for name, own in values.items()}


def is_taken_by(function: Callable[..., Any], given: Collection[str]) -> bool:
    """Whether it is a function of the given variables, and so makes a case and not a model."""
    own = inspect.signature(function).parameters.values()
    return bool(given) and any(p.name in given or p.kind is p.VAR_KEYWORD for p in own)


def case_at(case: Any, values: Mapping[str, Any]) -> Any:
    """A function in the place of a case gets the given values that its arguments name."""
    if not callable(case):
        return case
    own = inspect.signature(case).parameters.values()
    takes_all = any(p.kind is p.VAR_KEYWORD for p in own)
    for p in own:
        if p.default is p.empty and p.kind is not p.VAR_KEYWORD and p.name not in values:
            problem = f"its function takes {p.name}, which is not in given"
            raise InputError("case", f"{problem}. If it builds a model, pass data (--data)")
    return case(**{n: v for n, v in values.items() if takes_all or n in {p.name for p in own}})


def about_fixed_values(fixed: Any, can_draw: bool = True) -> list[str]:
    plain = [n for n, v in (fixed or {}).items() if np.isin(np.asarray(v, float), [0, 1]).all()]
    if not plain:
        return []
    drawn = (
        f" With given={list(fixed)} and a function in the place of the case, {TRIES} values are "
        "drawn from the model's prior."
    )
    slips = "such as a square or a missing term"
    return [f"At 0 or 1 a slip in {' or '.join(plain)} can hide, {slips}.{drawn * can_draw}"]
