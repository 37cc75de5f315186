"""Make a PyMC model with few continuous dimensions into a reference."""

from math import prod

import numpy as np
import pymc as pm

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._core.support import Integers, Parameter
from validation._languages.pymc.blocks import Block, has_a_flat_prior
from validation._languages.pymc.summed import SummedOut
from validation._references.quadrature import Quadrature
from validation._references.small import TooLarge, as_reference, find_supports, too_large
from validation._references.small_density import SmallDensity

MOST_ASSIGNMENTS = 512
_MOST_LANDMARKS = 1000


def integrate_model(model: pm.Model) -> tuple[Quadrature, list[str]]:
    """Give the reference, and the names of the free variables that it leaves out.

    Those are predictions and imputed values, which go only if the model is too large with them.
    """
    if not model.free_RVs:
        raise InputError("model", "has no free variable, so it has no posterior")
    space = SummedOut(Block(model, {rv.name: rv for rv in model.free_RVs}, initvals=False))
    unused = Block(model, {}).unused
    has_data = model.observed_RVs or model.potentials  # With none, a leaf is no prediction.
    if _obstacle(space) and has_data and 0 < len(unused) < len(model.free_RVs):
        used = {rv.name: rv for rv in model.free_RVs if rv not in unused}
        space = SummedOut(Block(model, used, initvals=False))
    if obstacle := _obstacle(space):
        raise TooLarge(obstacle)
    whole, is_flat = space.whole, has_a_flat_prior(model)
    assignments = np.asarray(space.assignments(MOST_ASSIGNMENTS))
    density = SmallDensity(whole, _parameters(space), space.is_indicator, assignments)
    data = np.concatenate([np.empty(0), *whole.observations()], axis=None)
    landmarks = np.unique(data[np.isfinite(data)])
    landmarks = landmarks[:: 1 + len(landmarks) // _MOST_LANDMARKS]

    def log_joint(point: Named) -> Array:
        x = whole.unconstrain(point)
        return whole.log_density(x) - whole.own_log_jacobian(x)

    reference = as_reference(
        model.name or "model",
        density,
        log_joint,
        landmarks,
        may_be_improper=is_flat or bool(model.potentials),
        has_evidence=not is_flat,
    )
    return reference, [rv.name for rv in model.free_RVs if rv.name not in whole.names]


def _obstacle(space: SummedOut) -> str | None:
    whole = space.whole
    if problem := too_large(space.size, [n for n in whole.names if n not in whole.discrete]):
        return problem
    if space.assignments(MOST_ASSIGNMENTS) is None:
        return (
            f"cannot be summed over {' and '.join(whole.discrete)}: discrete variables must be "
            "Bernoulli, Categorical, Binomial or DiscreteUniform, with at most "
            f"{MOST_ASSIGNMENTS} values together"
        )
    return None


def _parameters(space: SummedOut) -> dict[str, Parameter]:
    whole = space.whole
    shapes = {name: shape for name, shape in whole.shapes.items() if name not in whole.discrete}
    widths = {name: prod(whole.layout[name]) for name in shapes}
    found = find_supports(lambda x: whole.constrain(space.with_the_rest(x)), shapes, widths)
    return {name: found.get(name, Parameter(Integers(), s)) for name, s in whole.shapes.items()}
