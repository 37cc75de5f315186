"""The JSON that ArviZ's `to_json` writes, with the names and labels of its axes."""

from pathlib import Path
from typing import Any

from analytic import InputError
from validation._core import inputs

_NO_GROUPS = "coords", "dims", "pred_dims", "attrs"


def read_groups(path: Path, document: Any) -> dict[str, Any]:
    """There are none unless one is the posterior."""
    if not (isinstance(document, dict) and isinstance(document.get("posterior"), dict)):
        return {}
    if not all(isinstance(document.get(key) or {}, dict) for key in _NO_GROUPS):
        raise InputError(str(path), "has dims or coords that are not objects")
    return {
        name: _read_group(path, document, name)
        for name, group in document.items()
        if isinstance(group, dict) and name not in _NO_GROUPS and not name.endswith("_attrs")
    }


def _read_group(path: Path, document: dict[str, Any], group: str) -> Any:
    import xarray

    dims = document.get("pred_dims" if group.startswith("predictions") else "dims") or {}
    coords, first = document.get("coords") or {}, [] if "data" in group else ["chain", "draw"]
    variables, unread = {}, []
    for name, given in document[group].items():
        try:
            values = inputs.numbers(f"{path}: {name}", given)
            own = dims.get(name) or [f"{name}_dim_{k}" for k in range(values.ndim - len(first))]
            labels = {axis: coords[axis] for axis in own if axis in coords}
            variables[name] = xarray.DataArray(values, labels, [*first, *own])
        except (ValueError, TypeError) as error:
            if group != "posterior":
                unread.append(name)
            elif isinstance(error, InputError):
                raise
            else:
                problem = f"has {name} in another shape than chains × draws × its dims: {error}"
                raise InputError(str(path), problem) from None
    try:
        return xarray.Dataset(variables, attrs={"unread": unread})
    except ValueError as error:
        raise InputError(str(path), f"has a {group} whose sizes do not agree: {error}") from None
