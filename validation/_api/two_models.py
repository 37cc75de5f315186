"""`check_model` with a second model for its reference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.languages import as_named, names_in_model
from validation._api.model_options import ModelOptions
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.errors import describe
from validation._core.expressions import names_in
from validation._core.results import Assessment, Verdict
from validation._core.verdicts import Reading, conclude
from validation._core.wording import listed
from validation._density.derived import compare_derived
from validation._density.indicators import compare_indicators
from validation._density.reading import POSTERIORS_AGREE, read_survey
from validation._density.search import search
from validation._languages.views import continuous_part
from validation._match import links
from validation._match.link import ROLES, Link, Unlinked
from validation._match.links import Loose, Matches
from validation._models.diagnosis.two_models import diagnose_pair

_MOST_SURVEYED = 3  # No more guesses than this get the whole check.


@dataclass(frozen=True)
class _Outcome:
    reading: Reading
    link: Link | None = None
    guessed: tuple[str, ...] = ()
    # For each derived or discrete variable: what is wrong, "", or None if it was not compared.
    others: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class PairCheck:
    options: ModelOptions
    given: Mapping[str, Any]

    def assess(self, model: Any, reference: Any) -> Assessment:
        models: list[NamedModel] = []
        try:
            models = self._read(model, reference)
            outcome = self._compare(models)
        except NotApplicable as reason:
            outcome = _Outcome(Reading(shortfall=f"The two cannot be compared: {reason}."))
        except InputError:
            raise
        except Exception as error:  # Any operation of a user's model may refuse.
            outcome = _Outcome(Reading(crash=describe(error)))
        result = conclude("density", outcome.reading, basis="model")
        matches = outcome.link.matches if outcome.link else {}
        left_out = dict.fromkeys(name for each in models for name in each.left_out)
        names = [getattr(each, "name", "") or "model" for each in (model, reference)]
        return Assessment(
            name=f"{names[0]} against {'the reference' if names[1] == 'model' else names[1]}",
            verdict=result.verdict,
            fault=result.fault,
            cause=result.cause,
            checks=[result],
            notes=[*_notes(outcome, result.verdict)],
            params={name: str(ours) for name, (ours, _) in matches.items()},
            basis="model",
            unchecked=[name for name, slip in (left_out | outcome.others).items() if slip is None],
        )

    def _read(self, model: Any, reference: Any) -> list[NamedModel]:
        mapped = self.options.params if isinstance(self.options.params, Mapping) else {}
        used = [name for text in mapped.values() for name in names_in(str(text).strip("[]"))]
        ours, theirs = names_in_model(model), names_in_model(reference)
        wanted = [{*theirs, *used, *self.given}, {*ours, *mapped, *self.given}]
        whole = [*map(as_named, [model, reference], wanted)]
        for name in self.given:
            if all(name not in each.shapes for each in whole):
                raise InputError("given", f"neither model has a free variable {name!r}")
        try:
            models = [continuous_part(each, self.given) for each in whole]
        except NotApplicable:  # Predictions of counts need not be summed, and can be left out.
            discrete = {name for each in whole for name in each.discrete} - set(self.given)
            whole = [*map(as_named, [model, reference], [names - discrete for names in wanted])]
            models = [continuous_part(each, self.given) for each in whole]
        for role, each in zip(ROLES, models, strict=True):
            if not each.size:
                raise NotApplicable(f"{role} has no continuous variable that is free")
        return models

    @np.errstate(all="ignore")
    def _compare(self, models: list[NamedModel]) -> _Outcome:
        matches = links.by_name(models, self.options.params)
        try:
            link = Link(models, matches)
        except Unlinked as unlinked:
            if models[0].size != models[1].size:
                raise NotApplicable(_other_dimension(models, unlinked.loose)) from None
            if outcome := self._agreeing_guess(models, matches, unlinked.loose):
                return outcome
            raise InputError("params", self._question(models, matches, unlinked.loose)) from None
        if (outcome := self._survey(link)).reading.finding:
            self._require_no_rival(link)
        return outcome

    def _agreeing_guess(
        self, models: Sequence[NamedModel], matches: Matches, loose: Loose
    ) -> _Outcome | None:
        each = links.guessed(models, matches, loose)
        for link in islice(
            (one for one in each if links.may_agree(one, self.options.tolerance)), _MOST_SURVEYED
        ):
            with suppress(NotApplicable):
                outcome = self._survey(link, tuple(n for n in link.matches if n not in matches))
                # A posterior that agrees bears the guess out, whatever else is wrong.
                if outcome.reading.sharp or outcome.reading.finding.startswith(POSTERIORS_AGREE):
                    return outcome
        return None

    def _question(self, models: Sequence[NamedModel], matches: Matches, loose: Loose) -> str:
        """It quotes what the plainest guess would lead to, if there is one."""
        meant, finding = {"theirs": "yours"}, ""
        if link := next(links.guessed(models, matches, loose), None):
            meant = {n: str(pair[0]) for n, pair in link.matches.items() if n not in matches}
            with suppress(NotApplicable):
                finding = " ".join(self._survey(link).reading.finding.split())
        question = (
            f"is needed. {_own_variables(loose)}, and no guess makes the two agree. Give the model "
            "a Deterministic for each of the reference's, or say what it is with params (--param), "
            f"as in params={meant}"
        )
        return f"{question}. With that, the check would say: {finding}" if finding else question

    def _require_no_rival(self, link: Link) -> None:
        """One model may give a variable's name to its log or its log-odds."""
        if not any(loose := links.in_other_ranges(link, self.options.params or ())):
            return
        others = {name: pair for name, pair in link.matches.items() if name not in loose[1]}
        if (rival := self._agreeing_guess(link.models, others, loose)) and rival.link:
            meant = {name: str(rival.link.matches[name][0]) for name in rival.guessed}
            raise InputError(
                "params",
                f"is needed. The two differ with {listed(loose[0])} matched by name, "
                f"and agree with params={meant} (--param). Say which is meant",
            )

    def _survey(self, link: Link, guessed: tuple[str, ...] = ()) -> _Outcome:
        rng = np.random.default_rng([self.options.seed, *b"two models"])
        found = search(link, rng, may_run_chains=self.options.tolerance > 0)
        model, reference = link.models
        unmatched = [n for n in model.derived if n in reference.derived and n not in link.matches]
        others = dict.fromkeys(unmatched) | dict(compare_derived(found))
        others.update(compare_indicators(found))
        slips = [text for text in others.values() if text]
        reading = read_survey(
            found, slips, self.options.accept_constant, self.options.tolerance, diagnose_pair
        )
        return _Outcome(reading, link, guessed, others)


def _own_variables(loose: Loose) -> str:
    each = [f"{role}'s {listed(names)}" for role, names in zip(ROLES, loose, strict=True) if names]
    return (
        f"Nothing matches {', nor '.join(each)}" if each else "The shared variables differ in kind"
    )


def _other_dimension(models: list[NamedModel], loose: Loose) -> str:
    return (
        f"the model has {models[0].size:,} free dimensions, and the reference {models[1].size:,}. "
        f"{_own_variables(loose)}. Give both the same parameters, or hold the extra ones still "
        "with given (--given)"
    )


def _notes(outcome: _Outcome, verdict: Verdict) -> Iterator[str]:
    if (link := outcome.link) is None:
        return
    for name in outcome.guessed:
        yield f"Took the reference's {name} to be the model's {link.matches[name][0]}."
    if verdict is not Verdict.PASS:
        return
    if alike := [name for name, slip in outcome.others.items() if slip == ""]:
        yield f"These agree too: {listed(alike)}."
    for name in (name for name, slip in outcome.others.items() if slip is None):
        shapes = [model.variables.get(name) for model in link.models]
        if None not in shapes and shapes[0] != shapes[1]:
            yield f"The model's {name} has shape {shapes[0]}, and the reference's {shapes[1]}."
    for k, (role, model) in enumerate(zip(ROLES, link.models, strict=True)):
        matched = {name for pair in link.matches.values() for name in pair[k].needs(model)}
        if alone := [name for name in model.derived if name not in {*matched, *outcome.others}]:
            yield f"Nothing matches {role}'s {listed(alone)}, so no value of that was compared."
    yield "A mistake that both models make cannot be seen."
