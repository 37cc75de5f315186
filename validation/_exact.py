"""The view of a prior that the checks need. All use of `analytic`'s private parts lives here."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from analytic import Mixture, Prior, _inputs
from analytic._family import Family
from analytic._inputs import Array, Named, numbers, positive, require_keys
from analytic._prior import Parameter

__all__ = ["Array", "Family", "Named", "Parameter", "numbers", "positive", "require_keys"]


def family_name(prior: Prior | type[Family]) -> str:
    return prior._name if isinstance(prior, type) else prior._likelihood._name


def parameters(prior: Prior) -> dict[str, Parameter]:
    return prior._parameters


def hyperparameters(prior: Prior) -> Named:
    """Of a single prior, not of a mixture."""
    return prior._likelihood._hyperparameters


def observation_shape(prior: Prior) -> _inputs.Shape:
    return prior._likelihood._observation_shape


def data_keys(family: type[Family]) -> tuple[list[str], list[str]]:
    """The required and the optional keys of a family's data."""
    optional = list(family._defaults)
    return ["y", *(key for key in family._known if key not in optional)], optional


def read_data(prior: Prior, y: ArrayLike, known: Mapping[str, ArrayLike]) -> Named:
    """Checked data, with one entry of every key for each observation."""
    return prior._likelihood._read_data(y, known)


def observe(prior: Prior, point: Named, design: Named, rng: np.random.Generator) -> Array:
    """One observation for each value of the parameters."""
    return prior._likelihood._observe(point, design, rng)


def leaves(prior: Prior) -> list[tuple[float, Prior]]:
    """The single priors in a mixture of any depth, each with its overall log weight."""
    if not isinstance(prior, Mixture):
        return [(0.0, prior)]
    return [
        (float(outer) + inner, leaf)
        for outer, component in zip(prior.log_weights, prior.components, strict=True)
        for inner, leaf in leaves(component)
    ]


def labels(name: str, shape: _inputs.Shape) -> list[str]:
    return [f"{name}{list(index)}" if index else name for index in np.ndindex(*shape)]


def columns(named: Named, leading_axes: int) -> dict[str, Array]:
    """One array for each scalar coordinate, under a label such as `theta[2]`."""
    flat: dict[str, Array] = {}
    for name, value in named.items():
        array = np.asarray(value)
        rows = np.moveaxis(array.reshape(*array.shape[:leading_axes], -1), -1, 0)
        flat |= dict(zip(labels(name, array.shape[leading_axes:]), rows, strict=True))
    return flat
