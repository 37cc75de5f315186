"""`crosscheck show`"""

import sys
from textwrap import indent
from typing import Annotated

import typer

from analytic import InputError
from validation._catalogue.descriptions import TWIN_HELPERS, Description, describe_family
from validation._files.case_file import case_document, case_text
from validation._references.entry import Entry
from validation._references.families import FAMILIES, find_family

_HEADING_WIDTH = 13
_INTRODUCTION = f"""# Families

Made from the code by `crosscheck show --markdown > docs/families.md`.

A posterior is the next prior, so each predictive and each condition on moments is written in the
prior's letters. The evidence is the probability of the data as given, constants included.
`crosscheck show FAMILY --example` prints a case file to start from.

{TWIN_HELPERS}
"""


def show(
    family: Annotated[
        str | None, typer.Argument(metavar="FAMILY", help="A family from `crosscheck list`.")
    ] = None,
    example: Annotated[bool, typer.Option("--example", help="Print a case file instead.")] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown; with no family, for all of them.")
    ] = False,
) -> None:
    """Print a family's model, update, evidence, predictive and PyMC twin."""
    if family is None and (example or not markdown):
        raise InputError("family", f"missing; choose from {', '.join(FAMILIES)}")
    if family is None:
        text = page()
    elif example:
        text = case_text(case_document(find_family(family).case()) or {})
    else:
        text = (_markdown if markdown else _text)(find_family(family))
    sys.stdout.write(text)


def page() -> str:
    rows = (f"| [{name}](#{name}) | {describe_family(e).summary} |" for name, e in FAMILIES.items())
    contents = "\n".join(["| Family | For |", "|---|---|", *rows, ""])
    return "\n".join([_INTRODUCTION, contents, *map(_markdown, FAMILIES.values())])


def _text(entry: Entry) -> str:
    found = describe_family(entry)
    return (
        f"{entry.name}: {found.summary}\n\n{_fields(found)}\n\n"
        f"Twin, in pp_models:\n\n{indent(found.twin, '    ')}\n\n{TWIN_HELPERS}\n"
    )


def _markdown(entry: Entry) -> str:
    found = describe_family(entry)
    return (
        f"## {entry.name}\n\n{found.summary}\n\n"
        f"```text\n{_fields(found)}\n```\n\n```python\n{found.twin}\n```\n"
    )


def _fields(found: Description) -> str:
    return "\n".join(
        f"{heading if number == 0 else '':<{_HEADING_WIDTH}}{line}"
        for heading, lines in found.fields.items()
        for number, line in enumerate(lines)
    )
