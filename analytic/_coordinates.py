"""A prior's hyperparameters as one unconstrained vector, for an optimiser."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from analytic._family import Family
from analytic._inputs import Array, Named
from analytic._keys import REAL


@dataclass(frozen=True)
class Coordinate:
    key: str
    label: str
    is_log: bool  # of something positive, which may therefore run off to 0 or to infinity


class Coordinates:
    """Zero stands for `start`. Locations move in units of their spread, and the rest in logs."""

    def __init__(self, start: Family, fixed: Collection[str]) -> None:
        self._start = start
        self._keys = [key for key in start._state if key not in fixed]
        self._units = start._scales()
        self.each = [coordinate for key in self._keys for coordinate in self._describe(key)]

    def state(self, vector: Array) -> Named:
        keys = np.array([coordinate.key for coordinate in self.each])
        return self._start._state | {
            key: self._moved(key, vector[keys == key]) for key in self._keys
        }

    def widen(self, vector: Array) -> Array:
        """Let the units of location grow to the spread at `vector`. Returns the same place."""
        scales = self._start._with(self.state(vector), lambda part: part)._scales()
        keys, vector = np.array([coordinate.key for coordinate in self.each]), vector.copy()
        for key in filter(self._is_location, self._keys):
            units = np.maximum(self._units[key], scales[key])
            vector[keys == key] *= np.ravel(self._units[key] / units)
            self._units[key] = units
        return vector

    def _is_location(self, key: str) -> bool:
        return self._start._prior_keys[key].check is REAL.check

    def _describe(self, key: str) -> list[Coordinate]:
        event = self._start._events[key]
        if len(event) == 2:
            pairs = zip(*np.tril_indices(event[0]), strict=True)
            return [Coordinate(key, f"{key}[{i}, {j}]", i == j) for i, j in pairs]
        labels = (f"{key}{list(index)}" if index else key for index in np.ndindex(event))
        return [Coordinate(key, label, not self._is_location(key)) for label in labels]

    def _moved(self, key: str, steps: Array) -> Array:
        value = self._start._state[key]
        if value.ndim == 2:
            mixing = np.zeros(value.shape)
            mixing[np.tril_indices(len(value))] = steps
            stretch = np.exp(np.diag(mixing) / 2)
            np.fill_diagonal(mixing, 1)
            factor = np.linalg.cholesky(value) @ (mixing * stretch)
            return factor @ factor.T
        steps = steps.reshape(value.shape)
        if self._is_location(key):
            return np.asarray(value + self._units[key] * steps)
        least = self._start._lower_limit(key)
        return np.asarray(least + (value - least) * np.exp(steps))
