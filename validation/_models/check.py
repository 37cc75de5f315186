"""`check_model`: the density check, and the samplers where it is asked for or cannot serve."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError
from validation._case import Case
from validation._catalogue.entry import Quantity
from validation._catalogue.families import FAMILIES
from validation._catalogue.twins import twin_arguments
from validation._checks.verdicts import FALSE_ALARM, require_rate, require_seed
from validation._models.groups import Groups, read_groups
from validation._results import Assessment, Result, Verdict, worst
from validation._run.one_case import could_not_run
from validation._samplers import require_effort

if TYPE_CHECKING:
    from validation._models.identity import Identity
    from validation._models.mapping import Reading
    from validation._models.sampling import ModelSampling


def check_model(
    model: Any,
    case: Case | Sequence[Case],
    *,
    params: Mapping[str, Any] | None = None,
    given: Mapping[str, Any] | None = None,
    groups: Any = None,
    sample: bool = False,
    accept_constant: bool = False,
    seed: int = 0,
    effort: int = 1,
    false_alarm: float = FALSE_ALARM,
) -> Assessment:
    """Judge a PyMC model, or a function that builds one, and say what is wrong with it.

    params           What each of the case's parameters is in the model: a name, an expression
                     such as "sd**2", or a list of them.
    given            Values at which to fix the model's other variables.
    groups           True if each observation has parameters of its own, or a label for each.
                     A list of cases is a list of groups too.
    sample           Also run the posterior and evidence checks.
    accept_constant  Pass a model whose posterior is right, though its evidence is not.
    """
    require_seed(seed)
    require_effort(effort)
    require_rate(false_alarm)
    exact = read_groups(case, groups)
    built = build_model(model, case)

    from validation._models.mapping import read_model
    from validation._models.sampling import ModelSampling
    from validation._samplers.blocks import has_own_random

    reading, identity = _first_to_pass(
        [*read_model(built, exact, params, given)], exact, accept_constant, seed
    )
    notes = [f"Took {name} to be the model's {reading.words[name]}." for name in reading.inferred]
    if reading.inferred and not (isinstance(identity, str) or identity.result):
        notes[-1] += " If that is wrong, give params (--param)."

    notes += [
        f"The density of {rv.name} is checked, but not its random function."
        for rv in built.observed_RVs
        if has_own_random(rv)
    ]

    if isinstance(identity, str):
        notes.append(f"The model was sampled, since the density check does not apply: {identity}.")
        block = replace(reading.block, initvals=False)
        potentials = [v.name for v in built.potentials if v in block.terms and block.free_behind(v)]
        cautions, checks, constant = _cautions(reading, potentials, sure=False), [], 0.0
        suspect = bool(potentials)
    else:
        block, constant = reading.block, identity.constant
        cautions, checks = _cautions(reading, identity.prior_potentials), [identity.result]
        suspect = bool(cautions)
    if sample or not checks:
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        sampling = ModelSampling(
            block, exact, seed, false_alarm / 2, effort, exact.log_evidence + constant, suspect
        )
        sampled = [sampling.posterior()]
        sampled += [] if accept_constant and not checks else [sampling.evidence()]
        checks = checks + [_blamed(result, checks, sampling) for result in sampled]
    return Assessment(
        name=exact.cases[0].name,
        verdict=worst(check.verdict for check in checks),
        fault=next((check.fault for check in checks if check.fault), None),
        cause=next((check.cause for check in checks if check.cause), None),
        checks=checks,
        notes=notes,
        warnings=cautions,
        params=reading.words,
    )


def build_model(model: Any, case: Case | Sequence[Case]) -> Any:
    import pymc as pm

    built = model if isinstance(model, pm.Model) or not callable(model) else _call(model, case)
    if not isinstance(built, pm.Model):
        found = type(built).__name__
        raise InputError(
            "model", f"must be a pm.Model, or a function that returns one; got {found}"
        )
    return built


def _call(build: Callable[..., Any], case: Case | Sequence[Case]) -> Any:
    """Give a function what its arguments name: `case`, `prior`, or the keys of a case file."""
    numbers = _numbers(case) if isinstance(case, Case) else {}
    offered = numbers | {"case": case, "prior": getattr(case, "prior", None)}
    own = inspect.signature(build).parameters.values()
    named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    arguments = {p.name: offered[p.name] for p in named if p.name in offered}
    missing = [p.name for p in named if p.default is p.empty and p.name not in offered]
    if len(missing) == 1 and not arguments:
        return build(case)
    if missing:
        raise InputError("model", f"takes {missing[0]}, but a case has {', '.join(offered)}")
    return build(**(numbers if any(p.kind is p.VAR_KEYWORD for p in own) else {}) | arguments)


def _numbers(case: Case) -> dict[str, Any]:
    entry = FAMILIES[case.family]
    whole = [k for k, kind in entry.design.items() if kind in (Quantity.TRIALS, Quantity.FLAG)]
    whole += ["y"] * entry.discrete
    return {
        key: np.array(values, dtype=np.int64 if key in whole else float)[()]
        for key, values in twin_arguments(case).items()
    }


def _first_to_pass(
    readings: list["Reading"], groups: Groups, accept_constant: bool, seed: int
) -> tuple["Reading", "Identity | str"]:
    """Or else the plainest. Text says why the identity does not apply."""
    from validation._models.identity import Identity, check_identity
    from validation._models.space import NotApplicable

    tried: list[tuple[Reading, Identity | str]] = []
    for reading in readings:
        try:
            identity = check_identity(reading, groups, accept_constant, np.random.default_rng(seed))
        except NotApplicable as reason:
            return (tried or [(reading, str(reason))])[0]
        except InputError:
            raise
        except Exception as error:
            identity = Identity(could_not_run("density", f"{type(error).__name__}: {error}"))
        if identity.result:
            return reading, identity
        tried.append((reading, identity))
    return tried[0]


def _cautions(reading: "Reading", potentials: Sequence[str], sure: bool = True) -> list[str]:
    starts = reading.block.model.rvs_to_initial_values
    cautions = [
        f"{rv.name} has an initval. SMC would start every particle there, and give a wrong "
        "evidence. Remove it before pm.sample_smc."
        for rv in reading.block.terms
        if starts.get(rv) is not None
        and not (isinstance(starts[rv], str) and starts[rv] == "prior")
    ]
    return cautions + [
        f"The Potential {name} {'is' if sure else 'may be'} part of the prior. SMC takes it for "
        "likelihood, and does not normalise it. Write the prior as a distribution."
        for name in potentials
    ]


def _blamed(result: Result, density: list[Result], sampling: "ModelSampling") -> Result:
    if result or result.sampler is None:
        return result
    if density and not density[0]:
        return result.model_copy(update={"fault": result.fault and density[0].fault})
    by_smc = result.sampler == "smc"
    hazard = sampling.hazard(by_smc)
    if by_smc and sampling.suspect and density:
        hazard = "See the warning."
    update: dict[str, Any] = (
        {"message": f"{result.message} Known cause: {hazard}"} if hazard else {}
    )
    if not density and result.verdict is Verdict.FAIL:
        # The question is about the model, and a sampler with a known fault cannot answer it.
        update["fault"] = None
        if hazard:
            update["verdict"] = Verdict.INCONCLUSIVE
            update["message"] = f"{result.message} The sampler may be at fault: {hazard}"
    return result.model_copy(update=update)
