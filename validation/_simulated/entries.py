"""Probe a variable whose entries are independent. All move at once, each in its own summand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation._core.arrays import Array, Named, count, take
from validation._core.contracts import NamedModel
from validation._numerics.lattice.cells import Cells, Lines, find_cells
from validation._numerics.lattice.lines import AtPlaces, in_batches, middle_and_spread
from validation._simulated.probe import LATTICE, Kind, Probe
from validation._simulated.sets import MOST_POINT_MASSES, are_whole, find_point_masses

_LINES_FOR_A_SET, _FEWEST_SETS = 20, 200  # A large variable is probed in the first sets alone.


def terms_at(model: NamedModel, points: Named) -> Named:
    return {term.variable: term.values for term in model.log_terms(model.unconstrain(points))}


def entry_labels(model: NamedModel, name: str) -> list[str]:
    return [f"{name}{list(index) or ''}" for index in np.ndindex(*model.shapes[name])]


@dataclass(frozen=True)
class Entries:
    model: NamedModel
    sets: Named
    name: str
    kind: Kind

    def probes(self) -> Iterator[Probe]:
        own, counted = self._own, ~self._on_a_mass[: len(self._own)]
        if counted.any():
            yield self._probe(self.kind, self._cells(own, self._between_the_ends), counted)
        # Its mass may span many decades.
        if counted.any() and not self._is_whole and (own[counted] > 0).all():
            logs = np.log(np.where(own > 0, own, 1))
            yield self._probe(self.kind, self._cells(logs, self._on_a_log_scale), counted)
        left = np.where(self._on_a_mass, self._every, np.inf)
        for _ in range(MOST_POINT_MASSES):
            if np.isfinite(places := left.min(0)).any():
                yield self._on_or_off(places)
            left[left == places] = np.inf

    def _on_or_off(self, places: Array) -> Probe:
        """At a point mass, the summand is the log of its chance."""
        own = self._own
        has_one = np.isfinite(places) & np.ones(own.shape, bool)
        logs = self._summands(np.arange(len(own)), np.where(has_one, places, own))
        chances, is_on = np.exp(np.nan_to_num(logs, nan=-np.inf)).clip(0, 1), own == places
        weights = np.stack([chances, 1 - chances], -1)
        cells = Cells(np.zeros(weights.shape), weights, np.stack([is_on, ~is_on], -1))
        return self._probe("point mass", cells, has_one)

    @cached_property
    def _every(self) -> Array:
        return self.sets[self.name].reshape(count(self.sets), -1)

    @property
    def _own(self) -> Array:
        sets, entries = self._every.shape
        return self._every[: max(_FEWEST_SETS, _LINES_FOR_A_SET * sets // entries)]

    @property
    def _is_whole(self) -> bool:
        """A likelihood of counts may be declared in floats."""
        is_counted = self.kind == "likelihood" and are_whole(self._every)
        return self.name in self.model.discrete or is_counted

    @cached_property
    def _on_a_mass(self) -> Array:
        return find_point_masses(self._every) & (not self._is_whole)

    @cached_property
    def _ends(self) -> list[Array]:
        """Censored values pile up at an end. A model need not say that no mass lies beyond."""
        return [
            np.where((self._on_a_mass & (self._every == end)).any(0), end, beyond)
            for end, beyond in [(self._every.min(0), -np.inf), (self._every.max(0), np.inf)]
        ]

    def _summands(self, rows: Array, values: Array) -> Array:
        own = values.reshape(len(rows), *self.model.shapes[self.name])
        x = self.model.unconstrain(take(self.sets, rows) | {self.name: own})
        (term,) = (each.values for each in self.model.log_terms(x) if each.variable == self.name)
        # A transform may move a value that is outside the support onto its edge.
        back = self.model.values(x, [self.name])[self.name]
        is_kept = np.abs(back - own) <= 1e-6 * np.abs(own) + 1e-12
        return np.where(is_kept, term, -np.inf).reshape(values.shape)

    def _between_the_ends(self, rows: Array, values: Array) -> Array:
        is_inside = (values > self._ends[0]) & (values < self._ends[1])
        return np.where(is_inside, self._summands(rows, values), -np.inf)

    def _on_a_log_scale(self, rows: Array, logs: Array) -> Array:
        return np.asarray(self._between_the_ends(rows, np.exp(logs)) + logs)

    def _cells(self, places: Array, at: AtPlaces) -> Cells:
        heights = in_batches(at, self.model.size)
        return find_cells(
            Lines(places, heights, *middle_and_spread(places), self._is_whole), LATTICE
        )

    def _probe(self, kind: Kind, cells: Cells, counted: Array) -> Probe:
        entries = np.zeros(counted.shape, int) + np.arange(counted.shape[1])
        labels = entry_labels(self.model, self.name)
        return Probe(self.name, kind, cells, entries, counted, self._is_whole, labels)
