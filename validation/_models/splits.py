"""What the diagnosis asks of a model, beyond the contract."""

from collections.abc import Iterator
from itertools import product
from typing import Protocol

from validation._core.arrays import Array

_MOST_APART = 3


class Splittable(Protocol):
    @property
    def potentials(self) -> list[str]:
        """The free-standing terms of which a message should say how they were counted."""

    def observations(self) -> list[Array]: ...

    def own_log_jacobian(self, x: Array) -> Array:
        """What the model's own transforms add to its density."""

    def splits(self, x: Array) -> Iterator[tuple[tuple[str, ...], Array, Array]]:
        """The potentials that count as prior, the log prior with the Jacobian, and the rest."""


def ways_to_count(terms: int) -> Iterator[list[bool]]:
    """Mark the free-standing terms that count as prior. All but the first few go together."""
    for choice in product([False, True], repeat=min(terms, _MOST_APART)):
        yield [*choice, *choice[-1:] * (terms - len(choice))]
