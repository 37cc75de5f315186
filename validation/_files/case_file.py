"""Case files: TOML with `family`, `prior`, `data`, and optionally `name` and `steps`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError, Mixture, Prior
from validation import _exact
from validation._case import Case
from validation._catalogue.families import FAMILIES, Entry, Quantity, find_family
from validation._exact import Array
from validation._files.tables import read_columns
from validation._files.text import read_text

MOST_BYTES = 5_000_000
MOST_NESTING = 8
MOST_COMPONENTS = 200


def load_case(path: str | PathLike[str]) -> Case:
    """Read a case file. Anything wrong with it raises `InputError`, naming the file and field."""
    file = Path(path)
    try:
        document = tomllib.loads(read_text(file, MOST_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(file), f"is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(str(file), "is nested too deeply") from None
    with within(f"{file}: "):
        return parse_case(document, file.parent, file.stem)


def parse_case(document: dict[str, Any], folder: Path = Path(), name: str | None = None) -> Case:
    top = _table("case", document)
    _exact.require_keys(top, ["family", "prior", "data"], ["name", "steps"], of="a case")
    entry = find_family(top["family"])
    name = top.get("name", name)
    if not isinstance(name, str | None):
        raise InputError("name", "must be text")
    prior = _parse_prior(entry, top["prior"], "prior", depth=0)
    if len(_exact.leaves(prior)) > MOST_COMPONENTS:
        raise InputError("prior", f"has more than {MOST_COMPONENTS} components")
    table = _table("data", top["data"])
    with within("data."):
        data = _parse_data(entry, table, folder)
        case = Case(prior, **data, name=name)
    return Case(prior, **data, name=name, steps=top["steps"]) if "steps" in top else case


def case_document(case: Case) -> dict[str, Any]:
    """What `parse_case` reads back as the same case."""
    data = {
        key: _plain(values[0] if key != "y" and len(set(values)) == 1 else values)
        for key, values in case.data.items()
    }
    document = {"name": case.name, "family": case.family, "prior": _prior_document(case.prior)}
    return document | ({"steps": list(case.steps)} if case.steps else {}) | {"data": data}


@contextmanager
def within(prefix: str) -> Iterator[None]:
    """Put a place before the field of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(prefix + error.field, error.problem) from None


def _table(field: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(field, "must be a table, such as { key = value }")
    lowered = {key.lower(): item for key, item in value.items()}
    if len(lowered) < len(value):
        raise InputError(field, "has two keys that differ only in letter case")
    return lowered


def _parse_prior(entry: Entry, value: object, field: str, depth: int) -> Prior:
    if not isinstance(value, list):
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
            nested = _parse_prior(entry, table["components"], f"{place}.components", depth + 1)
            components.append(nested)
        else:
            components.append(_parse_single(entry, table, place))
        _exact.positive(f"{place}.weight", weights[-1])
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
        _exact.require_keys(table, entry.prior, of=f"a {entry.name} prior")
        return entry.formula(
            **{
                key: _number(key, table[key], axes=int(quantity is Quantity.SHAPES))
                for key, quantity in entry.prior.items()
            }
        )


def _fitting(entry: Entry, table: dict[str, Any]) -> Entry:
    """Another family, if the keys are exactly its and none of them is this family's."""
    others = (other for other in FAMILIES.values() if other.prior.keys() == table.keys())
    return next(others, entry) if table.keys().isdisjoint(entry.prior) else entry


def _number(field: str, value: object, axes: int) -> Array:
    array = _exact.numbers(field, value)
    if array.ndim != axes or isinstance(value, bool):
        raise InputError(field, "must be a list of numbers" if axes else "must be one number")
    return array


def _parse_data(entry: Entry, table: dict[str, Any], folder: Path) -> dict[str, Any]:
    required, optional = _exact.data_keys(entry.formula)
    _exact.require_keys(table, required, [*optional, "file", "decimal"], of=f"{entry.name} data")
    file, decimal = table.pop("file", None), table.pop("decimal", None)
    named = {key: value for key, value in table.items() if _names_columns(value)}
    if file is None:
        for key in named:
            raise InputError(key, "must be numbers; to name a column, also give data.file")
        return table
    if not isinstance(file, str) or "y" not in named:
        raise InputError("file", 'must be a path, and y must then name a column: y = "successes"')
    if decimal not in (None, ".", ","):
        raise InputError("decimal", 'must be "." or ","')
    wanted = [name for value in named.values() for name in np.atleast_1d(value).tolist()]
    with within("file: "):
        columns = read_columns(folder / file, wanted, decimal)
    return table | {
        key: columns[value] if isinstance(value, str) else np.stack([columns[v] for v in value], -1)
        for key, value in named.items()
    }


def _names_columns(value: object) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(isinstance(item, str) for item in items)


def _prior_document(prior: Prior) -> Any:
    if not isinstance(prior, Mixture):
        return {key: _plain(value) for key, value in _exact.hyperparameters(prior).items()}
    return [
        {"weight": float(f"{weight:.14g}")}
        | ({"components": _prior_document(c)} if isinstance(c, Mixture) else _prior_document(c))
        for weight, c in zip(prior.weights, prior.components, strict=True)
    ]


def _plain(values: Array) -> Any:
    whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
    return (values.astype(np.int64) if whole else values).tolist()
