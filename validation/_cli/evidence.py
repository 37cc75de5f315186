"""`crosscheck evidence`"""

import reprlib
from math import isinf
from pathlib import Path
from typing import Annotated

import typer

from analytic import InputError
from validation._api.evidence import check_evidence
from validation._cli.shared import AsJson, FalseAlarm, conclude
from validation._cli.single_report import Out, SingleReport
from validation._cli.sources import CaseOrModel, DataFile, load_case_or_model
from validation._core.inputs import require_rate
from validation._core.verdicts import FALSE_ALARM
from validation._evidence.reading import TOLERANCE
from validation._files.data_files import Layout, read_columns

# Without this, a negative number would be taken for an option.
SETTINGS = {"ignore_unknown_options": True}


def evidence(
    case: CaseOrModel,
    values: Annotated[
        list[str],
        typer.Argument(
            metavar="VALUE...", help="The log evidence of each independent run, or a table of them."
        ),
    ],
    error: Annotated[
        float | None, typer.Option(help="The standard error of a single value.")
    ] = None,
    data: DataFile = None,
    column: Annotated[str, typer.Option(help="The table's column.")] = "log_evidence",
    tolerance: Annotated[
        float, typer.Option(help="The error, in nats, that a pass must rule out.")
    ] = TOLERANCE,
    false_alarm: FalseAlarm = FALSE_ALARM,
    as_json: AsJson = False,
    out: Out = None,
) -> None:
    """Check estimates of the log evidence that were made anywhere."""
    require_rate(false_alarm, "--false-alarm")
    runs = [run for value in values for run in _runs(value, column)]
    options = {"tolerance": tolerance, "false_alarm": false_alarm}
    report, reference = SingleReport(out, false_alarm), load_case_or_model(case, data)
    found = check_evidence(runs, reference, error=error, **options)
    report.write(found, f"evidence against {case}", reference)
    conclude(found, as_json)


def _runs(value: str, column: str) -> list[float]:
    try:
        number = float(value.replace("−", "-"))
    except ValueError:
        if value.startswith("-"):
            raise InputError(value, "is neither a number nor an option") from None
        return read_columns(Path(value), [column], Layout(), non_finite=True)[column].tolist()
    if isinf(number) and "inf" not in value.lower():
        raise InputError(reprlib.repr(value), "is too large")
    return [number]
