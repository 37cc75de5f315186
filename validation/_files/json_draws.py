"""A group of the JSON that ArviZ's `to_json` writes, with the names and labels of its axes."""

from pathlib import Path
from typing import Any

from analytic import InputError
from validation._core import inputs


def read_group(path: Path, document: dict[str, Any], group: str) -> Any:
    import xarray

    dims, coords = (document.get(key) or {} for key in ("dims", "coords"))
    if not (isinstance(dims, dict) and isinstance(coords, dict)):
        raise InputError(str(path), "has dims or coords that are not objects")
    variables = {}
    try:
        for name, given in document[group].items():
            values = inputs.numbers(f"{path}: {name}", given)
            own = dims.get(name) or [f"{name}_dim_{k}" for k in range(values.ndim - 2)]
            axes = ["chain", "draw", *own]
            labels = {axis: coords[axis] for axis in own if axis in coords}
            variables[name] = xarray.DataArray(values, labels, axes)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        problem = f"has {name} in another shape than chains × draws × its dims: {error}"
        raise InputError(str(path), problem) from None
    return variables
