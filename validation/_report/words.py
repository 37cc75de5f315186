"""Sentences that every form of the report shares."""

from collections import Counter
from pathlib import Path

from validation._results import CaseResult, Report, Result, Verdict

_OUTCOMES = {
    Verdict.FAIL: "failed",
    Verdict.ERROR: "could not run",
    Verdict.INCONCLUSIVE: "inconclusive",
    Verdict.PASS: "passed",
}
_FAULTS = {
    "model": "The model is at fault.",
    "inference": "The model is right, so the inference is at fault.",
    "reference": "The closed form is at fault.",
}


def tally(report: Report) -> str:
    counts = Counter(result.verdict for result in report.cases)
    return ", ".join(f"{counts[v]} {outcome}" for v, outcome in _OUTCOMES.items() if counts[v])


def budget(report: Report) -> str:
    return f"Correct code fails a whole run at most {100 * report.false_alarm:.3g}% of the time."


def blame(result: CaseResult) -> str | None:
    return _FAULTS.get(result.fault or "")


def title(check: Result) -> str:
    return f"{check.check} ({check.sampler})" if check.sampler else check.check


def explanation(result: CaseResult, folder: Path) -> list[str]:
    """Why a case did not pass, and how to see it again."""
    lines = [
        blame(result),
        *(f"{title(check)}: {check.message}" for check in result.checks if not check),
        result.known_cause and f"Known cause: {result.known_cause}",
        result.replay and f"Replay: {result.replay.command(folder)}",
    ]
    return [line for line in lines if isinstance(line, str)]


def severity(result: CaseResult) -> int:
    return -list(Verdict).index(result.verdict)


def worst_first(report: Report) -> list[CaseResult]:
    return sorted(report.cases, key=severity)
