"""A model whose discrete variables are compared value by value, and not summed out."""

from collections.abc import Collection

import numpy as np

from validation._core.arrays import Array, Named, Shape, count, unflatten
from validation._core.contracts import NamedModel, NotApplicable, Term
from validation._languages.views import View
from validation._match.quantities import Quantity


class Counted(View):
    """The whole numbers `quantity` become a free variable, of which each fills a step of width 1.

    The derived variables are taken with every discrete one at 1. That gives a coefficient as it
    was drawn, even where the model has multiplied it by its indicator.
    """

    def __init__(self, whole: NamedModel, quantity: Quantity, shape: Shape) -> None:
        self.whole, self.name, self.own = whole, whole.name, str(quantity)
        self.left_out, self.labels = whole.left_out, whole.labels
        self.label_lists = whole.label_lists
        self.keeps_its_constant, self.why_no_density = (
            whole.keeps_its_constant,
            whole.why_no_density,
        )
        self._is_whole = np.isin(whole.owners, list(whole.discrete))
        self._split = int(np.count_nonzero(~self._is_whole))
        kept = [name for name in whole.shapes if name not in whole.discrete]
        self.shapes = {**{name: whole.shapes[name] for name in kept}, self.own: shape}
        self.widths = {name: whole.widths[name] for name in kept}
        self.widths |= {self.own: whole.size - self._split}
        self.derived = {name: own for name, own in whole.derived.items() if name != self.own}
        choices = [whole.discrete[name] for name in whole.owners[self._is_whole]]
        ends = [(each[0], each[-1]) if each else (-np.inf, np.inf) for each in choices]
        self._low, self._high = np.reshape(ends, (-1, 2)).T
        first = np.clip(0, self._low, self._high)
        x = self._with(np.zeros((2, self.size)), np.array([first, first + (first < self._high)]))
        start, after = quantity.of(whole.values(x, quantity.needs(whole)))
        if start.shape != first.shape or (np.abs(after - start) != (first < self._high)).any():
            raise NotApplicable(f"{self.own} does not move in step with the discrete variables")
        self._sign = np.where(after < start, -1, 1)
        self._shift = start - self._sign * first

    def values(self, x: Array, names: Collection[str]) -> Named:
        at_one = self._with(x, np.clip(1, self._low, self._high))
        found = self.whole.values(at_one, [name for name in names if name != self.own])
        found |= unflatten(x[:, self._split :], {self.own: self.shapes[self.own]})
        return {name: found[name] for name in names}

    def unconstrain(self, point: Named) -> Array:
        at_one = self._with(np.zeros((count(point), self.size)), np.clip(1, self._low, self._high))
        indicators = unflatten(
            at_one[:, self._is_whole], {n: self.whole.shapes[n] for n in self.whole.discrete}
        )
        x = self.whole.unconstrain(point | indicators)[:, ~self._is_whole]
        return np.hstack([x, point[self.own].reshape(len(x), -1)])

    def log_density(self, x: Array) -> Array:
        whole, is_possible = self._of_the_whole(x)
        return np.where(is_possible, self.whole.log_density(whole), -np.inf)

    def log_density_as_run(self, x: Array) -> Array | None:
        whole, is_possible = self._of_the_whole(x)
        logs = self.whole.log_density_as_run(whole)
        return None if logs is None else np.where(is_possible, logs, -np.inf)

    def log_terms(self, x: Array) -> list[Term]:
        whole, is_possible = self._of_the_whole(x)
        in_range = Term(self.own, "prior", np.where(is_possible, 0, -np.inf))
        return [*self.whole.log_terms(whole), in_range]

    def draw_prior(self, count: int, rng: np.random.Generator) -> Array:
        """The first two have each discrete variable at the ends of its range."""
        x = self.whole.draw_prior(count, rng)
        numbers, ends = x[:, self._is_whole], np.array([self._low, self._high])
        numbers[:2] = np.where(np.isfinite(ends), ends, numbers[:2])
        return np.hstack([x[:, ~self._is_whole], self._shift + self._sign * numbers])

    def observations(self) -> list[Array]:
        return self.whole.observations()

    def behind_its_density(self) -> Collection[str]:
        return self.whole.behind_its_density()

    def _of_the_whole(self, x: Array) -> tuple[Array, Array]:
        """Its points, and whether they were within range. Not every library tests that."""
        numbers = self._sign * (x[:, self._split :].round() - self._shift)
        moved = np.nan_to_num(numbers).clip(self._low, self._high)
        return self._with(x, moved), (moved == numbers).all(1)

    def _with(self, x: Array, numbers: Array) -> Array:
        whole = np.empty(x.shape)
        whole[:, ~self._is_whole], whole[:, self._is_whole] = x[:, : self._split], numbers
        return whole
