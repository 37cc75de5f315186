"""Draw from a model's random graph in one batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph import FunctionGraph, Variable
from pytensor.tensor.random.basic import CategoricalRV, DirichletRV
from pytensor.tensor.random.type import RandomGeneratorType

from validation._core.arrays import Array
from validation._models.pymc.graphs import inline, without_compiler


def random_function(inputs: list[Variable], outputs: list[Variable]) -> Callable[..., list[Array]]:
    """A function of a generator, and then of the inputs."""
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


# PyTensor draws these in a Python loop.
_WITHOUT_A_LOOP: dict[type, Any] = {DirichletRV: _Dirichlet, CategoricalRV: _Categorical}
