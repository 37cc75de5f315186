"""A model in any language, seen through the parameters of a case."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from validation._core.arrays import Array, Named, flatten, unflatten
from validation._core.contracts import Model, NamedModel, Reference, Term
from validation._match.link import Side
from validation._match.quantities import Quantity
from validation._models.splits import ways_to_count


class AsCase(Model):
    """`quantities` says what each of the reference's parameters is in the model."""

    def __init__(
        self, model: NamedModel, quantities: Mapping[str, Quantity], reference: Reference
    ) -> None:
        self.named, self.size, self.quantities = model, model.size, quantities
        self.has_gradient = model.has_gradient
        self._shapes = {name: reference.parameters[name].shape for name in quantities}
        self._side = Side(model, list(quantities.values()))

    @property
    def holds_32_bit_numbers(self) -> bool:  # type: ignore[override]
        return self.named.holds_32_bit_numbers

    def log_density(self, x: Array) -> Array:
        return self.named.log_density(x)

    def gradient(self, x: Array) -> Array:
        return self.named.gradient(x)

    def log_parts(self, x: Array) -> Sequence[Array]:
        return self.named.log_parts(x)

    def constrain(self, x: Array) -> Named:
        return unflatten(self._side.shared(x), self._shapes)

    def unconstrain(self, point: Named) -> Array | None:
        goals = flatten({name: point[name] for name in self._shapes})
        return self._side.reach(goals) if self._side.is_direct else None

    def draw_prior(self, count: int, rng: np.random.Generator) -> Array:
        return self.named.draw_prior(count, rng)

    @property
    def potentials(self) -> list[str]:
        """It names none, since its free-standing terms are no PyMC `Potential`."""
        return []

    def observations(self) -> list[Array]:
        return []

    def own_log_jacobian(self, x: Array) -> Array:
        return np.asarray(self.log_density(x) - _total(self.named.log_terms(x)))

    def splits(self, x: Array) -> Iterator[tuple[tuple[str, ...], Array, Array]]:
        """Ways to part the prior from the likelihood. A model that is one term has none."""
        terms, whole = self.named.log_terms(x), self.log_density(x)
        loose = [term for term in terms if term.kind == "either"]
        if len(terms) == len(loose) == 1:
            return
        observed = [term for term in terms if term.kind == "likelihood"]
        for in_prior in ways_to_count(len(loose)):
            counted = compress(loose, [not each for each in in_prior])
            likelihood = _total([*observed, *counted]) + np.zeros(len(x))
            yield (), whole - likelihood, likelihood


def _total(terms: list[Term]) -> Array | float:
    return sum((term.total for term in terms), 0.0)
