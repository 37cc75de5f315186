"""Files of draws: NetCDF, npz, and text tables, CmdStan's among them."""

import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._files import cmdstan
from validation._files.tables import MOST_BYTES, Table, find_table
from validation._files.text import read_text

MOST_NUMBERS = 20_000_000  # in one variable of a NetCDF or npz file
_CHAIN = "chain", ".chain", "chain__", "chain_id"
_ORDER = "draw", ".draw", "draw__", "iteration", ".iteration", "iter", "iter__"
_INDEXED = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*)\.?)", re.ASCII)
_FROM_ARVIZ = re.compile(r"\('(?:posterior', ')?([^']+)'.*\)")  # as to_dataframe() names them
_LABELLED = (-1,)  # stands for an index that is not a number


def read_draws_file(
    path: Path, names: Collection[str], optional: Collection[str]
) -> dict[str, Any]:
    """Every variable's name, and the arrays of those that are asked for."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".gz", ".zip", ".xlsx", ".rds", ".pkl"):
        raise InputError(str(path), "must be an uncompressed text table, a .nc or a .npz file")
    if suffix not in (".nc", ".nc4", ".netcdf", ".cdf", ".npz"):
        return read_table(read_text(path, MOST_BYTES), str(path), names, optional)
    wanted = {*names, *(optional if suffix == ".npz" else _only_logs(optional))}
    try:
        with path.open("rb"):
            return _read_npz(path, wanted) if suffix == ".npz" else _read_netcdf(path, wanted)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(str(path), f"cannot be read: {error.strerror}") from None
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        kind, cause = "npz" if suffix == ".npz" else "NetCDF", str(error).partition("\n")[0]
        raise InputError(
            str(path), f"is cut off, or is no {kind} file of numbers: {cause}"
        ) from None


def _only_logs(weights: Collection[str]) -> list[str]:
    """In the output of MCMC, a plain `weight` is one of the model's variables."""
    return [name for name in weights if "log" in name]


def _is_wanted(name: object, wanted: Collection[str]) -> bool:
    return name in wanted or str(name).rpartition("::")[2] in wanted


def _read_npz(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        sizes = {item.filename.removesuffix(".npy"): item.file_size for item in archive.infolist()}
    with np.load(path, allow_pickle=False) as arrays:
        return {
            name: _limited(path, name, size // 8) or arrays[name]
            if _is_wanted(name, wanted)
            else None
            for name, size in sizes.items()
        }


def _read_netcdf(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    import xarray

    with xarray.open_datatree(path, engine="h5netcdf") as tree:
        if "posterior" not in tree.children and not tree.data_vars:
            raise InputError(str(path), f"has no posterior group, only {', '.join(tree.children)}")
        return {
            str(name): _limited(path, name, v.size) or v.load()
            if _is_wanted(name, wanted)
            else None
            for name, v in tree.children.get("posterior", tree).data_vars.items()
        }


def _limited(path: Path, name: object, count: int) -> bool:
    if count > MOST_NUMBERS:
        raise InputError(str(path), f"{name} has more than the limit of {MOST_NUMBERS:,} numbers")
    return False


def split_name(column: str) -> tuple[str, tuple[int, ...]]:
    """`theta.1`, `theta[1]` and `a::theta[1]` are all ("theta", (1,))."""
    column = inner[1] if (inner := _FROM_ARVIZ.fullmatch(column)) else column
    found = _INDEXED.fullmatch(column)
    base, digits = (found[1], found[2] or found[3]) if found else (column, "")
    numbers = tuple(map(int, re.findall(r"\d+", digits)))
    return base.rpartition("::")[2], _LABELLED if re.search(r"[^\d,. ]", digits) else numbers


def read_table(text: str, source: str, names: Collection[str], optional: Collection[str]) -> Named:
    try:
        is_stan = cmdstan.is_output(text)
        table = find_table(
            cmdstan.kept_draws(text) if is_stan else text,
            [split_name(name)[0] for name in names],
            lambda cell: split_name(cell)[0],
        )
        if not table.body:
            raise ValueError("has a header but no draws")
        if len(table.body[-1][1]) < len(table.header):
            raise ValueError(f"is cut off in line {table.body[-1][0]}")
        return _from_table(table, [*names, *(_only_logs(optional) if is_stan else optional)])
    except ValueError as error:
        advice = ". If yours has another name, give params (--param)" * ("no column" in str(error))
        raise InputError(source, f"{error}{advice}") from None


def _from_table(table: Table, names: list[str]) -> Named:
    spelt = {split_name(name)[0].casefold(): split_name(name)[0] for name in names}
    exactly = {split_name(cell)[0] for cell in table.header}
    columns = {}
    for cell in table.header:
        base, index = split_name(cell)
        name = base if base in spelt.values() else spelt.get(base.casefold())
        if name and (name == base or name not in exactly):
            columns[cell] = name, index
    order = next((cell for cell in table.header if cell.casefold() in _ORDER), None)
    chain = next((cell for cell in table.header if cell.casefold() in _CHAIN), None)
    numbers = table.numbers([*columns, *filter(None, [order])], non_finite=True)
    rows = _rows(table.texts(chain) if chain else [""] * len(table.body), numbers.get(order or ""))
    return gather({cell: numbers[cell][rows] for cell in columns}, columns)


def _rows(chains: list[str], order: Array | None) -> Array:
    """chains × draws: the row of each draw."""
    labels = np.array(chains)
    if "" in chains and any(chains):
        raise ValueError(f"draw {chains.index('') + 1} has an empty chain cell")
    each = [np.flatnonzero(labels == label) for label in dict.fromkeys(chains)]
    if order is not None:
        if len(each) == 1 and len(np.unique(order)) < len(order):
            # With no chain column, a count that starts again marks the next chain.
            each = np.split(each[0], np.flatnonzero(np.diff(order) < 0) + 1)
        each = [rows[order[rows].argsort(kind="stable")] for rows in each]
    if len(lengths := {len(rows) for rows in each}) > 1:
        raise ValueError(
            f"has chains of {min(lengths):,} and of {max(lengths):,} draws; was it cut off?"
        )
    return np.array(each)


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
