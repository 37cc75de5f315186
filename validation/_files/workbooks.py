"""The sheets of an xlsx workbook, as text tables."""

import csv
import io
import re
import reprlib
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from analytic import InputError
from validation._files.tables import Table

_MOST_UNPACKED_BYTES = 100 * 10**6
_MOST_WORKBOOK_CELLS = 5_000_000
# A program that cannot calculate stores 0 for each formula, and asks Excel to do it on opening.
_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')
# It captures the column of a range such as B2:B9, and nothing for a table's own, such as [y].
_TOTAL = re.compile(
    r"(?i)=\+?(?:SUM|AVERAGE|MEDIAN|SUBTOTAL)\((?:\d+,)?"
    r"(?:\$?([A-Z]+)\$?\d+:\$?\1\$?\d+|\w*\[[^]@#[]+\])\)"
)


def sheets(path: Path, wanted: str | None) -> dict[str, str]:
    """Each as text, with a line for each row."""
    import openpyxl

    with _parsing(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise InputError(str(path), f"unpacks to over {_MOST_UNPACKED_BYTES // 10**6} MB")
        settings = [archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml")]
    calculated = not any(map(_NOT_CALCULATED.search, settings))
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        with _parsing(path):
            book = openpyxl.load_workbook(file, read_only=True)
        chosen = [
            s for s in book.worksheets if not wanted or s.title.casefold() == wanted.casefold()
        ]
        if not chosen:
            raise InputError(str(path), f"has no sheet {wanted!r}; it has {book.sheetnames}")
        texts = {s.title: _as_text(path, _values(path, s, file, calculated)) for s in chosen}
    return {title: text for title, text in texts.items() if text.strip()}


def require_results(table: Table, names: list[str]) -> None:
    """Refuse a formula that `sheets` left as it was written."""
    for name in names:
        for (line, _), cell in zip(table.body, table.texts(name), strict=True):
            if not cell.startswith("="):
                continue
            problem = "was never calculated; have a spreadsheet recalculate the file, and save it"
            if _TOTAL.fullmatch(cell):
                problem = "sums up other rows; remove it, or set data.totals = true if it is last"
            raise ValueError(f"line {line}, column {name!r}: {reprlib.repr(cell)} {problem}")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """Put this around the libraries' calls alone. A damaged workbook can fail in any parser."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}") from None
    except Exception as error:
        raise InputError(str(path), f"is not an xlsx workbook that can be read: {error}") from None


def _values(path: Path, sheet: Any, file: BinaryIO, calculated: bool) -> Iterator[tuple[Any, ...]]:
    for pairs in _cells_and_results(path, sheet, file):
        yield tuple(_value(cell, result, calculated) for cell, result in pairs)


def _cells_and_results(path: Path, sheet: Any, file: BinaryIO) -> Iterator[Iterable[Any]]:
    import openpyxl

    results = None
    with _parsing(path):
        sheet.reset_dimensions()  # Some programs state a wrong size.
        for number, row in enumerate(sheet.iter_rows()):
            if results is None and any(cell.data_type == "f" for cell in row):
                stored = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet.title]
                stored.reset_dimensions()
                results = islice(stored.values, number, None)
            yield zip_longest(row, next(results) if results else ())


def _value(cell: Any, result: Any, calculated: bool) -> Any:
    """A formula gives its stored result, unless there is none or it totals its own column."""
    if cell.data_type != "f":
        return cell.value
    formula = getattr(cell.value, "text", cell.value)  # An array formula is an object.
    total = _TOTAL.fullmatch(str(formula))
    # Only a table's row of totals names a whole column by SUBTOTAL.
    if total and (total[1].upper() == cell.column_letter if total[1] else "SUBTOTAL" in formula):
        return formula
    return formula if result is None or (result == 0 and not calculated) else result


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
