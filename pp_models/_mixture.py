"""A prior, or a mixture of priors in either spelling."""

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

from pp_models._data import reals


def prior(
    name: str,
    distribution: type[pm.Distribution],
    weights: ArrayLike | None,
    indicator: bool,
    **hyperparameters: TensorVariable,
) -> TensorVariable:
    """Without weights this is just `distribution(name, **hyperparameters)`."""
    if weights is None:
        return distribution(name, **hyperparameters)
    relative = reals("weights", weights)
    w = relative / pt.sum(relative)
    if indicator:
        k = pm.Categorical("component", p=w)
        return distribution(name, **{key: values[k] for key, values in hyperparameters.items()})
    return pm.Mixture(name, w=w, comp_dists=distribution.dist(**hyperparameters))
