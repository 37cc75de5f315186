"""`check_model` with a second model for its reference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.languages import as_named, names_in_model
from validation._checks.density import offset
from validation._checks.two_models.derived import compare_derived
from validation._checks.two_models.link import ROLES, Link, Unlinked
from validation._checks.two_models.quantities import Quantity
from validation._checks.two_models.reading import POSTERIORS_AGREE, read_survey
from validation._checks.two_models.residuals import SINGLE, Region, compare_at
from validation._checks.two_models.search import search
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.expressions import names_in
from validation._core.results import Assessment, Verdict
from validation._core.verdicts import Reading, conclude
from validation._core.wording import listed
from validation._files.user_code import describe
from validation._models import matching
from validation._models.diagnosis.two_models import diagnose_pair
from validation._models.indicators import compare_indicators
from validation._models.views import continuous_part

_MOST_GUESSES, _MOST_SURVEYED = 150, 3
_FEWEST_POINTS = 4

Matches = Mapping[str, tuple[Quantity, Quantity]]
Loose = Sequence[list[str]]  # These are the variables of each model that nothing fixes.


@dataclass(frozen=True)
class _Outcome:
    reading: Reading
    link: Link | None = None
    guessed: tuple[str, ...] = ()
    # For each derived or discrete variable: what is wrong, "", or None if it was not compared.
    others: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class PairCheck:
    params: Any
    given: Mapping[str, Any]
    accept_constant: bool
    tolerance: float
    seed: int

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
        left_out = [name for each in models for name in each.left_out]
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
            unchecked=[
                n
                for n in dict.fromkeys([*left_out, *outcome.others])
                if outcome.others.get(n) is None
            ],
        )

    def _read(self, model: Any, reference: Any) -> list[NamedModel]:
        mapped = self.params if isinstance(self.params, Mapping) else {}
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
        named = matching.by_name(models[0], models[1].variables, self.params, ROLES[1])
        matches = {
            name: (
                matching.by_their_labels(models[0], ours, models[1].labels.get(name, ())),
                Quantity((name,)),
            )
            for name, ours in named.items()
        }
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
        links = filter(self._may_agree, _guessed_links(models, matches, loose))
        for link in islice(links, _MOST_SURVEYED):
            with suppress(NotApplicable):
                outcome = self._survey(link, tuple(n for n in link.matches if n not in matches))
                # A posterior that agrees bears the guess out, whatever else is wrong.
                if outcome.reading.sharp or outcome.reading.finding.startswith(POSTERIORS_AGREE):
                    return outcome
        return None

    def _question(self, models: Sequence[NamedModel], matches: Matches, loose: Loose) -> str:
        """It quotes what the plainest guess would lead to, if there is one."""
        meant, finding = {"theirs": "yours"}, ""
        if link := next(_guessed_links(models, matches, loose), None):
            meant = {
                name: str(pair[0]) for name, pair in link.matches.items() if name not in matches
            }
            with suppress(NotApplicable):
                finding = " ".join(self._survey(link).reading.finding.split())
        return (
            f"is needed. {_own_variables(loose)}, and no guess makes the two agree. Give "
            "the model a "
            "Deterministic for each of the reference's, or say what it is with params "
            "(--param), as "
            f"in params={meant}{f'. With that, the check would say: {finding}' if finding else ''}"
        )

    def _require_no_rival(self, link: Link) -> None:
        """One model may give a variable's name to its log or its log-odds."""
        by_name = [name for name in link.used if name not in (self.params or ())]
        own = [[link.matches[name][k].pieces[0] for name in by_name] for k in (0, 1)]
        ours, theirs = (matching.kinds_of(*each) for each in zip(link.models, own, strict=True))
        doubted = [
            (mine, name)
            for mine, name in zip(*own, strict=True)
            if (ours[mine] == "real") != (theirs[name] == "real") and name in link.models[1].shapes
        ]
        if not doubted:
            return
        loose = [list(names) for names in zip(*doubted, strict=True)]
        others = {name: pair for name, pair in link.matches.items() if name not in loose[1]}
        if (rival := self._agreeing_guess(link.models, others, loose)) and rival.link:
            meant = {name: str(rival.link.matches[name][0]) for name in rival.guessed}
            raise InputError(
                "params",
                f"is needed. The two differ with {listed(loose[0])} matched by name, "
                f"and agree with params={meant} (--param). Say which is meant",
            )

    def _survey(self, link: Link, guessed: tuple[str, ...] = ()) -> _Outcome:
        rng = np.random.default_rng([self.seed, *b"two models"])
        found = search(link, rng, may_run_chains=self.tolerance > 0)
        model, reference = link.models
        unmatched = [n for n in model.derived if n in reference.derived and n not in link.matches]
        others = dict.fromkeys(unmatched) | dict(
            [*compare_derived(found), *compare_indicators(found)]
        )
        slips = [text for text in others.values() if text]
        reading = read_survey(found, slips, self.accept_constant, self.tolerance, diagnose_pair)
        return _Outcome(reading, link, guessed, others)

    def _may_agree(self, link: Link) -> bool:
        """A quick look, which lets through what 32 bits or the tolerance may explain."""
        x = np.random.default_rng(0).uniform(-1, 1, (2 * _FEWEST_POINTS, link.models[0].size))
        found = compare_at(link, x, 0, Region.NEAR, SINGLE)
        slack = np.where(found.is_compared, found.slack + 10 * self.tolerance, np.inf)
        if found.is_compared.sum() >= _FEWEST_POINTS:
            return offset(found.residual, slack) is not None
        # A bounded density may have no mass at these points, which shows nothing.
        return not found.has_mass.any(1).sum() > found.is_compared.sum()


def _guessed_links(models: Sequence[NamedModel], matches: Matches, loose: Loose) -> Iterator[Link]:
    """Make the reference's open variables of the model's, and the other way round, by turns."""

    def making(side: int) -> Iterator[Link]:
        own, other = models[side], models[1 - side]
        shared = [name for pair in matches.values() for name in pair[1 - side].needs(other)]
        spare = [name for name in other.variables if name not in shared]
        kinds = matching.kinds_of(own, loose[side])
        options = {
            name: matching.guesses(other, name, own.variables[name], kind, spare, shared)
            for name, kind in kinds.items()
        }
        for chosen in matching.plainest_first(options, _MOST_GUESSES):
            pairs = {name: (quantity, Quantity((name,))) for name, quantity in chosen.items()}
            if not side:
                pairs = {str(theirs): (ours, theirs) for theirs, ours in pairs.values()}
            with suppress(NotApplicable, InputError):
                yield Link(models, {**matches, **pairs})

    return filter(None, chain.from_iterable(zip_longest(making(1), making(0))))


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
