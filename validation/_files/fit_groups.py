"""The groups that a fit stores, as xarray's datasets. A table or a mapping has none."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._files import array_files, json_draws
from validation._files.draw_objects import from_numpyro_run
from validation._files.draw_sources import files_of
from validation._files.draws import NETCDF
from validation._files.model_data import read_json
from validation._files.text import format_suffix


def groups_of(fit: Any) -> dict[str, Any]:
    """A variable that is too large to read is named in its group's attribute `unread`."""
    if paths := files_of(fit):
        each = [_of_a_file(path) for path in paths]
        return {name: _joined(name, each) for name in each[0]}
    if hasattr(fit, "get_extra_fields"):
        samples, statistics = from_numpyro_run(fit)
        return {"posterior": _as_a_dataset(samples), "sample_stats": _as_a_dataset(statistics)}
    if not hasattr(getattr(fit, "posterior", None), "data_vars"):
        return {}
    if hasattr(fit, "children"):
        return {name: group.to_dataset() for name, group in fit.children.items()}
    return {name: fit[name] for name in fit.groups()} if hasattr(fit, "groups") else {}


def _of_a_file(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in (*NETCDF, ".h5", ".hdf5", ".hdf"):
        is_emcees = path.suffix.lower() not in NETCDF and array_files.read_emcee(path) is not None
        return {} if is_emcees else array_files.read_netcdf_groups(path)
    if array_files.is_zarr(path):
        return array_files.read_zarr_groups(path)
    return json_draws.read_groups(path, read_json(path)) if format_suffix(path) == ".json" else {}


def _joined(name: str, files: list[dict[str, Any]]) -> Any:
    """Each file adds its chains."""
    import xarray

    each: list[Any] = [groups.get(name) for groups in files]
    first, *others = each
    if not others:
        return first
    if any(group is None or set(group) != set(first) for group in others):
        return xarray.Dataset(attrs={"unread": [*first]})
    if "chain" not in first.dims:
        if not all(first.equals(group) for group in others):
            raise InputError("fit", f"its files hold different {name}, so they are not one fit")
        return first
    try:
        joined = xarray.concat(each, "chain", join="exact", data_vars="all")
    except ValueError:  # The chains differ in length.
        return xarray.Dataset(attrs={"unread": [*first]})
    return joined.assign_coords(chain=np.arange(joined.sizes["chain"]))


def _as_a_dataset(arrays: Mapping[str, Any]) -> Any:
    import xarray

    def dims(name: str) -> list[str]:
        return ["chain", "draw", *(f"{name}_dim_{k}" for k in range(arrays[name].ndim - 2))]

    plain = (name for name, values in arrays.items() if hasattr(values, "ndim"))
    return xarray.Dataset({name: (dims(name), np.asarray(arrays[name])) for name in plain})
