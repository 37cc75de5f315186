"""A whole run: which jobs it has, and the report that their results make."""

import platform
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from validation import _exact
from validation._catalogue.families import FAMILIES
from validation._catalogue.suites import Item
from validation._catalogue.twins import Spelling, spellings
from validation._results import CaseResult, Report, Verdict, worst
from validation._run.generate import search_density, search_name
from validation._run.one_case import check_case, choose_sampler, could_not_run, summarise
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
    search: int  # generated cases for the density check, for each family and spelling
    sampler: str
    seed: int
    false_alarm: float

    def jobs(self) -> list[Job[CaseResult]]:
        # The density check is exact, so the sampled cases share the whole budget.
        share = self.false_alarm / max(1, len(self.items))
        sampled = [self._sampling_job(item, share) for item in self.items]
        searches = [
            Job(
                partial(search_density, family, spelling, self.search, self.seed),
                partial(_lost_search, search_name(family, spelling)),
            )
            for family in (FAMILIES if self.search else ())
            for spelling in Spelling
        ]
        return sampled + searches

    def report(self, results: list[CaseResult]) -> Report:
        """From the result of each of the jobs, in their order."""
        return Report(
            verdict=worst(result.verdict for result in results),
            seed=self.seed,
            sampler=self.sampler,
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
            compiles = sampler.name, item.case.family, spellings(item.case)[0], *shapes
        run = partial(_check_item, item, sampler.name, self.seed, share)
        return Job(run, partial(_lost_case, item, sampler.name, share), compiles)


def _check_item(item: Item, sampler: str, seed: int, share: float) -> CaseResult:
    result = check_case(item.case, sampler, seed, share)
    if result.verdict is Verdict.PASS:
        return result
    return result.model_copy(update={"known_cause": item.known_cause})


def _lost_case(item: Item, sampler: str, share: float, cause: str) -> CaseResult:
    lost = could_not_run("posterior", cause)
    settings = {"sampler": sampler, "false_alarm": share / 2}
    return summarise(item.case.name, [lost.model_copy(update=settings)], item.case)


def _lost_search(name: str, cause: str) -> CaseResult:
    return summarise(name, [could_not_run("density", cause)])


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
