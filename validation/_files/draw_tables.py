"""Draws in a table: which columns make a variable, and which rows a chain."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.contracts import Axis
from validation._files.frames import Frame
from validation._files.tables import Table

# The first names are reserved by Stan and by R's posterior. The plain ones may be variables.
_CHAIN = ".chain", "chain__", "chain", "chain_id"
_ORDER = ".iteration", "iter__", ".draw", "draw__", "draw", "iteration", "iter"
_INDEXED = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*)\.?)", re.ASCII)
_FROM_ARVIZ = re.compile(r"\('(?:posterior', ')?([^']+)'.*\)")  # as to_dataframe() names them
_LABELS_FROM_ARVIZ = re.compile(r"\(.*\]', (.+)\)")
_LABELLED = (-1,)  # stands for an index that is not a number


def split_name(column: str) -> tuple[str, tuple[int, ...]]:
    """`theta.1`, `theta[1]` and `a::theta[1]` are all ("theta", (1,))."""
    column = inner[1] if (inner := _FROM_ARVIZ.fullmatch(column)) else column
    found = _INDEXED.fullmatch(column)
    base, digits = (found[1], found[2] or found[3]) if found else (column, "")
    numbers = tuple(map(int, re.findall(r"\d+", digits)))
    return base.rpartition("::")[2], _LABELLED if re.search(r"[^\d,. ]", digits) else numbers


def has_a_chain_column(header: Sequence[str], names: Collection[str]) -> bool:
    return any(cell.casefold() in _CHAIN and cell not in names for cell in header)


def from_labelled_columns(
    columns: Mapping[str, Any], name: str, axes: Sequence[Axis]
) -> Array | None:
    """Columns such as `p[treated]` and `p[control]` as one array, in the order of the model's."""
    if not axes or not all(labels := [axis.labels or () for axis in axes]):
        return None
    own = [cell for cell in columns if isinstance(cell, str) and split_name(cell)[0] == name]
    # ArviZ gives the labels after the index. Otherwise numbers that make an array are positions.
    texts = {cell: m[1] for cell in own if (m := _LABELS_FROM_ARVIZ.fullmatch(cell))}
    if not texts and name not in columns:
        texts = {cell: m[2] for cell in own if (m := _INDEXED.fullmatch(cell)) and m[2]}
    found = {
        tuple(part.strip(" '\"") for part in text.split(",")): columns[cell]
        for cell, text in texts.items()
    }
    wanted = [tuple(map(str, each)) for each in product(*labels)]
    if found.keys() != set(wanted) or any(found[each] is None for each in wanted):
        return None
    stacked = np.stack([found[each] for each in wanted], -1)
    return stacked.reshape(*stacked.shape[:-1], *map(len, labels))


def chains_of(table: Table | Frame, names: Collection[str], one_chain: bool = False) -> list[Named]:
    """Arrays of chains × draws. Chains of unequal length each get their own."""
    spelt = {split_name(name)[0].casefold(): split_name(name)[0] for name in names}
    exactly = {split_name(cell)[0] for cell in table.header}
    columns = {}
    for cell in table.header:
        base, index = split_name(cell)
        name = base if base in spelt.values() else spelt.get(base.casefold())
        if name and (name == base or name not in exactly):
            columns[cell] = name, index
    spare = {} if one_chain else {c.casefold(): c for c in table.header if c not in columns}
    order = next((spare[name] for name in _ORDER if name in spare), None)
    chain = next((spare[name] for name in _CHAIN if name in spare), None)
    numbers = table.numbers([*columns, *filter(None, [order])], non_finite=True)
    each = [np.arange(len(next(iter(numbers.values()))))]
    if chain:
        each = _by_label(table.texts(chain)) or each
    if order:
        each = _in_order(each, numbers[order])
    blocks = [np.array(each)] if len(set(map(len, each))) == 1 else [rows[None] for rows in each]
    return [gather({cell: numbers[cell][rows] for cell in columns}, columns) for rows in blocks]


def _by_label(labels: list[str]) -> list[Array]:
    """The rows of each chain. There are none if the labels are fractions, and so a variable."""
    if "" in labels and any(labels):
        raise ValueError(f"draw {labels.index('') + 1} has an empty chain cell")
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    if 2 * len(rows) > len(labels) and any(re.match(r"-?\d+[.,]\d*[1-9]", each) for each in rows):
        return []
    return [np.array(each) for each in rows.values()]


def _in_order(chains: list[Array], count: Array) -> list[Array]:
    """A column that does not count the draws is a variable of the model, and orders nothing."""
    if not np.all(np.isfinite(count) & (count == count.round())):
        return chains
    # With no chain column, a count that starts again marks the next chain.
    runs = np.split(chains[0], np.flatnonzero(np.diff(count[chains[0]]) <= 0) + 1)
    if len(chains) == 1 and all(len(r) > 2 and count[r[0]] == count[0] for r in runs):
        return runs
    ordered = [rows[count[rows].argsort(kind="stable")] for rows in chains]
    steps = np.concatenate([np.diff(count[rows]) for rows in ordered])
    # A count has no ties, and its steps are alike but where rows were taken out.
    is_count = steps.size and steps.min() > 0 and np.median(steps) == steps.min()
    return ordered if is_count else chains


def gather(columns: Named, places: Mapping[str, tuple[str, tuple[int, ...]]]) -> Named:
    """Each column under its own name and as `theta[1]`, and a variable's columns as one array."""
    found, parts = dict(columns), dict[str, dict[tuple[int, ...], Array]]()
    for cell, (name, index) in places.items():
        if index == _LABELLED:
            continue
        if index in parts.setdefault(name, {}):
            raise ValueError(f"has two columns for {name}{list(index) or ''}")
        parts[name][index] = found[f"{name}{list(index) or ''}"] = columns[cell]
    for name, entries in parts.items():
        if () in entries or len({len(index) for index in entries}) > 1:
            continue
        indices = np.array(sorted(entries))
        shape = tuple(np.ptp(indices, axis=0) + 1)
        # A variable that lacks some of its columns has no array.
        if prod(shape) == len(entries) and indices.min(0).max() <= 1:
            stacked = np.stack([entries[index] for index in sorted(entries)], -1)
            found[name] = stacked.reshape(*stacked.shape[:2], *shape)
    return found
