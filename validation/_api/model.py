"""`check_model`: the density check, and the samplers where it is asked for or cannot serve."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from analytic import InputError
from validation._api.sampling import Sampling
from validation._checks.density import DensityCheck, check_density
from validation._core import inputs
from validation._core.contracts import NotApplicable
from validation._core.results import Assessment, Result, Verdict, worst
from validation._core.verdicts import FALSE_ALARM, Reading, conclude
from validation._files.user_code import describe
from validation._models.pymc.builder import build_model
from validation._references import priors
from validation._references.case import Case
from validation._references.cases import Cases, read_groups
from validation._samplers.hazards import known_causes

if TYPE_CHECKING:
    from validation._models.pymc.blocks import Block
    from validation._models.pymc.mapping import Correspondence


def check_model(
    model: Any,
    case: Case | Sequence[Case],
    *,
    params: Mapping[str, Any] | None = None,
    given: Mapping[str, Any] | None = None,
    groups: Any = None,
    sample: bool = False,
    accept_constant: bool = False,
    tolerance: float = 0.0,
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
    tolerance        Accept a log density this many nats off, as from a prior that was rounded.

    A parameter that is not in `params` is guessed. If the model fails, and does not bear
    the guess out, an `InputError` asks what is meant.
    """
    if tolerance != 0:
        inputs.positive("tolerance", tolerance)
    inputs.require_settings(seed, effort, false_alarm)
    reference, built = read_groups(case, groups), build_model(model, case)

    from validation._api import guesses
    from validation._api.own_sampling import block_subject, sample_block
    from validation._models.diagnosis.parts import Parts
    from validation._models.pymc.mapping import read_model

    candidates = [*read_model(built, reference, params, given)]
    check = partial(_check_block, reference, accept_constant, tolerance, seed)
    taken, density = _first_to_pass(candidates, reference, check)
    block, checks, notes = taken.block, [], []
    if isinstance(density, NotApplicable):
        notes.append(f"The model was sampled, since the density check does not apply: {density}.")
        potentials = [v.name for v in built.potentials if v in block.terms and block.free_behind(v)]
        cautions, misleads_smc = _cautions(block, potentials, "may be"), bool(potentials)
        block = replace(block, initvals=False)
    else:
        checks.append(conclude("density", density.reading))
        cautions = _cautions(
            block, Parts(density.probe).prior_potentials() if density.probe else ()
        )
        misleads_smc = bool(cautions)
    is_right = bool(checks and checks[0])
    if sample or not checks:
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        sampling = Sampling(
            block_subject(block, reference, with_twin=not checks),
            reference,
            seed,
            false_alarm,
            effort,
            blame="inference" if is_right else checks[0].fault if checks else None,
            accepted=getattr(density, "accepted", 0.0),
        )
        sampled = sample_block(
            block, reference, sampling, misleads_smc, evidence=bool(checks) or not accept_constant
        )
        # A sampler's known fault explains nothing of a model that has been shown to be wrong.
        checks += sampled
        is_wrong = not is_right and any(check.verdict is Verdict.FAIL for check in checks)
        if not is_wrong and (cause := known_causes(reference.cases, sampled)):
            notes.append(f"Known cause: {cause}")
    verdict = worst(check.verdict for check in checks)
    if verdict is Verdict.FAIL:
        guesses.require_borne_out(taken, reference, getattr(density, "probe", None), checks)
    return Assessment(
        name=reference.name,
        verdict=verdict,
        fault=next((check.fault for check in checks if check.fault), None),
        cause=next((check.cause for check in checks if check.cause), None),
        checks=checks,
        notes=_assumptions(taken, verdict) + notes + _untried_random_functions(block, checks),
        warnings=cautions,
        params=taken.words,
        unchecked=block.left_out,
    )


def _first_to_pass(
    candidates: list["Correspondence"], reference: Cases, check: Callable[["Block"], DensityCheck]
) -> tuple["Correspondence", DensityCheck | NotApplicable]:
    """Find a way to take the variables under which the density passes, or is best explained."""
    from validation._api import guesses

    tried: list[tuple[Correspondence, DensityCheck]] = []
    for candidate in candidates:
        try:
            density = check(candidate.block)
        except NotApplicable as reason:
            if not tried:
                return guesses.likeliest(candidates, reference), reason
            continue
        if density.reading.judge()[0]:
            return candidate, density
        tried.append((candidate, density))
    return max(tried, key=lambda pair: pair[1].strength)


def _check_block(
    reference: Cases, accept_constant: bool, tolerance: float, seed: int, block: "Block"
) -> DensityCheck:
    from validation._models.diagnosis import diagnose
    from validation._models.pymc.summed import SummedOut

    if any(priors.spikes(case.prior) for case in reference.cases):
        raise NotApplicable("the case has a point mass")
    for rv in block.free_behind(*block.outputs.values()):
        if rv.dtype != "float64":
            kind = "discrete" if "int" in rv.dtype else f"in {rv.dtype}"
            raise NotApplicable(f"a parameter depends on {rv.name}, which is {kind}")
    try:
        rng = reference.stream(seed, "density")
        return check_density(SummedOut(block), reference, rng, accept_constant, diagnose, tolerance)
    except (NotApplicable, InputError):
        raise
    except Exception as error:  # Any operation of a user's graph may refuse.
        return DensityCheck(Reading(crash=describe(error)))


def _assumptions(taken: "Correspondence", verdict: Verdict) -> list[str]:
    notes = [f"Took {name} to be the model's {taken.words[name]}." for name in taken.inferred]
    if notes and not verdict:
        notes[-1] += " If that is wrong, give params (--param)."
    return notes


def _untried_random_functions(block: "Block", checks: list[Result]) -> list[str]:
    from validation._models.pymc.blocks import has_own_random

    if any("next y" in row.quantity for check in checks for row in check.comparisons):
        return []
    return [
        f"The density of {rv.name} is checked, but not its random function."
        for rv in block.model.observed_RVs
        if has_own_random(rv)
    ]


def _cautions(block: "Block", potentials: Sequence[str], verb: str = "is") -> list[str]:
    starts = block.model.rvs_to_initial_values
    cautions = [
        f"{rv.name} has an initval. SMC would start every particle there, and give a wrong "
        "evidence. Remove it before pm.sample_smc."
        for rv in block.terms
        if starts.get(rv) is not None
        and not (isinstance(starts[rv], str) and starts[rv] == "prior")
    ]
    return cautions + [
        f"The Potential {name} {verb} part of the prior. SMC takes it for likelihood, and does "
        "not normalise it. Write the prior as a distribution."
        for name in potentials
    ]
