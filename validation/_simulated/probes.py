"""The lines along which simulated sets are held against a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod

import numpy as np

from validation._core.arrays import Array, Named, take
from validation._core.contracts import Joint
from validation._numerics.lattice.cells import find_cells
from validation._numerics.lattice.lines import (
    Density,
    along_columns,
)
from validation._simulated.entries import Entries, entry_labels, terms_at
from validation._simulated.probe import LATTICE, Kind, Probe
from validation._simulated.sets import Sets, are_whole, find_point_masses

_TRIED = 64  # This many sets show how a term depends on a variable.
_MOST_PASSES = 4


@dataclass(frozen=True)
class Prober:
    joint: Joint
    sets: Sets
    rng: np.random.Generator
    _dependents: dict[str, list[str]] = field(default_factory=dict, init=False)
    _entry_by_entry: set[str] = field(default_factory=set, init=False)

    @property
    def priors_stand_alone(self) -> bool:
        """A free-standing term may belong to any prior."""
        return self.joint.has_own_terms and not self.free_standing

    def of_a_parameter(self, name: str) -> Iterator[Probe]:
        if self.priors_stand_alone:
            yield from self._in_its_own_term(name, "prior")
        passes = 1 if self.priors_stand_alone else _MOST_PASSES
        yield from self._by_columns(name, "posterior", self.joint.model.log_density, passes)

    def of_the_data(self, name: str) -> Iterator[Probe]:
        if self.joint.has_own_terms and self.free_standing.keys().isdisjoint(self.terms_with(name)):
            return self._in_its_own_term(name, "likelihood")
        # An input may be a copy of the observations.
        model = self.joint.model
        given = ~np.isin(model.owners, list(self.joint.inputs))
        return self._by_columns(name, "likelihood", model.log_density, _MOST_PASSES, given)

    def of_a_prediction(self, name: str) -> Iterator[Probe]:
        """No free-standing term has a part in drawing it."""
        return self._in_its_own_term(name, "likelihood")

    def terms_with(self, name: str) -> list[str]:
        """The terms that depend on this variable."""
        if name not in self._dependents and name in self.joint.model.shapes:
            # Every set takes part, since a rare indicator is the same in most.
            before, values = self._every_term, self.sets.values
            after = self._terms(values | {name: np.roll(values[name], 1, 0)})
            changed = (t for t in before if not np.allclose(before[t], after[t], 1e-12, 0))
            self._dependents[name] = [*changed]
        return self._dependents.get(name, [])

    def ties(self, name: str) -> list[str]:
        """The variables whose values this one often takes, as when one censors it."""
        values = {n: v.reshape(len(v), -1) for n, v in self._some.items() if not are_whole(v)}
        own = values.get(name, np.empty((0, 0)))
        return [
            other
            for other, theirs in values.items()
            if other != name and own.size and theirs.shape[1] in (1, own.shape[1])
            if other in self.joint.model.shapes and ((own == theirs) & (theirs != theirs[0])).any()
        ]

    @cached_property
    def free_standing(self) -> Named:
        """The total in each set of each term that is no variable's own, such as a Potential."""
        terms = self.joint.model.log_terms(self.sets.x)
        return {term.variable: term.total for term in terms if term.kind == "either"}

    def _in_its_own_term(self, name: str, kind: Kind) -> Iterator[Probe]:
        if self._is_entry_by_entry(name):
            self._entry_by_entry.add(name)
            probes = Entries(self.joint.model, self.sets.values, name, kind).probes()
            given = self._upstream(name) & (self.joint.model.owners != name)
            return (replace(probe, given=given) for probe in probes)
        own = partial(self.joint.model.log_conditional, name=name)
        return self._by_columns(name, kind, own, _MOST_PASSES, self._upstream(name))

    def _by_columns(
        self, name: str, kind: Kind, density: Density, passes: int, given: Array | None = None
    ) -> Iterator[Probe]:
        """Each set moves in one column of `x`. If the columns are few, each has a pass."""
        model, x = self.joint.model, self.sets.x
        own, values = np.flatnonzero(model.owners == name), self.sets.values[name]
        is_whole = name in model.discrete or (kind == "likelihood" and are_whole(x[:, own]))
        side = values.shape[-1] if values.ndim > 1 else 1
        # A parameter's point masses are passed over only where its own term has been held to them.
        may_pile_up = not is_whole and (kind == "likelihood" or name in self._entry_by_entry)
        has_a_total = is_whole and side > 1 and not np.ptp(values.sum(-1), axis=0).any()
        for turn in range(min(passes, len(own))):
            entries = (turn + np.arange(len(x)) * (len(own) > passes)) % len(own)
            partners = own[entries // side * side + (entries + 1) % side] if has_a_total else None
            lines = along_columns(density, x, own[entries], is_whole, partners)
            counted = np.ones(lines.places.shape, bool)
            if may_pile_up:
                counted[:, 0] = ~find_point_masses(x[:, own])[np.arange(len(x)), entries]
            labels = entry_labels(model, name) if values.ndim < 3 and len(own) == side else []
            cells = find_cells(lines, LATTICE)
            probe = Probe(name, kind, cells, entries[:, None], counted, is_whole, labels)
            still = ~np.isin(model.owners, [*self.joint.unchecked, *[name] * has_a_total])
            still &= True if given is None else given
            yield replace(probe, given=still, moved=own[entries])

    def _upstream(self, name: str) -> Array:
        """The columns of the variable, and of the others that are sure not to follow from it.

        An input or an unchecked variable has no term to tell by.
        """
        after, unsure = {name}, {*self.joint.inputs, *self.joint.unchecked}
        while more := {term for each in after for term in self.terms_with(each)} - after:
            after |= more
        return ~np.isin(self.joint.model.owners, [*(after | unsure) - {name}])

    def _is_entry_by_entry(self, name: str) -> bool:
        """Whether each summand of the variable's term depends on one entry of it alone."""
        model, before = self.joint.model, self._terms(self._some)[name]
        shape = model.shapes[name]
        if before.shape[1:] != shape or model.widths[name] != prod(shape):
            return False
        is_swapped = self.rng.random(before.shape) < 0.5
        after, partly = (self._terms(self._swapped(name, m))[name] for m in (True, is_swapped))
        return np.allclose(partly, np.where(is_swapped, after, before), 1e-9, 1e-9, equal_nan=True)

    @cached_property
    def _every_term(self) -> Named:
        return self._terms(self.sets.values)

    @cached_property
    def _some(self) -> Named:
        return take(self.sets.values, slice(_TRIED))

    def _swapped(self, name: str, where: Array | bool) -> Named:
        own = self._some[name]
        return self._some | {name: np.where(where, np.roll(own, 1, 0), own)}

    def _terms(self, points: Named) -> Named:
        return terms_at(self.joint.model, points)
