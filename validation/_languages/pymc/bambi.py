"""A Bambi model as the PyMC model whose variables are those that Bambi reports."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable

from validation._core.errors import users_code
from validation._languages.pymc.graphs import value_of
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
            with new:
                known[rv] = _moved(rv, shift) + shift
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
            terms = built.component.common_terms.values()
            slopes = pt.concatenate([pt.atleast_1d(model[get_aliased_name(t)]) for t in terms])
            intercept = model[get_aliased_name(built.component.intercept_term)]
            found[intercept] = pt.dot(np.mean(design, 0), slopes.reshape((-1, *intercept.shape)))
    return found


def _moved(rv: Variable, shift: Variable) -> Variable:
    node = rv.owner
    if "Flat" in type(node.op).__name__:
        return pm.Flat(rv.name, shape=value_of(rv.shape))
    draw = getattr(node.op, "rebuild_rv", node.op)

    def shifted(by: Variable, *given: Variable) -> Variable:
        return draw(*given[:-1], size=given[-1]) - by

    shape = tuple(value_of(rv.shape))
    return pm.CustomDist(rv.name, shift, *node.op.dist_params(node), dist=shifted, shape=shape)
