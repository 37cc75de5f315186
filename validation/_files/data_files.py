"""The columns that a case names, from a text table, JSON or a workbook."""

import csv
import io
import json
import reprlib
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._files import tables
from validation._files.tables import MOST_BYTES, MOST_ROWS, MissingColumn
from validation._files.text import read_text

_MOST_UNPACKED_BYTES = 100 * 10**6
_MOST_WORKBOOK_CELLS = 5_000_000
_UNREAD = {".xls", ".ods", ".numbers", ".parquet", ".feather", ".rds", ".rdata", ".gz", ".zip"}


class SkippedRows(UserWarning):
    """Lines were passed over that might have been data."""


@dataclass(frozen=True)
class Layout:
    """What a case file may say of its table."""

    decimal: str | None = None
    columns: list[str] | None = None  # the header, if the file has none
    sheet: str | None = None


def read_columns(
    path: Path, names: list[str], layout: Layout, non_finite: bool = False, *, or_only: bool = False
) -> dict[str, Array]:
    """With `or_only`, a table of one column need not have the name that is asked for."""
    suffix = path.suffix.lower()
    try:
        if suffix in _UNREAD:
            raise ValueError("is in a format that is not read; save it as CSV, JSON or xlsx")
        if suffix in (".xlsx", ".xlsm"):
            table = _from_workbook(path, names, layout, or_only)
        elif suffix == ".json":
            return _from_json(read_text(path, MOST_BYTES), names, layout, or_only)
        else:
            table = _find(read_text(path, MOST_BYTES), names, layout, or_only)
        found = table.numbers(names, layout.decimal, non_finite)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(path), str(error)) from None
    if titles := table.doubtful_titles:
        message = f"{path}: skipped as a title, line {', '.join(map(str, titles))}."
        warnings.warn(message, SkippedRows, stacklevel=2)
    if gaps := table.gaps():
        where = (
            f"{len(gaps):,} empty lines, from line {gaps[0]}, were"
            if gaps[1:]
            else f"the empty line {gaps[0]} was"
        )
        message = (
            f"{path}: {where} skipped. In a table of one column that may hide a missing value."
        )
        warnings.warn(message, SkippedRows, stacklevel=2)
    return found


def _find(text: str, names: list[str], layout: Layout, or_only: bool) -> tables.Table:
    if layout.columns:
        return tables.with_header(text, layout.columns, names)
    try:
        return tables.find_table(text, names)
    except MissingColumn:
        if or_only and (table := tables.only_column(text, names[0])):
            return table
        raise


def _from_workbook(path: Path, names: list[str], layout: Layout, or_only: bool) -> tables.Table:
    found, problems = {}, []
    for title, text in _sheets(path, layout.sheet).items():
        try:
            found[title] = _find(text, names, layout, or_only)
        except MissingColumn as error:
            problems.append(f"sheet {title!r} {error}")
    if len(found) > 1:
        raise ValueError(f"has such a table on the sheets {list(found)}; set data.sheet")
    if not found:
        raise ValueError("; ".join(problems[:3]) or "is empty")
    return next(iter(found.values()))


def _sheets(path: Path, wanted: str | None) -> dict[str, str]:
    """Each as text, with a line for each row."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > _MOST_UNPACKED_BYTES:
            raise InputError(str(path), f"unpacks to over {_MOST_UNPACKED_BYTES // 10**6} MB")
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True)
            sheets = [
                s for s in book.worksheets if not wanted or s.title.casefold() == wanted.casefold()
            ]
            if not sheets:
                raise InputError(str(path), f"has no sheet {wanted!r}; it has {book.sheetnames}")
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state a wrong size
            texts = {sheet.title: _as_text(path, _values(sheet, file)) for sheet in sheets}
    except InputError:
        raise
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}") from None
    except Exception as error:  # a damaged workbook can fail in any of its parsers
        raise InputError(str(path), f"is not an xlsx workbook that can be read: {error}") from None
    return {title: text for title, text in texts.items() if text.strip()}


def _values(sheet: Any, file: BinaryIO) -> Iterator[tuple[Any, ...]]:
    """A formula gives its stored result. With none it stays a formula, and not an empty cell."""
    import openpyxl

    results = None
    for number, row in enumerate(sheet.iter_rows()):
        if results is None and any(cell.data_type == "f" for cell in row):
            stored = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet.title]
            stored.reset_dimensions()
            results = islice(stored.values, number, None)
        pairs = zip_longest(row, next(results) if results else ())
        yield tuple(cell.value if result is None else result for cell, result in pairs)


def _as_text(path: Path, rows: Iterable[tuple[Any, ...]]) -> str:
    text, cells = io.StringIO(), 0
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in rows:
        if (cells := cells + max(1, len(row))) > _MOST_WORKBOOK_CELLS:
            raise InputError(str(path), f"has more than {_MOST_WORKBOOK_CELLS:,} cells in a sheet")
        # Seventeen digits and an exponent leave no doubt about the decimal mark.
        shown = [f"{cell:.16e}" if isinstance(cell, float) else cell for cell in row]
        writer.writerow(shown if any(cell is not None for cell in row) else [])
    return text.getvalue()


def _from_json(text: str, names: list[str], layout: Layout, or_only: bool) -> dict[str, Array]:
    if not text.strip():
        raise ValueError("is empty")
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        columns = _json_columns(document, names, layout.columns or (names if or_only else None))
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON: {error}") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    return {name: _json_numbers(name, _entry(columns, name), layout) for name in names}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("has an object in which a key comes twice")
    return found


def _json_columns(value: Any, names: list[str], header: Any) -> dict[str, Any]:
    """From lists by name, as Stan has them; from records; or from pandas's layouts."""
    wanted = {tables.key(name) for name in names}
    if isinstance(value, dict):
        if wanted & {tables.key(name) for name in value}:
            return _by_one_index({k: v for k, v in value.items() if tables.key(k) in wanted}, value)
        inner = [each for each in value.values() if isinstance(each, list | dict)]
        if "data" in value or len(inner) == 1:
            content = value.get("data", inner and inner[0])
            return _json_columns(content, names, value.get("columns", header))
        return (
            _json_columns(inner, names, None)
            if inner and all(isinstance(e, dict) for e in inner)
            else value
        )
    if not isinstance(value, list):
        raise ValueError("must hold a list for each name, or a list of records")
    if value and all(isinstance(row, dict) for row in value):
        seen = dict.fromkeys(name for row in value for name in row)
        return {n: [row.get(n) for row in value] if tables.key(n) in wanted else None for n in seen}
    if not isinstance(header, list):
        raise ValueError(f"has no column {names[0]!r}; name those of a bare list in data.columns")
    if len(header) == 1 and not all(isinstance(row, list) and len(row) == 1 for row in value):
        return {str(header[0]): value}
    if not all(isinstance(row, list) and len(row) == len(header) for row in value):
        raise ValueError(f"needs {len(header)} values in each row")
    return {str(name): [row[k] for row in value] for k, name in enumerate(header)}


def _by_one_index(used: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    """pandas writes a column as an object, by its index. A value that it lacks is empty."""
    indexed = {name: cells for name, cells in used.items() if isinstance(cells, dict)}
    index = dict.fromkeys(label for cells in indexed.values() for label in cells)
    return columns | {
        name: [cells.get(label) for label in index] for name, cells in indexed.items()
    }


def _entry(columns: dict[str, Any], name: str) -> Any:
    alike = [own for own in columns if tables.key(own) == tables.key(name)]
    if name not in columns and len(alike) != 1:
        raise ValueError(f"has no single column {name!r}; found {reprlib.repr(list(columns))}")
    return columns[name if name in columns else alike[0]]


def _json_numbers(name: str, value: Any, layout: Layout) -> Array:
    cells = np.array(value, dtype=object)
    if cells.ndim and len(cells) > MOST_ROWS:
        raise ValueError(f"has more than {MOST_ROWS:,} rows")
    width = max(1, cells[0].size if cells.ndim > 1 else 1)
    rows = [(k // width + 1, [_json_cell(cell)]) for k, cell in enumerate(cells.ravel())]
    if not rows:
        return np.zeros(cells.shape)
    table = tables.Table("\t", [name], rows, unit="entry")
    return table.numbers([name], layout.decimal)[name].reshape(cells.shape)


def _json_cell(cell: Any) -> str:
    return "" if cell is None else f"{cell:.16e}" if isinstance(cell, float) else str(cell).strip()
