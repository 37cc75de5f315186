"""A family's reference entry, read from its code so that the two cannot drift apart."""

import ast
import inspect
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from validation._references import priors
from validation._references.entry import Entry

TWIN_HELPERS = (
    "In a twin, `reals` and `counts` make a `pm.Data`. With no mixture options,\n"
    '`prior("theta", pm.Beta, ...)` is just `pm.Beta("theta", ...)`.'
)


@dataclass(frozen=True)
class Description:
    summary: str
    fields: dict[str, list[str]]  # These are the lines under each heading.
    twin: str


def describe_family(entry: Entry) -> Description:
    summary = (inspect.getdoc(entry.formula) or "").partition("\n\n")[0]
    required, optional = priors.data_keys(entry.formula)
    fields = {
        "Python": [f"analytic.{entry.formula.__name__}({', '.join(entry.prior)})"],
        "Data keys": [", ".join([*required, *(f"{key} (optional)" for key in optional)])],
        "Parameters": [", ".join(priors.parameter_axes(entry.formula))],
    }
    return Description(summary, fields | formulas(entry), _twin_source(entry.twin_name))


def formulas(entry: Entry) -> dict[str, list[str]]:
    body = (inspect.getdoc(entry.formula) or "").partition("\n\n")[2]
    sections = (section.partition(":") for section in re.split(r"\n(?=\S)", body))
    return {heading: [*map(str.strip, text.splitlines())] for heading, _, text in sections}


def _twin_source(name: str) -> str:
    # It is read from the files, because importing the twins imports PyMC, which takes seconds.
    folder = Path(getattr(find_spec("pp_models"), "origin", "")).parent
    sources = (file.read_text("utf-8") for file in sorted(folder.glob("*.py")))
    return next(
        str(ast.get_source_segment(source, node))
        for source in sources
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef) and node.name == name
    )
