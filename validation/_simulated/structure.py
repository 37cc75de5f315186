"""Which terms of a model depend on which variables, as the simulated sets show."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.contracts import Joint
from validation._core.errors import UserCodeError
from validation._numerics.lattice.lines import middle_and_spread
from validation._simulated.entries import terms_at
from validation._simulated.sets import Sets

_BEYOND = 2  # A move of this many sds takes many sets over any bound that cuts their range.


@dataclass(frozen=True)
class Structure:
    joint: Joint
    sets: Sets
    _dependents: dict[str, list[str]] = field(default_factory=dict, init=False)
    _free_dependents: dict[str, set[str]] = field(default_factory=dict, init=False)

    @cached_property
    def free_standing(self) -> Named:
        """The total in each set of each term that is no variable's own, such as a Potential."""
        terms = self.joint.model.log_terms(self.sets.x)
        return {term.variable: term.total for term in terms if term.kind == "either"}

    def has_its_own_term(self, name: str) -> bool:
        return self.joint.has_own_terms and name in self._every_term

    def terms_with(self, name: str) -> list[str]:
        """The terms that depend on this variable."""
        if name not in self._dependents and name in self.joint.model.shapes:
            # Every set takes part, since a rare indicator is the same in most.
            before, values = self._every_term, self.sets.values
            after = terms_at(self.joint.model, values | {name: np.roll(values[name], 1, 0)})
            changed = (t for t in before if not np.allclose(before[t], after[t], 1e-12, 0))
            self._dependents[name] = [*changed]
        return self._dependents.get(name, [])

    def children(self, name: str) -> list[str]:
        return [term for term in self.terms_with(name) if term != name]

    def has_parents(self, name: str) -> bool:
        return any(name in self.children(other) for other in self.joint.model.shapes)

    def downstream(self, name: str) -> set[str]:
        """The variable, and the variables that follow from it."""
        after = {name}
        while more := {term for each in after for term in self.terms_with(each)} - after:
            after |= more
        return after & {*self.joint.model.shapes}

    def upstream(self, name: str) -> Array:
        """The columns of the variable, and of the others that are sure not to follow from it.

        An input or an unchecked variable has no term to tell by.
        """
        unsure = {*self.joint.inputs, *self.joint.unchecked}
        return ~np.isin(self.joint.model.owners, [*(self.downstream(name) | unsure) - {name}])

    def free_terms_with(self, *names: str) -> set[str]:
        """The free-standing terms that depend on any of these, if only outside the sets' range.

        A term that truncates a variable is 0 in every set.
        """
        for name in {*names} - {*self._free_dependents} if self.free_standing else ():
            seen = {*self.terms_with(name)} & {*self.free_standing}
            self._free_dependents[name] = seen | self._changed_further_out(name)
        return {term for name in names for term in self._free_dependents.get(name, ())}

    def has_an_effect(self, name: str, entry: int | None) -> bool:
        """Whether the variable, or this entry of it, bears on any other."""
        model, x = self.joint.model, self.sets.x
        is_own, others = model.owners == name, np.roll(x, 1, 0)
        if entry is not None:
            is_own = np.arange(model.size) == np.flatnonzero(is_own)[entry]
        moved = model.log_terms(np.where(is_own, others, x))
        if all(
            term.variable == name or np.allclose(term.values, was.values, 1e-12, 0)
            for term, was in zip(moved, model.log_terms(x), strict=True)
        ):
            return False
        # A term that is no variable's own may hold its prior, and no more.
        straight = model.log_density(x)
        straight = straight + np.roll(straight, 1)
        crossed = sum(model.log_density(np.where(m, x, others)) for m in (is_own, ~is_own))
        slack = 1e-5 if model.holds_32_bit_numbers else 1e-10
        return not np.allclose(straight, crossed, slack, slack)

    def _changed_further_out(self, name: str) -> set[str]:
        model, x = self.joint.model, self.sets.x
        own = np.flatnonzero(model.owners == name)
        step = _BEYOND * middle_and_spread(x[:, own])[1]
        step = np.ceil(step) if name in model.discrete else step
        mixed = np.random.default_rng(0).choice([-1, 1], (len(x), len(own)))
        changed = set()
        for signs in (1, -1, mixed):
            moved = x.copy()
            moved[:, own] += signs * step
            try:
                terms = [term for term in model.log_terms(moved) if term.kind == "either"]
            except (IndexError, UserCodeError):  # It is an index, and any term may use it.
                return {*self.free_standing}
            before = self.free_standing
            changed |= {
                t.variable for t in terms if not np.allclose(before[t.variable], t.total, 1e-12, 0)
            }
        return changed

    @cached_property
    def _every_term(self) -> Named:
        return terms_at(self.joint.model, self.sets.values)
