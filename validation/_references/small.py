"""Make a model with few continuous dimensions into a reference, whatever its language."""

from itertools import product
from math import prod

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.support import COVARIANCE, SIMPLEX, Integers, Interval, Parameter
from validation._languages.views import continuous_part, every_assignment
from validation._references.quadrature import Quadrature
from validation._references.small_density import SmallDensity

MOST_ASSIGNMENTS = 512
MOST_DIMENSIONS = 3
_INSTEAD = (
    "If it is conjugate but for up to three unknowns, describe it as a case with a hyperprior. "
    "Otherwise check_draws and check_model can still check its draws and its density"
)


class TooLarge(InputError):
    def __init__(self, obstacle: str) -> None:
        super().__init__("model", f"{obstacle}. {_INSTEAD}")


def is_small(model: NamedModel) -> bool:
    """Whether it can be integrated as it is, with every value of its discrete variables."""
    return dimension_of(model) <= MOST_DIMENSIONS and _assignments(model) is not None


def integrate(model: NamedModel) -> Quadrature:
    """Discrete variables of many values are summed out, and are no parameters of the result."""
    if not model.size:
        raise InputError("model", "has no free variable, so it has no posterior")
    if (size := dimension_of(model)) > MOST_DIMENSIONS:
        names = ", ".join(name for name in model.shapes if name not in model.discrete)
        raise TooLarge(
            f"has {size:,} continuous dimensions ({names}), and quadrature takes "
            f"{MOST_DIMENSIONS} at most"
        )
    if (assignments := _assignments(model)) is None:
        return integrate(summed_or_refused(model))
    is_discrete = np.isin(model.owners, list(model.discrete))
    return Quadrature(SmallDensity(model, supports_of(model), is_discrete, assignments))


def summed_or_refused(model: NamedModel) -> NamedModel:
    try:
        if model.discrete and not dimension_of(model):
            raise NotApplicable("there is nothing else")
        return continuous_part(model, {})
    except NotApplicable:
        raise TooLarge(
            f"cannot be summed over {' and '.join(model.discrete)}: discrete variables must be "
            "Bernoulli, Categorical, Binomial or DiscreteUniform, and have at most "
            f"{MOST_ASSIGNMENTS} values together, unless they are independent given the others"
        ) from None


def dimension_of(model: NamedModel) -> int:
    return sum(width for name, width in model.widths.items() if name not in model.discrete)


def _assignments(model: NamedModel) -> Array | None:
    return every_assignment(model, MOST_ASSIGNMENTS)


@np.errstate(all="ignore")
def supports_of(model: NamedModel) -> dict[str, Parameter]:
    """A variable's support is where its transform can take it. Its discrete values must be few."""
    is_discrete, assignments = np.isin(model.owners, list(model.discrete)), _assignments(model)
    assert assignments is not None
    # Every corner is tried in a small model. In a large one the columns repeat the first few.
    corners = np.array([*product([False, True], repeat=min(dimension_of(model), MOST_DIMENSIONS))])
    sides = corners[:, np.arange(dimension_of(model)) % MOST_DIMENSIONS]
    x = np.empty((3, len(sides), len(assignments), model.size))
    ends = [(1e300, -1e300), (0.7, -0.4), (np.pi, -np.pi)]  # An angle is at its ends at the last.
    x[..., ~is_discrete] = np.array([np.where(sides, *pair) for pair in ends])[:, :, None]
    x[..., is_discrete] = assignments
    every = model.values(x.reshape(-1, model.size), model.shapes)
    found = {}
    for name, shape in model.shapes.items():
        is_tied, near = model.widths[name] != prod(shape), np.split(every[name], 3)[1]
        if name in model.discrete:
            found[name] = Parameter(Integers(), shape)
        elif is_tied and len(shape) > 1 and np.allclose(near, near.mT, 1e-12, 0):
            found[name] = Parameter(COVARIANCE, shape)
        elif is_tied and np.allclose(near.sum(-1), 1):
            found[name] = Parameter(SIMPLEX, shape)
        else:
            low, high = float(every[name].min()), float(every[name].max())
            bounds = low if abs(low) < 1e200 else -np.inf, high if abs(high) < 1e200 else np.inf
            found[name] = Parameter(Interval() if is_tied else Interval(*bounds), shape)
    return found
