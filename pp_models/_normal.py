"""The twin with a normal prior."""

from typing import Unpack

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import reals
from pp_models._mixture import MixtureOptions, PriorBuilder


def normal_normal(
    mu0: ArrayLike,
    sigma0: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """mu ~ Normal(mu0, sigma0), and each y ~ Normal(mu, sigma). Both sigmas are sds."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        mu = prior("mu", pm.Normal, mu=reals("mu0", mu0), sigma=reals("sigma0", sigma0))
        pm.Normal("observed", mu=mu, sigma=reals("sigma", sigma), observed=reals("y", y))
    return model
