"""Read the argument that names a case file, or a small model in its place."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from analytic import InputError
from validation._files.case_file import MOST_BYTES, load_case
from validation._files.text import read_document
from validation._files.user_code import describe, load_object
from validation._models.pymc.builder import build_model

CaseOrModel = Annotated[
    str,
    typer.Argument(metavar="CASE", help="A case file, or a small PyMC model as FILE.py:NAME."),
]
DataFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE.json", help="For the argument `data` of the model's function."),
]


def names_code(text: str) -> bool:
    return not Path(text).exists() and text.rpartition(":")[2].isidentifier() and ":" in text[2:]


def load_case_or_model(text: str, data: Path | None) -> Any:
    if names_code(text):
        return load_model(text, None, data)
    if text.endswith(".py"):
        raise InputError(text, "must name its model too, as FILE.py:NAME")
    if data:
        raise InputError("--data", "goes with a model; a case file names its own data")
    return load_case(text)


def load_model(source: str, case: Any, data: Path | None) -> Any:
    contents = None if data is None else _read_json(data)
    with out_of_the_way():
        subject = load_object(source)
        try:
            return build_model(subject, case, contents)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(source, f"raised {describe(error)}") from None


@contextmanager
def out_of_the_way() -> Iterator[None]:
    """What the user's code prints must not break the JSON."""
    with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        yield


def _read_json(file: Path) -> Any:
    try:
        return json.loads(read_document(file, MOST_BYTES))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(str(file), f"is not valid JSON: {error}") from None
