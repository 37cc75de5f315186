"""Nine digits: floats where a bound on their rounding allows, and mpmath for the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from analytic import _numbers
from analytic._bounded import bounded
from analytic._inputs import Array, Shape
from analytic._numbers import Number, floats
from analytic._rounded import UNIT, Rounded, rounded

TOLERANCE = 2.5e-10  # a quarter of what is promised

K = TypeVar("K")


@dataclass(frozen=True)
class Pick:
    """Takes some entries of a batch, as mpmath numbers along one axis."""

    chosen: Array

    def __call__(self, array: Array, event_axes: int) -> Array:
        event = np.shape(array)[np.ndim(array) - event_axes :]
        if np.size(array) == np.prod(event):  # the same for the whole batch
            return _numbers.precise(np.reshape(array, (1, *event)))
        return _numbers.precise(np.broadcast_to(array, self.chosen.shape + event)[self.chosen])


def refine(
    rough: Mapping[K, Number],
    scales: Mapping[K, Array],
    batch: Shape,
    events: Mapping[K, Shape],
    precisely: Callable[[Pick], Mapping[K, Number]],
) -> dict[K, Rounded]:
    """Compute again each entry of the batch in which an error may be large beside its scale."""
    values = {k: np.array(np.broadcast_to(floats(x), batch + events[k])) for k, x in rough.items()}
    errors = {
        k: np.array(np.broadcast_to(rounded(rough[k]).error, v.shape)) for k, v in values.items()
    }
    doubtful = np.zeros(batch, dtype=bool)
    for key, value in values.items():
        sound = (errors[key] <= TOLERANCE * scales[key]) | np.isinf(value)
        doubtful |= ~sound.all(tuple(range(len(batch), value.ndim)))
    if doubtful.any():
        for key, entries in precisely(Pick(doubtful)).items():
            values[key][doubtful] = floats(entries)
            errors[key][doubtful] = UNIT * np.abs(floats(entries))
    return {key: Rounded(value, errors[key]) for key, value in values.items()}


def are_sound(quick: Mapping[K, Number], scales: Callable[[], Mapping[K, Array]]) -> bool:
    """Whether every entry is good enough as it is. No scale is less than its entry's size."""
    each = {key: bounded(x) for key, x in quick.items()}
    if any(np.isnan(floats(x).min()) or not x.relative <= TOLERANCE for x in each.values()):
        return False
    sizes = scales() if any(x.absolute for x in each.values()) else {}
    return all(
        x.absolute <= (TOLERANCE - x.relative) * np.min(sizes[key])
        for key, x in each.items()
        if x.absolute
    )


def location_scale(location: Number, spread: Array) -> Array:
    """The size against which an error in a location counts. `np.hypot` is ten times as slow."""
    return np.sqrt(floats(location) ** 2 + spread**2)


def at_least_one(x: Number) -> Array:
    return np.maximum(np.abs(floats(x)), 1.0)
