"""What is known of the labels before the data, and what a sum over them gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from analytic._inputs import Array
from analytic._prior import Prior

# Every labelling is possible, so no chance may round to 0: a moment that does not exist under one
# of them does not exist at all.
LEAST_CHANCE = 1e-300
_MOST_EDGES = 50_000_000  # These take a few seconds: see benchmarks/labels.py.


@dataclass(frozen=True)
class Components:
    """`concentration` has an entry for each weight or, in a chain, for each transition."""

    priors: tuple[Prior, ...]
    concentration: Array

    @property
    def count(self) -> int:
        return len(self.priors)

    @property
    def is_chain(self) -> bool:
        return self.concentration.ndim == 2

    @property
    def shares(self) -> str:
        """The name of the variable that is Dirichlet."""
        return "transition" if self.is_chain else "weights"

    @cached_property
    def swappable(self) -> list[list[int]]:
        """The components, in sets within which an exchange of labels changes nothing."""
        sets: list[list[int]] = []
        for k in range(self.count):
            own = next((each for each in sets if self._can_swap(each[0], k)), None)
            sets.append([k]) if own is None else own.append(k)
        return sets

    @cached_property
    def distinct_priors(self) -> tuple[Prior, ...]:
        """One for all the components if that serves, and otherwise one for each."""
        return self.priors[:1] if len(set(self.priors)) == 1 else self.priors

    def _can_swap(self, first: int, second: int) -> bool:
        order = np.arange(self.count)
        order[[first, second]] = second, first
        swapped = self.concentration[np.ix_(*[order] * self.concentration.ndim)]
        is_same = self.priors[first] == self.priors[second]
        return is_same and np.array_equal(swapped, self.concentration)


class TooMany(Exception):
    """The sum is past a limit. It would fit for this many of the first observations."""

    def __init__(self, fits: int) -> None:
        self.fits = fits


class Budget:
    """Counts the edges of the sum, one observation at a time. Their number never falls."""

    def __init__(self, size: int) -> None:
        self._size, self._spent = size, 0

    def allows(self, place: int, edges: int) -> bool:
        """A sum that cannot end goes on a little, so that a refusal can say what would fit."""
        self._spent += edges
        at_least = self._spent + edges * (self._size - place - 1)
        return at_least <= _MOST_EDGES or self._spent <= _MOST_EDGES / 10


class Labellings(Protocol):
    """The posterior of the labels. A block is the set of observations that have one label."""

    log_total: float
    # Both are blocks × components, or blocks × 1 if the components are all alike. The first is the
    # chance that a component has that block. The second is the chance that it does and also gets
    # one more observation.
    chances: Array
    next_chances: Array
    # A chain has these too: each table of transitions that can occur, and its chance.
    transitions: Any
    occupied: Array  # The chance that 0, 1, 2, … components have any observation.

    def memberships(self) -> tuple[Array, Array]:
        """The chance of each label for each observation, and that two observations share one."""

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Labels, as draws × observations."""


def log_rising(start: Array, most: int) -> Array:
    """log Γ(start + n) − log Γ(start), for n from 0 to `most` along a new last axis.

    As a sum of logs it keeps its digits however large the start is.
    """
    logs = np.log(np.add.outer(start, np.arange(most)))
    return np.concatenate([np.zeros((*np.shape(start), 1)), logs.cumsum(-1)], -1)
