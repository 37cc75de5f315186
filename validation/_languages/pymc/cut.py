"""The part of a PyMC model that a check takes, with all that follows from its graph alone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import view_op
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import Elemwise

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array
from validation._core.expressions import find_name
from validation._languages.pymc.blocks import Block, is_allowed, shape_of
from validation._languages.pymc.derivatives import may_mislead_its_gradient
from validation._languages.pymc.graphs import shape_graph
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.widening import is_narrow

_MOST_UNNAMED = 12


@dataclass(frozen=True, eq=False)
class Cut:
    """A prediction or an imputed value is integrated out, unless it is `wanted`.

    With `around`, just those variables are wanted, and what has no bearing on them goes too.
    """

    model: pm.Model
    prefix: str  # A named model puts this before the name of each variable.
    wanted: frozenset[str] = frozenset()
    around: frozenset[str] = frozenset()
    given: Mapping[Variable, Array] = field(default_factory=dict)
    extra: Mapping[str, Variable] = field(default_factory=dict)  # These count as derived ones.
    uncut: PyMCModel | None = None  # The graphs of the whole model may be at hand already.
    _others: dict[object, "Cut"] = field(default_factory=dict, init=False)

    def but(self, **changes: frozenset[str]) -> "Cut":
        if (key := tuple(changes.items())) not in self._others:
            other = replace(self, **changes)  # type: ignore[arg-type]
            is_the_same = other.kept.keys() == self.kept.keys() and not self.given
            self._others[key] = self if is_the_same else other
        return self._others[key]

    def holding(self, given: Mapping[str, object]) -> "Cut":
        """Those that the model does not have are passed over."""
        own = {find_name(self.short(str(name)), self.every): v for name, v in given.items()}
        fixed = {self.every[name]: self._read(name, v) for name, v in own.items() if name}
        return replace(self, given={**self.given, **fixed}) if fixed else self

    @cached_property
    def with_unnamed(self) -> "Cut":
        found: dict[str, Variable] = {}
        for rv in self.model.observed_RVs:
            for v in ancestors(rv.owner.inputs, blockers=self.model.basic_RVs):
                is_worked_out = v.owner and isinstance(v.owner.op, Elemwise) and not v.name
                is_an_array = is_worked_out and v.ndim and "float" in v.dtype
                if is_an_array and len(self.block.free_behind(v)) > 1:
                    found[f"unnamed expression {len(found) + 1} behind {self.short(rv.name)}"] = v
        return replace(self, extra={**self.extra, **dict(islice(found.items(), _MOST_UNNAMED))})

    def short(self, name: str) -> str:
        return name.removeprefix(self.prefix)

    @cached_property
    def every(self) -> dict[str, Variable]:
        named = [*self.model.free_RVs, *self.model.deterministics]
        return {self.short(variable.name): variable for variable in named} | dict(self.extra)

    @cached_property
    def kept(self) -> dict[str, Variable]:
        has_data = self.model.observed_RVs or self.model.potentials
        names = self.around or (self.wanted if has_data else self.every)
        block = Block(self.model, {n: v for n, v in self.every.items() if n in names}, self.given)
        if self.given and not self.around:
            gone = set(block.unused)
        else:
            gone = set(self.model.free_RVs) - set(block.terms)
        behind = {name: block.free_behind(variable) for name, variable in self.every.items()}
        return {
            name: variable
            for name, variable in self.every.items()
            if behind[name].isdisjoint(gone) and (behind[name] or not self.given)
        }

    @cached_property
    def block(self) -> Block:
        is_whole = self.kept.keys() == self.every.keys() and not self.extra
        # PyMC folds a step in 32 bits as it derives the density, so such a model is widened first.
        is_plain = self.uncut or not is_narrow([*self.model.basic_RVs, *self.model.potentials])
        uncut = (self.uncut or PyMCModel(self.model)) if is_whole and is_plain else None
        return Block(self.model, self.kept, self.given, initvals=False, uncut=uncut)

    @cached_property
    def graphs(self) -> tuple[PyMCModel, PyMCModel]:
        """The model as it is written, and the same in 64 bits."""
        written = self.block.as_written
        whole = self.block.widened if written.is_narrow else written
        if written is not self.uncut:
            whole.compile_loops = written.compile_loops = True
        return written, whole

    @cached_property
    def shape_graphs(self) -> dict[str, Variable | Array]:
        return {n: shape_graph(v) for n, v in self.kept.items() if v not in self.model.free_RVs}

    @cached_property
    def behind_the_density(self) -> list[str]:
        used = set(ancestors(self.block.terms))
        return [n for n in self.shape_graphs if n in self.extra or _original(self.kept[n]) in used]

    @cached_property
    def potentials(self) -> list[str]:
        block, every = self.block, self.model.potentials
        return [self.short(v.name) for v in every if v in block.terms and block.free_behind(v)]

    @cached_property
    def has_a_stock_gradient(self) -> bool:
        return not may_mislead_its_gradient(self.model)

    def require_still(self, needed: Collection[str]) -> None:
        """A derived variable cannot be held while one that it is made of goes on moving."""
        for variable in self.given.keys() - set(self.model.free_RVs):
            behind = self.block.free_behind(*variable.owner.inputs)
            if moving := sorted({self.short(rv.name) for rv in behind} & set(needed)):
                problem = f"depends on {', '.join(moving)}; give that instead"
                raise InputError(f"given.{self.short(variable.name)}", problem)

    def _read(self, name: str, value: object) -> Array:
        variable, where = self.every[name], f"given.{name}"
        values, shape = inputs.numbers(where, value), shape_of(variable)
        is_whole = "int" in variable.dtype
        if not np.isfinite(values).all() or (is_whole and (values % 1).any()):
            raise InputError(where, "must be whole numbers" if is_whole else "must be finite")
        if values.shape not in ((), shape):
            raise InputError(where, f"has shape {values.shape}, but the model's has {shape}")
        if not is_allowed(self.model, variable, values := np.broadcast_to(values, shape)):
            raise InputError(where, "lies outside the variable's support")
        return values


def _original(variable: Variable) -> Variable:
    """A deterministic is a named copy, and the model may go on with what it is a copy of."""
    while variable.owner and variable.owner.op in (view_op, pt.identity):
        variable = variable.owner.inputs[0]
    return variable
