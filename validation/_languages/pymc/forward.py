"""Forward simulation: draw from a model's prior, or its next observation, in one batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import FunctionGraph, Variable
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.basic import CategoricalRV, DirichletRV, MultinomialRV
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomGeneratorType
from pytensor.tensor.type_other import NoneTypeT

from validation._core.arrays import Array
from validation._languages.pymc.graphs import (
    AnyFunction,
    batch_like,
    inline,
    users_graph,
    without_compiler,
)


def prior_function(model: pm.Model) -> Callable[..., list[Array]]:
    """The function takes a generator and a count, and draws each free variable."""
    size = pt.lscalar("size")
    drawn: dict[Variable, Variable] = {}
    for rv in model.free_RVs:
        if any(ancestor in drawn for ancestor in ancestors([rv])):
            # PyTensor cannot vectorise an index that comes straight from a random node.
            drawn[rv] = _given(rv, {old: new.copy() for old, new in drawn.items()}, size)
        else:
            drawn[rv] = change_dist_size(rv, (size,), expand=True)
    return _random_function([size], list(drawn.values()))


def prediction_function(model: pm.Model) -> Callable[..., list[Array]]:
    """The function takes a generator and points, and draws the last observation at each."""
    points = {rv: batch_like(rv) for rv in model.free_RVs}
    rebuild, parameters = _last_observation(model)
    size = (next(iter(points.values())).shape[0],)
    return _random_function(
        list(points.values()), [rebuild(*vectorize_graph(parameters, points), size=size)]
    )


def prediction_density(model: pm.Model) -> Callable[..., list[Array]]:
    """The function takes points and a value for each, and gives its log density as the last."""
    inputs = {rv: rv.type() for rv in model.free_RVs}
    rebuild, parameters = _last_observation(model)
    last = rebuild(*vectorize_graph(parameters, inputs), size=None)
    with users_graph():
        density = pm.logp(last, y := last.type())
    return AnyFunction([*inputs.values(), y], [density], check_bounds=model.check_bounds)


def seeded_function(outputs: list[Variable], rng: np.random.Generator) -> Callable[[], list[Array]]:
    """Each call draws once, with the distributions' own NumPy and SciPy code."""
    with users_graph():
        return pm.compile([], outputs, random_seed=rng.integers(2**62), mode="FAST_COMPILE")


def _last_observation(model: pm.Model) -> tuple[Callable[..., Variable], list[Variable]]:
    (node,) = (rv.owner for rv in model.observed_RVs)
    pairs = zip(node.op.dist_params(node), node.op.ndims_params, strict=True)
    parameters = [values[(-1,) * (values.ndim - axes)] for values, axes in pairs]

    def rebuild(*given: Variable, size: Any) -> Variable:
        return node.op.make_node(node.op.rng_param(node), size, *given).default_output()

    return getattr(node.op, "rebuild_rv", rebuild), parameters


def _given(rv: Variable, drawn: dict[Variable, Variable], size: Variable) -> Variable:
    """Draw the variable once for each draw of the earlier ones."""
    node, op = rv.owner, rv.owner.op
    if isinstance(op, RandomVariable) and not isinstance(op.size_param(node).type, NoneTypeT):
        # PyTensor's own rule loses the new axis if the first parameter does not vary.
        old = op.dist_params(node)
        pairs = zip(vectorize_graph(old, drawn), old, strict=True)
        given = [new if new.ndim > was.ndim else new[None] for new, was in pairs]
        whole = pt.concatenate([[size], op.size_param(node)])
        return op.make_node(op.rng_param(node), whole, *given).default_output()
    if not isinstance(op, pm.Mixture.rv_type):
        return vectorize_graph(rv, drawn)
    weights, *components = vectorize_graph(rv.owner.inputs[1:], drawn)
    return pm.Mixture.dist(weights, components if components[1:] else components[0], size=(size,))


def _random_function(inputs: list[Variable], outputs: list[Variable]) -> Callable[..., list[Array]]:
    """The function takes a generator, and then the inputs."""
    with without_compiler():
        graph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
        inline(graph)
        for node in graph.toposort():
            if kind := _WITHOUT_A_LOOP.get(type(node.op)):
                graph.replace_all(
                    zip(node.outputs, kind().make_node(*node.inputs).outputs, strict=True)
                )
        function = pm.compile(inputs, graph.outputs, mode="FAST_COMPILE", on_unused_input="ignore")
    generators = [v for v in function.get_shared() if isinstance(v.type, RandomGeneratorType)]

    def draw(rng: np.random.Generator, *arguments: object) -> list[Array]:
        for generator, child in zip(generators, rng.spawn(len(generators)), strict=True):
            generator.set_value(child, borrow=True)
        with without_compiler():
            return function(*arguments)

    return draw


class _Dirichlet(DirichletRV):
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, alphas: Array, size: Any) -> Array:
        batch = alphas.shape[:-1]
        draws = np.empty((*(batch if size is None else size), alphas.shape[-1]))
        for index in np.ndindex(batch):
            along = (slice(None) if n == 1 else i for i, n in zip(index, batch, strict=True))
            alike = draws[..., *along, :]
            alike[...] = rng.dirichlet(alphas[index], alike.shape[:-1])
        return draws


class _Categorical(CategoricalRV):
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, p: Array, size: Any) -> Array:
        levels = rng.random(p.shape[:-1] if size is None else size)
        return (p.cumsum(-1) < levels[..., None]).sum(-1)


class _Multinomial(MultinomialRV):
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, n: Array, p: Array, size: Any) -> Array:
        return rng.multinomial(n, p, size)


# PyTensor draws these in a Python loop.
_WITHOUT_A_LOOP: dict[type, Any] = {
    DirichletRV: _Dirichlet,
    CategoricalRV: _Categorical,
    MultinomialRV: _Multinomial,
}
