"""`check_model`: see what the model and its reference are, and pass them to their check.

Each check is imported late, since PyMC and SciPy's solvers are slow to import.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analytic import InputError
from validation._api import given as held
from validation._api.builder import build_model, is_a_simulator, is_builder, is_built_model
from validation._api.languages import is_stan_file
from validation._api.model_options import ModelOptions
from validation._core import inputs
from validation._core.contracts import NamedModel
from validation._core.results import Assessment
from validation._core.verdicts import FALSE_ALARM
from validation._core.wording import show
from validation._references.cases import read_groups

_ONLY_FOR_A_CASE = {
    "groups": "splits a case, and the reference is a model",
    "sample": "needs a case; two models are compared without sampling",
    "given": "needs a value for each variable, when the reference is a model",
}


def check_model(
    model: Any,
    case: Any = None,
    *,
    simulator: Callable[[np.random.Generator], Mapping[str, Any]] | None = None,
    data: Any = None,
    params: Mapping[str, Any] | None = None,
    given: Mapping[str, Any] | Sequence[str] | None = None,
    groups: Any = None,
    sample: bool = False,
    accept_constant: bool | None = None,
    tolerance: float = 0.0,
    seed: int = 0,
    effort: int = 1,
    false_alarm: float = FALSE_ALARM,
) -> Assessment:
    """Judge a model against a case, another model or a simulator, and say what is wrong with it.

    With none of these, it is held against its own forward sampling. A model may be PyMC's or
    Bambi's; what `from_numpyro`, `from_stan` or `from_function` gives; the path of a Stan file;
    or a function that builds one of these.

    simulator        It takes a NumPy Generator, and returns one set of parameters and data, by
                     the model's names.
    data             What a Stan file or a function that builds a model is given.
    params           What each of the reference's parameters is in the model: a name, an expression
                     such as "sd**2", or a list of them. With a simulator: what each of the model's
                     variables is among the names that it returns.
    given            The model's other variables, which are held still. One that has no value, or
                     None, is tried at several draws from the model's prior. `case` may then be
                     a function that takes them by name.
    groups           True if each observation has parameters of its own, or a label for each.
                     A list of cases is a list of groups too.
    sample           Also run the posterior and evidence checks.
    accept_constant  Pass a model whose posterior is right, though its evidence is not. That
                     is the default against a model, and not against a case or a simulator.
    tolerance        Accept a log density this many nats off, as from a prior that was rounded.

    A parameter that is not in `params` is guessed. If the model fails, and does not bear
    the guess out, an `InputError` asks what is meant.
    """
    if tolerance != 0:
        inputs.positive("tolerance", tolerance)
    inputs.require_settings(seed, effort, false_alarm)
    fixed, open_ones = held.read_open(given)
    if not isinstance(fixed, Mapping | None):
        raise InputError("given", 'must be a mapping, such as {"tau": 1.0}')
    options = ModelOptions(
        data, params, groups, sample, bool(accept_constant), tolerance, seed, effort, false_alarm
    )
    if case is None:
        return _alone(model, simulator, given, options)
    if simulator is not None:
        raise InputError("simulator", "takes the place of a case or a second model; give one")
    if is_a_simulator(case):
        raise InputError("case", "looks like a simulator; pass it as simulator=simulate")
    takes_data = (
        is_builder(case)
        and data is not None
        and not held.is_taken_by(case, [*(fixed or ()), *open_ones])
    )
    if takes_data or is_stan_file(case):
        case = build_model(case, None, data)
    elif not (open_ones or is_built_model(case)):
        case = held.case_at(case, fixed or {})
    if is_built_model(case):
        options = replace(options, accept_constant=accept_constant is not False)
        return _against_a_model(model, case, fixed or {}, open_ones, options)
    if open_ones:
        return _at_several_values(model, case, fixed, open_ones, options)
    reference, built = read_groups(case, groups), build_model(model, case, data)
    found = _with_gradient(_against_a_case(built, reference, fixed, options), built, options)
    return _with_notes(found, held.about_fixed_values(fixed) if found else [])


def _alone(model: Any, simulator: Any, given: Any, options: ModelOptions) -> Assessment:
    from validation._api.no_reference import check_alone

    for field, value in {
        "groups": options.groups,
        "sample": options.sample,
        "given": given,
        "tolerance": options.tolerance,
    }.items():
        if value is not None and np.any(value):
            raise InputError(field, "needs a case or a second model")
    if options.params and simulator is None:
        raise InputError("params", "needs a case, a second model or a simulator")
    return check_alone(build_model(model, None, options.data), simulator, options)


def _against_a_model(
    model: Any,
    reference: Any,
    fixed: Mapping[str, Any],
    open_ones: list[str],
    options: ModelOptions,
) -> Assessment:
    from validation._api.two_models import PairCheck

    for field, value in {
        "groups": options.groups,
        "sample": options.sample,
        "given": open_ones,
    }.items():
        if value is not None and np.any(value):
            raise InputError(field, _ONLY_FOR_A_CASE[field])
    models = build_model(model, None, options.data), build_model(reference, None)
    return _with_gradient(PairCheck(options, fixed).assess(*models), models[0], options)


def _against_a_case(built: Any, reference: Any, given: Any, options: ModelOptions) -> Assessment:
    if isinstance(built, NamedModel):
        from validation._api.other_languages import CaseCheck

        return CaseCheck(options).assess(built, reference, given or {})
    from validation._api.pymc_and_case import check_pymc_model

    return check_pymc_model(built, reference, given, options)


def _at_several_values(
    model: Any, case: Any, fixed: Any, names: list[str], options: ModelOptions
) -> Assessment:
    """The first value that does not pass decides. If `sample` is asked for, the last has it."""
    built = build_model(model, None if callable(case) else case, options.data)
    each = list(held.draw_values(built, fixed, names, options.seed))
    for drawn in each:
        own = replace(
            options,
            sample=options.sample and drawn is each[-1],
            false_alarm=options.false_alarm / len(each),
        )
        given = fixed | drawn
        reference = read_groups(held.case_at(case, given), options.groups)
        if not (found := _against_a_case(built, reference, given, own)):
            values = ", ".join(f"{name} = {show(value, 6)}" for name, value in drawn.items())
            return _with_notes(found, [f"That is at {values}, drawn from the model's prior."])
    tried = f"It passed at {len(each)} values of {', '.join(names)}, drawn from the model's prior."
    return _with_notes(_with_gradient(found, built, options), [tried])


def _with_gradient(found: Assessment, built: Any, options: ModelOptions) -> Assessment:
    from validation._api.gradients import with_its_gradient

    return with_its_gradient(found, built, options.seed)


def _with_notes(found: Assessment, notes: list[str]) -> Assessment:
    return found.model_copy(update={"notes": found.notes + notes})
