"""What the checks found. These models are also the format of `report.json`."""

import shlex
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1

CheckName = Literal["density", "posterior", "evidence"]
Fault = Literal["model", "inference", "reference"]


class Verdict(StrEnum):
    """Compares equal to its string. Only a pass is true, so `assert verdict` is safe."""

    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"  # the check could not run; only in reports
    FAIL = "fail"

    def __bool__(self) -> bool:
        return self is Verdict.PASS


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(_Record):
    value: float | None
    error: float | None


class Comparison(_Record):
    """A closed form, beside its estimates from exact draws and from the sampler's."""

    quantity: str
    exact: float | None
    exact_draws: Estimate
    sampler: Estimate


class Marginal(_Record):
    """One coordinate's densities on equal bins from `low` to `high`."""

    label: str
    low: float
    high: float
    exact: list[float]
    draws: list[float]


class Result(_Record):
    """One check's verdict, and in `message` its cause or what a pass rules out."""

    check: CheckName
    verdict: Verdict
    message: str
    would_catch: float | None = None
    p_value: float | None = None
    false_alarm: float | None = None
    fault: Fault | None = None
    sampler: str | None = None
    rounds: int = 1
    comparisons: list[Comparison] = Field(default=[], repr=False)
    marginals: list[Marginal] = Field(default=[], repr=False)
    log_evidences: list[float | None] = Field(default=[], repr=False)

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def __str__(self) -> str:
        return f"{self.verdict.upper()}  {self.check}: {self.message}"


class Replay(_Record):
    file: str  # a case file, relative to the report's folder
    options: list[str]

    def command(self, folder: Path) -> str:
        return shlex.join(["crosscheck", "run", str(folder / self.file), *self.options])


class CaseResult(_Record):
    name: str
    verdict: Verdict
    fault: Fault | None = None
    checks: list[Result]
    # A search has these only when it has found a case to show.
    case: dict[str, Any] | None = None
    prior: str | None = None
    posterior: str | None = None
    log_evidence: float | None = None
    spelling: str = "plain"
    known_cause: str | None = None
    replay: Replay | None = None


class Report(_Record):
    format_version: int = FORMAT_VERSION
    verdict: Verdict
    seed: int
    sampler: str
    effort: int
    false_alarm: float
    versions: dict[str, str]
    cases: list[CaseResult]


class Candidate(_Record):
    """One model's exact standing, beside SMC's. Data that it rules out leave its logs None."""

    name: str
    prior_probability: float
    log_evidence: float | None
    log_bayes_factor: float | None  # against the most probable model
    probability: float
    smc_log_evidence: Estimate
    smc_log_bayes_factor: Estimate
    smc_probability: Estimate
    checks: list[Result] = Field(repr=False)
    known_cause: str | None = None


class Choice(_Record):
    """`verdict` is on SMC's evidences, and `best` is the index of the most probable model."""

    verdict: Verdict
    best: int
    models: list[Candidate]

    def __bool__(self) -> bool:
        return bool(self.verdict)
