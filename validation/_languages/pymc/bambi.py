"""A Bambi model as the PyMC model whose variables are those that Bambi reports."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph import Variable

from validation._core.arrays import Shape
from validation._core.errors import users_code
from validation._languages.pymc.graphs import shape_graph, value_of
from validation._languages.pymc.widening import rebuild


def from_bambi(bambi: Any) -> pm.Model:
    """Bambi samples the intercept of centred predictors, and moves it back afterwards.

    The copy has the moved intercept as its free variable, with the prior that this implies.
    """
    if not bambi.built:
        with users_code():
            bambi.build()
    old = bambi.backend.model
    if not (shifts := _shifts(bambi)):
        return old
    new: pm.Model = pm.Model(model=None)
    known: dict[Variable, Variable] = {}

    def copy(variable: Variable) -> Variable:
        return rebuild([variable], known, False)[0]

    for rv in sorted(old.free_RVs, key=lambda rv: rv in shifts):
        if rv in shifts:
            shift = copy(shifts[rv])
            moved, own = _moved(rv, shift), old.rvs_to_transforms[rv]
            transform = own and _Shifted(own, rv, moved.owner.inputs.index(shift))
            known[rv] = new.register_rv(moved, rv.name, default_transform=transform) + shift
        else:
            new.register_rv(copy(rv), rv.name, default_transform=old.rvs_to_transforms[rv])
    for rv in old.observed_RVs:
        new.register_rv(copy(rv), rv.name, observed=value_of(old.rvs_to_values[rv]))
    for variable in old.deterministics:
        pm.Deterministic(variable.name, copy(variable), new)
    for variable in old.potentials:
        pm.Potential(variable.name, copy(variable), new)
    new.add_coords({name: labels for name, labels in old.coords.items() if labels is not None})
    new.named_vars_to_dims.update(old.named_vars_to_dims)
    return new


def _shifts(bambi: Any) -> dict[Variable, Variable]:
    """For each centred intercept, the linear predictor at the predictors' means."""
    from bambi.utils import get_aliased_name

    model, found = bambi.backend.model, {}
    for built in bambi.backend.distributional_components.values():
        if (design := built.design_matrix_without_intercept) is not None:
            intercept = model[get_aliased_name(built.component.intercept_term)]
            # Each column of the design has a row of slopes, with one for each of the intercepts.
            rows = -1, *_shape(intercept)
            terms = built.component.common_terms.values()
            slopes = pt.concatenate([model[get_aliased_name(t)].reshape(rows) for t in terms])
            found[intercept] = pt.dot(np.mean(design, 0), slopes)
    return found


def _moved(rv: Variable, shift: Variable) -> Variable:
    node, shape = rv.owner, _shape(rv)
    if isinstance(node.op, pm.Flat.rv_type):
        return pm.Flat.dist(shape=shape)
    draw = getattr(node.op, "rebuild_rv", node.op)

    def shifted(by: Variable, *given: Variable) -> Variable:
        return draw(*given[:-1], size=given[-1]) - by

    def logp(value: Variable, by: Variable, *_: Variable) -> Variable:
        return pm.logp(rv, value + by)

    # The name tells whether the prior is flat.
    options = {"shape": shape, "class_name": f"Moved{type(node.op).__name__}"}
    return pm.CustomDist.dist(shift, *node.op.dist_params(node), dist=shifted, logp=logp, **options)


def _shape(rv: Variable) -> Shape:
    return tuple(value_of(shape_graph(rv)).tolist())


class _Shifted(Transform):
    """The centred intercept's transform. The shift is the moved one's input at this `place`."""

    name = "shifted"

    def __init__(self, own: Transform, centred: Variable, place: int) -> None:
        self._own, self._given, self._place = own, centred.owner.inputs, place
        self.ndim_supp = own.ndim_supp

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        return self._own.forward(value + inputs[self._place], *self._given)

    def backward(self, value: Variable, *inputs: Variable) -> Variable:
        return self._own.backward(value, *self._given) - inputs[self._place]

    def log_jac_det(self, value: Variable, *inputs: Variable) -> Variable:
        return self._own.log_jac_det(value, *self._given)
