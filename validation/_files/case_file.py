"""Case files: TOML with `family`, `prior`, `data`, and optionally `name` and `steps`."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from analytic import InputError, Mixture, PointMass, Prior
from validation._core import inputs
from validation._core.arrays import Array
from validation._files.data_files import Layout, read_columns
from validation._files.tables import MOST_ROWS
from validation._files.text import read_document
from validation._files.versions import require_known_format
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import Entry
from validation._references.families import FAMILIES, find_family

MOST_BYTES = 5_000_000
MOST_NESTING = 8
MOST_COMPONENTS = 200
MOST_VALUES = 10_000
FORMAT_VERSION = 1
_TABLE_KEYS = "file", "decimal", "columns", "sheet", "frequency", "totals"


def load_case(path: str | PathLike[str]) -> Case:
    """Read a case file. Anything wrong with it raises `InputError`, naming the file and field."""
    file = Path(path)
    try:
        document = tomllib.loads(read_document(file, MOST_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(file), f"is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(str(file), "is nested too deeply") from None
    with within(f"{file}: "):
        return parse_case(document, file.parent, file.stem)


def parse_case(document: dict[str, Any], folder: Path = Path(), name: str | None = None) -> Case:
    top = _table("case", document)
    require_known_format(top.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
    inputs.require_keys(top, ["family", "prior", "data"], ["name", "steps"], of="a case")
    entry = find_family(top["family"])
    name = top.get("name", name)
    if not isinstance(name, str | None):
        raise InputError("name", "must be text")
    prior = _parse_prior(entry, top["prior"], "prior", 0, count(1))
    table = _table("data", top["data"], priors.data_axes(entry.formula))
    with within("data."):
        data = _parse_data(entry, table, folder)
        case = Case(prior, **data, name=name)
    return Case(prior, **data, name=name, steps=top["steps"]) if "steps" in top else case


def case_document(case: Case) -> dict[str, Any]:
    """What `parse_case` reads back as the same case."""
    data = {
        key: _plain(values[0] if key != "y" and len(np.unique(values, axis=0)) == 1 else values)
        for key, values in case.data.items()
    }
    document = {"name": case.name, "family": case.family, "prior": _prior_document(case.prior)}
    return document | ({"steps": list(case.steps)} if case.steps else {}) | {"data": data}


def case_text(document: dict[str, Any]) -> str:
    """TOML, with each row of numbers on one line."""
    row = re.compile(r"\[\n((?: +[-+.\de]+,\n)+) *\]")
    return row.sub(lambda found: f"[{' '.join(found[1].split())[:-1]}]", tomli_w.dumps(document))


@contextmanager
def within(prefix: str) -> Iterator[None]:
    """Put a place before the field of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(prefix + error.field, error.problem) from None


def _table(field: str, value: object, keys: Iterable[str] = ()) -> dict[str, Any]:
    """With its keys in lower case, or as they are spelt in `keys`."""
    if not isinstance(value, dict):
        raise InputError(field, "must be a table, such as { key = value }")
    spelt = {key.lower(): key for key in keys}
    lowered = {spelt.get(key.lower(), key.lower()): item for key, item in value.items()}
    if len(lowered) < len(value):
        raise InputError(field, "has two keys that differ only in letter case")
    return lowered


def _parse_prior(
    entry: Entry, value: object, field: str, depth: int, leaves: Iterator[int]
) -> Prior:
    if not isinstance(value, list):
        if next(leaves) > MOST_COMPONENTS:
            raise InputError("prior", f"has more than {MOST_COMPONENTS} components")
        return _parse_single(entry, _table(field, value), field)
    if depth == MOST_NESTING:
        raise InputError("prior", f"nests mixtures more than {MOST_NESTING} deep")
    if not 0 < len(value) <= MOST_COMPONENTS:
        raise InputError(field, f"must have from 1 to {MOST_COMPONENTS} components")
    tables = [_table(f"{field}[{index}]", item) for index, item in enumerate(value)]
    weighted = any("weight" in table for table in tables)
    components, weights = [], []
    for index, table in enumerate(tables):
        place = f"{field}[{index}]"
        if weighted and "weight" not in table:
            raise InputError(f"{place}.weight", "missing; weight every component, or none")
        weights.append(_number(f"{place}.weight", table.pop("weight", 1.0), axes=0))
        if set(table) == {"components"}:
            nested = _parse_prior(
                entry, table["components"], f"{place}.components", depth + 1, leaves
            )
            components.append(nested)
        else:
            components.append(_parse_prior(entry, table, place, depth + 1, leaves))
        inputs.positive(f"{place}.weight", weights[-1])
    with within(f"{field}: "):
        return Mixture(components, weights)


def _parse_single(entry: Entry, table: dict[str, Any], field: str) -> Prior:
    with within(f"{field}."):
        own = find_family(table.pop("family")) if "family" in table else _fitting(entry, table)
        if own is not entry:
            raise InputError(
                "family" if own.prior.keys() == entry.prior.keys() else next(iter(table), "family"),
                f"belongs to {own.name}, but the case is {entry.name}; families cannot be mixed",
            )
        parameters = priors.parameter_axes(entry.formula)
        is_point = bool(table) and table.keys() <= parameters.keys()
        keys = parameters if is_point else priors.prior_axes(entry.formula)
        inputs.require_keys(
            table, keys, of=f"a {entry.name} {'point mass' if is_point else 'prior'}"
        )
        values = {key: _number(key, table[key], axes) for key, axes in keys.items()}
        return PointMass(entry.formula, **values) if is_point else entry.formula(**values)


def _fitting(entry: Entry, table: dict[str, Any]) -> Entry:
    """Another family, if the keys are exactly its and none of them is this family's."""
    others = (other for other in FAMILIES.values() if other.prior.keys() == table.keys())
    return next(others, entry) if table.keys().isdisjoint(entry.prior) else entry


def _number(field: str, value: object, axes: int) -> Array:
    array = inputs.numbers(field, value)
    if array.ndim != axes or isinstance(value, bool):
        expected = ["one number", "a list of numbers", "a matrix: a list of rows"]
        raise InputError(field, f"must be {expected[axes]}")
    if array.size > MOST_VALUES:
        raise InputError(field, f"has {array.size:,} values; the limit is {MOST_VALUES:,}")
    return array


def _parse_data(entry: Entry, table: dict[str, Any], folder: Path) -> dict[str, Any]:
    required, optional = priors.data_keys(entry.formula)
    unnamed = "file" in table and "y" not in table
    table = table | {"y": "y"} if unnamed else table
    inputs.require_keys(table, required, [*optional, *_TABLE_KEYS], of=f"{entry.name} data")
    options = {key: table.pop(key) for key in _TABLE_KEYS if key in table}
    named = {key: value for key, value in table.items() if _column_names(value)}
    if "file" not in options:
        for key in named:
            raise InputError(key, "must be numbers; to name a column, also give data.file")
        for key in options:
            raise InputError(key, "describes a table, so it needs data.file")
        return table
    if "y" not in named:
        raise InputError("file", 'must be a path, and y must then name a column: y = "successes"')
    layout, frequency = _layout(options), options.get("frequency")
    wanted = [name for value in [*named.values(), frequency] for name in _column_names(value)]
    with within("file: "):
        alone = unnamed and len(wanted) == 1
        columns = read_columns(folder / options["file"], wanted, layout, or_only=alone)
    if frequency is not None:
        columns = _repeated(columns, columns[frequency])
    return table | {key: _from_columns(key, value, columns) for key, value in named.items()}


def _layout(options: dict[str, Any]) -> Layout:
    for key in "file", "sheet", "frequency":
        if not isinstance(options.get(key, ""), str):
            raise InputError(key, "must be text, in quotes")
    if options.get("decimal") not in (None, ".", ","):
        raise InputError("decimal", 'must be "." or ","')
    header = options.get("columns", [])
    if not isinstance(header, list) or _column_names(header) != header:
        raise InputError("columns", 'must be a list of names, such as ["y", "n"]')
    if not isinstance(options.get("totals", False), bool):
        raise InputError("totals", "must be true or false")
    return Layout(options.get("decimal"), header, options.get("sheet"), options.get("totals"))


def _repeated(columns: dict[str, Array], frequencies: Array) -> dict[str, Array]:
    times = inputs.counts("frequency", frequencies)
    if times.sum() > MOST_ROWS:
        raise InputError("frequency", f"adds up to {times.sum():,.0f}; the limit is {MOST_ROWS:,}")
    if any(values.shape[:1] != times.shape for values in columns.values() if values.ndim):
        raise InputError("frequency", "must have one value for each row")
    return {k: v.repeat(times.astype(int), 0) if v.ndim else v for k, v in columns.items()}


def _column_names(value: object) -> list[str]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]


def _from_columns(key: str, value: str | list[object], columns: dict[str, Array]) -> Array:
    """A number among the names is a constant column, such as an intercept's."""
    if isinstance(value, str):
        return columns[value]
    each = [columns[item] if isinstance(item, str) else _number(key, item, 0) for item in value]
    if len({values.shape for values in each} - {()}) > 1:
        raise InputError(key, "names columns of unequal length")
    return np.stack(np.broadcast_arrays(*each), -1)


def _prior_document(prior: Prior) -> Any:
    if not isinstance(prior, Mixture):
        return {key: _plain(value) for key, value in priors.hyperparameters(prior).items()}
    return [
        {"weight": float(f"{weight:.14g}")}
        | ({"components": _prior_document(c)} if isinstance(c, Mixture) else _prior_document(c))
        for weight, c in zip(prior.weights, prior.components, strict=True)
    ]


def _plain(values: Array) -> Any:
    whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
    return (values.astype(np.int64) if whole else values).tolist()
