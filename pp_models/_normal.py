"""The twin with a normal prior."""

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import reals
from pp_models._mixture import prior


def normal_normal(
    mu0: ArrayLike,
    sigma0: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """mu ~ Normal(mu0, sigma0), and each y ~ Normal(mu, sigma). Both sigmas are sds."""
    with pm.Model() as model:
        centre, spread = reals("mu0", mu0), reals("sigma0", sigma0)
        mu = prior("mu", pm.Normal, weights, indicator, mu=centre, sigma=spread)
        pm.Normal("observed", mu=mu, sigma=reals("sigma", sigma), observed=reals("y", y))
    return model
