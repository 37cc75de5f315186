"""`crosscheck model`"""

import json
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from analytic import InputError
from validation._api.model import check_model
from validation._cli.shared import AsJson, Effort, FalseAlarm, Params, Seed, conclude, pairs
from validation._core.inputs import require_rate
from validation._core.verdicts import FALSE_ALARM
from validation._files.case_file import load_case
from validation._files.user_code import describe, load_object
from validation._models.pymc.builder import build_model


def model(
    source: Annotated[
        str,
        typer.Argument(metavar="FILE.py:NAME", help="A PyMC model, or a function that builds one."),
    ],
    files: Annotated[
        list[Path], typer.Argument(metavar="CASE...", help="A case file, or one for each group.")
    ],
    param: Params = None,
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Fix another variable: tau=5, or ab=[2,14]."),
    ] = None,
    groups: Annotated[
        bool, typer.Option("--groups", help="Each observation has parameters of its own.")
    ] = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="Also run the posterior and evidence checks.")
    ] = False,
    accept_constant: Annotated[
        bool,
        typer.Option("--accept-constant", help="Pass a right posterior with a wrong evidence."),
    ] = False,
    tolerance: Annotated[
        float,
        typer.Option(help="Accept a log density this many nats off, as from a rounded prior."),
    ] = 0.0,
    seed: Seed = 0,
    effort: Effort = 1,
    false_alarm: FalseAlarm = FALSE_ALARM,
    as_json: AsJson = False,
) -> None:
    """Check your own PyMC model, and say what is wrong with it."""
    require_rate(false_alarm, "--false-alarm")
    cases = [load_case(file) for file in files]
    case = cases if cases[1:] else cases[0]
    params = pairs("--param", param)
    values = {name: _value(name, text) for name, text in pairs("--given", given).items()}
    # What the user's code prints must not break the JSON. The warnings are printed with the result.
    with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        subject = load_object(source)
        try:
            built = build_model(subject, case)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(source, f"raised {describe(error)}") from None
        found = check_model(
            built,
            case,
            params=params,
            given=values,
            groups=groups,
            sample=sample,
            accept_constant=accept_constant,
            tolerance=tolerance,
            seed=seed,
            effort=effort,
            false_alarm=false_alarm,
        )
    conclude(found, as_json)


def _value(name: str, text: str) -> Any:
    try:
        return float(text) if "[" not in text and "," not in text else json.loads(text)
    except ValueError:
        raise InputError(
            "--given", f"{name} must be a number, or a list such as [1, 2.5]"
        ) from None
