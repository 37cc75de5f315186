"""Copy a user's model into a template, whose numbers can be changed without building it again.

A property test builds one model on many data sets. Those models have one `Outline.key`, so the
graphs that were made for the template of one serve them all.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile import SharedVariable, ViewOp
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.tensor import TensorConstant, TensorType
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.random.op import RandomVariable, RNGConsumerOp
from pytensor.tensor.random.type import RandomGeneratorType
from pytensor.tensor.subtensor import AdvancedSubtensor

from validation._core.arrays import Array
from validation._languages.pymc.blocks import has_its_usual_transform
from validation._languages.pymc.derivatives import is_stock
from validation._languages.pymc.kept import kept
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.reuse import describe_graph

# An integer that any other operation takes may be a shape or an axis, and so is part of the key.
_ARITHMETIC = Elemwise, DimShuffle, CAReduce, Dot, ViewOp, AdvancedSubtensor, RNGConsumerOp
# A literal has fewer bits. It stays a constant, so that PyTensor's rewrites still see 1 − x.
_WIDE = "float64", "int64", "int32"
# These keep functions or data of the user's where no graph shows them.
_OPAQUE = "Custom", "Simulator", "Partial", "FromFunction", "JAX", "Scan", "Interpolated", "Spline"


@dataclass(frozen=True)
class Outline:
    """A model, parted into its structure and its numbers."""

    model: pm.Model
    key: Hashable  # Two models with one key differ only in their `slots`.
    slots: dict[Variable, TensorType]  # Each one has this type in a template.


class Template:
    def __init__(self, outline: Outline) -> None:
        self._slots = [
            pytensor.shared(_value(old), shape=kind.shape) for old, kind in outline.slots.items()
        ]
        copies = dict(zip(outline.slots, self._slots, strict=True))
        self.graphs = PyMCModel(_copy(outline.model, copies))

    def fill(self, outline: Outline) -> None:
        """Take the numbers of a model that has the same key."""
        for slot, source in zip(self._slots, outline.slots, strict=True):
            slot.set_value(_value(source))


def filled_template(model: pm.Model) -> PyMCModel | None:
    """A template is made when an outline comes again, since most models are checked only once."""
    if (outline := outline_of(model)) is None:
        return None
    made: list[Template | None] = kept(("template", model.name, outline.key), list)
    if len(made) < 2:
        made.append(Template(outline) if made else None)
    if (template := made[-1]) is None:
        return None
    template.fill(outline)
    return template.graphs


def outline_of(model: pm.Model) -> Outline | None:
    """There is none if the model has a part whose behaviour a key could not describe."""
    roots = _roots(model)
    nodes = list(toposort(roots))
    transforms = [_transform_key(model, rv) for rv in model.free_RVs]
    starts = [model.rvs_to_initial_values[rv] for rv in model.free_RVs]
    if None in transforms or any(isinstance(start, Variable) for start in starts):
        return None
    if not all(map(_is_transparent, nodes)) or not all(map(_is_readable, graph_inputs(roots))):
        return None
    if any(_stretches(model, rv) for rv in model.observed_RVs):
        return None
    # The parameters' shapes are worked out once, and an inner graph has its types built in.
    wrapped = [node.outputs[-1] for node in nodes if isinstance(node.op, HasInnerGraph)]
    rigid = set(ancestors([*model.free_RVs, *wrapped]))
    structural = {v for node in nodes for v in _taken_as_structure(model, node)}
    slots: dict[Variable, TensorType] = {}
    numbers: dict[Variable, int] = {}

    def describe(variable: Variable) -> Hashable:
        kind, number = variable.type, numbers.setdefault(variable, len(numbers))
        if not isinstance(kind, TensorType):
            return number, kind, repr(getattr(variable, "data", None))
        if variable.owner:
            return number, kind.dtype, kind.broadcastable
        values, is_shared = _value(variable), isinstance(variable, SharedVariable)
        keeps_its_shape = variable in rigid or (variable in structural and not is_shared)
        keeps_its_value = keeps_its_shape and "int" in kind.dtype
        if is_shared:
            slots[variable] = kind
        elif keeps_its_value or kind.dtype not in _WIDE or not np.isfinite(values).all():
            return number, kind, values.tobytes()
        else:
            any_length = tuple(side if side <= 1 else None for side in kind.shape)
            slots[variable] = kind if keeps_its_shape else kind.clone(shape=any_length)
        shape = values.shape if keeps_its_shape else None
        return number, slots[variable], shape, values.tobytes() if keeps_its_value else None

    roles = model.free_RVs, model.observed_RVs, model.deterministics, model.potentials
    names = [tuple(variable.name for variable in role) for role in roles]
    settings = model.check_bounds, *transforms, *map(repr, starts)
    return Outline(model, (*names, *settings, *describe_graph(nodes, roots, describe)), slots)


def _roots(model: pm.Model) -> list[Variable]:
    observations = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    return [*model.basic_RVs, *model.deterministics, *model.potentials, *observations]


def _value(leaf: Variable) -> Array:
    return np.asarray(leaf.data if isinstance(leaf, TensorConstant) else leaf.get_value())


def _transform_key(model: pm.Model, rv: Variable) -> type | str | None:
    transform = model.rvs_to_transforms[rv]
    if has_its_usual_transform(model, rv):
        return "usual"
    has_no_state = transform is None or (is_stock(transform) and not vars(transform))
    return type(transform) if has_no_state else None


def _is_transparent(node: Apply) -> bool:
    parts = [getattr(node.op, name, node.op) for name in ("core_op", "scalar_op", "base_rv_op")]
    if not all(is_stock(p) and not any(w in type(p).__name__ for w in _OPAQUE) for p in parts):
        return False
    inner = node.op.inner_outputs if isinstance(node.op, HasInnerGraph) else []
    return all(map(_is_transparent, toposort(inner)))


def _is_readable(leaf: Variable) -> bool:
    """A sparse matrix is not, and nor is a variable that has no value until the model is run."""
    if isinstance(leaf.type, TensorType):
        return type(leaf.type) is TensorType and isinstance(leaf, Constant | SharedVariable)
    return isinstance(leaf, Constant) or isinstance(leaf.type, RandomGeneratorType)


def _stretches(model: pm.Model, rv: Variable) -> bool:
    """Whether constant observations are broadcast to fit their variable."""
    seen = model.rvs_to_values[rv]
    return isinstance(seen, TensorConstant) and seen.type.shape != rv.type.shape


def _taken_as_structure(model: pm.Model, node: Apply) -> list[Variable]:
    if not isinstance(node.op.core_op if isinstance(node.op, Blockwise) else node.op, _ARITHMETIC):
        return list(node.inputs)
    if not isinstance(node.op, RandomVariable):
        return []
    # A size is one of the numbers only where it just repeats the shape of the observations.
    rv = node.default_output()
    repeats = rv in model.observed_RVs and isinstance(model.rvs_to_values[rv], TensorConstant)
    return [] if repeats else list(ancestors([node.op.size_param(node)]))


def _copy(old: pm.Model, copies: dict[Variable, Variable]) -> pm.Model:
    for variable in ancestors(old.basic_RVs):
        if variable.owner is None and isinstance(variable.type, RandomGeneratorType):
            copies[variable] = pytensor.shared(np.random.default_rng(0))
    for node in toposort(_roots(old)):
        inputs = [copies.get(variable, variable) for variable in node.inputs]
        # A clone would keep the lengths that this model's data happen to have.
        is_rigid = isinstance(node.op, HasInnerGraph)
        made = node.clone_with_new_inputs(inputs) if is_rigid else node.op.make_node(*inputs)
        copies.update(zip(node.outputs, made.outputs, strict=True))
    new = pm.Model(model=None, check_bounds=old.check_bounds)
    for rv in old.free_RVs:
        transform, start = old.rvs_to_transforms[rv], old.rvs_to_initial_values[rv]
        new.register_rv(copies[rv], rv.name, default_transform=transform, initval=start)
    for rv in old.observed_RVs:
        seen = old.rvs_to_values[rv]
        new.register_rv(copies[rv], rv.name, observed=copies.get(seen, seen))
    for variable in old.deterministics:
        pm.Deterministic(variable.name, copies[variable], model=new)
    for variable in old.potentials:
        pm.Potential(variable.name, copies.get(variable, variable).copy(), model=new)
    return new
