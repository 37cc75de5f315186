"""Several samplers on the same cases, as rows of text."""

from dataclasses import dataclass

from validation._core.results import CaseResult, Report, Verdict

COLUMNS = "case", "sampler", "verdict", "error (sds)", "evidence error", "effective draws/s"


@dataclass(frozen=True)
class Row:
    case: str
    sampler: str
    verdict: Verdict
    figures: tuple[str, str, str]


def rows(report: Report) -> list[Row]:
    """Empty unless the run had several samplers."""
    return [_row(result) for result in report.cases if result.contest]


def _row(result: CaseResult) -> Row:
    checks = {check.check: check for check in result.checks}
    posterior, evidence = checks["posterior"], checks.get("evidence")
    return Row(
        str(result.contest),
        str(posterior.sampler),
        result.verdict,
        (
            _figure(posterior.error, ".3f"),
            _figure(evidence.error if evidence is not None else None, "+.3f"),
            _figure(posterior.effective_draws_per_second, ",.0f"),
        ),
    )


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return "–"
    return format(value, form if abs(value) < 1e9 else ".2g")
