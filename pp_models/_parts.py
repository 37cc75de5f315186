"""Each family's prior and likelihood apart, for twins with a set of parameters for each group.

A prior gets `rv`, which makes a variable with an axis for the groups. A likelihood gets a value of
each parameter for every observation, and gives a distribution, its keywords and any further term.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import pymc as pm
import pytensor.tensor as pt

from pp_models._covariance import Covariance, InverseWishart
from pp_models._weibull import RateWeibull, log_hazard

Variables = dict[str, Any]


class Likelihood(NamedTuple):
    distribution: Any
    keywords: Variables
    censoring: Any = None  # This is added to each observation's log density.


class Parts(NamedTuple):
    prior: Callable[..., Variables]
    likelihood: Callable[..., Likelihood]
    counts: tuple[str, ...] = ()  # These keys of the data are whole numbers.


def _beta(rv: Any, alpha: Any, beta: Any) -> Variables:
    return {"theta": rv("theta", pm.Beta, alpha=alpha, beta=beta)}


def _dirichlet(rv: Any, alpha: Any) -> Variables:
    return {"theta": rv("theta", pm.Dirichlet, a=alpha)}


def _gamma(rv: Any, shape: Any, rate: Any) -> Variables:
    return {"lam": rv("lam", pm.Gamma, alpha=shape, beta=rate)}


def _pareto(rv: Any, shape: Any, minimum: Any) -> Variables:
    return {
        "upper": rv("upper", pm.Pareto, pm.distributions.transforms.log, alpha=shape, m=minimum)
    }


def _normal(rv: Any, mu0: Any, sigma0: Any) -> Variables:
    return {"mu": rv("mu", pm.Normal, mu=mu0, sigma=sigma0)}


def _inverse_gamma(rv: Any, shape: Any, scale: Any) -> Variables:
    return {"sigma2": rv("sigma2", pm.InverseGamma, alpha=shape, beta=scale)}


def _normal_inverse_gamma(rv: Any, mu0: Any, kappa0: Any, shape: Any, scale: Any) -> Variables:
    own = _inverse_gamma(rv, shape, scale)
    return _normal(rv, mu0, pt.sqrt(own["sigma2"] / kappa0)) | own


def _vector(rv: Any, mu0: Any, cov0: Any) -> Variables:
    return {"mu": rv("mu", pm.MvNormal, mu=mu0, cov=cov0)}


def _coefficients(rv: Any, mu0: Any, cov0: Any) -> Variables:
    return {"coef": rv("coef", pm.MvNormal, mu=mu0, cov=cov0)}


def _regression(rv: Any, mu0: Any, precision: Any, shape: Any, scale: Any) -> Variables:
    own = _inverse_gamma(rv, shape, scale)
    return _coefficients(rv, mu0, own["sigma2"][..., None, None] * pt.linalg.inv(precision)) | own


def _inverse_wishart(rv: Any, df: Any, scale: Any) -> Variables:
    matrix = Covariance(int(scale.shape[-1].eval(mode="FAST_COMPILE")))
    return {"cov": rv("cov", InverseWishart, matrix, df=df, scale=scale)}


def _normal_inverse_wishart(rv: Any, mu0: Any, kappa0: Any, df: Any, scale: Any) -> Variables:
    own = _inverse_wishart(rv, df, scale)
    return _vector(rv, mu0, own["cov"] / kappa0[..., None, None]) | own


def _of(distribution: Any, censoring: Any = None, **keywords: Any) -> Likelihood:
    return Likelihood(distribution, keywords, censoring)


FAMILIES = {
    "beta-bernoulli": Parts(_beta, lambda theta, y: _of(pm.Bernoulli, p=theta), ("y",)),
    "beta-binomial": Parts(_beta, lambda theta, y, n: _of(pm.Binomial, n=n, p=theta), ("y", "n")),
    "beta-geometric": Parts(_beta, lambda theta, y: _of(pm.Geometric, p=theta), ("y",)),
    "beta-negative-binomial": Parts(
        _beta, lambda theta, y, r: _of(pm.NegativeBinomial, n=r, p=theta), ("y",)
    ),
    "dirichlet-categorical": Parts(
        _dirichlet, lambda theta, y: _of(pm.Categorical, p=theta), ("y",)
    ),
    "dirichlet-multinomial": Parts(
        _dirichlet, lambda theta, y: _of(pm.Multinomial, n=y.sum(-1), p=theta), ("y",)
    ),
    "gamma-poisson": Parts(
        _gamma, lambda lam, y, exposure=1.0: _of(pm.Poisson, mu=lam * exposure), ("y",)
    ),
    # A survival probability is the density over the hazard.
    "gamma-exponential": Parts(
        _gamma, lambda lam, y, censored=0: _of(pm.Exponential, -censored * pt.log(lam), lam=lam)
    ),
    "gamma-weibull": Parts(
        _gamma,
        lambda lam, y, k, censored=0: _of(
            RateWeibull, -censored * log_hazard(y, k, lam), k=k, lam=lam
        ),
    ),
    "gamma-gamma": Parts(_gamma, lambda lam, y, k: _of(pm.Gamma, alpha=k, beta=lam)),
    "gamma-pareto": Parts(_gamma, lambda lam, y, minimum: _of(pm.Pareto, alpha=lam, m=minimum)),
    "uniform-pareto": Parts(_pareto, lambda upper, y: _of(pm.Uniform, lower=0, upper=upper)),
    "normal-normal": Parts(_normal, lambda mu, y, sigma: _of(pm.Normal, mu=mu, sigma=sigma)),
    "inverse-gamma-normal": Parts(
        _inverse_gamma, lambda sigma2, y, mu: _of(pm.Normal, mu=mu, sigma=pt.sqrt(sigma2))
    ),
    "normal-inverse-gamma": Parts(
        _normal_inverse_gamma, lambda mu, sigma2, y: _of(pm.Normal, mu=mu, sigma=pt.sqrt(sigma2))
    ),
    "log-normal-inverse-gamma": Parts(
        _normal_inverse_gamma, lambda mu, sigma2, y: _of(pm.LogNormal, mu=mu, sigma=pt.sqrt(sigma2))
    ),
    "multivariate-normal-mean": Parts(_vector, lambda mu, y, cov: _of(pm.MvNormal, mu=mu, cov=cov)),
    "inverse-wishart-normal": Parts(
        _inverse_wishart, lambda cov, y, mu: _of(pm.MvNormal, mu=mu, cov=cov)
    ),
    "normal-inverse-wishart": Parts(
        _normal_inverse_wishart, lambda mu, cov, y: _of(pm.MvNormal, mu=mu, cov=cov)
    ),
    "linear-regression": Parts(
        _regression,
        lambda coef, sigma2, y, X: _of(pm.Normal, mu=(X * coef).sum(-1), sigma=pt.sqrt(sigma2)),
    ),
    "linear-gaussian": Parts(
        _coefficients, lambda coef, y, X, sigma: _of(pm.Normal, mu=(X * coef).sum(-1), sigma=sigma)
    ),
}
