"""The exchanges of a mixture's labels that change nothing, and one labelling to stand for all."""

from collections.abc import Mapping
from itertools import permutations
from math import factorial, log, prod
from typing import Any, NamedTuple

import numpy as np

from validation._core.arrays import Array, Named, Shape
from validation._core.support import Parameter
from validation._references import structures

_MOST_SETS_TO_TURN = 6  # A chain of more states has an exact sum for a handful of steps alone.


class Key(NamedTuple):
    """One number of each component, by which the components can be put in order."""

    name: str
    entry: Shape = ()
    is_rising: bool = True

    def of(self, point: Named) -> Array:
        values: Any = point[self.name]
        own = values.diagonal(0, -2, -1) if self.name == "transition" else values[..., *self.entry]
        return np.asarray(own if self.is_rising else -own)

    def __str__(self) -> str:
        name = f"{self.name}[:, {', '.join(map(str, self.entry))}]" if self.entry else self.name
        name = "the chance of staying" if self.name == "transition" else name
        return f"{'rising' if self.is_rising else 'falling'} order of {name}"


def keys_of(parameters: Mapping[str, Parameter]) -> list[Key]:
    """The family's own parameters come first, and every rising order before the falling ones."""
    shares = [Key(name) for name in ("weights", "transition") if name in parameters]
    rising = [
        Key(name, entry)
        for name, (support, shape) in parameters.items()
        if name not in ("weights", "transition", "labels")
        for entry in Parameter(support, shape[1:]).labels(name).values()
    ]
    return [key._replace(is_rising=way) for way in (True, False) for key in rising + shares]


def relabelled(point: Named, order: Array) -> Named:
    """Component k becomes what `order[..., k]` was. The points have the other axes of `order`."""
    axis, found = order.ndim - 1, {}
    for name, values in point.items():
        if name == "labels":
            found[name] = np.take_along_axis(order.argsort(-1), values.astype(int), -1) + 0.0
            continue
        index = order.reshape(order.shape + (1,) * (values.ndim - order.ndim))
        found[name] = np.take_along_axis(values, index, axis)
        if name == "transition":
            found[name] = np.take_along_axis(found[name], order[..., None, :], -1)
    return found


class Relabellings:
    """`count` labellings have one and the same posterior. It is K! if the components are alike."""

    def __init__(self, prior: structures.LabelledPrior) -> None:
        self._sets, self._size = structures.swappable(prior), len(prior.priors)
        self._turns = self._find_turns(prior)
        self.count = prod(factorial(len(each)) for each in self._sets) * (1 + len(self._turns))
        self.log_count = log(self.count)

    def __str__(self) -> str:
        is_full = len(self._sets) == 1 and self._size > 2
        return f"{self._size}!" if is_full else f"{self.count:,}"

    def order(self, values: Array, rng: np.random.Generator | None = None) -> Array:
        """The one that puts the least of these values first. With `rng`, ties fall at random."""
        ties = np.zeros(values.shape) if rng is None else rng.random(values.shape)
        ranks = np.lexsort([ties, values]).argsort(-1)
        first = np.empty(ranks.shape, int)
        for each in map(np.array, self._sets):
            first[..., each] = each[ranks[..., each].argsort(-1)]
        if not self._turns:
            return first
        options = np.stack([first, *(first[..., turn] for turn in self._turns)], -2)
        ranked = np.take_along_axis(ranks[..., None, :], options, -1)
        least = np.lexsort(np.moveaxis(ranked, -1, 0)[::-1])[..., :1, None]
        return np.take_along_axis(options, least, -2)[..., 0, :]

    def are_in_order(self, values: Array) -> Array:
        return np.asarray((self.order(values) == np.arange(self._size)).all(-1))

    def _find_turns(self, prior: structures.LabelledPrior) -> list[Array]:
        """A chain may have more: in a cycle all the states can move on, though no two can swap."""
        alpha, turns = prior.concentration, []
        if alpha.ndim == 1 or len(self._sets) > _MOST_SETS_TO_TURN:
            return []
        for moved in [*permutations(self._sets)][1:]:
            if [*map(len, moved)] == [*map(len, self._sets)]:
                turn = np.empty(self._size, int)
                turn[np.concatenate(self._sets)] = np.concatenate(moved)
                is_alike = tuple(prior.priors[k] for k in turn) == prior.priors
                turns += [turn] * (is_alike and np.array_equal(alpha[np.ix_(turn, turn)], alpha))
        return turns
