"""`crosscheck logo --check`"""

from pathlib import Path
from typing import Any

from validation._cli.progress import run_with_progress
from validation._cli.shared import SECONDS_PER_EFFORT, hypothesis_in_scratch
from validation._core.results import Report
from validation._logo.cases import Settings
from validation._logo.numbers import Logo
from validation._report.terminal import badge, table


def check_columns(
    found: Logo,
    settings: Settings,
    folder: Path,
    seed: int,
    jobs: int,
    effort: int,
    false_alarm: float,
) -> tuple[Report, dict[int, dict[str, Any]]]:
    """The report, and SMC's numbers at each position."""
    with hypothesis_in_scratch():
        from validation._logo.check import ColumnCheck
        from validation._report.folder import require_writable, write_report
        from validation._run.plan import Plan

        require_writable(folder)
        check, seconds = ColumnCheck(found, settings), SECONDS_PER_EFFORT * effort
        plan = Plan(check.items, 0, ["auto"], seed, false_alarm, effort, time_limit=seconds)
        found_by_job = run_with_progress(plan.jobs(), jobs, lambda _, r: (r.name, r.verdict))
        columns = check.columns(found_by_job)
    results = [result for column in columns for result in column.results]
    summaries = {p: c.summary(found.source.alphabet) for c in columns for p in c.positions}
    return write_report(plan.report(results), folder), summaries


def comparison(found: Logo, summaries: dict[int, dict[str, Any]]) -> Any:
    grid = table(
        "position",
        "p(conserved)",
        "by SMC",
        "log evidence",
        "by SMC",
        "worst mean",
        "worst weight",
        "check",
    )
    for column in grid.columns[:-1]:
        column.justify = "right"
    exact = found.posterior
    for index, position in enumerate(found.positions):
        smc, cells = summaries[position], []
        for key in ("p_conserved", "log_evidence"):
            value = smc.get(key)
            cells += [f"{getattr(exact, key)[index]:.3f}", "" if value is None else f"{value:.3f}"]
        for key in ("mean_mixture", "weights"):
            values = smc.get(key, [None])
            cells.append(
                "" if None in values else f"{max(abs(getattr(exact, key)[index] - values)):.4f}"
            )
        grid.add_row(str(position), *cells, badge(smc["verdict"]))
    return grid
