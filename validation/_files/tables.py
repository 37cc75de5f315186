"""Named columns of numbers from a text table.

The names settle the layout: the header is the first row that, under some separator, holds
every wanted name. Whatever stands above it is a title.
"""

import csv
import io
import re
import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from analytic import InputError
from validation._exact import Array
from validation._files.text import read_text

MOST_BYTES = 50_000_000
_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 100
_WORDS = {"true": "1", "false": "0"}
_NON_FINITE = {w: float(w) for w in ("nan", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity")}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# Reads as a thousand and more under one convention, and as about one under the other.
_MAYBE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]  # with its line number


@dataclass(frozen=True)
class Table:
    """Its methods raise `ValueError`."""

    separator: str
    header: list[str]
    body: list[Row]

    def texts(self, name: str) -> list[str]:
        return [cell for _, cell in _cells(name, self.header, self.body)]

    def numbers(
        self, names: list[str], decimal: str | None = None, non_finite: bool = False
    ) -> dict[str, Array]:
        cells = {name: _cells(name, self.header, self.body) for name in names}
        mark = decimal or _decimal_mark(cells, self.separator)
        special = _NON_FINITE if non_finite else {}
        return {
            name: np.array(
                [special.get(c.lower()) or _number(name, line, c, mark) for line, c in column]
            )
            for name, column in cells.items()
        }


def read_columns(
    path: Path, names: list[str], decimal: str | None = None, non_finite: bool = False
) -> dict[str, Array]:
    text = read_text(path, MOST_BYTES)
    try:
        return find_table(text, names).numbers(names, decimal, non_finite)
    except ValueError as error:
        raise InputError(str(path), str(error)) from None


def find_table(text: str, names: list[str], name_of: Callable[[str], str] = str) -> Table:
    """`name_of` gives the name that a header's cell stands for."""
    if not text.strip():
        raise ValueError("is empty")
    try:
        separator, header, rows = _find_header(text, names, name_of)
        body = list(_body(rows, header, separator))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    _refuse_commented_rows(body)
    return Table(separator, header, body)


def _rows(text: str, separator: str) -> Iterator[Row]:
    source = text.replace("\t", " ") if separator == " " else text
    lines = io.StringIO(source, newline=None)
    stripped = (line.strip(" \n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def _key(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _find_header(
    text: str, names: list[str], name_of: Callable[[str], str]
) -> tuple[str, list[str], Iterator[Row]]:
    wanted = {_key(name) for name in names}
    closest: tuple[tuple[int, int], list[str]] = (-1, 0), []
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for _, cells in islice((row for row in rows if row[1]), _HEADER_WITHIN):
            if cells and cells[0].startswith("#") and _key(cells[0]) not in wanted:
                # A header written as a comment: "# id y x"
                rest = cells[0][1:].strip()
                cells = [rest, *cells[1:]] if rest or separator != " " else cells[1:]
            keys = {_key(name_of(cell)) for cell in cells}
            if wanted <= keys:
                return separator, cells, rows
            if (fit := (len(wanted & keys), len(cells))) > closest[0] and separator != " ":
                closest = fit, cells
    missing = [name for name in names if _key(name) not in {_key(name_of(c)) for c in closest[1]}]
    found = reprlib.Repr()
    found.maxlist = 20
    raise ValueError(f"has no column {(missing or names)[0]!r}; found {found.repr(closest[1])}")


def _body(rows: Iterator[Row], header: list[str], separator: str) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        if (
            not any(cells)
            or cells in (header, ["```"])
            or (cells[0].startswith("# ") and len(cells) != width)
        ):
            continue
        # Where spaces separate, a short row does not show which of its cells is missing.
        if any(cells[width:]) or (separator == " " and len(cells) < width):
            if width == 1 and separator == ",":
                cells = [",".join(cells)]  # one column, with decimal commas
            else:
                raise ValueError(f"line {line} has {len(cells)} cells, but the header has {width}")
        yield line, cells


def _refuse_commented_rows(body: list[Row]) -> None:
    """If every row starts with #, it is part of a label."""
    marked = [line for line, cells in body if cells[0].startswith("#")]
    if 0 < len(marked) < len(body):
        raise ValueError(f"line {marked[0]} may be data or a comment; remove it, or its #")


def _cells(name: str, header: list[str], body: list[Row]) -> list[tuple[int, str]]:
    matches = [i for i, cell in enumerate(header) if cell == name]
    matches = matches or [i for i, cell in enumerate(header) if _key(cell) == _key(name)]
    if len(matches) > 1:
        raise ValueError(f"has {len(matches)} columns named {name!r}")
    if not body:
        raise ValueError("has a header but no rows; a case with no data has y = []")
    return [(line, cells[matches[0]] if matches[0] < len(cells) else "") for line, cells in body]


def _decimal_mark(cells: dict[str, list[tuple[int, str]]], separator: str) -> str:
    marked = [(line, c) for column in cells.values() for line, c in column if "," in c or "." in c]
    for _, cell in marked:
        if not _MAYBE_GROUPED.fullmatch(cell):
            return "," if cell.rfind(",") > cell.rfind(".") else "."
    for line, cell in marked:
        # Semicolons are the separator of the locales that write a thousand as 1.000.
        if "," in cell or separator == ";":
            raise ValueError(
                f"line {line}: {cell!r} may hold a decimal mark or a thousands mark; "
                'set data.decimal = "." or ","'
            )
    return "."


def _number(name: str, line: int, cell: str, decimal: str) -> float:
    text = _WORDS.get(cell.lower(), cell).replace("−", "-")
    group = re.escape("." if decimal == "," else ",") + r"\s'’"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+({re.escape(decimal)}\d*)?", text):
        text = re.sub(f"[{group}]", "", text)
    if decimal == ",":
        text = text.translate({ord(","): ".", ord("."): ","})
    if not _NUMBER.fullmatch(text):
        problem = f"{reprlib.repr(cell)} is not a number" if cell else "the cell is empty"
        raise ValueError(f"line {line}, column {name!r}: {problem}")
    return float(text)
