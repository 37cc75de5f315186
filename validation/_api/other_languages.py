"""`check_model` of a NumPyro model, a Stan program or a plain function, against a case."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.model_options import ModelOptions
from validation._checks.density import DensityCheck, check_density
from validation._checks.probing import Probe
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.errors import describe
from validation._core.results import Assessment, Result, worst
from validation._core.support import REAL, SIMPLEX, UNIT, Integers, Interval, Parameter
from validation._core.verdicts import Reading, conclude
from validation._core.wording import listed
from validation._density.explain.layers import NamedLayers
from validation._languages.views import continuous_part
from validation._match import matching
from validation._match.quantities import Quantity
from validation._models.as_case import AsCase
from validation._models.diagnosis import diagnose
from validation._models.diagnosis.reading import is_borne_out
from validation._references import priors
from validation._references.cases import Cases
from validation._references.structured import Structured
from validation._sampled.sampler_choice import choose_sampler, for_any_language
from validation._sampled.sampling import Sampling, Subject

_MOST_GUESSES = 30


@dataclass(frozen=True)
class _Attempt:
    model: AsCase
    reference: Cases | Structured
    guessed: list[str]
    density: DensityCheck


@dataclass(frozen=True)
class CaseCheck:
    options: ModelOptions

    def assess(
        self, whole: NamedModel, reference: Cases | Structured, given: Mapping[str, Any]
    ) -> Assessment:
        if unknown := [name for name in given if name not in whole.shapes]:
            raise InputError(
                "given", f"the model has no free {unknown[0]!r}; it has {', '.join(whole.shapes)}"
            )
        try:
            model = continuous_part(whole, given)
            taken = self._best(model, reference, is_a_part=bool(given))
        except NotApplicable as reason:
            return _unjudged(
                reference, Reading(shortfall=f"The density check does not apply: {reason}.")
            )
        except InputError:
            raise
        except Exception as error:  # Any operation of a user's model may refuse.
            return _unjudged(reference, Reading(crash=describe(error)))
        checks = [conclude("density", taken.density.reading, basis=reference.basis)]
        if self.options.sample:
            checks += self._sampled(taken, is_right=bool(checks[0]))
        words = {name: str(quantity) for name, quantity in taken.model.quantities.items()}
        notes = [f"Took {name} to be the model's {words[name]}." for name in taken.guessed]
        if given:
            notes.append("The evidence is unchecked, since the given variables' terms are in it.")
        return Assessment(
            name=reference.name,
            verdict=worst(check.verdict for check in checks),
            fault=next((check.fault for check in checks if check.fault), None),
            cause=checks[0].cause,
            checks=checks,
            notes=notes,
            params=words,
            basis=reference.basis,
            unchecked=list(given),
        )

    def _best(self, model: NamedModel, reference: Cases | Structured, is_a_part: bool) -> _Attempt:
        """Find a way to take the variables under which the density passes, or is best explained."""
        if isinstance(reference, Cases) and any(priors.spikes(c.prior) for c in reference.cases):
            raise NotApplicable("the case has a point mass")
        may_be_offset = self.options.accept_constant or is_a_part
        tried, form = [], _form_of_its_size(model, reference)
        for quantities, guessed in self._readings(model, form):
            view, rng = AsCase(model, quantities, form), form.stream(self.options.seed, "density")
            explain = diagnose if isinstance(form, Cases) else lambda p: NamedLayers(p).diagnosis()
            try:
                density = check_density(
                    view, form, rng, may_be_offset, explain, self.options.tolerance
                )
            except NotApplicable:
                if guessed:
                    continue
                raise
            if density.reading.judge()[0]:
                return _Attempt(view, form, guessed, density)
            tried.append(_Attempt(view, form, guessed, density))
        best = max(tried, key=lambda attempt: attempt.density.strength, default=None)
        if best and best.density.probe:
            _require_no_crash(model, best.density.probe)
            is_doubted = best.guessed and best.density.reading.finding
            if not is_doubted or _is_borne_out(best.density.probe):
                return best
        raise InputError(
            "params",
            f"is needed. The case's parameters are {listed(list(form.parameters))}, and no guess "
            f"at them among the model's {listed(list(model.variables))} makes the two agree. Say "
            "what each is, with params (--param), which takes expressions too",
        )

    def _readings(
        self, model: NamedModel, form: Cases | Structured
    ) -> Iterator[tuple[dict[str, Quantity], list[str]]]:
        shapes = {name: parameter.shape for name, parameter in form.parameters.items()}
        named = matching.by_name(model, shapes, self.options.params, "the case")
        taken = [name for quantity in named.values() for name in quantity.needs(model)]
        spare = [name for name in model.variables if name not in taken]
        options = {
            name: matching.guesses(model, name, own.shape, _kind(own), spare, taken)
            for name, own in form.parameters.items()
            if name not in named
        }
        for chosen in matching.plainest_first(options, _MOST_GUESSES):
            yield {name: (named | chosen)[name] for name in shapes}, list(chosen)

    def _sampled(self, taken: _Attempt, is_right: bool) -> list[Result]:
        """The density check has judged the evidence already."""
        model, reference = taken.model, taken.reference
        sampling = Sampling(
            Subject(lambda: model),
            reference,
            self.options.seed,
            self.options.false_alarm,
            self.options.effort,
            blame="inference" if is_right else "model",
        )
        sampler = choose_sampler(reference.cases[0], "auto")
        return [sampling.check("posterior", for_any_language(sampler, model))]


def _unjudged(reference: Cases | Structured, reading: Reading) -> Assessment:
    check = conclude("density", reading, basis=reference.basis)
    return Assessment(
        name=reference.name, verdict=check.verdict, checks=[check], basis=reference.basis
    )


def _form_of_its_size(model: NamedModel, reference: Cases | Structured) -> Cases | Structured:
    """A model may have summed or integrated a part of a structured case out."""
    forms: list[Any] = [reference] if isinstance(reference, Cases) else reference.forms()
    forms = [
        f for f in forms if not any(isinstance(p.support, Integers) for p in f.parameters.values())
    ]
    if not forms:
        raise NotApplicable("the case's discrete parameters can be checked in a PyMC model alone")
    sizes = [sum(parameter.dimension for parameter in form.parameters.values()) for form in forms]
    if model.size not in sizes:
        raise NotApplicable(
            f"the model has {model.size:,} free dimensions, and the case {sizes[0]:,}. If the "
            "rest are not part of the case, fix them with given (--given)"
        )
    return forms[sizes.index(model.size)]


def _kind(parameter: Parameter) -> matching.Kind:
    support = parameter.support
    if support in (UNIT, SIMPLEX):
        return "unit"
    is_positive = isinstance(support, Interval) and support != REAL and support.low >= 0
    return "positive" if is_positive else "real"


def _is_borne_out(probe: Probe) -> bool:
    if isinstance(probe.reference, Cases):
        return is_borne_out(probe, is_inferred=True)
    return NamedLayers(probe).bear_out(is_order_guessed=True)


def _require_no_crash(model: NamedModel, probe: Probe) -> None:
    """A model that stops at every posterior draw is broken, rather than wrong."""
    x, logs = probe.x[: probe.typical], probe.log_density[: probe.typical]
    if np.isfinite(x).all() and np.isnan(logs).all() and (reason := model.refusal(x[0])):
        raise InputError(model.name, f"stops at the posterior's draws: {reason}")
