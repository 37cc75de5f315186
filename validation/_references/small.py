"""Make a model with few continuous dimensions into a reference, whatever its language."""

from collections.abc import Callable, Mapping
from itertools import product
from math import prod

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named, Shape
from validation._core.contracts import NamedModel
from validation._core.support import COVARIANCE, SIMPLEX, Interval, Parameter
from validation._references.quadrature import Quadrature
from validation._references.small_density import NoIntegral, SmallDensity, integrate

MOST_DIMENSIONS = 3
_INSTEAD = (
    "If it is conjugate but for up to three unknowns, describe it as a case with a hyperprior. "
    "Otherwise check_draws and check_model can still check its draws and its density"
)


class TooLarge(InputError):
    def __init__(self, obstacle: str) -> None:
        super().__init__("model", f"{obstacle}. {_INSTEAD}")


def integrate_named(model: NamedModel) -> Quadrature:
    """It has no discrete variable. Its evidence is the integral of its density as written."""
    if not model.size:
        raise InputError("model", "has no continuous variable that is free")
    if obstacle := too_large(model.size, list(model.shapes)):
        raise TooLarge(obstacle)
    parameters = find_supports(lambda x: model.values(x, model.shapes), model.shapes, model.widths)
    density = SmallDensity(model, parameters, np.zeros(model.size, bool), np.zeros((1, 0), int))

    def log_joint(point: Named) -> Array:
        return np.asarray(sum(term.total for term in model.log_terms(model.unconstrain(point))))

    return as_reference(model.name, density, log_joint, np.empty(0), may_be_improper=True)


def as_reference(
    name: str,
    density: SmallDensity,
    log_joint: Callable[[Named], Array],
    landmarks: Array,
    *,
    may_be_improper: bool,
    has_evidence: bool = True,
) -> Quadrature:
    try:
        density, cubature, modes = integrate(density, landmarks, may_be_improper)
    except NoIntegral as reason:
        raise InputError("model", f"its posterior {reason}") from None
    return Quadrature(name, density, cubature, log_joint, has_evidence, modes)


def too_large(size: int, names: list[str]) -> str | None:
    if size <= MOST_DIMENSIONS:
        return None
    return (
        f"has {size:,} continuous dimensions ({', '.join(names)}), and quadrature takes "
        f"{MOST_DIMENSIONS} at most"
    )


@np.errstate(all="ignore")
def find_supports(
    constrain: Callable[[Array], Named], shapes: Mapping[str, Shape], widths: Mapping[str, int]
) -> dict[str, Parameter]:
    """A variable's support is where its transform can take it."""
    sides = np.array([*product([False, True], repeat=sum(widths.values()))])
    far, near = constrain(np.where(sides, 1e300, -1e300)), constrain(np.where(sides, 0.7, -0.4))
    found = {}
    for name, shape in shapes.items():
        is_tied, values = widths[name] != prod(shape), near[name]
        if is_tied and len(shape) > 1 and np.allclose(values, values.mT, 1e-12, 0):
            found[name] = Parameter(COVARIANCE, shape)
        elif is_tied and np.allclose(values.sum(-1), 1):
            found[name] = Parameter(SIMPLEX, shape)
        else:
            low, high = float(far[name].min()), float(far[name].max())
            ends = low if abs(low) < 1e200 else -np.inf, high if abs(high) < 1e200 else np.inf
            found[name] = Parameter(Interval() if is_tied else Interval(*ends), shape)
    return found
