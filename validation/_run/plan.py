"""A whole run: which jobs it has, and the report that their results make."""

import platform
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

from validation import _exact
from validation._catalogue.suites import CORE, Item, Scope
from validation._results import CaseResult, CheckName, Report, worst
from validation._run.generate import search_density, search_name
from validation._run.hunt import hunt, hunt_name
from validation._run.one_case import check_item, choose_sampler, could_not_run, summarise
from validation._run.workers import Job

_PACKAGES = (
    "bayes-crosscheck",
    "pymc",
    "pytensor",
    "nutpie",
    "arviz",
    "numpy",
    "scipy",
    "hypothesis",
)


@dataclass(frozen=True)
class Plan:
    items: list[Item]
    search: int  # generated cases for the density check, for each family and form
    sampler: str
    seed: int
    false_alarm: float
    effort: int = 1
    hunt: int = 0  # generated cases to try in each hunt
    scope: Scope = CORE

    def jobs(self) -> list[Job[CaseResult]]:
        # The density check is exact, so the sampled cases share the whole budget.
        families, forms = self.scope.families, self.scope.forms
        share = self.false_alarm / max(1, len(self.items) + len(forms) * bool(self.hunt))
        hunts = [
            Job(
                partial(hunt, families, form, self.hunt, self.seed, share, self.effort),
                partial(_lost_search, hunt_name(form), "evidence"),
            )
            for form in (forms if self.hunt else ())
        ]
        sampled = [self._sampling_job(item, share) for item in self.items]
        searches = [
            Job(
                partial(search_density, family, form, self.search, self.seed),
                partial(_lost_search, search_name(family, form), "density"),
            )
            for family in (families if self.search else ())
            for form in forms
        ]
        return sampled + hunts + searches

    def report(self, results: list[CaseResult]) -> Report:
        """From the result of each of the jobs, in their order."""
        return Report(
            verdict=worst(result.verdict for result in results),
            seed=self.seed,
            sampler=self.sampler,
            effort=self.effort,
            false_alarm=self.false_alarm,
            versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
            cases=_with_distinct_names(results),
        )

    def _sampling_job(self, item: Item, share: float) -> Job[CaseResult]:
        asked = item.sampler if self.sampler == "auto" else self.sampler
        sampler = choose_sampler(item.case, asked)
        compiles: Hashable = None
        if not sampler.particles:
            shapes = (parameter.shape for parameter in _exact.parameters(item.case.prior).values())
            compiles = sampler.name, item.case.family, type(item.case.prior), item.spelling, *shapes
        item = replace(item, sampler=sampler.name)
        run = partial(check_item, item, self.seed, share, self.effort)
        return Job(run, partial(_lost_case, item, share), compiles)


def _lost_case(item: Item, share: float, cause: str) -> CaseResult:
    lost = could_not_run("posterior", cause)
    settings = {"sampler": item.sampler, "false_alarm": share / 2}
    result = summarise(item.case.name, [lost.model_copy(update=settings)], item.case)
    return result.model_copy(update={"spelling": item.spelling.value})


def _lost_search(name: str, check: CheckName, cause: str) -> CaseResult:
    return summarise(name, [could_not_run(check, cause)])


def _with_distinct_names(results: list[CaseResult]) -> list[CaseResult]:
    taken: Counter[str] = Counter()
    renamed = []
    for result in results:
        name = result.name
        while name in taken:
            taken[result.name] += 1
            name = f"{result.name} ({taken[result.name]})"
        taken[name] += 1
        renamed.append(result.model_copy(update={"name": name}))
    return renamed
