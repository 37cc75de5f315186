"""Twins with a multivariate normal prior, and known noise."""

from typing import Unpack

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from pp_models._data import reals, rows
from pp_models._mixture import MixtureOptions, PriorBuilder


def multivariate_normal_mean(
    mu0: ArrayLike, cov0: ArrayLike, y: ArrayLike, cov: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """mu ~ MvNormal(mu0, cov0), and each row of y ~ MvNormal(mu, cov)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        mu = prior("mu", pm.MvNormal, mu=reals("mu0", mu0), cov=reals("cov0", cov0))
        seen = reals("y", rows(y, like=mu0))
        pm.MvNormal("observed", mu=mu, cov=reals("cov", cov), observed=seen)
    return model


def linear_gaussian(
    mu0: ArrayLike,
    cov0: ArrayLike,
    y: ArrayLike,
    X: ArrayLike,
    sigma: ArrayLike,
    *,
    centred: bool = True,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """coef ~ MvNormal(mu0, cov0), and y ~ Normal(X coef, sigma).

    With `centred=False` the sampler moves standard normals z, and coef = mu0 + chol(cov0) z.
    """
    if not centred and mixture.get("weights") is not None:
        raise ValueError("centred: a mixture has no non-centred spelling")
    with pm.Model() as model:
        mean, cov = reals("mu0", mu0), reals("cov0", cov0)
        if centred:
            coef = PriorBuilder(**mixture)("coef", pm.MvNormal, mu=mean, cov=cov)
        else:
            z = pm.Normal("z", mu=pt.zeros_like(mean))
            coef = pm.Deterministic("coef", mean + pt.linalg.cholesky(cov) @ z)
        fitted = reals("X", rows(X, like=mu0)) @ coef
        pm.Normal("observed", mu=fitted, sigma=reals("sigma", sigma), observed=reals("y", y))
    return model
