"""Tell a file of draws by its name, and read the variables that are wanted."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._core import inputs
from validation._files import array_files, cmdstan, coda, json_draws
from validation._files.draw_tables import chains_of, gather, has_a_chain_column, split_name
from validation._files.frames import Frame, as_frame, read_parquet
from validation._files.model_data import read_json
from validation._files.tables import MOST_BYTES, MissingColumn, Table, find_table, key, with_header
from validation._files.text import format_suffix, read_text

# These are taken as weights, unless the user names others or "none". In the output of MCMC, a
# plain `weight` is one of the model's variables.
WEIGHTS = "weight", "weights"
LOG_WEIGHTS = "log_weight", "log_weights", ".log_weight"

_FORMATS = (
    "Draws are read from text tables and from .nc, .zarr, .h5, .parquet, .json, .npz and .npy files"
)
NETCDF = ".nc", ".nc4", ".netcdf", ".cdf"
_UNREAD = ".zip", ".xlsx", ".rds", ".pkl"


@dataclass(frozen=True)
class Block:
    """Chains of one length, by the user's names. A variable that is not wanted may be None."""

    variables: Mapping[str, Any]
    weight_names: tuple[str, ...] = LOG_WEIGHTS  # those that are used unasked
    unnamed: bool = False  # whether all the coordinates are in one array, `x`
    is_in_order: bool = False  # whether the source itself tells its chains apart
    columns: Sequence[str] = ()  # a table's whole header


def read_draws_file(path: Path, names: Collection[str]) -> list[Block]:
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(str(path), f"is in a format that is not read. {_FORMATS}")
    if suffix == ".npy":
        array = array_files.read_npy(path)
        if fields := array.dtype.names:
            return [Block({name: array[name] for name in fields}, WEIGHTS + LOG_WEIGHTS)]
        return [Block({"x": array}, unnamed=True)]
    if suffix == ".npz":
        found = array_files.read_npz(path, {*names, *WEIGHTS, *LOG_WEIGHTS})
        return [Block(found, WEIGHTS + LOG_WEIGHTS)]
    if suffix in (".h5", ".hdf5", ".hdf") and (walkers := array_files.read_emcee(path)) is not None:
        return [Block({"x": walkers}, unnamed=True)]
    if suffix in (*NETCDF, ".h5", ".hdf5", ".hdf"):
        return [Block(array_files.read_netcdf(path, {*names, *LOG_WEIGHTS}))]
    if array_files.is_zarr(path):
        return [Block(array_files.read_zarr(path, {*names, *LOG_WEIGHTS}))]
    if format_suffix(path) == ".json":
        return _from_json(path, names)
    if suffix in (".parquet", ".pq"):
        return read_frame(read_parquet(path), str(path), names)
    with _reading(str(path)):
        return _read_text(path, read_text(path, MOST_BYTES, _FORMATS), names)


def read_frame(frame: Frame, source: str, names: Collection[str]) -> list[Block]:
    with _reading(source):
        present = {key(split_name(cell)[0]) for cell in frame.header}
        if missing := [name for name in names if key(split_name(name)[0]) not in present]:
            raise MissingColumn(f"has no column {missing[0]!r}; found {frame.header[:20]}")
        if frame.columns[0].empty:
            raise ValueError("has no draws")
        return _blocks(frame, names)


def read_mapping(source: Mapping[str, Any], origin: str) -> Mapping[str, Any]:
    """Keys such as `b[1]` and `b[2]` make one variable, as the columns of a table do."""
    places = {k: split_name(k) for k in source if isinstance(k, str) and split_name(k)[1]}
    if not (places := {k: place for k, place in places.items() if place[0] not in source}):
        return source
    columns = {k: np.atleast_2d(inputs.numbers(k, source[k])) for k in places}
    for k, (name, _) in places.items():
        first = next(other for other in places if places[other][0] == name)
        if columns[k].shape != columns[first].shape:
            sizes = f"{np.shape(source[k])}, and {first} has {np.shape(source[first])}"
            raise InputError(k, f"has shape {sizes}")
    with _reading(origin):
        return {
            **source,
            **gather(columns, {k: p for k, p in places.items() if columns[k].ndim == 2}),
        }


def _from_json(path: Path, names: Collection[str]) -> list[Block]:
    """It may hold arrays by name, a list with an object for each draw, or what ArviZ writes."""
    document = read_json(path)
    if isinstance(document, list) and document and all(isinstance(r, dict) for r in document):
        if any(row.keys() != document[0].keys() for row in document):
            raise InputError(str(path), "has draws that do not all hold the same names")
        document = {name: [row[name] for row in document] for name in document[0]}
    if groups := json_draws.read_groups(path, document):
        return [Block(groups["posterior"])]
    if not isinstance(document, dict) or not any(isinstance(v, list) for v in document.values()):
        forms = "arrays by name, a list with an object for each draw, or ArviZ's to_json()"
        raise InputError(str(path), f"is JSON, but holds no draws. Give {forms}")
    if has_a_chain_column([*document], names):
        import pandas

        with _reading(str(path)):
            return read_frame(as_frame(pandas.DataFrame(_flat(document))), str(path), names)
    return [Block(read_mapping(document, str(path)))]


def _flat(columns: dict[str, Any]) -> dict[str, Any]:
    """A column for each entry of each variable."""
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    return {
        f"{name}{[*index] or ''}": values[:, *index]
        for name, values in arrays.items()
        for index in np.ndindex(values.shape[1:])
        if values.ndim
    }


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MissingColumn as error:
        # The option for a table with no header belongs to case files.
        problem = str(error).removesuffix(", or name its columns in data.columns")
        advice = "If yours has another name, give params (--param)"
        raise InputError(source, f"{problem}. {advice}") from None
    except ValueError as error:
        raise InputError(source, str(error).removesuffix(", there or in data.columns")) from None


def _read_text(path: Path, text: str, names: Collection[str]) -> list[Block]:
    if coda.is_chain(path, text):
        return [Block(coda.read_chain(path, text, names), is_in_order=True)]
    if coda.is_index(path):
        raise ValueError("is CODA's index; give the chain files, and it is found beside them")
    if header := _getdist_header(path, text):
        if missing := [
            n for n in names if split_name(n)[0] not in {split_name(c)[0] for c in header}
        ]:
            raise MissingColumn(f"has no column {missing[0]!r}; its .paramnames has {header[2:22]}")
        table = with_header(text, header, [])
    else:
        table = find_table(
            cmdstan.kept_draws(text) if cmdstan.is_output(text) else text,
            [split_name(name)[0] for name in names],
            lambda cell: split_name(cell)[0],
        )
    if not table.body:
        raise ValueError("has a header but no draws")
    if len(table.body[-1][1]) < len(table.header):
        raise ValueError(f"is cut off in line {table.body[-1][0]}")
    return _blocks(table, names, from_stan=cmdstan.has_settings(text))


def _blocks(table: Table | Frame, names: Collection[str], from_stan: bool = False) -> list[Block]:
    cmdstan.refuse_diagnostics(table.header)
    is_mcmc = from_stan or next(filter(None, table.header)).lower() == "lp__"
    weights = LOG_WEIGHTS if is_mcmc else WEIGHTS + LOG_WEIGHTS
    chains = chains_of(table, [*names, *weights], one_chain=from_stan)
    is_in_order = from_stan or has_a_chain_column(table.header, names)
    return [Block(each, weights, False, is_in_order, table.header) for each in chains]


def _getdist_header(path: Path, text: str) -> list[str]:
    """Its chains, such as `run_1.txt`, have no header. `run.paramnames` names their parameters."""
    if format_suffix(path) != ".txt" or not re.match(r"\s*[\d.]", text):
        return []
    stem = path.name[: path.name.lower().rindex(".txt")]
    for root in stem, re.sub(r"[._]\d+$", "", stem):
        if (file := path.with_name(f"{root}.paramnames")).is_file():
            listed = re.findall(r"(?m)^[ \t]*([^\s#*]+)", read_text(file, MOST_BYTES))
            return ["weight", "minuslogpost", *listed]
    return []
