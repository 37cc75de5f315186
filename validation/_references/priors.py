"""The parts of a prior that `analytic` keeps private. Only `structures` also does this."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from analytic import Mixture, PointMass, Prior, _inputs
from analytic._coordinates import Coordinates
from analytic._family import Family
from validation._core import support
from validation._core.arrays import Array, Named
from validation._core.support import Parameter

__all__ = ["Family"]


def family_name(prior: Prior | type[Family]) -> str:
    return prior._name if isinstance(prior, type) else prior._likelihood._name


def parameters(prior: Prior) -> dict[str, Parameter]:
    own = prior._parameters.items()
    return {name: Parameter(getattr(support, p.support.upper()), p.shape) for name, p in own}


def hyperparameters(prior: Prior) -> Named:
    """A mixture has none. Those of a point mass are its place."""
    return prior._state


def scales(prior: Prior) -> Named:
    """The size against which a change in each hyperparameter counts."""
    return prior._scales()


def variation(prior: Family) -> tuple[Callable[[Array], Prior], int]:
    """The family as a function of an unconstrained vector, and its length. Zero gives `prior`."""
    coordinates = Coordinates(prior, fixed=())
    return lambda vector: type(prior)(**coordinates.state(vector)), len(coordinates.each)


def observation_shape(prior: Prior) -> _inputs.Shape:
    return prior._likelihood._observation_shape


def is_discrete(family: type[Family]) -> bool:
    return family._blank(1)._is_discrete


def valid_range(family: type[Family], key: str, known: Named) -> tuple[ArrayLike, ArrayLike]:
    return family._blank(1)._valid_ends(key, known)


def prior_axes(family: type[Family]) -> dict[str, int]:
    """0 for a number, 1 for a vector and 2 for a matrix."""
    return {key: kind.axes for key, kind in family._prior_keys.items()}


def parameter_axes(family: type[Family]) -> dict[str, int]:
    return {name: axes for name, (_, axes) in family._supports.items()}


def data_axes(family: type[Family]) -> dict[str, int]:
    """The number of axes of each key in one observation."""
    return {key: kind.axes for key, kind in {"y": family._y, **family._known}.items()}


def data_keys(family: type[Family]) -> tuple[list[str], list[str]]:
    """The required and the optional keys of a family's data."""
    optional = [key for key, kind in family._known.items() if kind.default is not None]
    return ["y", *(key for key in family._known if key not in optional)], optional


def design_shapes(prior: Prior) -> dict[str, _inputs.Shape]:
    """The shape of each value that must be known to draw an observation."""
    family = prior._likelihood
    return {key: (family._dimension,) * kind.axes for key, kind in family._design_keys.items()}


def read_data(prior: Prior, y: ArrayLike, known: Mapping[str, ArrayLike]) -> Named:
    """Checked data, with one entry of every key for each observation."""
    return prior._likelihood._read_data(y, known).arrays


def observe(prior: Prior, point: Named, design: Named, rng: np.random.Generator) -> Array:
    """One observation for each value of the parameters."""
    with np.errstate(all="ignore"):
        return prior._likelihood._observe(point, design, rng)


def log_density(prior: Prior, point: Named) -> Array:
    """The log density of the continuous part, which leaves out any point masses."""
    with np.errstate(all="ignore"):
        return prior._logpdf(point)


def leaves(prior: Prior) -> list[tuple[float, Prior]]:
    """The single priors in a mixture of any depth, each with its overall log weight."""
    if not isinstance(prior, Mixture):
        return [(0.0, prior)]
    return [
        (float(outer) + inner, leaf)
        for outer, component in zip(prior.log_weights, prior.components, strict=True)
        for inner, leaf in leaves(component)
    ]


def slabs(prior: Prior) -> list[tuple[float, Prior]]:
    """The leaves that have a density."""
    return [(weight, leaf) for weight, leaf in leaves(prior) if not isinstance(leaf, PointMass)]


def spikes(prior: Prior) -> list[tuple[float, Prior]]:
    return [(weight, leaf) for weight, leaf in leaves(prior) if isinstance(leaf, PointMass)]


def log_likelihood(prior: Prior, point: Named, data: Named) -> Array:
    """It is −inf where the data are impossible, and an `InputError` outside the support."""
    return PointMass(type(prior._likelihood), **point).log_evidence(**data)
