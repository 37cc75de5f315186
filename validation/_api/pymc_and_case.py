"""A PyMC model against a case: the density check, and samplers where it cannot serve."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from validation._api import guesses, readings, repeats
from validation._api.model_options import ModelOptions
from validation._checks.density import DensityCheck
from validation._core.contracts import NotApplicable
from validation._core.results import Assessment, Result, Verdict, worst
from validation._core.verdicts import conclude
from validation._density.explain.parts import Parts
from validation._languages.pymc.blocks import Block, has_own_random
from validation._languages.pymc.mapping import Correspondence, read_model
from validation._languages.pymc.structured_mapping import read_structured
from validation._references.cases import Cases
from validation._references.structured import Structured
from validation._sampled import misfits
from validation._sampled.sampling import Sampling
from validation._samplers.hazards import known_causes


def check_pymc_model(
    built: Any, reference: Cases | Structured, given: Any, options: ModelOptions
) -> Assessment:
    def check() -> repeats.Found:
        if isinstance(reference, Cases):
            candidates = [*read_model(built, reference, options.params, given)]
        else:
            candidates = read_structured(built, reference, options.params, given)
        return readings.first_to_pass(
            candidates, options.seed, options.accept_constant, options.tolerance
        )

    if isinstance(reference, Cases) and not (given or options.sample):
        taken, density = repeats.with_reuse(check, built, reference, options)
    else:
        taken, density = check()
    notes, cautions = [], _cautions(taken.block, density)
    if not isinstance(density, NotApplicable):
        checks = [conclude("density", density.reading, basis=reference.basis)]
    elif not options.sample and (misfit := misfits.find_misfit(taken)):
        checks = [conclude("density", misfit, basis=reference.basis)]
    else:
        checks = []
        notes.append(f"The model was sampled, since the density check does not apply: {density}.")
    if options.sample or not checks:
        for caution in cautions:
            warnings.warn(caution, stacklevel=4)
        is_right = bool(checks and checks[0])
        checks += (sampled := _sampled(options, taken, density, checks))
        # A sampler's known fault explains nothing of a model that has been shown to be wrong.
        is_wrong = not is_right and any(check.verdict is Verdict.FAIL for check in checks)
        if not is_wrong and (cause := known_causes(reference.cases, sampled)):
            notes.append(f"Known cause: {cause}")
    verdict = worst(check.verdict for check in checks)
    if verdict is Verdict.FAIL:
        guesses.require_borne_out(taken, getattr(density, "probe", None), checks)
    return Assessment(
        name=reference.name,
        verdict=verdict,
        fault=next((check.fault for check in checks if check.fault), None),
        cause=next((check.cause for check in checks if check.cause), None),
        checks=checks,
        notes=_assumptions(taken, verdict) + notes + _beyond_the_density(taken.block, checks),
        warnings=cautions,
        params=taken.words,
        basis=reference.basis,
        unchecked=taken.block.left_out,
    )


def _sampled(
    options: ModelOptions,
    taken: Correspondence,
    density: DensityCheck | NotApplicable,
    checks: list[Result],
) -> list[Result]:
    from validation._sampled.own_sampling import block_subject, sample_block

    block, reference = taken.to_sample or (taken.block, taken.reference)
    misleads_smc = bool(_cautions(block, density) if checks else _prior_potentials(block, density))
    block = block if checks else replace(block, initvals=False)
    sampling = Sampling(
        block_subject(block, reference, with_twin=not checks),
        reference,
        options.seed,
        options.false_alarm,
        options.effort,
        blame=None if not checks else "inference" if checks[0] else checks[0].fault,
        accepted=getattr(density, "accepted", 0.0),
    )
    wants_evidence = bool(checks) or not options.accept_constant
    return sample_block(block, reference, sampling, misleads_smc, wants_evidence)


def _assumptions(taken: Correspondence, verdict: Verdict) -> list[str]:
    notes = [f"Took {name} to be the model's {taken.words[name]}." for name in taken.inferred]
    if notes and not verdict:
        notes[-1] += " If that is wrong, give params (--param)."
    if summed := [n for n in getattr(taken.reference, "whole", ()) if n not in taken.words]:
        notes.append(f"Took the model to have {' and '.join(summed)} summed or integrated out.")
    return notes


def _beyond_the_density(block: Block, checks: list[Result]) -> list[str]:
    notes = _untried_random_functions(block, checks)
    if names := ", ".join(block.only_reported):
        notes.append(f"A Deterministic on which no density depends is unchecked: {names}.")
    return notes


def _untried_random_functions(block: Block, checks: list[Result]) -> list[str]:
    if any("next y" in row.quantity for check in checks for row in check.comparisons):
        return []
    return [
        f"The density of {rv.name} is checked, but not its random function."
        for rv in block.model.observed_RVs
        if has_own_random(rv)
    ]


def _prior_potentials(block: Block, density: DensityCheck | NotApplicable) -> Sequence[str]:
    """Without a density check, any potential may be part of the prior."""
    if isinstance(density, NotApplicable):
        return [v.name for v in block.model.potentials if v in block.terms and block.free_behind(v)]
    return Parts(density.probe).prior_potentials() if density.probe else ()


def _cautions(block: Block, density: DensityCheck | NotApplicable) -> list[str]:
    verb = "may be" if isinstance(density, NotApplicable) else "is"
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
        for name in _prior_potentials(block, density)
    ]
