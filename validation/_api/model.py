"""`check_model`: the density check, and the samplers where it is asked for or cannot serve."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError
from validation._api.twin import could_not_run
from validation._core.results import Assessment, Result, Verdict, worst
from validation._core.verdicts import FALSE_ALARM, require_rate, require_seed
from validation._models.pymc.builder import build_model
from validation._references.case import Case
from validation._references.groups import Groups, read_groups
from validation._samplers import require_effort

if TYPE_CHECKING:
    from validation._models.identity import Identity
    from validation._models.pymc.mapping import Reading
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

    from validation._models.pymc.mapping import read_model
    from validation._models.sampling import ModelSampling

    reading, identity = _first_to_pass(
        [*read_model(built, exact, params, given)], exact, accept_constant, seed
    )
    notes = _notes(reading, is_doubtful=not isinstance(identity, str) and not identity.result)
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


def _first_to_pass(
    readings: list["Reading"], groups: Groups, accept_constant: bool, seed: int
) -> tuple["Reading", "Identity | str"]:
    """Or else the one that is best understood. Text says why the identity does not apply."""
    from validation._models.identity import Identity, check_identity
    from validation._models.space import NotApplicable

    tried: list[tuple[Reading, Identity]] = []
    for reading in readings:
        try:
            identity = check_identity(reading, groups, accept_constant, np.random.default_rng(seed))
        except NotApplicable as reason:
            if not tried:
                return reading, str(reason)
            continue
        except InputError:
            raise
        except Exception as error:
            identity = Identity(could_not_run("density", f"{type(error).__name__}: {error}"))
        if identity.result:
            return reading, identity
        tried.append((reading, identity))
    return max(tried, key=lambda pair: pair[1].understood)


def _notes(reading: "Reading", is_doubtful: bool) -> list[str]:
    from validation._models.pymc.blocks import has_own_random

    block, model = reading.block, reading.block.model
    notes = [f"Took {name} to be the model's {reading.words[name]}." for name in reading.inferred]
    if notes and is_doubtful:
        notes[-1] += " If that is wrong, give params (--param)."
    kept = {*block.terms, *block.given}
    if others := [v.name for v in [*model.basic_RVs, *model.potentials] if v not in kept]:
        notes.append(f"Left out, with no bearing on the case's parameters: {', '.join(others)}.")
    return notes + [
        f"The density of {rv.name} is checked, but not its random function."
        for rv in model.observed_RVs
        if has_own_random(rv)
    ]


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
