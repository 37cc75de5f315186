"""Arrays in NumPy's files, NetCDF, zarr and emcee's HDF5. A size is checked before reading."""

import os
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy

from analytic import InputError
from validation._core.arrays import Array
from validation._files.frames import require_library

MOST_NUMBERS = 20_000_000  # in one variable


def read_npy(path: Path) -> Array:
    with _reading(path, "npy"), path.open("rb") as file:
        return _read_array(path, "the array", file)


def read_npz(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with _reading(path, "npz"), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            found[name := member.removesuffix(".npy")] = None
            if _is_wanted(name, wanted):
                with archive.open(member) as file:
                    found[name] = _read_array(path, name, file)
    return found


def _read_array(path: Path, name: str, file: IO[bytes]) -> Array:
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    if dtype.hasobject or dtype.kind not in "biufV":
        raise InputError(str(path), f"{name} must be numbers, not {dtype}")
    _require_size(path, name, prod(shape) * max(1, len(dtype.names or ()), dtype.itemsize // 8))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def read_emcee(path: Path) -> Array | None:
    """Walkers × steps × dimensions, if emcee wrote the file."""
    import h5py  # type: ignore[import-untyped]

    with _reading(path, "HDF5"), path.open("rb") as file, h5py.File(file) as root:
        runs = [name for name, group in root.items() if "nwalkers" in group.attrs]
        if runs[1:]:
            advice = "give check_draws the one that you mean, as HDFBackend(path, name=...)"
            raise InputError(str(path), f"holds the runs {runs}; {advice}")
        if not runs:
            return None
        # A run that was stopped has zeros where its other steps would have been.
        chain, steps = root[runs[0]]["chain"], int(root[runs[0]].attrs["iteration"])
        if not steps:
            raise InputError(str(path), "holds no steps")
        _require_size(path, "the chain", steps * prod(chain.shape[1:]))
        return chain[:steps].swapaxes(0, 1)


def read_netcdf(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    with _opened_netcdf(path) as tree:
        if "posterior" not in tree.children and not tree.data_vars:
            raise InputError(str(path), f"has no posterior group, only {', '.join(tree.children)}")
        return _variables(path, tree.children.get("posterior", tree), wanted)


def read_netcdf_groups(path: Path) -> dict[str, Any]:
    """It gives none unless the file has a posterior, and something beside it."""
    with _opened_netcdf(path) as tree:
        return {name: _small_ones(tree[name].to_dataset()) for name in _of_a_fit(tree.children)}


def _of_a_fit(groups: Collection[str]) -> list[str]:
    """PyMC keeps pickles in the groups that start with an underscore."""
    own = [name for name in groups if not name.startswith(("_", "warmup"))]
    return own if "posterior" in own and own[1:] else []


@contextmanager
def _opened_netcdf(path: Path) -> Iterator[Any]:
    import xarray

    with (
        _reading(path, "NetCDF"),
        path.open("rb"),  # It gives the plainest error for a file that is not there.
        xarray.open_datatree(path, engine="h5netcdf") as tree,
    ):
        yield tree


def read_zarr_groups(path: Path) -> dict[str, Any]:
    import xarray

    require_library("zarr", str(path))
    with _reading(path, "zarr"), warnings.catch_warnings(action="ignore"):
        present = _of_a_fit(sorted(each.name for each in path.iterdir() if each.is_dir()))
        opened = (xarray.open_zarr(path, group=n, chunks=None, consolidated=False) for n in present)
        return dict(zip(present, map(_small_ones, opened), strict=True))


def _small_ones(dataset: Any) -> Any:
    each = dataset.data_vars.items()
    unread = [n for n, v in each if v.size > MOST_NUMBERS or v.dtype.kind not in "biuf"]
    return dataset.drop_vars(unread).load().assign_attrs(unread=unread)


def is_zarr(path: Path) -> bool:
    marks = (path / name for name in ("zarr.json", ".zgroup"))
    return path.suffix.lower() == ".zarr" or any(map(os.path.isfile, marks))


def read_zarr(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    import xarray

    require_library("zarr", str(path))
    with _reading(path, "zarr"), warnings.catch_warnings(action="ignore"):
        # PyMC keeps pickles in other groups, so only this one is opened.
        group = "posterior" if "posterior" in os.listdir(path) else None
        with xarray.open_zarr(path, group=group, chunks=None, consolidated=False) as dataset:
            return _variables(path, dataset, wanted)


def _variables(path: Path, dataset: Any, wanted: Collection[str]) -> dict[str, Any]:
    found = dict.fromkeys(map(str, dataset.data_vars))
    for name, variable in dataset.data_vars.items():
        if _is_wanted(str(name), wanted):
            _require_size(path, str(name), variable.size)
            found[str(name)] = variable.load()
    return found


def _is_wanted(name: str, wanted: Collection[str]) -> bool:
    return name in wanted or name.rpartition("::")[2] in wanted


def _require_size(path: Path, name: str, count: int) -> None:
    if count > MOST_NUMBERS:
        raise InputError(str(path), f"{name} has more than the limit of {MOST_NUMBERS:,} numbers")


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}") from None
    except Exception as error:  # A damaged file can fail in any of its codecs.
        cause = str(error).partition("\n")[0]
        raise InputError(
            str(path), f"is cut off, or is no {kind} file of numbers: {cause}"
        ) from None
