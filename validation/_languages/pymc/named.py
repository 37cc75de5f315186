"""A whole PyMC model as a `NamedModel`, to set beside another."""

import warnings
from collections.abc import Collection, Hashable
from copy import copy
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
import pymc as pm

from validation._core.arrays import Array, Named
from validation._core.contracts import Axis, Generative, NamedModel, Term
from validation._languages.pymc.blocks import Block, is_an_angle, shape_of
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.summed import values_of
from validation._languages.pymc.widening import holds_rounded_numbers
from validation._languages.pymc.wiring import PyMCWiring

# Up to this size, a batch of differences costs less than building the gradient's graph.
_MOST_DIFFERENCED = 12
_MOST_MENDED = 50


class NamedPyMC(NamedModel):
    def __init__(self, model: pm.Model, wanted: Collection[str]) -> None:
        """A prediction or an imputed value is integrated out, unless it is `wanted`."""
        self.name, self._prefix = model.name or "model", f"{model.name}::"
        self._model = model
        every = {self._short(v.name): v for v in [*model.free_RVs, *model.deterministics]}
        has_data = model.observed_RVs or model.potentials
        outputs = {name: v for name, v in every.items() if name in wanted or not has_data}
        spare = (block := Block(model, outputs)).unused
        kept = {n: v for n, v in every.items() if block.free_behind(v).isdisjoint(spare)}
        self.left_out = [self._short(rv.name) for rv in spare]
        self._written, self._whole, renamed = _graphs(
            model, tuple(kept.items()) if spare else None, state_of(model)
        )
        whole = self._whole
        whole.compile_loops = self._written.compile_loops = True
        self._names = {name: renamed.get(name, v.name) for name, v in kept.items()}
        self._names |= {self._short(name): name for name in whole.names}
        self.shapes = {self._short(name): shape for name, shape in whole.shapes.items()}
        self.widths = {self._short(name): prod(shape) for name, shape in whole.layout.items()}
        self.derived = {n: shape_of(v) for n, v in kept.items() if n not in self.shapes}
        self.discrete = {self._short(name): values_of(whole, name) for name in whole.discrete}
        self.labels = {
            name: labels
            for name, variable in kept.items()
            if all(
                labels := [
                    model.coords.get(d) for d in model.named_vars_to_dims.get(variable.name, [None])
                ]
            )
        }
        self.axes = {
            name: [Axis(dim, model.coords.get(dim)) for dim in dims]
            for name, variable in kept.items()
            if (dims := model.named_vars_to_dims.get(variable.name))
        }
        flat = (rv for rv in model.free_RVs if "Flat" in type(rv.owner.op).__name__)
        self.improper = [self._short(rv.name) for rv in flat]
        self.is_surely_proper = not (self.improper or model.potentials)
        angles = [self._short(rv.name) for rv in model.free_RVs if is_an_angle(model, rv)]
        self._is_an_angle = np.isin(self.owners, angles)
        self.has_gradient = self.size > _MOST_DIFFERENCED and not self.discrete

    @property
    def holds_32_bit_numbers(self) -> bool:  # type: ignore[override]
        return holds_rounded_numbers(self._written.model)

    def log_density(self, x: Array) -> Array:
        """An angle's transform wraps, and its mass is counted in one turn only."""
        is_beyond = (np.abs(x[:, self._is_an_angle]) > np.pi + 1e-9).any(1)
        return np.where(is_beyond, -np.inf, self._whole.log_density(x))

    def log_density_as_run(self, x: Array) -> Array | None:
        return None if self._written is self._whole else self._written.log_density(x)

    def gradient(self, x: Array) -> Array:
        return self._whole.gradient(x)

    def automatic_gradient(self, x: Array) -> Array:
        slopes = self._whole.gradient(x)
        # PyTensor's later rewrites can mend a NaN, and a sampler has those.
        for row in np.flatnonzero(~np.isfinite(slopes).all(1))[:_MOST_MENDED]:
            slopes[row] = self._whole.rewritten_gradient(x[row])
        return slopes

    def log_conditional(self, x: Array, name: str) -> Array:
        return self._whole.log_density_of([self._names[name]], x)

    def values(self, x: Array, names: Collection[str]) -> Named:
        found = self._whole.values(x, [self._names[name] for name in names])
        return {name: found[self._names[name]] for name in names}

    def unconstrain(self, point: Named) -> Array:
        return self._whole.unconstrain({self._names[name]: point[name] for name in self.shapes})

    def log_terms(self, x: Array) -> list[Term]:
        return [t._replace(variable=self._short(t.variable)) for t in self._whole.log_terms(x)]

    def draw_prior(self, count: int, rng: np.random.Generator) -> Array:
        try:
            with warnings.catch_warnings(action="ignore"):  # Any point will do as a probe.
                return self._whole.draw_prior(count, rng)
        except Exception as error:  # A prior may be flat, and any operation of a graph may refuse.
            raise NotImplementedError("the model cannot draw from its prior") from error

    def wiring(self) -> PyMCWiring:
        quick = copy(self)
        quick._whole = self._whole.for_a_few_points()
        return PyMCWiring(self._model, quick)

    def landmarks(self) -> list[object]:
        return [*self._whole.observations(), self._whole.data()]

    def keeping(self, names: Collection[str], unnamed: bool = False) -> NamedModel:
        return NamedPyMC(self._model, names)

    def generative(self) -> Generative:
        from validation._languages.pymc.generative import generative_of

        return generative_of(self._model)

    def _short(self, name: str) -> str:
        return name.removeprefix(self._prefix)


def state_of(model: pm.Model) -> tuple[Hashable, ...]:
    return *model.named_vars.values(), *map(id, model.rvs_to_transforms.values())


@lru_cache(maxsize=4)
def _graphs(
    model: pm.Model, kept: tuple[tuple[str, Any], ...] | None, _state: Hashable
) -> tuple[PyMCModel, PyMCModel, dict[str, str]]:
    """The model as it is written, the same in 64 bits, and what they call the variables `kept`.

    They serve a later check too, unless the model's `_state` has changed by then.
    """
    if kept is None:
        written = PyMCModel(model)
        return written, PyMCModel(model, widen=True) if written.is_narrow else written, {}
    block = Block(model, dict(kept), initvals=False)
    written = block.as_written
    return written, block.widened if written.is_narrow else written, block.names
