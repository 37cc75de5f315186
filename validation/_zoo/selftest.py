"""Run each specimen with its bug and without, and judge the checks by what they say."""

from dataclasses import dataclass
from functools import partial

from validation._core.results import Result, Verdict, worst
from validation._sampled.twins import could_not_run
from validation._workers.jobs import Job
from validation._zoo import KINDS, specimens


@dataclass(frozen=True)
class Trial:
    kind: str
    name: str
    wrong: list[Result]
    corrected: list[Result]

    @property
    def caught_by(self) -> list[Result]:
        """A crash is not a catch."""
        return [result for result in self.wrong if result.verdict is Verdict.FAIL]

    @property
    def twin(self) -> Verdict:
        return worst(result.verdict for result in self.corrected)

    @property
    def verdict(self) -> Verdict:
        if self.caught_by:
            return self.twin
        crashed = any(result.verdict is Verdict.ERROR for result in self.wrong)
        return worst([self.twin, Verdict.ERROR if crashed else Verdict.FAIL])


def jobs(seed: int, false_alarm: float) -> list[Job[Trial]]:
    """`false_alarm` is how often any of the corrected twins may fail."""
    found = [(module, i, s.name) for module in KINDS for i, s in enumerate(specimens(module))]
    share = false_alarm / len(found)
    return [
        Job(partial(_try, module, index, seed, share), partial(_lost, module, name))
        for module, index, name in found
    ]


def _try(module: str, index: int, seed: int, false_alarm: float) -> Trial:
    specimen = specimens(module)[index]
    wrong, corrected = (specimen.check(bug, seed, false_alarm) for bug in (True, False))
    return Trial(KINDS[module], specimen.name, wrong, corrected)


def _lost(module: str, name: str, cause: str) -> Trial:
    lost = [could_not_run("posterior", cause)]
    return Trial(KINDS[module], name, lost, lost)
