"""Map the unit cube onto a model's prior, as nested samplers need."""

from collections.abc import Callable

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable
from pytensor.graph.replace import graph_replace

from validation._core.arrays import Array
from validation._languages.pymc.blocks import draws_as_it_is_written
from validation._languages.pymc.graphs import AnyFunction, without_compiler
from validation._languages.pymc.model import PyMCModel


def cube_function(whole: PyMCModel) -> Callable[..., list[Array]]:
    """The function takes uniform numbers in each variable's layout, and gives its values.

    A variable with no such map raises `NotImplementedError`, which names it.
    """
    model, levels = whole.model, []
    values: dict[Variable, Variable] = {}
    for rv in model.free_RVs:
        levels.append(pt.tensor(shape=whole.layout[rv.name], dtype="float64"))
        try:
            if not draws_as_it_is_written(model, rv):
                raise NotImplementedError
            with without_compiler():
                own = pt.cast(_from_levels(rv, levels[-1]), rv.dtype)
        except NotImplementedError:
            raise NotImplementedError(f"no map from the unit cube is known for {rv.name}") from None
        own = pt.broadcast_to(own, whole.shapes[rv.name])
        values[rv] = graph_replace(own, values, strict=False) if values else own
    return AnyFunction(levels, list(values.values()))


def _from_levels(rv: Variable, u: Variable) -> Variable:
    node = rv.owner
    if isinstance(node.op, pm.Mixture.rv_type):
        return _mixture(node.inputs[1], node.inputs[2:], u, node.op.ndim_supp)
    given = node.op.dist_params(node) if hasattr(node.op, "dist_params") else []
    match getattr(node.op, "name", None):
        case "multivariate_normal":
            z = pm.icdf(pm.Normal.dist(), u)
            return given[0] + (pt.linalg.cholesky(given[1]) * z[..., None, :]).sum(-1)
        case "dirichlet":  # Each share is broken off the stick that the earlier ones leave.
            later = pt.cumsum(given[0][..., ::-1], axis=-1)[..., -2::-1]
            breaks, one = pt.betaincinv(given[0][..., :-1], later, u), pt.ones_like(u[..., :1])
            left = pt.cumprod(1 - breaks, axis=-1)
            return pt.concatenate([breaks, one], -1) * pt.concatenate([one, left], -1)
        case "bernoulli":
            return u > 1 - given[0]
        case "categorical":
            return (pt.cumsum(given[0], axis=-1)[..., :-1] < u[..., None]).sum(-1)
    return pm.icdf(rv, u, warn_rvs=False)


def _mixture(weights: Variable, components: list[Variable], u: Variable, axes: int) -> Variable:
    """The first number picks the component, and its place within that share is uniform again."""
    first, ends = (u[..., 0] if axes else u)[..., None], pt.cumsum(weights, axis=-1)
    is_chosen = (ends - weights <= first) & (first < ends)
    again = pt.where(is_chosen, (first - ends + weights) / weights, 0.0).sum(-1)
    u = pt.concatenate([again[..., None], u[..., 1:]], -1) if axes else again
    if components[1:]:
        each = pt.stack([_from_levels(own, u) for own in components], -1 - axes)
    else:
        spread = pt.broadcast_to(
            pt.expand_dims(u, -1 - axes),
            (*is_chosen.shape, *u.shape[u.ndim - axes :]) if axes else is_chosen.shape,
        )
        each = _from_levels(components[0], spread)
    return pt.where(is_chosen[..., None] if axes else is_chosen, each, 0.0).sum(-1 - axes)
