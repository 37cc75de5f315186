"""Cut the part that a case describes out of a user's model, which is left as it is.

`pm.do` would serve, but it refuses a model with an `initval`, and a named submodel.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors, toposort

from validation._core.arrays import Array, Named
from validation._models.pymc.batched import BatchedModel
from validation._models.pymc.graphs import BatchedFunction, shape_graph, value_of, without_compiler
from validation._models.pymc.widening import is_narrow, rebuild

Shape = tuple[int, ...]

_OUTPUT = "crosscheck_{}"
_MAYBE_IMPROPER = "Flat", "Custom", "Partial", "ICAR", "Simulator"
VALIDITY = "crosscheck_validity_"


def shape_of(variable: Variable) -> Shape:
    return tuple(value_of(shape_graph(variable)).tolist())


@dataclass(frozen=True)
class Block:
    """The variables behind `outputs`, and all that bears on them once `given` is fixed."""

    model: pm.Model
    outputs: Mapping[str, Variable]
    given: Mapping[Variable, Array] = field(default_factory=dict)
    # Like `given`, but their own probability stays in the evidence.
    observed: Mapping[Variable, Array] = field(default_factory=dict)
    widen: bool = False
    initvals: bool = True

    def free_behind(self, *variables: Variable) -> set[Variable]:
        fixed = {*self.given, *self.observed}
        behind = ancestors(variables, blockers=[*fixed, *self.model.basic_RVs])
        return (set(behind) & set(self.model.free_RVs)) - fixed

    @cached_property
    def unused(self) -> list[Variable]:
        """Those on which nothing depends, such as a prediction. Each integrates to 1."""
        model = self.model
        parents = [each for rv in model.basic_RVs for each in rv.owner.inputs]
        used = self.free_behind(*parents, *model.potentials, *self.outputs.values())
        return [
            rv
            for rv in model.free_RVs
            if rv not in used and self.free_behind(rv) and _is_normalised(model, rv)
        ]

    @cached_property
    def terms(self) -> list[Variable]:
        """The random variables and potentials whose log densities are added up."""
        model = self.model
        needs = {rv: self.free_behind(rv, *rv.owner.inputs) for rv in model.basic_RVs}
        needs |= {potential: self.free_behind(potential) for potential in model.potentials}
        wanted = self.free_behind(*self.outputs.values())
        for rv in self.unused:
            del needs[rv]
        if not self.given:
            return list(needs)
        while more := {v for each in needs.values() if each & wanted for v in each} - wanted:
            wanted |= more
        varies = {*model.free_RVs, *self.given}
        return [
            term
            for term, each in needs.items()
            if each & wanted or term in self.observed or varies.isdisjoint(ancestors([term]))
        ]

    def build(self) -> "BlockModel":
        old, fixed = self.model, {**self.given, **self.observed}
        known = {v: pt.constant(np.asarray(value, dtype=v.dtype)) for v, value in fixed.items()}
        new = pm.Model(model=None, check_bounds=old.check_bounds)
        for term in self.terms:
            if term in old.potentials:
                pm.Potential(term.name, rebuild([term], known, self.widen)[0].copy(), model=new)
            elif term in fixed:
                # Its children see the value, so the variable itself is copied apart.
                rebuild(term.owner.inputs, known, self.widen)
                others = {key: value for key, value in known.items() if key is not term}
                new.register_rv(
                    rebuild([term], others, self.widen)[0], term.name, observed=known[term].data
                )
            elif term in old.observed_RVs:
                data = value_of(old.rvs_to_values[term])
                new.register_rv(rebuild([term], known, self.widen)[0], term.name, observed=data)
            else:
                start = old.rvs_to_initial_values[term] if self.initvals else None
                new.register_rv(
                    rebuild([term], known, self.widen)[0],
                    term.name,
                    default_transform=old.rvs_to_transforms[term],
                    initval=rebuild([start], known, False)[0]
                    if isinstance(start, Variable)
                    else start,
                )
        for rv in self.unused:
            # It integrates to 1 only where its parameters are valid.
            if (parents := self.free_behind(*rv.owner.inputs)) and parents <= set(self.terms):
                valid = _is_valid(rebuild([rv], known, self.widen)[0])
                pm.Potential(VALIDITY + rv.name, pt.where(valid, 0.0, -np.inf), model=new)
        for name, output in self.outputs.items():
            pm.Deterministic(_OUTPUT.format(name), rebuild([output], known, self.widen)[0], new)
        return BlockModel(new, {name: _OUTPUT.format(name) for name in self.outputs}, self.widen)


def has_own_random(rv: Variable) -> bool:
    """A `CustomDist` whose user wrote its density and its draws apart."""
    random = getattr(rv.owner.op, "_random_fn", None)
    return random is not None and "not_implemented" not in repr(random)


def is_allowed(model: pm.Model, rv: Variable, value: Array) -> bool:
    """As far as the variable's transform can tell, without its parents."""
    if (transform := model.rvs_to_transforms.get(rv)) is None:
        return True
    unconstrained = transform.forward(pt.constant(value, dtype="float64"), *rv.owner.inputs)
    if not set(ancestors([unconstrained])).isdisjoint(model.free_RVs):
        return True
    with np.errstate(all="ignore"):
        back = value_of(transform.backward(unconstrained, *rv.owner.inputs))
        return bool(
            np.isfinite(value_of(unconstrained)).all() and np.allclose(back, value, 1e-3, 0)
        )


def _is_valid(rv: Variable) -> Variable:
    with without_compiler():
        log_density = pm.logp(rv, support_point(rv), warn_rvs=False)
    checks = [
        n
        for n in toposort([log_density], blockers=rv.owner.inputs)
        if isinstance(n.op, CheckParameterValue)
    ]
    return pt.all(
        [np.array(True), *(pt.as_tensor(c).all() for node in checks for c in node.inputs[1:])]
    )


def _is_normalised(model: pm.Model, rv: Variable) -> bool:
    """Known to be: one of PyMC's own proper distributions, with its usual transform."""
    op = type(rv.owner.op)
    its, default = (
        (type(transform), getattr(getattr(transform, "args_fn", None), "__code__", None))
        for transform in (model.rvs_to_transforms[rv], _default_transform(rv.owner.op, rv))
    )
    usual = its == default
    own = op.__module__.startswith(("pymc.", "pytensor."))
    return usual and own and not any(word in op.__name__ for word in _MAYBE_IMPROPER)


class _AnyFunction:
    """Point by point, if a user's graph has an operation that cannot be batched."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._batched: BatchedFunction | None = None
        with suppress(Exception):
            self._batched = BatchedFunction(inputs, outputs)

    def __call__(self, *points: Array) -> list[Array]:
        if self._batched:
            with suppress(Exception):
                return self._batched(*points)
        with without_compiler(), np.errstate(all="ignore"):
            rows = [self._at(point) for point in zip(*points, strict=True)]
        good = next(filter(None, rows), None) or self._single(*(each[0] for each in points))
        unknown = [np.full(np.shape(value), np.nan) for value in good]
        return [np.array(each) for each in zip(*(row or unknown for row in rows), strict=True)]

    def _at(self, point: tuple[Array, ...]) -> list[Array] | None:
        with suppress(np.linalg.LinAlgError):  # far out, a matrix can round to a singular one
            return self._single(*point)
        return None

    @cached_property
    def _single(self) -> Callable[..., list[Array]]:
        options = {"on_unused_input": "ignore", "allow_input_downcast": True}
        return pm.compile(list(self._inputs), list(self._outputs), mode="FAST_COMPILE", **options)


class BlockModel(BatchedModel):
    """`outputs` gives the name here of each of the block's outputs."""

    def __init__(self, model: pm.Model, outputs: dict[str, str], widen: bool) -> None:
        super().__init__(model)
        self.outputs, self._widen = outputs, widen
        self.potentials = [potential.name for potential in model.potentials]

    def terms(self, values: Named) -> list[Array]:
        """The free variables' log density, the observed ones', and each potential."""
        return self._terms(*self._in_order(values))

    def own_log_jacobian(self, values: Named) -> Array:
        """What the model's transforms add to its density."""
        with without_compiler():
            bare = self._function(self._values, [self.model.varlogp_nojac])
        return self.terms(values)[0] - bare(*self._in_order(values))[0]

    def fixed_values(self) -> tuple[float, Named]:
        """The log density and the outputs of a block in which nothing is free."""
        outputs = {name: value_of(self.model[name]) for name in self.outputs.values()}
        return float(value_of(sum(self._term_graphs))), outputs

    def observations(self) -> list[Array]:
        return [value_of(self.model.rvs_to_values[rv]) for rv in self.model.observed_RVs]

    def choices(self, name: str) -> range | None:
        """The values of a discrete variable, if they are known to be few."""
        node = self.model[name].owner
        given = node.op.dist_params(node) if hasattr(node.op, "dist_params") else []
        is_fixed = [set(ancestors([each])).isdisjoint(self.model.free_RVs) for each in given]
        match getattr(node.op, "name", None):
            case "bernoulli":
                return range(2)
            case "categorical":
                return range(shape_of(given[0])[-1])
            case "binomial" if is_fixed[0]:
                return range(int(value_of(given[0]).max()) + 1)
            case "discrete_uniform" if all(is_fixed):
                return range(int(value_of(given[0]).min()), int(value_of(given[1]).max()) + 1)
        return None

    @cached_property
    def was_narrow(self) -> bool:
        """Whether the density, as PyMC derives it, takes a step in 32 bits."""
        return is_narrow(self._term_graphs)

    @cached_property
    def _term_graphs(self) -> list[Variable]:
        model = self.model
        with without_compiler():
            each = model.logp([*model.basic_RVs, *model.potentials], sum=False)
        sums = [term.sum() for term in each]
        free, both = len(model.free_RVs), len(model.basic_RVs)
        zero = pt.constant(0.0, dtype="float64")
        return [sum(sums[:free], zero), sum(sums[free:both], zero), *sums[both:]]

    @cached_property
    def _terms(self) -> Callable[..., list[Array]]:
        return self._function(self._values, self._term_graphs)

    def _function(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable]
    ) -> Callable[..., list[Array]]:
        return _AnyFunction(inputs, rebuild(outputs, {}, True) if self._widen else outputs)
