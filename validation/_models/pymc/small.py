"""Make a PyMC model with few continuous dimensions into a reference."""

from itertools import product

import numpy as np
import pymc as pm

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._core.support import COVARIANCE, SIMPLEX, Integers, Interval, Parameter
from validation._models.pymc.blocks import Block, has_a_flat_prior
from validation._models.pymc.summed import SummedOut
from validation._references.quadrature import Quadrature
from validation._references.small_density import NoIntegral, SmallDensity, integrate

MOST_DIMENSIONS, MOST_ASSIGNMENTS = 3, 512
_MOST_LANDMARKS = 1000
_INSTEAD = (
    "If it is conjugate but for up to three unknowns, describe it as a case with a hyperprior. "
    "Otherwise check a small version of it, or one block with check_model and `given`"
)


def integrate_model(model: pm.Model) -> tuple[Quadrature, list[str]]:
    """Give the reference, and the names of the free variables that it leaves out.

    Those are predictions and imputed values, which go only if the model is too large with them.
    """
    if not model.free_RVs:
        raise InputError("model", "has no free variable, so it has no posterior")
    space = SummedOut(Block(model, {rv.name: rv for rv in model.free_RVs}, initvals=False))
    unused = Block(model, {}).unused
    if _obstacle(space) and 0 < len(unused) < len(model.free_RVs):
        used = {rv.name: rv for rv in model.free_RVs if rv not in unused}
        space = SummedOut(Block(model, used, initvals=False))
    if obstacle := _obstacle(space):
        raise InputError("model", f"{obstacle}. {_INSTEAD}")
    whole, is_flat = space.whole, has_a_flat_prior(model)
    assignments = np.asarray(space.assignments(MOST_ASSIGNMENTS))
    density = SmallDensity(whole, _parameters(space), space.is_indicator, assignments)
    data = np.concatenate([np.empty(0), *whole.observations()], axis=None)
    landmarks = np.unique(data[np.isfinite(data)])
    landmarks = landmarks[:: 1 + len(landmarks) // _MOST_LANDMARKS]
    try:
        found = integrate(density, landmarks, is_flat or bool(model.potentials))
    except NoIntegral as reason:
        raise InputError("model", f"its posterior {reason}") from None

    def log_joint(point: Named) -> Array:
        x = whole.unconstrain(point)
        return whole.log_density(x) - whole.own_log_jacobian(x)

    reference = Quadrature(model.name or "model", *found[:2], log_joint, not is_flat, found[2])
    return reference, [rv.name for rv in model.free_RVs if rv.name not in whole.names]


def _obstacle(space: SummedOut) -> str | None:
    whole = space.whole
    if space.size > MOST_DIMENSIONS:
        names = ", ".join(name for name in whole.names if name not in whole.discrete)
        return (
            f"has {space.size:,} continuous dimensions ({names}), and quadrature takes "
            f"{MOST_DIMENSIONS} at most"
        )
    if space.assignments(MOST_ASSIGNMENTS) is None:
        return (
            f"cannot be summed over {' and '.join(whole.discrete)}: discrete variables must be "
            "Bernoulli, Categorical, Binomial or DiscreteUniform, with at most "
            f"{MOST_ASSIGNMENTS} values together"
        )
    return None


@np.errstate(all="ignore")
def _parameters(space: SummedOut) -> dict[str, Parameter]:
    """A variable's support is where its transform can take it."""
    whole, sides = space.whole, np.array([*product([False, True], repeat=space.size)])
    far = whole.constrain(space.with_the_rest(np.where(sides, 1e300, -1e300)))
    near = whole.constrain(space.with_the_rest(np.where(sides, 0.7, -0.4)))
    found = {}
    for name, shape in whole.shapes.items():
        is_tied, values = whole.layout[name] != shape, near[name]
        if name in whole.discrete:
            found[name] = Parameter(Integers(), shape)
        elif is_tied and len(shape) > 1 and np.array_equal(values, values.mT):
            found[name] = Parameter(COVARIANCE, shape)
        elif is_tied and np.allclose(values.sum(-1), 1):
            found[name] = Parameter(SIMPLEX, shape)
        else:
            low, high = float(far[name].min()), float(far[name].max())
            ends = low if abs(low) < 1e200 else -np.inf, high if abs(high) < 1e200 else np.inf
            found[name] = Parameter(Interval() if is_tied else Interval(*ends), shape)
    return found
