"""Named columns of numbers from a text table.

The names settle the layout: the header is the first row that, under some separator, holds
every wanted name. Whatever stands above it is a title. Two readings that differ are refused.
"""

import csv
import io
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from validation._core.arrays import Array

MOST_BYTES, MOST_ROWS, MOST_CELLS = 50_000_000, 1_000_000, 10_000_000
_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 100
_WORDS = {"true": 1.0, "false": 0.0}
_NON_FINITE = {s + w: float(s + w) for s in ("", *"+-") for w in ("nan", "inf", "infinity")}
_SUMMARY = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|mean|average):?")
# A number, or a mark for a missing one. Neither may be passed over as a title.
_VALUE = re.compile(r"(?i)[-+−]?[.,]?\d[\d.,'’]*(e[-+]?\d+)?|true|false|#?n/?a|nan|null|none|[-.?]")
# What may group the thousands, and what a number looks like, under each decimal mark.
_GROUPS = {".": ", '’\xa0\u2009\u202f", ",": ". '’\xa0\u2009\u202f"}
_FORM = r"(?a)[-+−]?([1-9]\d?\d?([{1}]\d\d\d)+([{0}]\d*)?|(\d++[{0}]?\d*|[{0}]\d+)([eE][-+−]?\d+)?)"
_READS = {mark: re.compile(_FORM.format(mark, each)).fullmatch for mark, each in _GROUPS.items()}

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
        if not self.body:
            raise ValueError("has a header but no rows; a case with no data has y = []")
        place = place_of(name, self.header)
        return [row[place] if place < len(row) else "" for _, row in self.body]

    def numbers(
        self, names: list[str], decimal: str | None = None, non_finite: bool = False
    ) -> dict[str, Array]:
        for line, row in self.body[1:]:
            if _SUMMARY.fullmatch(label := next(filter(None, row), "")):
                raise ValueError(f"{self.unit} {line}, {label!r}, sums up other rows; remove it")
        words = _WORDS | _NON_FINITE if non_finite else _WORDS
        return {n: self._column(n, decimal or self._decimal_mark(n, names), words) for n in names}

    def _column(self, name: str, mark: str, words: dict[str, float]) -> Array:
        plain, values = str.maketrans(f"{mark}−", ".-", _GROUPS[mark]), []
        for (line, _), cell in zip(self.body, self.texts(name), strict=True):
            if _READS[mark](cell) and abs(value := float(cell.translate(plain))) < np.inf:
                values.append(value)
            elif cell.lower() in words:
                values.append(words[cell.lower()])
            else:
                fault = "too large" if _READS[mark](cell) else "not a number"
                problem = f"{reprlib.repr(cell)} is {fault}" if cell else "the cell is empty"
                raise ValueError(f"{self.unit} {line}, column {name!r}: {problem}")
        return np.array(values)

    def _decimal_mark(self, name: str, names: list[str]) -> str:
        cells, advice = self.texts(name), 'set data.decimal = "." or ","'
        if self.unit == "line" and not self.header[1:] and _may_be_numbered(cells):
            problem = f"{cells[0]!r} may be a row's name and a value. If so, give two data.columns"
            raise ValueError(f"line {self.body[0][0]}: {problem}; if not, {advice}")
        if shown := _mark_shown(cells):
            return shown
        if not (doubt := next((c for c in cells if ("." in c or "," in c) and _marks(c)), "")):
            return "."
        shown = _mark_shown(chain(*map(self.texts, names)))
        if "," in doubt and (shown == "," or (shown and self.separator == ",")):
            return shown
        # Other columns never make 1.000 a thousand, and a decimal comma in any casts doubt on it.
        commas = (_marks(cell) == [","] for _, row in self.body for cell in row if "," in cell)
        if "." in doubt and (shown or self.separator != ";") and not any(commas):
            return "."
        line = self.body[cells.index(doubt)][0]
        raise ValueError(f"line {line}: {doubt!r} may hold a decimal or a thousands mark; {advice}")


def _marks(cell: str) -> list[str]:
    """The decimal marks under which it is a number."""
    return [mark for mark, reads in _READS.items() if reads(cell)]


def _mark_shown(cells: Iterable[str]) -> str:
    return next((m[0] for c in cells if not c.isdigit() and len(m := _marks(c)) == 1), "")


def _may_be_numbered(cells: list[str]) -> bool:
    counting = all(cell.startswith(f"{k},") for k, cell in enumerate(cells, 1))
    return len(cells) > 1 and (counting or all(re.match(r"\d+ \d", cell) for cell in cells))


def find_table(text: str, names: list[str], name_of: Callable[[str], str] = str) -> Table:
    """`name_of` gives the name that a header's cell stands for."""
    _require_size(text)
    separator, header_line, header = _find_header(text, names, name_of)
    separators = separator if header[1:] else _SEPARATORS
    if named := [s for s in separators if _has_row_names(text, s, header_line, len(header))]:
        separator, header = named[0], ["", *header]
    body = list(_body(_rows(text, separator, header_line), header, separator))
    # If every row starts with #, it is part of a label. So is a spreadsheet's #DIV/0!.
    marked = [line for line, cells in body if re.match("#(?![A-Z/0]{3,}[!?]?$)", cells[0])]
    if 0 < len(marked) < len(body):
        raise ValueError(f"line {marked[0]} may be data or a comment; remove it, or its #")
    return Table(separator, header, body, header_line=header_line)


def _has_row_names(text: str, separator: str, header_line: int, width: int) -> bool:
    """R writes a name before each row, and none above them. It quotes them, or they count up."""
    first = next(filter(str.strip, islice(io.StringIO(text, None), header_line, None)), "").strip()
    if (separator == "," or width == 1) and _marks(separator.join(first.split(separator)[:2])):
        return False  # 1,5 and 1 150 may be one number.
    return bool(first) and all(
        (len(row) == width + 1 and row[-1])
        and (first[0] == '"' or row[0] == str(k) or (separator != "," and row[0][:1].isalpha()))
        for k, row in enumerate((r for _, r in _rows(text, separator, header_line) if any(r)), 1)
    )


def with_header(text: str, header: list[str], names: list[str]) -> Table:
    """For a file that has none. Its rows start at the first that has a number, and enough cells."""
    _require_size(text)
    if missing := [name for name in names if key(name) not in map(key, header)]:
        raise ValueError(f"has no column {missing[0]!r}; data.columns gives {header}")
    # A comma is the last resort, since it may be a decimal mark.
    for separator in "\t;| ," if header[1:] else "\t":
        faulty, doubtful, rows = list[Row](), list[int](), _rows(text, separator)
        for line, cells in (row for row in islice(rows, _HEADER_WITHIN) if any(row[1])):
            fits = len(cells) == len(header) and not any(cell.endswith(",") for cell in cells)
            if fits and any(_VALUE.fullmatch(cell) or _marks(cell) for cell in cells):
                body = list(_body(chain(faulty, [(line, cells)], rows), header, separator))
                return Table(separator, header, body, doubtful_titles=tuple(doubtful))
            # A row above that is as wide, or starts with a number, is data with a fault.
            if _VALUE.fullmatch(cells[0]) or (separator != " " and len(cells) >= len(header) > 1):
                faulty.append((line, cells))
            if re.search(r"[\d#]", "".join(cells)):
                doubtful.append(line)
    raise MissingColumn(f"has no row of {len(header)} cells with a number in it")


def only_column(text: str, name: str) -> Table | None:
    """If the rows have one value each, under any heading or none."""
    try:
        table = with_header(text, [name], [name])
    except ValueError:
        return None
    heading = "\n".join(text.splitlines()[: table.body[0][0] - 1]).strip().rpartition("\n")[2]
    # Without a heading to tell, 3,10 may be two columns.
    return None if re.search(r"[,;\t|]", heading or "".join(table.texts(name))) else table


def _require_size(text: str) -> None:
    if not text.strip():
        raise ValueError("is empty")
    if (lines := max(map(text.count, "\r\n"))) > MOST_ROWS + _HEADER_WITHIN:
        raise ValueError(f"has {lines:,} lines; the limit is {MOST_ROWS:,}")
    is_space = np.frombuffer(text.encode(), np.uint8) <= ord(" ")
    words = int(np.count_nonzero(is_space[1:] > is_space[:-1]))
    if max(words, *map(text.count, ",;\t|")) > MOST_CELLS:
        raise ValueError(f"has more than the limit of {MOST_CELLS:,} cells")


def _rows(text: str, separator: str, after: int = 0) -> Iterator[Row]:
    source = io.StringIO(text.replace("\t", " ") if separator == " " else text, None)
    padding = " \n" if separator == "\t" else None
    lines = (line.strip(padding) + "\n" for line in islice(source, after, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield after + reader.line_num, [c if "\n" in c else c.strip() for c in cells]
    except csv.Error as error:
        raise ValueError(str(error)) from None


def key(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def place_of(name: str, header: list[str]) -> int:
    matches = [i for i, cell in enumerate(header) if cell == name]
    matches = matches or [i for i, cell in enumerate(header) if key(cell) == key(name)]
    if len(matches) != 1:
        raise ValueError(f"has {len(matches) or 'no'} columns named {name!r}")
    return matches[0]


def _find_header(
    text: str, names: list[str], name_of: Callable[[str], str]
) -> tuple[str, int, list[str]]:
    closest: tuple[tuple[int, int], list[str], list[str]] = (-len(names), 0), names, []
    for separator in _SEPARATORS:
        for line, cells in islice((r for r in _rows(text, separator) if r[1]), _HEADER_WITHIN):
            if cells[0].startswith("#") and key(cells[0]) not in map(key, names):
                # A header written as a comment: "# id y x"
                rest = cells[0][1:].strip()
                cells = [rest, *cells[1:]] if rest or separator != " " else cells[1:]
            keys = {key(name_of(cell)) for cell in cells}
            if not (missing := [name for name in names if key(name) not in keys]):
                return separator, line, cells
            if (fit := (-len(missing), len(cells))) > closest[0] and separator != " ":
                closest = fit, missing, cells
    _, missing, cells = closest
    problem = f"has no column {missing[0]!r}; found {[cell[:99] for cell in cells[:20]]}"
    if cells and all(map(_marks, " ".join(cells).split())):
        problem += ". If it has no header, add one, or name its columns in data.columns"
    raise MissingColumn(problem)


def _body(rows: Iterator[Row], header: list[str], separator: str) -> Iterator[Row]:
    width = len(header)
    repeated = None if all(map(_marks, filter(None, header))) else header  # A 0 may be data too.
    for line, cells in rows:
        for cell in cells:
            if (later := cell.partition("\n")[2]) and (separator in later or width == 1):
                problem = "a quoted cell takes in what may be other rows; is a quote left open?"
                raise ValueError(f"line {line - len(later.splitlines())}: {problem}")
        if width == 1 and cells == [""]:  # The line is "", since a blank one has no cell.
            raise ValueError(f"line {line}: the cell is empty")
        is_comment = any(cells) and cells[0].startswith("# ") and len(cells) != width
        if not any(cells) or is_comment or cells in (repeated, ["```"]):
            continue
        if width == 1 and separator == "," and any(cells[1:]):
            cells = [",".join(cells)]  # one column, with decimal commas
        # Where spaces separate, a short row does not show which of its cells is missing.
        if any(cells[width:]) or (separator == " " and len(cells) < width):
            problem = f"line {line} has {len(cells)} cells, but the header has {width}"
            raise ValueError(f"{problem}; name every column, there or in data.columns")
        yield line, cells
