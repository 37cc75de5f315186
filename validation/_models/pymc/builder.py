"""Call a user's function that builds a model, with what its arguments name."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from analytic import InputError
from validation._references import structures
from validation._references.case import Case, is_structured
from validation._references.entry import Quantity
from validation._references.families import FAMILIES
from validation._references.numbers import plain_numbers, point_masses


def build_model(model: Any, case: Case | Sequence[Case] | None, data: Any = None) -> Any:
    """`data` goes to a function's argument of that name."""
    import pymc as pm
    from pytensor.graph.traversal import ancestors
    from pytensor.tensor import TensorVariable
    from pytensor.tensor.random.type import RandomGeneratorType

    is_function = callable(model) and not isinstance(model, pm.Model)
    if data is not None and not (is_function and "data" in inspect.signature(model).parameters):
        raise InputError("--data", "needs a function with an argument named data")
    built = _call(model, case, data) if is_function else model
    if not isinstance(built, pm.Model):
        problem = f"must be a pm.Model, or a function that returns one; got {type(built).__name__}"
        raise InputError("model", problem)
    for name, variable in built.named_vars.items():
        if variable not in built.data_vars and not isinstance(variable, TensorVariable):
            raise InputError("model", f"{name} is from pymc.dims, which cannot be checked")
    for rv in built.observed_RVs:
        behind = ancestors([built.rvs_to_values[rv]])
        if any(isinstance(variable.type, RandomGeneratorType) for variable in behind):
            raise InputError(
                "model", f"{rv.name} observes a random minibatch; give it all the data"
            )
    return built


def _call(build: Callable[..., Any], case: Case | Sequence[Case] | None, data: Any) -> Any:
    numbers = _numbers(case) if isinstance(case, Case) else {}
    others = {"case": case, "prior": getattr(case, "prior", None), "data": data}
    offered = numbers | {key: value for key, value in others.items() if value is not None}
    own = inspect.signature(build).parameters.values()
    named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    arguments = {p.name: offered[p.name] for p in named if p.name in offered}
    missing = [p.name for p in named if p.default is p.empty and p.name not in offered]
    if missing and case is None:
        advice = "give it with --data, or " if missing == ["data"] else ""
        raise InputError("model", f"takes {missing[0]}; {advice}pass the model that it builds")
    if len(missing) == 1 and not arguments:
        return build(case)
    if missing:
        has = f"a case has {', '.join(offered)}" if numbers else "several cases come as one list"
        raise InputError("model", f"takes {missing[0]}, but {has}")
    return build(**(numbers if any(p.kind is p.VAR_KEYWORD for p in own) else {}) | arguments)


def _numbers(case: Case) -> dict[str, Any]:
    entry = FAMILIES[case.family]
    whole = [k for k, kind in entry.design.items() if kind in (Quantity.TRIALS, Quantity.FLAG)]
    whole += ["y"] if entry.discrete else []
    numbers = {
        key: np.array(values, dtype=np.int64 if key in whole else float)[()]
        for key, values in plain_numbers(case).items()
    }
    if is_structured(case) and (index := structures.group_index(case.posterior)) is not None:
        numbers["groups"] = index
    return numbers | ({"points": points} if (points := point_masses(case)) else {})
