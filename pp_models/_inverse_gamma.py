"""Twins with an inverse-gamma prior on a variance."""

from typing import Unpack

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from pp_models._data import reals, rows
from pp_models._mixture import MixtureOptions, PriorBuilder


def inverse_gamma_normal(
    shape: ArrayLike,
    scale: ArrayLike,
    y: ArrayLike,
    mu: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """sigma2 ~ InverseGamma(shape, scale), and each y ~ Normal(mu, variance sigma2)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        a, b = reals("shape", shape), reals("scale", scale)
        sigma2 = prior("sigma2", pm.InverseGamma, alpha=a, beta=b)
        pm.Normal("observed", mu=reals("mu", mu), sigma=pt.sqrt(sigma2), observed=reals("y", y))
    return model


def normal_inverse_gamma(
    mu0: ArrayLike,
    kappa0: ArrayLike,
    shape: ArrayLike,
    scale: ArrayLike,
    y: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """Each y ~ Normal(mu, variance sigma2), with mu's prior variance sigma2 / kappa0."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        a, b = reals("shape", shape), reals("scale", scale)
        sigma2 = prior("sigma2", pm.InverseGamma, alpha=a, beta=b)
        spread = pt.sqrt(sigma2 / reals("kappa0", kappa0))
        mu = prior("mu", pm.Normal, mu=reals("mu0", mu0), sigma=spread)
        pm.Normal("observed", mu=mu, sigma=pt.sqrt(sigma2), observed=reals("y", y))
    return model


def log_normal_inverse_gamma(
    mu0: ArrayLike,
    kappa0: ArrayLike,
    shape: ArrayLike,
    scale: ArrayLike,
    y: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """Each log y ~ Normal(mu, variance sigma2), with mu's prior variance sigma2 / kappa0."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        a, b = reals("shape", shape), reals("scale", scale)
        sigma2 = prior("sigma2", pm.InverseGamma, alpha=a, beta=b)
        spread = pt.sqrt(sigma2 / reals("kappa0", kappa0))
        mu = prior("mu", pm.Normal, mu=reals("mu0", mu0), sigma=spread)
        pm.LogNormal("observed", mu=mu, sigma=pt.sqrt(sigma2), observed=reals("y", y))
    return model


def linear_regression(
    mu0: ArrayLike,
    precision: ArrayLike,
    shape: ArrayLike,
    scale: ArrayLike,
    y: ArrayLike,
    X: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """y ~ Normal(X coef, variance sigma2), with coef's prior covariance sigma2 · precision⁻¹."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        a, b = reals("shape", shape), reals("scale", scale)
        sigma2 = prior("sigma2", pm.InverseGamma, alpha=a, beta=b)
        cov = sigma2 * pt.linalg.inv(reals("precision", precision))
        coef = prior("coef", pm.MvNormal, mu=reals("mu0", mu0), cov=cov)
        fitted = reals("X", rows(X, like=mu0)) @ coef
        pm.Normal("observed", mu=fitted, sigma=pt.sqrt(sigma2), observed=reals("y", y))
    return model
