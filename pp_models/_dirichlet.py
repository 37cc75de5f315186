"""Twins with a Dirichlet prior."""

from typing import Unpack

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import counts, reals, rows
from pp_models._mixture import MixtureOptions, PriorBuilder


def dirichlet_categorical(
    alpha: ArrayLike, y: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Dirichlet(alpha), and each y ~ Categorical(theta)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Dirichlet, a=reals("alpha", alpha))
        pm.Categorical("observed", p=theta, observed=counts("y", y))
    return model


def dirichlet_multinomial(
    alpha: ArrayLike, y: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """theta ~ Dirichlet(alpha), and each row of y ~ Multinomial(the row's total, theta)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        theta = prior("theta", pm.Dirichlet, a=reals("alpha", alpha))
        seen = counts("y", rows(y, like=alpha))
        pm.Multinomial("observed", n=seen.sum(axis=-1), p=theta, observed=seen)
    return model
