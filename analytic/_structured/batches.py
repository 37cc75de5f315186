"""Arrays of conjugate priors in plain floats, and large batches in pieces."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from analytic._inputs import Array, Named, Shape

_NUMBERS_AT_ONCE = 1_000_000


def with_state(prior: Any, state: Named, part: Callable[[Any], Any] = lambda own: own) -> Any:
    """Copy a prior. The state is not checked, and no digit of it is made good by mpmath."""
    copy = prior._with(state, part)
    shapes = (np.shape(v)[: np.ndim(v) - len(prior._events[key])] for key, v in state.items())
    vars(copy).update(_batch_shape=np.broadcast_shapes(*shapes), _keeps_to_floats=True)
    return copy


def combine(priors: Sequence[Any], how: Callable[[list[Array], int], Array]) -> Any:
    """Make one prior from several of a kind. `how` also gets the number of axes of one value."""
    first = priors[0]
    parts = zip(*(getattr(each, "components", ()) for each in priors), strict=True)
    state = {
        key: how([np.asarray(each._state[key]) for each in priors], len(event))
        for key, event in first._events.items()
    }
    return with_state(first, state, lambda _: combine(next(parts), how))


def widened(prior: Any, axes: int = 1) -> Any:
    """Give the batch more axes of length 1, at its end."""
    return combine(
        [prior], lambda each, own: np.expand_dims(each[0], tuple(range(-own - axes, -own)))
    )


def laid_out(prior: Any, batch: Shape, index: Any = ...) -> Any:
    """Broadcast it to a batch, and take a part of that."""

    def take(each: list[Array], own: int) -> Array:
        whole = np.broadcast_to(each[0], batch + each[0].shape[each[0].ndim - own :])
        return whole[*np.index_exp[index], *[slice(None)] * own]

    return combine([prior], take)


def joined(priors: Sequence[Any], batches: Sequence[Shape], axis: int) -> Any:
    """Broadcast each to its batch, and join them along an axis that is counted from the end."""
    whole = [laid_out(prior, batch) for prior, batch in zip(priors, batches, strict=True)]
    return combine(whole, lambda each, own: np.concatenate(each, axis - own))


def in_pieces(function: Callable[[Named], Array], arrays: Named, axes: int, cost: int) -> Array:
    """Apply it to a batch of `axes` leading axes, each of whose entries takes `cost` numbers."""
    batch = np.broadcast_shapes(*(values.shape[:axes] for values in arrays.values()))
    if prod(batch) * cost <= _NUMBERS_AT_ONCE or prod(batch) == 1:
        found = np.asarray(function(arrays))
        return np.broadcast_to(found, batch + found.shape[axes:])
    axis = next(k for k, side in enumerate(batch) if side > 1)
    step = max(1, _NUMBERS_AT_ONCE * batch[axis] // (prod(batch) * cost))
    pieces = []
    for start in range(0, batch[axis], step):
        index = *[slice(None)] * axis, slice(start, start + step)
        piece = {name: v[index] if v.shape[axis] > 1 else v for name, v in arrays.items()}
        pieces.append(in_pieces(function, piece, axes, cost))
    return np.concatenate(pieces, axis)
