"""Put a labelled array in the order of a model's own axes. Labels beat positions."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.contracts import Axis
from validation._core.wording import listed

DRAW_AXES = "chain", "draw", "sample"
_MADE_UP = re.compile(r".*_dim_(\d+)")  # ArviZ names an axis so, if nobody else has.


def in_the_models_order(name: str, given: Any, axes: Sequence[Axis]) -> Any:
    """`given` may be xarray's. An axis that neither names nor labels place keeps its turn."""
    if not hasattr(given, "indexes") or len(set(given.dims)) < len(given.dims):
        return given
    own = [dim for dim in given.dims if dim not in DRAW_AXES]
    made_up = {dim: int(found[1]) for dim in own if (found := _MADE_UP.fullmatch(str(dim)))}
    turns = iter(sorted(made_up, key=made_up.__getitem__))
    own = [next(turns) if dim in made_up else dim for dim in own]
    labels = {dim: given.indexes[dim] for dim in own if dim in given.indexes}
    for dim in made_up.keys() & labels.keys():
        if labels[dim].dtype.kind in "iu" and _is_a_count(np.sort(labels[dim])):
            given = _taken(given, dim, labels.pop(dim).argsort())
    if len(axes) == len(own):
        own = paired(own, labels, axes)
        for dim, axis in zip(own, axes, strict=True):
            # Under another name than the model's, a plain count may just be the positions.
            is_labelled = dim in labels and (dim == axis.name or not _is_a_count(labels[dim]))
            if is_labelled and axis.labels is not None:
                given = _by_label(name, given, dim, axis.labels)
    return given.transpose(..., *own)


def are_the_same(own: Sequence[object], wanted: Sequence[object]) -> bool:
    """Whether these are the same labels, in any order."""
    return len(own) == len(wanted) and bool((places_of(own, wanted) >= 0).all())


def paired(own: list[Any], labels: dict[Any, Any], axes: Sequence[Axis]) -> list[Any]:
    """The array's dimension for each axis: that of its name, or else the one with its labels."""
    found = {k: axis.name for k, axis in enumerate(axes) if axis.name in own}
    if len(set(found.values())) < len(found):
        return own
    for k, axis in enumerate(axes):
        if k not in found and axis.labels is not None:
            free = (dim for dim in labels if dim not in found.values())
            alike = [dim for dim in free if places_of(labels[dim], axis.labels).min(initial=0) >= 0]
            if len(alike) == 1 and not _is_a_count(labels[alike[0]]):
                found[k] = alike[0]
    rest = (dim for dim in own if dim not in found.values())
    return [found[k] if k in found else next(rest) for k in range(len(axes))]


def _by_label(name: str, given: Any, dim: Any, wanted: Sequence[object]) -> Any:
    own = given.indexes[dim]
    if len(own) != len(wanted) or [*map(str, own)] == [*map(str, wanted)]:
        return given  # A wrong shape is reported where shapes are compared.
    if ((places := places_of(own, wanted)) >= 0).all() and len(set(places)) == len(places):
        return _taken(given, dim, places)
    # A plain count, or labels that the model has none of, only name the positions.
    if _is_a_count(own) or _is_a_count(wanted) or (places < 0).all() or [*own] == [*wanted]:
        return given
    raise InputError(
        name, f"has the labels {listed([*own])} along {dim}, and the model {listed(wanted)}"
    )


def places_of(own: Any, wanted: Sequence[object]) -> Any:
    """Where each wanted label stands, or −1.

    A file may have turned the labels into text, and two authors may differ in case and spacing.
    """
    places = np.full(len(wanted), -1)
    for kind in _plain, str, _folded:
        known = {kind(label): k for k, label in enumerate(own)} | {"": -1}
        missing = np.flatnonzero(places < 0)
        found = np.array([known.get(kind(wanted[k]), -1) for k in missing.tolist()], int)
        places[missing] = np.where(np.isin(found, places), -1, found)
    return places


def _folded(label: Any) -> str:
    text = re.sub(r"[\s_()]+", "", str(label).casefold())
    return "intercept" if text in ("const", "constant") else text


def _plain(label: Any) -> Any:
    if isinstance(label, np.datetime64) or hasattr(label, "isoformat"):
        import pandas

        return pandas.Timestamp(label)
    return label


def _is_a_count(labels: Any) -> bool:
    return any([*labels] == [*range(start, start + len(labels))] for start in (0, 1))


def _taken(given: Any, dim: Any, places: Any) -> Any:
    return given if _is_a_count(places) else given.isel({dim: np.asarray(places)})
