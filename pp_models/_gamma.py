"""The twin with a gamma prior."""

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._mixture import prior


def gamma_poisson(
    shape: ArrayLike,
    rate: ArrayLike,
    y: ArrayLike,
    exposure: ArrayLike = 1.0,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y ~ Poisson(lam · exposure)."""
    with pm.Model() as model:
        a, b = reals("shape", shape), reals("rate", rate)
        lam = prior("lam", pm.Gamma, weights, indicator, alpha=a, beta=b)
        pm.Poisson("observed", mu=lam * reals("exposure", exposure), observed=counts("y", y))
    return model
