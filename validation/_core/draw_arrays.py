"""Pick the wanted variables out of a user's mapping of draws."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array, Named
from validation._core.expressions import evaluate, find_name

_FUNCTIONS = np.exp, np.log, np.sqrt, expit


class Arrays(Mapping[str, Array]):
    """Draws as plain arrays, with any labelled chain and draw axes first."""

    def __init__(self, source: Mapping[str, Any]) -> None:
        self._source = source

    def __getitem__(self, name: str) -> Array:
        given = self._source[name]
        return inputs.numbers(name, _chains_first(given) if hasattr(given, "dims") else given)

    def __contains__(self, name: object) -> bool:
        return name in set(self._source)

    def __iter__(self) -> Iterator[str]:
        return iter(self._source)

    def __len__(self) -> int:
        return len(self._source)


def _chains_first(given: Any) -> Any:
    """ArviZ's extract() stacks chains and draws as `sample`. They are parted again if whole."""
    if "sample" in given.dims and "draw" not in given.dims:
        labelled = all(
            n in given.coords and given[n].dims == ("sample",) for n in ("chain", "draw")
        )
        if labelled:
            chains, draws = given["chain"].values, given["draw"].values
            whole = len(set(chains)) * len(set(draws))
            if len(set(zip(chains, draws, strict=True))) == len(chains) == whole:
                rows = np.lexsort((draws, chains)).reshape(len(set(chains)), -1)
                return given.transpose("sample", ...).values[rows]
    axes = [axis for axis in ("chain", "draw", "sample") if axis in given.dims]
    return given.transpose(*axes, ...)


@np.errstate(all="ignore")
def select(
    source: Mapping[str, Any],
    shapes: Mapping[str, tuple[int, ...]],
    pieces: Mapping[str, list[str]] | None = None,
) -> Named:
    """Arrays of chains × draws × shape."""
    arrays = {}
    for name, shape in shapes.items():
        if pieces and pieces[name] == [name] and find_name(name, source) is None:
            listed = textwrap.shorten(", ".join(map(str, source)), 300, placeholder=" …")
            advice = "Say what it is there, with params (--param)"
            raise InputError(name, f"is not among the draws ({listed}). {advice}")
        parts = [
            np.asarray(evaluate(piece, Arrays(source), _FUNCTIONS, "the draws", drawn=True))
            for piece in (pieces[name] if pieces else [name])
        ]
        values = _joined(name, parts, shape) if parts[1:] else parts[0]
        if values.ndim == 3 and values.shape[2] == 1 and not shape:
            values = values[..., 0]
        arrays[name] = values[None] if values.ndim == 1 + len(shape) else values
        if arrays[name].ndim < 2 or arrays[name].shape[2:] != shape or not values.size:
            expected = ", ".join(["chains", "draws", *map(str, shape)])
            raise InputError(name, f"has shape {values.shape}; expected ({expected})")
    if len({values.shape[:2] for values in arrays.values()}) > 1:
        sizes = ", ".join(f"{name} has {v.shape[0]} × {v.shape[1]}" for name, v in arrays.items())
        raise InputError("draws", f"must have as many of each parameter; {sizes}")
    return arrays


def _joined(name: str, parts: list[Array], shape: tuple[int, ...]) -> Array:
    parts = [np.atleast_2d(part) for part in parts]
    if len({part.shape[:2] for part in parts}) > 1:
        raise InputError(
            name, f"is made of unequal parts: {', '.join(str(p.shape) for p in parts)}"
        )
    flat = np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], -1)
    return flat.reshape(flat.shape[:2] + shape) if flat.shape[2] == np.prod(shape) else flat
