"""Twins with a Beta prior."""

from typing import Unpack

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._mixture import MixtureOptions, PriorBuilder


def beta_bernoulli(
    alpha: ArrayLike, beta: ArrayLike, y: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y ~ Bernoulli(theta)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Beta, alpha=reals("alpha", alpha), beta=reals("beta", beta))
        pm.Bernoulli("observed", p=theta, observed=counts("y", y))
    return model


def beta_binomial(
    alpha: ArrayLike, beta: ArrayLike, y: ArrayLike, n: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y ~ Binomial(n, theta)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Beta, alpha=reals("alpha", alpha), beta=reals("beta", beta))
        pm.Binomial("observed", n=counts("n", n), p=theta, observed=counts("y", y))
    return model


def beta_geometric(
    alpha: ArrayLike, beta: ArrayLike, y: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y counts the trials up to a first success."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Beta, alpha=reals("alpha", alpha), beta=reals("beta", beta))
        pm.Geometric("observed", p=theta, observed=counts("y", y))
    return model


def beta_negative_binomial(
    alpha: ArrayLike, beta: ArrayLike, y: ArrayLike, r: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y counts the failures before success number r."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Beta, alpha=reals("alpha", alpha), beta=reals("beta", beta))
        failures = counts("y", y)
        if mixture.get("points"):
            # A point mass may lie at 1, where PyMC 5 gives −inf, or at 0, where it can be NaN.
            theta = pt.where(pt.any(failures), theta, pt.minimum(theta, np.nextafter(1, 0)))
            theta = pt.where(theta > 0, theta, -1)
        pm.NegativeBinomial("observed", n=reals("r", r), p=theta, observed=failures)
    return model
