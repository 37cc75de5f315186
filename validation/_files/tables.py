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
from itertools import chain, islice, pairwise

import numpy as np

from validation._core.arrays import Array

MOST_BYTES = 50_000_000
MOST_ROWS = 1_000_000
_MOST_CELLS = 10_000_000
_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 100
_WORDS = {"true": "1", "false": "0"}
_NON_FINITE = {w: float(w) for w in ("nan", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity")}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_SUMMARY = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|mean|average):?")
_VALUE = re.compile(r"(?i)[-+−]?[.,]?\d[\d.,'’]*(e[-+]?\d+)?|true|false|#?n/?a|nan|null|none|[-.?]")
# Reads as a thousand and more under one convention, and as about one under the other.
_MAYBE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]  # with its line number


class MissingColumn(ValueError):
    pass


@dataclass(frozen=True)
class Table:
    """Its methods raise `ValueError`."""

    separator: str
    header: list[str]
    body: list[Row]
    unit: str = "line"  # what a row's number counts
    header_line: int | None = None
    doubtful_titles: tuple[int, ...] = ()  # lines above the rows that might have been data

    def gaps(self) -> list[int]:
        """The empty lines among the values of a table of one column."""
        if sum(map(bool, self.header)) > 1:
            return []
        lines = [self.header_line or self.body[0][0], *(line for line, _ in self.body)]
        return [line for before, after in pairwise(lines) for line in range(before + 1, after)]

    def texts(self, name: str) -> list[str]:
        return [cell for _, cell in _cells(name, self.header, self.body)]

    def numbers(
        self, names: list[str], decimal: str | None = None, non_finite: bool = False
    ) -> dict[str, Array]:
        cells = {name: _cells(name, self.header, self.body) for name in names}
        for line, row in self.body[1:]:
            if _SUMMARY.fullmatch(label := next(filter(None, row), "")):
                raise ValueError(f"{self.unit} {line}, {label!r}, sums up other rows; remove it")
        mark = decimal or _decimal_mark(cells, self.separator)
        special = _NON_FINITE if non_finite else {}
        return {
            name: np.array(
                [
                    special.get(c.lower()) or _number(name, self.unit, line, c, mark)
                    for line, c in column
                ]
            )
            for name, column in cells.items()
        }


def find_table(text: str, names: list[str], name_of: Callable[[str], str] = str) -> Table:
    """`name_of` gives the name that a header's cell stands for."""
    _require_size(text)
    try:
        separator, (header_line, header), rows = _find_header(text, names, name_of)
        body = list(_body(rows, header, separator))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    _refuse_commented_rows(body)
    # Among rows of one cell, this is how an empty one is written.
    for line, content in enumerate(text.splitlines() if len(header) == 1 else (), 1):
        if content == '""' and line > header_line:
            raise ValueError(f"line {line}: the cell is empty")
        if re.match(r'"[^"]*",.', content) and line > header_line:
            raise ValueError(
                f"line {line} has a row's name and a value, but the header has one cell"
            )
    return Table(separator, header, body, header_line=header_line)


def with_header(text: str, header: list[str], names: list[str]) -> Table:
    """For a file that has none. Its rows start at the first that has a number, and enough cells."""
    _require_size(text)
    if missing := [name for name in names if key(name) not in map(key, header)]:
        raise ValueError(f"has no column {missing[0]!r}; data.columns gives {header}")
    # A comma is the last resort, since it may be a decimal mark.
    for separator in "\t;| ," if header[1:] else "\t":
        above: list[Row] = []
        rows = _rows(text, separator)
        for line, cells in islice(rows, _HEADER_WITHIN):
            fits = len(cells) == len(header) and not any(cell.endswith(",") for cell in cells)
            if fits and any(map(_is_value, cells)):
                # A row above that is as wide, or starts with a number, is data with a fault.
                faulty = [
                    r
                    for r in above
                    if _is_value(r[1][0]) or (separator != " " and len(r[1]) >= len(header) > 1)
                ]
                body = list(_body(chain(faulty, [(line, cells)], rows), header, separator))
                doubtful = (k for k, each in above if re.search(r"[\d#]", "".join(each)))
                return Table(separator, header, body, doubtful_titles=tuple(doubtful))
            above += [(line, cells)] if any(cells) else []
    raise MissingColumn(f"has no row of {len(header)} cells with a number in it")


def only_column(text: str, name: str) -> Table | None:
    """If the rows have one value each, under any heading or none."""
    try:
        table = with_header(text, [name], [name])
    except ValueError:
        return None
    # Without a heading to tell, 3,10 may be two columns.
    is_sure = not any("," in cells[0] for _, cells in table.body) or table.body[0][0] > 1
    heading = text.splitlines()[: table.body[0][0] - 1]
    last = next((line for line in reversed(heading) if line.strip()), "")
    return table if is_sure and not re.search(r"[,;\t|]", last.strip()) else None


def _is_value(cell: str) -> bool:
    """A number, or a mark for a missing one, which must not be passed over as a title."""
    return bool(_VALUE.fullmatch(cell))


def _require_size(text: str) -> None:
    if not text.strip():
        raise ValueError("is empty")
    if (lines := max(map(text.count, "\r\n"))) > MOST_ROWS + _HEADER_WITHIN:
        raise ValueError(f"has {lines:,} lines; the limit is {MOST_ROWS:,}")
    if max(map(text.count, ",;\t|")) > _MOST_CELLS:
        raise ValueError(f"has more than {_MOST_CELLS:,} cells")


def _rows(text: str, separator: str) -> Iterator[Row]:
    source = text.replace("\t", " ") if separator == " " else text
    lines = io.StringIO(source, newline=None)
    stripped = (line.strip(" \n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [cell if "\n" in cell else cell.strip() for cell in cells]


def key(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _find_header(
    text: str, names: list[str], name_of: Callable[[str], str]
) -> tuple[str, Row, Iterator[Row]]:
    wanted = {key(name) for name in names}
    closest: tuple[tuple[int, int], list[str]] = (-1, 0), []
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for line, cells in islice((row for row in rows if row[1]), _HEADER_WITHIN):
            if cells and cells[0].startswith("#") and key(cells[0]) not in wanted:
                # A header written as a comment: "# id y x"
                rest = cells[0][1:].strip()
                cells = [rest, *cells[1:]] if rest or separator != " " else cells[1:]
            keys = {key(name_of(cell)) for cell in cells}
            if wanted <= keys:
                return separator, (line, cells), rows
            if (fit := (len(wanted & keys), len(cells))) > closest[0] and separator != " ":
                closest = fit, cells
    missing = [name for name in names if key(name) not in {key(name_of(c)) for c in closest[1]}]
    found = reprlib.Repr()
    found.maxlist = 20
    problem = f"has no column {(missing or names)[0]!r}; found {found.repr(closest[1])}"
    if closest[1] and all(_NUMBER.fullmatch(word) for word in " ".join(closest[1]).split()):
        problem += ". If it has no header, add one, or name its columns in data.columns"
    raise MissingColumn(problem)


def _body(rows: Iterator[Row], header: list[str], separator: str) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        for cell in cells:
            if (later := cell.partition("\n")[2]) and (separator in later or width == 1):
                problem = "a quoted cell takes in what may be other rows; is a quote left open?"
                raise ValueError(f"line {line - len(later.splitlines())}: {problem}")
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
    """If every row starts with #, it is part of a label. So is a spreadsheet's #DIV/0!."""
    marked = [line for line, cells in body if re.match("#(?![A-Z/0]{3,}[!?]?$)", cells[0])]
    if 0 < len(marked) < len(body):
        raise ValueError(f"line {marked[0]} may be data or a comment; remove it, or its #")


def _cells(name: str, header: list[str], body: list[Row]) -> list[tuple[int, str]]:
    matches = [i for i, cell in enumerate(header) if cell == name]
    matches = matches or [i for i, cell in enumerate(header) if key(cell) == key(name)]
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


def _number(name: str, unit: str, line: int, cell: str, decimal: str) -> float:
    text = _WORDS.get(cell.lower(), cell).replace("−", "-")
    group = re.escape("." if decimal == "," else ",") + r"\s'’"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+({re.escape(decimal)}\d*)?", text):
        text = re.sub(f"[{group}]", "", text)
    if decimal == ",":
        text = text.translate({ord(","): ".", ord("."): ","})
    if not _NUMBER.fullmatch(text):
        problem = f"{reprlib.repr(cell)} is not a number" if cell else "the cell is empty"
        raise ValueError(f"{unit} {line}, column {name!r}: {problem}")
    return float(text)
