"""Several samplers on the same cases, as rows of text."""

from dataclasses import dataclass

from validation._core.results import CaseResult, Cost, Report, Result, Verdict

COLUMNS = (
    "case",
    "sampler",
    "verdict",
    "error (sds)",
    "evidence error",
    "densities",
    "gradients",
    "seconds",
    "effective draws/s",
)


@dataclass(frozen=True)
class Row:
    case: str
    sampler: str
    verdict: Verdict
    figures: tuple[str, ...]
    skipped: bool


def rows(report: Report) -> list[Row]:
    """Empty unless the run had several samplers."""
    return [_row(result) for result in report.cases if result.contest]


def _row(result: CaseResult) -> Row:
    checks = {check.check: check for check in result.checks}
    posterior, evidence = checks["posterior"], checks.get("evidence")
    cost = posterior.cost or Cost()
    return Row(
        str(result.contest),
        str(posterior.sampler),
        result.verdict,
        (
            _error(posterior, ".3f"),
            _error(evidence, "+.3f"),
            _figure(cost.densities, ",.0f"),
            _figure(cost.gradients, ",.0f"),
            _figure(cost.seconds, ".1f"),
            _figure(posterior.effective_draws_per_second, ",.0f"),
        ),
        result.skipped,
    )


def _error(check: Result | None, form: str) -> str:
    if check is None or check.error is None or check.error_uncertainty is None:
        return _figure(None if check is None else check.error, form)
    return f"{_figure(check.error, form)} ± {_figure(check.error_uncertainty, '.3f')}"


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return "–"
    return format(value, form if abs(value) < (1e9 if "," in form else 1000) else ".2g")
