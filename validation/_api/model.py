"""`check_model`: the density check, and the samplers where it is asked for or cannot serve."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import InputError
from validation._api import given as held
from validation._api.builder import build_model, is_built_model
from validation._api.languages import is_stan_file
from validation._api.sampling import Sampling
from validation._core import inputs
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.results import Assessment, Result, Verdict, worst
from validation._core.verdicts import FALSE_ALARM, conclude
from validation._core.wording import show
from validation._references.cases import Cases, read_groups
from validation._samplers.hazards import known_causes

if TYPE_CHECKING:
    from validation._checks.density import DensityCheck
    from validation._models.pymc.blocks import Block
    from validation._models.pymc.mapping import Correspondence

_ONLY_FOR_A_CASE = {
    "groups": "splits a case, and the reference is a model",
    "sample": "needs a case; two models are compared without sampling",
    "given": "needs a value for each variable, when the reference is a model",
}


def check_model(
    model: Any,
    case: Any,
    *,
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
    """Judge a model against a case or against another model, and say what is wrong with it.

    Either model may be PyMC's or Bambi's; what `from_numpyro`, `from_stan` or `from_function`
    gives; the path of a Stan file; or a function that builds one of these.

    data             What a Stan file or a function that builds a model is given.
    params           What each of the reference's parameters is in the model: a name, an expression
                     such as "sd**2", or a list of them.
    given            The model's other variables, which are held still. One that has no value, or
                     None, is tried at several draws from the model's prior. `case` may then be
                     a function that takes them by name.
    groups           True if each observation has parameters of its own, or a label for each.
                     A list of cases is a list of groups too.
    sample           Also run the posterior and evidence checks.
    accept_constant  Pass a model whose posterior is right, though its evidence is not. That
                     is the default against a model, and not against a case.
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
    check = _ModelCheck(
        params, groups, sample, bool(accept_constant), tolerance, seed, effort, false_alarm, data
    )
    if (
        is_stan_file(case)
        or is_built_model(case)
        or (callable(case) and data is not None and not given)
    ):
        case = build_model(case, None, data)
    elif not open_ones:
        case = held.case_at(case, fixed or {})
    if is_built_model(case):
        for field, value in {"groups": groups, "sample": sample, "given": open_ones}.items():
            if value is not None and np.any(value):
                raise InputError(field, _ONLY_FOR_A_CASE[field])
        from validation._api.two_models import PairCheck  # SciPy's solvers are slow to import.

        pair = PairCheck(params, fixed or {}, accept_constant is not False, tolerance, seed)
        return pair.assess(build_model(model, None, data), build_model(case, None))
    if open_ones:
        return check.at_several_values(model, case, fixed, open_ones)
    found = check.once(model, case, fixed)
    return _with_notes(found, held.about_fixed_values(fixed) if found else [])


@dataclass(frozen=True)
class _ModelCheck:
    params: Any
    groups: Any
    sample: bool
    accept_constant: bool
    tolerance: float
    seed: int
    effort: int
    false_alarm: float
    data: Any

    def at_several_values(self, model: Any, case: Any, fixed: Any, names: list[str]) -> Assessment:
        """The first value that does not pass decides. If `sample` is asked for, the last has it."""
        built = build_model(model, None if callable(case) else case, self.data)
        each = list(held.draw_values(built, fixed, names, self.seed))
        for drawn in each:
            check = replace(
                self,
                sample=self.sample and drawn is each[-1],
                false_alarm=self.false_alarm / len(each),
            )
            if not (found := check.once(built, held.case_at(case, fixed | drawn), fixed | drawn)):
                values = ", ".join(f"{name} = {show(value, 6)}" for name, value in drawn.items())
                return _with_notes(found, [f"That is at {values}, drawn from the model's prior."])
        tried = (
            f"It passed at {len(each)} values of {', '.join(names)}, drawn from the model's prior."
        )
        return _with_notes(found, [tried])

    def once(self, model: Any, case: Any, given: Any) -> Assessment:
        reference, built = read_groups(case, self.groups), build_model(model, case, self.data)
        if isinstance(built, NamedModel):
            from validation._api.other_languages import CaseCheck

            settings = self.accept_constant, self.tolerance, self.sample, self.seed, self.effort
            return CaseCheck(self.params, *settings, self.false_alarm).assess(
                built, reference, given or {}
            )

        from validation._api import guesses, misfits, readings
        from validation._models.pymc.mapping import read_model
        from validation._models.pymc.structured_mapping import read_structured

        if isinstance(reference, Cases):
            candidates = [*read_model(built, reference, self.params, given)]
        else:
            candidates = read_structured(built, reference, self.params, given)
        taken, density = readings.first_to_pass(
            candidates, self.seed, self.accept_constant, self.tolerance
        )
        notes, cautions = [], _cautions(taken.block, density)
        if not isinstance(density, NotApplicable):
            checks = [conclude("density", density.reading, basis=reference.basis)]
        elif not self.sample and (misfit := misfits.find_misfit(taken)):
            checks = [conclude("density", misfit, basis=reference.basis)]
        else:
            checks = []
            notes.append(
                f"The model was sampled, since the density check does not apply: {density}."
            )
        if self.sample or not checks:
            for caution in cautions:
                warnings.warn(caution, stacklevel=3)
            is_right = bool(checks and checks[0])
            checks += (sampled := self._sampled(taken, density, checks))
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
            notes=_assumptions(taken, verdict)
            + notes
            + _untried_random_functions(taken.block, checks),
            warnings=cautions,
            params=taken.words,
            basis=reference.basis,
            unchecked=taken.block.left_out,
        )

    def _sampled(
        self, taken: "Correspondence", density: "DensityCheck | NotApplicable", checks: list[Result]
    ) -> list[Result]:
        from validation._api.own_sampling import block_subject, sample_block

        block, reference = taken.to_sample or (taken.block, taken.reference)
        misleads_smc = bool(
            _cautions(block, density) if checks else _prior_potentials(block, density)
        )
        block = block if checks else replace(block, initvals=False)
        sampling = Sampling(
            block_subject(block, reference, with_twin=not checks),
            reference,
            self.seed,
            self.false_alarm,
            self.effort,
            blame=None if not checks else "inference" if checks[0] else checks[0].fault,
            accepted=getattr(density, "accepted", 0.0),
        )
        wants_evidence = bool(checks) or not self.accept_constant
        return sample_block(block, reference, sampling, misleads_smc, wants_evidence)


def _with_notes(found: Assessment, notes: list[str]) -> Assessment:
    return found.model_copy(update={"notes": found.notes + notes})


def _assumptions(taken: "Correspondence", verdict: Verdict) -> list[str]:
    notes = [f"Took {name} to be the model's {taken.words[name]}." for name in taken.inferred]
    if notes and not verdict:
        notes[-1] += " If that is wrong, give params (--param)."
    if summed := [n for n in getattr(taken.reference, "whole", ()) if n not in taken.words]:
        notes.append(f"Took the model to have {' and '.join(summed)} summed or integrated out.")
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


def _prior_potentials(block: "Block", density: "DensityCheck | NotApplicable") -> Sequence[str]:
    """Without a density check, any potential may be part of the prior."""
    from validation._models.diagnosis.parts import Parts

    if isinstance(density, NotApplicable):
        return [v.name for v in block.model.potentials if v in block.terms and block.free_behind(v)]
    return Parts(density.probe).prior_potentials() if density.probe else ()


def _cautions(block: "Block", density: "DensityCheck | NotApplicable") -> list[str]:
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
