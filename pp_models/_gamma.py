"""Twins with a gamma prior."""

from typing import Unpack

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._mixture import MixtureOptions, PriorBuilder
from pp_models._weibull import RateWeibull, log_hazard


def gamma_poisson(
    shape: ArrayLike,
    rate: ArrayLike,
    y: ArrayLike,
    exposure: ArrayLike = 1.0,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y ~ Poisson(lam · exposure)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        lam = prior("lam", pm.Gamma, alpha=reals("shape", shape), beta=reals("rate", rate))
        pm.Poisson("observed", mu=lam * reals("exposure", exposure), observed=counts("y", y))
    return model


def gamma_exponential(
    shape: ArrayLike,
    rate: ArrayLike,
    y: ArrayLike,
    censored: ArrayLike = 0,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y ~ Exponential(lam), cut short where `censored`."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        lam = prior("lam", pm.Gamma, alpha=reals("shape", shape), beta=reals("rate", rate))
        times = reals("y", y)
        pm.Exponential("observed", lam=lam, observed=times)
        # A survival probability is the density over lam. In pm.Censored it underflows to 0.
        cut_short = pt.broadcast_to(counts("censored", censored), times.shape).sum()
        pm.Potential("censoring", -cut_short * pt.log(lam))
    return model


def gamma_gamma(
    shape: ArrayLike, rate: ArrayLike, y: ArrayLike, k: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y ~ Gamma(shape k, rate lam)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        lam = prior("lam", pm.Gamma, alpha=reals("shape", shape), beta=reals("rate", rate))
        pm.Gamma("observed", alpha=reals("k", k), beta=lam, observed=reals("y", y))
    return model


def gamma_pareto(
    shape: ArrayLike,
    rate: ArrayLike,
    y: ArrayLike,
    minimum: ArrayLike,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y ~ Pareto(index lam, minimum)."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        lam = prior("lam", pm.Gamma, alpha=reals("shape", shape), beta=reals("rate", rate))
        pm.Pareto("observed", alpha=lam, m=reals("minimum", minimum), observed=reals("y", y))
    return model


def gamma_weibull(
    shape: ArrayLike,
    rate: ArrayLike,
    y: ArrayLike,
    k: ArrayLike,
    censored: ArrayLike = 0,
    **mixture: Unpack[MixtureOptions],
) -> pm.Model:
    """lam ~ Gamma(shape, rate), and each y^k ~ Exponential(lam), cut short where `censored`."""
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        lam = prior("lam", pm.Gamma, alpha=reals("shape", shape), beta=reals("rate", rate))
        times, power = reals("y", y), reals("k", k)
        # This is pm.Weibull(alpha=k, beta=lam ** (-1 / k)), whose beta overflows at a small k.
        RateWeibull("observed", k=power, lam=lam, observed=times)
        # A survival probability is the density over the hazard.
        cut_short = counts("censored", censored) * log_hazard(times, power, lam)
        pm.Potential("censoring", -cut_short.sum())
    return model
