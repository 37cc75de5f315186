"""A block whose outputs are a structured case's parameters, of which one may be whole numbers."""

import numpy as np

from validation._core.arrays import Array, Named, count, flatten
from validation._core.contracts import NotApplicable
from validation._languages.pymc.blocks import Block
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.summed import SummedOut


class Layered(SummedOut):
    """If an output is whole numbers, the discrete variables are part of `x`, and are not summed.

    The other outputs are then taken with every discrete variable at 1. That gives a coefficient
    as it was drawn, even where the model has multiplied it by its indicator.
    """

    def __init__(self, block: Block, whole_numbers: str | None) -> None:
        super().__init__(block)
        self._counted, self.steps_through_integers = whole_numbers, bool(whole_numbers)
        if whole_numbers:
            behind = {rv.name for rv in block.free_behind(block.outputs[whole_numbers])}
            if behind != set(self.whole.discrete):
                raise NotApplicable(f"{whole_numbers} is not just the model's discrete variables")
            self.is_open, self.size = np.ones(len(self.owners), bool), len(self.owners)

    def with_the_rest(self, x: Array, indicators: Array | None = None) -> Array:
        return x if self._counted else super().with_the_rest(x, indicators)

    def constrain(self, x: Array) -> Named:
        point = super().constrain(x)
        if not self._counted:
            return point
        return super().constrain(self._at(x, 1)) | {self._counted: point[self._counted] + 0.0}

    def unconstrain(self, point: Named) -> Array | None:
        return None if self._counted else super().unconstrain(point)

    def start_towards(self, point: Named) -> Array:
        """An output that is a free variable is set at once, and the rest start from 0."""
        whole, origin = self.whole, np.zeros((count(point), self.size))
        free = [rv for rv in self.block.model.free_RVs if rv.name not in whole.discrete]
        own = {v.name: point[name] for name, v in self.block.outputs.items() if v in free}
        x = whole.unconstrain(whole.constrain(self.with_the_rest(origin)) | own)
        x = np.where(np.isin(self.owners, list(own)), x, 0.0)[:, self.is_open]
        if self._counted:
            at_0, at_1 = (flatten(self._whole_numbers(self._at(origin, k))) for k in (0, 1))
            if at_0.shape[1] != self.is_indicator.sum() or (np.abs(at_1 - at_0) != 1).any():
                raise NotApplicable(f"{self._counted} does not move in step with a variable")
            x[:, self.is_indicator] = (flatten({"": point[self._counted]}) - at_0) * (at_1 - at_0)
        return x

    def draw_prior(self, count: int, rng: np.random.Generator) -> Array:
        """The first two have each discrete variable at the ends of its range."""
        x = super().draw_prior(count, rng)
        if self._counted and all(self.choices):
            x[:2, self.is_indicator] = np.transpose([(c[0], c[-1]) for c in self.choices if c])
        return x

    def pull_back(self, x: Array, weights: Named) -> Array:
        if not self._counted:
            return super().pull_back(x, weights)
        own = {self.block.names[n]: values for n, values in weights.items() if n != self._counted}
        gradients = np.zeros(x.shape)
        gradients[:, ~self.is_indicator] = self.whole.pull_back(self._at(x, 1), own)
        if self._counted in weights:
            gradients[:, self.is_indicator] = weights[self._counted].reshape(len(x), -1)
        return gradients

    def _sum(self, whole: PyMCModel, x: Array, terms: list[bool] | None = None) -> Array:
        if not self._counted:
            return super()._sum(whole, x, terms)
        return np.asarray(np.array(whole.terms(x), dtype=float)[terms or slice(None)].sum(0))

    def _at(self, x: Array, value: int) -> Array:
        return np.where(self.is_indicator, value, x)

    def _whole_numbers(self, x: Array) -> Named:
        return {name: v for name, v in self.constrain(x).items() if name == self._counted}
