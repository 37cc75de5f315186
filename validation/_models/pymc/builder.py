"""Call a user's function that builds a model, with what its arguments name."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from analytic import InputError
from validation._references.case import Case
from validation._references.entry import Quantity
from validation._references.families import FAMILIES
from validation._references.numbers import plain_numbers, point_masses


def build_model(model: Any, case: Case | Sequence[Case]) -> Any:
    import pymc as pm
    from pytensor.graph.traversal import ancestors
    from pytensor.tensor import TensorVariable
    from pytensor.tensor.random.type import RandomGeneratorType

    built = model if isinstance(model, pm.Model) or not callable(model) else _call(model, case)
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


def _call(build: Callable[..., Any], case: Case | Sequence[Case]) -> Any:
    numbers = _numbers(case) if isinstance(case, Case) else {}
    offered = numbers | {"case": case} | ({"prior": case.prior} if isinstance(case, Case) else {})
    own = inspect.signature(build).parameters.values()
    named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    arguments = {p.name: offered[p.name] for p in named if p.name in offered}
    missing = [p.name for p in named if p.default is p.empty and p.name not in offered]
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
    return numbers | ({"points": points} if (points := point_masses(case)) else {})
