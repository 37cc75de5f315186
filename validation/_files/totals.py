"""A table may have rows that sum up others, such as subtotals or a median. They are no data."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.wording import listed
from validation._files.tables import Table


class _Kind(NamedTuple):
    words: str
    figures: Callable[[Array], list[float]]  # A row of this kind holds one of these.
    weight: float = 1  # Rows whose weights reach 1 are taken to be no coincidence.


def _spreads(values: Array) -> list[float]:
    variances = values.var() * np.array([1, len(values) / max(1, len(values) - 1)])
    return [*variances, *np.sqrt(variances), *np.sqrt(variances / len(values))]


def _quartile_gaps(values: Array) -> list[float]:
    methods: list[Any] = ["linear", "weibull", "hazen"]  # Spreadsheets and textbooks differ.
    return [float(np.ptp(np.quantile(values, [0.25, 0.75], method=each))) for each in methods]


def _relative_spreads(values: Array) -> list[float]:
    mean = abs(values.mean()) or np.inf
    return [unit * sd / mean for sd in _spreads(values)[2:4] for unit in (1, 100)]


# These words may name a group too, as SD does a state, so the numbers must bear them out.
_KINDS = [
    _Kind(
        r"all|alle|overall|tot|(sub|sous)?total\w*|totaal|sum|\w*summe|summa|somme|somma|suma|"
        r"soma|som|(ins)?gesamt\w*|\w*ergebnis|result|razem|celkem|итого?|всего|合計|合计|总计|σ|∑",
        lambda values: [values.sum(), values.mean()],
    ),
    _Kind(r"mean|average|avg|mittelwert|moyenne|media|promedio", lambda values: [values.mean()]),
    _Kind(r"m[eé]dian[ae]?", lambda values: [np.median(values)]),
    _Kind(r"s\.?d|s\.?e\.?m?|std?\.? ?(dev|err)\w*|std|standard\w*|stabw|var|variance", _spreads),
    _Kind(r"iqr|interquartile", _quartile_gaps),
    _Kind(r"cv|rsd", _relative_spreads),
    _Kind(r"range|spannweite", lambda values: [np.ptp(values)]),
    # Ordinary rows often tie with these.
    _Kind(r"min|minimum|max|maximum", lambda values: [values.min(), values.max()], 0.5),
    _Kind(r"n|count|anzahl", lambda values: [len(values)], 0.5),
]
_WORD = re.compile(
    rf"(?i)(?<!\w)(?:{'|'.join(f'(?P<k{k}>{kind.words})' for k, kind in enumerate(_KINDS))})(?!\w)"
)
_NEVER_DATA = re.compile(r"(?i)((grand )?totals?|median|st(andard|d)?\.? ?dev(iation)?\.?):?")
# Under any other label, a sum of this many rows is taken to be no coincidence.
_MANY = 4
# Small counts fall into sums by chance. The product of the sums says how seldom.
_TELLING_PRODUCT = 200
_MOST_TRIED = 50  # So many labels are tried from each end of a table.


def doubt_about_totals(table: Table, columns: Named, may_drop_last: bool = True) -> str:
    """A warning, if a row may sum up others. If its label bears that out, raise `ValueError`."""
    size = len(table.body)
    if size < 2:
        return ""

    def say(rows: list[int], claim: str) -> str:
        line, label = table.body[rows[0]][0], _label(table.body[rows[0]][1])
        more = [table.body[row][0] for row in rows[1:]]
        units = "entries" if table.unit == "entry" else f"{table.unit}s"
        also = f", as {f'do {units}' if more[1:] else f'does {table.unit}'} {listed(more)}"
        advice = "Remove every such row, or set data.totals = false if they are data"
        if rows == [size - 1] and may_drop_last:
            advice = "Set data.totals = true to leave it out, or false if it is data"
        place = f"{table.unit} {line}{f', {label!r},' if label else ''}"
        return f"{place} {claim}{also if more else ''}. {advice}"

    named = _rows_by_label(table)
    rows = _borne_out(named, columns) or _unnamed_subtotals(table, columns)
    if rows := rows or _outline(table, columns):
        raise ValueError(say(rows, "sums up other rows"))
    doubts = []
    for row, others in (size - 1, slice(-1)), (0, slice(1, None)):
        label = _label(table.body[row][1])
        is_new = bool(label) and not any(label in cells for _, cells in table.body[others])
        terms = min(np.count_nonzero(values[others]) for values in columns.values())
        if terms >= 2 and all(_is_sum(v[row], v[others]) for v in columns.values()):
            if is_new and terms >= _MANY:
                raise ValueError(say([row], "holds the sums of the other rows"))
            if row or is_new or terms >= _MANY:
                doubts.append(say([row], "was read as data, but holds the sums of the other rows"))
        elif is_new and (word := _WORD.match(label)) and (word["k0"] or (row and word[0] == label)):
            doubts.append(say([row], "was read as data, but may sum up other rows"))
    return f"{doubts[0]}." if doubts else ""


def _is_text(cell: str) -> bool:
    return cell[:1].isalpha() or cell[-1:].isalpha() or cell == "∑"


def _label(cells: list[str]) -> str:
    texts = [c for c in cells if _is_text(c) and c.lower() not in ("true", "false", "na")]
    return next(filter(_WORD.search, texts), texts[0] if texts else "")


def _rows_by_label(table: Table) -> dict[str, list[int]]:
    """The rows of each label that has a word for a summary, unless every row has that label."""
    texts = {cell for _, cells in table.body for cell in cells if _is_text(cell)}
    labels, named = set(filter(_WORD.search, texts)), dict[str, list[int]]()
    for row, (_, cells) in enumerate(table.body if labels else ()):
        for label in sorted(labels.intersection(cells)):
            named.setdefault(label, []).append(row)
    return {label: rows for label, rows in named.items() if len(rows) < len(table.body)}


def _borne_out(named: dict[str, list[int]], columns: Named) -> list[int]:
    """The rows that hold what their labels say. A label must do so wherever it stands."""
    marked = np.unique([row for rows in named.values() for row in rows]).astype(int)
    found, weight, labels = set[int](), 0.0, list(named)
    for label in dict.fromkeys(labels[:_MOST_TRIED] + labels[-_MOST_TRIED:]):
        rows = named[label]
        for word in _WORD.finditer(label):
            kind = _KINDS[int(str(word.lastgroup)[1:])]
            holds = (_hold(kind, values, rows, marked) for values in columns.values())
            if _NEVER_DATA.fullmatch(label) or any(holds):
                found, weight = found | set(rows), weight + kind.weight
    return sorted(found) if weight >= 1 else []


def _hold(kind: _Kind, values: Array, rows: list[int], marked: Array) -> bool:
    def holds(row: int, blocks: Iterable[Array], fewest: int) -> bool:
        enough = (block for block in blocks if np.count_nonzero(block) >= fewest)
        return any(_is_shown(values[row], each, b) for b in enough for each in kind.figures(b))

    others = np.delete(values, rows)
    if not rows[1:]:
        # A total may be sorted in among the rows. Other summaries of all stand at an end.
        ordinary = np.setdiff1d(np.arange(len(values)), marked)
        is_within = ordinary.size and ordinary[0] < rows[0] < ordinary[-1]
        whole = [] if is_within and kind is not _KINDS[0] else [values[ordinary], others]
        return holds(rows[0], [*_neighbours(values, rows[0], marked), *whole], 1)
    # The margin of a table in long form has a row for each column.
    is_margin = kind is _KINDS[0] and np.count_nonzero(others) >= 2 * len(rows)
    return (is_margin and _is_sum(values[rows].sum(), others)) or all(
        holds(row, _neighbours(values, row, marked), 2) for row in rows
    )


def _neighbours(values: Array, row: int, marked: Array) -> Iterator[Array]:
    """The ordinary rows just above a row, and those just below it."""
    first = last = int(marked.searchsorted(row))
    while first and marked[first - 1] == marked[first] - 1 and last - first < len(_KINDS):
        first -= 1  # Several summaries may stand under one block.
    yield values[marked[first - 1] + 1 if first else 0 : marked[first]]
    yield values[row + 1 : marked[last + 1] if last + 1 < len(marked) else None]


def _unnamed_subtotals(table: Table, columns: Named) -> list[int]:
    """Rows that end a run of one label, with none or a longer one, if each has the run's sums."""
    firsts, found, start = [cells[0] for _, cells in table.body], [], 0
    for row, label in enumerate(firsts):
        if row < start or label == (group := firsts[start]):
            continue
        if group and (not label or label.startswith(f"{group} ") or label.endswith(f" {group}")):
            if not all(_is_sum(v[row], v[start:row]) for v in columns.values()):
                return []
            found += [row] * int(row - start > 1)
            start = row + 1
        else:
            start = row
    return found if found[1:] else []


def _outline(table: Table, columns: Named) -> list[int]:
    """A pivot table is all groups, each with its sums just above it or just below, under any label.

    A sum's row then lacks a cell that the others have, or the sums are too large for chance.
    """
    if not any(_is_text(cell) for _, cells in table.body[:2] for cell in cells):
        return []
    places = np.arange(len(table.body))
    for order in places, places[::-1]:
        ordered = [values[order] for values in columns.values()]
        heads = _heads(ordered[0])
        groups = list(pairwise([*heads, len(order)]))
        sums = [ordered[0][a] for a, b in groups if np.count_nonzero(ordered[0][a + 1 : b]) > 1]
        if len(sums) < 2 or not all(
            _is_sum(v[a], v[a + 1 : b]) for v in ordered[1:] for a, b in groups
        ):
            continue
        filled = np.array([sum(map(bool, table.body[row][1])) for row in order])
        is_marked = filled[heads].max() < np.delete(filled, heads).min()
        unit = 1 if np.all(ordered[0] == ordered[0].round()) else 10
        if is_marked or np.log(unit * np.array(sums)).sum() >= np.log(_TELLING_PRODUCT):
            return sorted(order[heads].tolist())
    return []


def _heads(values: Array) -> list[int]:
    """The rows that each hold the sum of those up to the next, if that accounts for every row."""
    if not np.all((values >= 0) & np.isfinite(values)):
        return []
    # A group ends where its rows reach the sum, and takes in any zeros after that.
    running, places = values.cumsum(), np.arange(len(values))
    slack = 1e-12 * running[-1]
    ends = running.searchsorted(running + values + slack, "right")
    fits = (ends > places + 1) & (running[ends - 1] >= running + values - slack)
    heads, head = [], 0
    while head < len(values) and fits[head]:
        heads.append(head)
        head = int(ends[head])
    return heads if head == len(values) else []


def _is_sum(value: float, terms: Array) -> bool:
    """Fractions may have been rounded after they were added."""
    is_whole = value == np.round(value) and np.all(terms == terms.round())
    return bool(np.isclose(value, terms.sum(), rtol=0 if is_whole else 2e-3, atol=0))


def _is_shown(value: float, figure: float, block: Array) -> bool:
    """Whether the value is the figure, to the digits that it has. One digit must be exact."""
    if figure == block.sum():
        return _is_sum(value, block)
    if not np.isfinite(value) or (value == round(value) and abs(value) < 10):
        return bool(np.isclose(value, figure))
    place = min(0, int(Decimal(f"{value:.12g}").as_tuple().exponent))
    return bool(np.isclose(value, figure, rtol=1e-9, atol=0.5 * 10.0**place))
