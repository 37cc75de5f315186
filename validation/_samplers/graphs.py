"""Evaluate a PyTensor graph at many points at once, with NumPy and no compiler.

A cold compile takes 10 to 60 s for each model. Over thousands of points NumPy is about as fast,
once the few operations that PyTensor would run point by point have an array form.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pymc.pytensorf import constant_fold
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Constant, FunctionGraph, Variable, node_rewriter
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.tensor.basic import Join, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.shape import SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from validation._exact import Array
from validation._samplers.triangles import cholesky, solve_lower

if int(pytensor.__version__.split(".")[0]) >= 3:
    from pytensor.compile.rewriting import inline_ofg_node
else:
    from pytensor.tensor.rewriting.ofg import inline_ofg_node

# Points are taken in chunks, so that points × data stays near this many numbers.
_CHUNK_NUMBERS = 250_000


def without_compiler() -> AbstractContextManager[Any]:
    return pytensor.config.change_flags(mode="FAST_COMPILE", cxx="")


def value_of(variable: Variable | Array) -> Array:
    with without_compiler():
        return np.asarray(variable.eval() if isinstance(variable, Variable) else variable)


def shape_graph(variable: Variable) -> Variable | Array:
    """One that draws nothing, since not every variable can be drawn."""
    if None not in variable.type.shape:
        return np.array(variable.type.shape, dtype=int)
    with without_compiler():
        return constant_fold([variable.shape], raise_not_constant=False)[0]


def batch_like(variable: Variable) -> Variable:
    return pt.tensor(shape=(None, *variable.type.shape), dtype=variable.dtype)


class BatchedFunction:
    """`outputs` as a function of `inputs`, where each has a new first axis of points."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        self._inputs = [batch_like(variable) for variable in inputs]
        with without_compiler():
            graph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
            _simplify(graph)
            batched = vectorize_graph(graph.outputs, dict(zip(inputs, self._inputs, strict=True)))
        self._outputs = [
            new if new.ndim > old.ndim else new[None]
            for new, old in zip(batched, outputs, strict=True)
        ]
        nodes = FunctionGraph(outputs=self._outputs, clone=False).toposort()
        self._steps = [(node, _array_form(node) or partial(_perform, node)) for node in nodes]
        used = [variable for node in nodes for variable in node.inputs]
        self._constants = {v: v.data for v in used if isinstance(v, Constant)}
        self._shared = {v for v in used if isinstance(v, SharedVariable)}

    def __call__(self, *points: Array) -> list[Array]:
        data = {variable: variable.get_value(borrow=True) for variable in self._shared}
        largest = max((np.size(values) for values in data.values()), default=1)
        size = max(2, _CHUNK_NUMBERS // max(largest, 1))
        with without_compiler(), np.errstate(all="ignore"):
            chunks = [
                self._evaluate(data, [values[start : start + size] for values in points])
                for start in range(0, len(points[0]), size)
            ]
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def _evaluate(self, data: dict[Variable, Array], points: list[Array]) -> list[Array]:
        known = self._constants | data
        for variable, values in zip(self._inputs, points, strict=True):
            known[variable] = values.astype(variable.dtype, copy=False)
        for node, step in self._steps:
            known.update(zip(node.outputs, step(*(known[v] for v in node.inputs)), strict=True))
        results = [known[variable] for variable in self._outputs]
        return [np.broadcast_to(r, (len(points[0]), *r.shape[1:])) for r in results]


def _simplify(graph: FunctionGraph) -> None:
    """Apply the rewrites that decide what value PyMC's compiled functions return."""
    stable = ("canonicalize", "stabilize")
    in2out(local_check_parameter_to_ninf_switch).rewrite(graph)
    rewrite_graph(graph, include=stable)
    in2out(node_rewriter([OpFromGraph])(lambda _, node: inline_ofg_node(node))).rewrite(graph)
    # Vectorising a Split forgets which pieces have length 1, and so may broadcast.
    for node in [node for node in graph.toposort() if isinstance(node.op, Split)]:
        for piece in [piece for piece in node.outputs if 1 in piece.type.shape]:
            shaped = SpecifyShape()(piece, *piece.type.shape)
            for client, index in list(graph.clients[piece]):
                graph.change_node_input(client, index, shaped)


def _perform(node: Apply, *inputs: Any) -> list[Any]:
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, list(inputs), storage)
    return [cell[0] for cell in storage]


_ELEMENTWISE: dict[type, Callable[..., Array]] = {
    ps.Softplus: lambda x: np.logaddexp(0, x),
    ps.Second: lambda shape_of, x: np.broadcast_arrays(shape_of, x)[1],
    ps.Cast: lambda x: x,
    ps.Clip: np.clip,
}


def _array_form(node: Apply) -> Callable[..., list[Array]] | None:
    op, dtype = node.op, getattr(node.outputs[0], "dtype", None)
    if isinstance(op, Elemwise) and (function := _ELEMENTWISE.get(type(op.scalar_op))):
        return lambda *inputs: [np.asarray(function(*inputs), dtype=dtype)]
    if not isinstance(op, Blockwise):
        return None
    # By name, because these classes live in other modules in PyTensor 2 and 3.
    core, kind = op.core_op, type(op.core_op).__name__
    if kind == "Cholesky" and core.lower:
        return lambda matrices: [cholesky(matrices)]
    if kind == "SolveTriangular" and core.lower and not core.unit_diagonal:
        if core.b_ndim == 1:
            return lambda lower, vector: [solve_lower(lower, vector[..., None])[..., 0]]
        return lambda lower, matrix: [solve_lower(lower, matrix)]
    if op.batch_ndim(node) != 1:
        return None
    if isinstance(op.core_op, Join):
        return partial(_join, getattr(op.core_op, "axis", None))
    if isinstance(op.core_op, Split):
        return partial(_split, getattr(op.core_op, "axis", None))
    if isinstance(op.core_op, Subtensor | AdvancedSubtensor):
        no_slices = not any(isinstance(i, slice) for i in getattr(op.core_op, "idx_list", ()))
        if no_slices and all("int" in index.dtype for index in node.inputs[1:]):
            return _index
    return None


def _points(arrays: Sequence[Array]) -> list[Array]:
    size = max(len(array) for array in arrays)
    return [np.broadcast_to(array, (size, *array.shape[1:])) for array in arrays]


def _join(axis: int | None, *arrays: Array) -> list[Array]:
    if axis is None:  # PyTensor 2 passes the axis as the first input
        axis, arrays = int(arrays[0][0]), arrays[1:]
    return [np.concatenate(_points(arrays), axis + 1 if axis >= 0 else axis)]


def _split(axis: int | None, source: Array, *settings: Array) -> list[Array]:
    axis = int(settings[0][0]) if axis is None else axis
    return np.split(source, np.cumsum(settings[-1][0])[:-1], axis + 1 if axis >= 0 else axis)


def _index(*arrays: Array) -> list[Array]:
    source, *indices = _points(arrays)
    indices = [np.arange(len(source)), *indices]
    ndim = max(index.ndim for index in indices)
    aligned = (np.expand_dims(i, tuple(range(1, 1 + ndim - i.ndim))) for i in indices)
    return [source[tuple(aligned)]]
