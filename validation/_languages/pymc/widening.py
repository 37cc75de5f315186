"""Redo a graph's arithmetic in 64 bits.

PyTensor holds the literal `3` in 8 bits and `3.0` in 32, and then takes their logs to seven
digits. No sampler would notice, but the density check would.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor import TensorConstant
from scipy.sparse import issparse

_WIDER = {"int8": "int64", "int16": "int64", "float32": "float64"}


def is_narrow(outputs: Sequence[Variable]) -> bool:
    """Whether any step is taken in fewer bits."""
    made = (variable for node in toposort(outputs) for variable in node.outputs)
    return any(getattr(variable, "dtype", None) == "float32" for variable in made)


def holds_rounded_numbers(model: pm.Model) -> bool:
    """Whether it holds a number that has been through 32 bits, such as 0.10000000149."""
    observed = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    for variable in ancestors([*model.named_vars.values(), *observed]):
        if variable.owner is None and "float" in getattr(variable, "dtype", ""):
            held = variable.data if isinstance(variable, Constant) else variable.get_value()
            held = np.asarray(held.data if issparse(held) else held)
            values = np.unique(held[(held.astype(np.float32) == held) & (held % 1 > 0)])
            if any(float(f"{value:.7g}") != value for value in values.tolist()):
                return True
    return False


def rebuild(
    outputs: Sequence[Variable], known: dict[Variable, Variable], widen: bool
) -> list[Variable]:
    """A copy of the graph, in which what is `known` is replaced. The copies join `known`."""

    def copy(old: Variable) -> Variable:
        if widen and isinstance(old, TensorConstant) and old.dtype in _WIDER:
            return pt.constant(old.data.astype(_WIDER[old.dtype]))
        return known.get(old, old)

    for node in toposort(outputs, blockers=known):
        inputs, new = [copy(old) for old in node.inputs], None
        if widen and not isinstance(node.op, HasInnerGraph):
            with suppress(TypeError, ValueError, AssertionError):  # An op may have fixed types.
                new = node.clone_with_new_inputs(inputs, strict=False)
        new = new or node.clone_with_new_inputs(
            [_as_type_of(old, given) for old, given in zip(node.inputs, inputs, strict=True)]
        )
        known.update(zip(node.outputs, new.outputs, strict=True))
    return [copy(output) for output in outputs]


def _as_type_of(old: Variable, new: Variable) -> Variable:
    return new.astype(old.dtype) if hasattr(old, "dtype") and new.dtype != old.dtype else new
