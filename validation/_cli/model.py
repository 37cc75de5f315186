"""`crosscheck model`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from analytic import InputError
from validation._api.model import check_model
from validation._cli.shared import AsJson, Effort, FalseAlarm, Params, Seed, conclude, pairs
from validation._cli.sources import DataFile, load_model, names_code, out_of_the_way
from validation._core.inputs import require_rate
from validation._core.verdicts import FALSE_ALARM
from validation._files.case_file import load_case
from validation._files.user_code import load_object


def model(
    source: Annotated[
        str,
        typer.Argument(metavar="FILE.py:NAME", help="A PyMC model, or a function that builds one."),
    ],
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="CASE...",
            help="A case file, one for each group, or FILE.py:NAME of a function of --given.",
        ),
    ],
    param: Params = None,
    data: DataFile = None,
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUE]",
            help="Fix another variable: tau=5, or ab=[2,14]. With no value, draw several.",
        ),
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
    cases = [load_object(str(file)) if names_code(str(file)) else load_case(file) for file in files]
    case = cases if cases[1:] else cases[0]
    params = pairs("--param", param)
    fixed = pairs("--given", [text for text in given or () if "=" in text])
    values = {text.strip(): None for text in given or () if "=" not in text}
    values |= {name: _value(name, text) for name, text in fixed.items()}
    built = load_model(source, None if callable(case) else case, data)
    with out_of_the_way():  # The warnings are printed with the result.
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
