"""Twins with a Beta prior."""

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._mixture import prior


def beta_bernoulli(
    alpha: ArrayLike,
    beta: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y ~ Bernoulli(theta)."""
    with pm.Model() as model:
        a, b = reals("alpha", alpha), reals("beta", beta)
        theta = prior("theta", pm.Beta, weights, indicator, alpha=a, beta=b)
        pm.Bernoulli("observed", p=theta, observed=counts("y", y))
    return model


def beta_binomial(
    alpha: ArrayLike,
    beta: ArrayLike,
    y: ArrayLike,
    n: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """theta ~ Beta(alpha, beta), and each y ~ Binomial(n, theta)."""
    with pm.Model() as model:
        a, b = reals("alpha", alpha), reals("beta", beta)
        theta = prior("theta", pm.Beta, weights, indicator, alpha=a, beta=b)
        pm.Binomial("observed", n=counts("n", n), p=theta, observed=counts("y", y))
    return model
