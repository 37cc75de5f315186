"""Write the report of one check, for the commands that are not `run`."""

import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from validation._core.results import Assessment, Report, Result
from validation._core.wording import printable
from validation._references.case import Case

Out = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Also write report.html, report.json and junit.xml there."),
]


@dataclass(frozen=True)
class SingleReport:
    """It is made before the check, so that a bad folder is refused at once. None writes nothing."""

    folder: Path | None
    false_alarm: float
    seed: int = 0
    effort: int = 1
    start: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        if self.folder:
            from validation._report.folder import require_writable

            require_writable(self.folder)

    def write(self, found: Assessment | Result, name: str, reference: Any) -> None:
        if not self.folder:
            return
        from validation._report.folder import write_report
        from validation._run.versions import versions
        from validation._sampled.twins import summarise

        fields: dict[str, Any] = {"basis": found.basis, "command": sys.argv[1:]}
        fields |= {"findings": found.findings, "unchecked": found.unchecked}
        if isinstance(found, Assessment):
            notes = [*found.notes, *(f"Warning: {text}" for text in found.warnings)]
            fields |= {"notes": notes, "fault": found.fault}
        checks = [found] if isinstance(found, Result) else found.checks
        case = reference if isinstance(reference, Case) else None
        result = summarise(name, checks, case).model_copy(update=fields)
        report = Report(
            verdict=found.verdict,
            seed=self.seed,
            sampler=", ".join(dict.fromkeys(check.sampler for check in checks if check.sampler)),
            effort=self.effort,
            false_alarm=self.false_alarm,
            versions=versions(),
            cases=[result],
        )
        write_report(report, self.folder, seconds={0: time.perf_counter() - self.start})
        print(printable(f"Report: {self.folder / 'report.html'}"), file=sys.stderr)
