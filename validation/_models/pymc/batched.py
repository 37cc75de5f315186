"""A PyMC model, seen as NumPy functions of many points at once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import Variable
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors

from validation._core.arrays import Array, Named
from validation._models.pymc.graphs import (
    BatchedFunction,
    batch_like,
    shape_graph,
    value_of,
    without_compiler,
)
from validation._models.pymc.randomness import random_function

Function = Callable[..., list[Array]]


class BatchedModel:
    """Graphs are built on first use, and follow the model's `pm.Data`.

    Points are keyed by the free variables' names. A `point` is on the model's own scale, and
    `values` are in the unconstrained space in which samplers move.
    """

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.names: list[str] = [rv.name for rv in model.free_RVs]
        self.discrete: list[str] = [rv.name for rv in model.free_RVs if "int" in rv.dtype]
        self.continuous = [name for name in self.names if name not in self.discrete]
        self.reported: list[str] = self.names + [each.name for each in model.deterministics]
        # For adapters, to keep what they have compiled.
        self.compiled: dict[object, Any] = {}
        self._values = [model.rvs_to_values[rv] for rv in model.free_RVs]

    def data(self) -> Named:
        return {variable.name: variable.get_value() for variable in self.model.data_vars}

    def log_densities(self, values: Named) -> list[Array]:
        """The log prior, Jacobian included, and the log likelihood, split as SMC splits them."""
        return self._log_densities(*self._in_order(values))

    def gradient(self, values: Named) -> list[Array]:
        """Of the log density, by each free variable."""
        return self._gradient(*self._in_order(values))

    def compiled_function(self, what: str) -> Function:
        """`log_densities` or `gradient`, compiled for one point at a time."""
        if what not in self.compiled:
            graphs = self._gradients if what == "gradient" else self._parts
            options = {"on_unused_input": "ignore", "allow_input_downcast": True}
            self.compiled[what] = pm.compile(self._values, graphs, mode="NUMBA", **options)
        return self.compiled[what]

    def constrain(self, values: Named) -> Named:
        """The free variables, and each `Deterministic` too."""
        return dict(zip(self.reported, self._constrain(*self._in_order(values)), strict=True))

    def unconstrain(self, point: Named) -> Named:
        return dict(zip(self.names, self._unconstrain(*self._in_order(point)), strict=True))

    def jacobian(
        self, values: Named, of: Sequence[str], by: Sequence[str], sums: Array | None = None
    ) -> Array:
        """∂ point[of] / ∂ values[by], or `sums` @ that, by differentiating the transforms.

        The transforms' own `log_jac_det` is under test, so it is not used.
        """
        point = self.constrain(values)
        size = len(values[self.names[0]])
        widths = [point[name][0].size for name in of]
        sums = np.eye(sum(widths)) if sums is None else sums
        rows = len(sums)
        selectors = np.split(np.tile(sums, (size, 1)), np.cumsum(widths)[:-1], axis=1)
        if (key := ("pull back", *of, "by", *by)) not in self.compiled:
            self.compiled[key] = self._pull_back(of, by)
        gradients = self.compiled[key](
            *(np.repeat(array, rows, axis=0) for array in self._in_order(values)),
            *(
                selector.reshape(-1, *point[name].shape[1:])
                for name, selector in zip(of, selectors, strict=True)
            ),
        )
        return np.concatenate([gradient.reshape(size, rows, -1) for gradient in gradients], -1)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Named:
        return dict(zip(self.names, self._draw_prior(rng, size), strict=True))

    def draw_observed(self, point: Named, rng: np.random.Generator) -> Array:
        """One observation for each point. The data must hold the conditions of just one."""
        return self._draw_observed(rng, *self._in_order(point))[0]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the free variables, on their own scale."""
        return {name: tuple(value_of(shape).tolist()) for name, shape in self._shapes.items()}

    def zeros(self) -> Named:
        """One point in the unconstrained space, where a simplex has one number fewer."""
        ones = {name: np.ones((1, *shape)) for name, shape in self.shapes().items()}
        values = self.unconstrain(ones) if any(v.ndim > 1 for v in ones.values()) else ones
        return {name: np.zeros(each.shape) for name, each in values.items()}

    def _function(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Function:
        return BatchedFunction(inputs, outputs)

    def _in_order(self, named: Named) -> list[Array]:
        return [named[name] for name in self.names]

    @cached_property
    def _shapes(self) -> dict[str, Variable | Array]:
        return {rv.name: shape_graph(rv) for rv in self.model.free_RVs}

    @cached_property
    def _parts(self) -> list[Variable]:
        with without_compiler():
            return [self.model.varlogp, self.model.datalogp]

    @cached_property
    def _gradients(self) -> list[Variable]:
        with without_compiler():
            return pt.grad(rewrite_pregrad(self._parts[0] + self._parts[1]), self._values)

    @cached_property
    def _log_densities(self) -> Function:
        return self._function(self._values, self._parts)

    @cached_property
    def _gradient(self) -> Function:
        return self._function(self._values, self._gradients)

    @cached_property
    def _constrained(self) -> list[Variable]:
        return self.model.replace_rvs_by_values(self.model.free_RVs + self.model.deterministics)

    @cached_property
    def _constrain(self) -> Function:
        return self._function(self._values, self._constrained)

    @cached_property
    def _unconstrain(self) -> Function:
        rvs, transforms = self.model.free_RVs, self.model.rvs_to_transforms
        inputs = [rv.type() for rv in rvs]
        outputs = [
            point if transforms[rv] is None else transforms[rv].forward(point, *rv.owner.inputs)
            for rv, point in zip(rvs, inputs, strict=True)
        ]
        return self._function(inputs, vectorize_graph(outputs, dict(zip(rvs, inputs, strict=True))))

    def _pull_back(self, of: Sequence[str], by: Sequence[str]) -> Function:
        outputs = [self._constrained[self.reported.index(name)] for name in of]
        selectors = [output.type() for output in outputs]
        selected = sum(pt.sum(o * s) for o, s in zip(outputs, selectors, strict=True))
        gradients = pt.grad(selected, [self._values[self.names.index(name)] for name in by])
        return self._function([*self._values, *selectors], gradients)

    @cached_property
    def _draw_prior(self) -> Function:
        size = pt.lscalar("size")
        drawn: dict[Variable, Variable] = {}
        for rv in self.model.free_RVs:
            if any(ancestor in drawn for ancestor in ancestors([rv])):
                # PyTensor cannot vectorise an index that comes straight from a random node.
                drawn[rv] = _given(rv, {old: new.copy() for old, new in drawn.items()}, size)
            else:
                drawn[rv] = change_dist_size(rv, (size,), expand=True)
        return random_function([size], list(drawn.values()))

    @cached_property
    def _draw_observed(self) -> Function:
        (observed,) = self.model.observed_RVs
        op, node = observed.owner.op, observed.owner
        one = op(*op.dist_params(node))  # with no size, which would not vectorise
        points = {rv: batch_like(rv) for rv in self.model.free_RVs}
        return random_function(list(points.values()), [vectorize_graph(one, points)])


def _given(rv: Variable, drawn: dict[Variable, Variable], size: Variable) -> Variable:
    """One draw for each of the earlier ones."""
    if not isinstance(rv.owner.op, pm.Mixture.rv_type):
        return vectorize_graph(rv, drawn)
    weights, *components = vectorize_graph(rv.owner.inputs[1:], drawn)
    return pm.Mixture.dist(weights, components if components[1:] else components[0], size=(size,))
