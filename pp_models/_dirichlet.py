"""Twins with a Dirichlet prior."""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._mixture import prior


def dirichlet_categorical(
    alpha: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """theta ~ Dirichlet(alpha), and each y ~ Categorical(theta)."""
    with pm.Model() as model:
        theta = prior("theta", pm.Dirichlet, weights, indicator, a=reals("alpha", alpha))
        pm.Categorical("observed", p=theta, observed=counts("y", y))
    return model


def dirichlet_multinomial(
    alpha: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    indicator: bool = False,
) -> pm.Model:
    """theta ~ Dirichlet(alpha), and each row of y ~ Multinomial(the row's total, theta)."""
    with pm.Model() as model:
        theta = prior("theta", pm.Dirichlet, weights, indicator, a=reals("alpha", alpha))
        rows = counts("y", np.atleast_2d(y) if np.size(y) else np.empty((0, np.shape(alpha)[-1])))
        pm.Multinomial("observed", n=rows.sum(axis=-1), p=theta, observed=rows)
    return model
