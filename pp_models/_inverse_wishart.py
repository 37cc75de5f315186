"""Twins with an inverse-Wishart prior on a covariance matrix."""

from typing import Unpack

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from pp_models._covariance import Covariance, InverseWishart
from pp_models._data import reals, rows
from pp_models._mixture import MixtureOptions, PriorBuilder


def inverse_wishart_normal(
    df: ArrayLike, scale: ArrayLike, y: ArrayLike, mu: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """cov ~ InverseWishart(df, scale), and each row of y ~ MvNormal(mu, cov)."""
    with pm.Model() as model:
        prior, matrix = PriorBuilder(**mixture), Covariance(np.shape(scale)[-1])
        cov = prior("cov", InverseWishart, matrix, df=reals("df", df), scale=reals("scale", scale))
        seen = reals("y", rows(y, like=scale))
        pm.MvNormal("observed", mu=reals("mu", mu), cov=cov, observed=seen)
    return model


def normal_inverse_wishart(
    mu0: ArrayLike,
    kappa0: ArrayLike,
    df: ArrayLike,
    scale: ArrayLike,
    y: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """Each row of y ~ MvNormal(mu, cov), with mu's prior covariance cov / kappa0."""
    with pm.Model() as model:
        prior, matrix = PriorBuilder(**mixture), Covariance(np.shape(scale)[-1])
        cov = prior("cov", InverseWishart, matrix, df=reals("df", df), scale=reals("scale", scale))
        spread = cov / reals("kappa0", kappa0)[..., None, None]
        mu = prior("mu", pm.MvNormal, mu=reals("mu0", mu0), cov=spread)
        pm.MvNormal("observed", mu=mu, cov=cov, observed=reals("y", rows(y, like=mu0)))
    return model
