"""Six kinds of model, each with its simulator and with bugs to plant in it.

A model's function takes the name of a bug, or "" for the right model.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy.special import expit

_ROWS = 30
X = np.random.default_rng(1).normal(size=(_ROWS, 2))
GROUP = np.arange(_ROWS) % 6
TIMES = np.linspace(0, 5, 10)
_END = 2.0  # Survival times are censored here.

Drawn = dict[str, Any]


def logistic_prior(rng: Generator) -> Drawn:
    return {"a": rng.normal(0, 1.5), "b": rng.normal(0, 1, 2)}


def logistic_data(rng: Generator, a: Any, b: Any) -> Any:
    return rng.binomial(1, expit(a + X @ b))


def logistic(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        a = pm.Normal("a", 0, 1.5**2 if bug == "a variance for an sd" else 1.5)
        b = pm.Normal("b", 0, 1, shape=2)
        eta = a + (X[:, ::-1] if bug == "swapped columns" else X) @ b
        p = pm.math.invprobit(eta) if bug == "a probit link" else pm.math.invlogit(eta)
        pm.Bernoulli("y", 1 - p if bug == "swapped outcomes" else p, observed=np.zeros(_ROWS))
    return model


def robust_prior(rng: Generator) -> Drawn:
    return {"b": rng.normal(0, 2, 2), "sigma": abs(rng.normal()), "extra": rng.gamma(2, 1 / 0.5)}


def robust_data(rng: Generator, b: Any, sigma: Any, extra: Any) -> Any:
    return X @ b + sigma * rng.standard_t(1 + extra, _ROWS)


def robust(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        b, sigma = pm.Normal("b", 0, 2, shape=2), pm.HalfNormal("sigma", 1)
        extra = pm.Gamma("extra", 2, 2 if bug == "a scale for a rate" else 0.5)
        nu = extra if bug == "no offset on nu" else 1 + extra
        scale = {"lam" if bug == "an sd for a precision" else "sigma": sigma}
        if bug == "normal noise":
            pm.Normal("y", X @ b, sigma, observed=np.zeros(_ROWS))
        else:
            pm.StudentT("y", nu=nu, mu=X @ b, **scale, observed=np.zeros(_ROWS))
    return model


def mixture_prior(rng: Generator) -> Drawn:
    mu = np.sort(rng.normal(0, 3, 2))
    return {"w": rng.dirichlet([2, 2]), "mu": mu, "sigma": rng.lognormal(0, 0.4, 2)}


def mixture_data(rng: Generator, w: Any, mu: Any, sigma: Any) -> Any:
    z = rng.choice(2, _ROWS, p=w)
    return rng.normal(mu[z], sigma[z])


def mixture(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        w = pm.Dirichlet("w", np.full(2, 1.0 if bug == "a flat Dirichlet" else 2.0))
        order = None if bug == "no ordering" else pm.distributions.transforms.ordered
        mu = pm.Normal("mu", 0, 3, shape=2, default_transform=order)
        sigma = pm.LogNormal("sigma", 0, 0.4, shape=2)
        weights = w[::-1] if bug == "swapped weights" else w
        sds = sigma[0] if bug == "one sd for both" else sigma
        pm.NormalMixture("y", weights, mu, sds, observed=np.zeros(_ROWS))
    return model


def process_prior(rng: Generator) -> Drawn:
    noise = rng.lognormal(-1, 0.4)
    return {"length": rng.gamma(4, 1 / 4), "height": abs(rng.normal()), "noise": noise}


def process_data(rng: Generator, length: Any, height: Any, noise: Any) -> Any:
    kernel = height**2 * np.exp(-0.5 * (np.subtract.outer(TIMES, TIMES) / length) ** 2)
    return np.linalg.cholesky(kernel + noise**2 * np.eye(len(TIMES))) @ rng.normal(size=len(TIMES))


def process(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        length, height = pm.Gamma("length", 4, 4), pm.HalfNormal("height", 1)
        noise = pm.LogNormal("noise", -1, 0.4)
        kind = pm.gp.cov.Matern32 if bug == "a Matern kernel" else pm.gp.cov.ExpQuad
        shape = kind(1, length / 2**0.5 if bug == "no half in the kernel" else length)
        kernel = (height if bug == "a height not squared" else height**2) * shape
        sigma = noise**2 if bug == "a variance for an sd" else noise
        gp = pm.gp.Marginal(cov_func=kernel)
        gp.marginal_likelihood("y", TIMES[:, None], np.zeros(len(TIMES)), sigma=sigma)
    return model


def survival_prior(rng: Generator) -> Drawn:
    return {"k": rng.lognormal(0.3, 0.3), "b": rng.normal(0, 0.5, 2)}


def survival_data(rng: Generator, k: Any, b: Any) -> Any:
    return np.minimum(np.exp(X @ b) * rng.weibull(k, _ROWS), _END)


def survival(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        k, b = pm.LogNormal("k", 0.3, 0.3), pm.Normal("b", 0, 0.5, shape=2)
        scale = pm.math.exp(-X @ b if bug == "a rate for a scale" else X @ b)
        shapes, seen = (scale, k) if bug == "swapped arguments" else (k, scale), np.ones(_ROWS)
        if bug == "no censoring":
            pm.Weibull("y", *shapes, observed=seen)
        elif bug == "truncated, not censored":
            pm.Truncated("y", pm.Weibull.dist(*shapes), upper=_END, observed=seen)
        else:
            pm.Censored("y", pm.Weibull.dist(*shapes), None, _END, observed=seen)
    return model


def hierarchy_prior(rng: Generator) -> Drawn:
    mu, tau = rng.normal(0, 2), abs(rng.normal())
    return {"mu": mu, "tau": tau, "sigma": rng.exponential(), "a": rng.normal(mu, tau, 6)}


def hierarchy_data(rng: Generator, a: Any, sigma: Any, **_: Any) -> Any:
    return rng.normal(a[GROUP], sigma)


def hierarchy(bug: str = "") -> pm.Model:
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 2), pm.Exponential("sigma", 1)
        tau = pm.HalfNormal("tau", 1.2 if bug == "a prior 20% too wide" else 1)
        spread = {"tau" if bug == "an sd for a precision" else "sigma": tau}
        a = pm.Normal("a", 0 if bug == "no pooled mean" else mu, **spread, shape=6)
        mean = a[GROUP - 1 if bug == "an index off by one" else GROUP]
        drops = np.arange(_ROWS) == (_ROWS - 1 if bug == "the last row ignored" else -1)
        pm.Normal("y", mean, sigma + 1000 * drops, observed=np.zeros(_ROWS))
    return model


class Kind(NamedTuple):
    build: Callable[[str], pm.Model]
    draw_prior: Callable[[Generator], Drawn]
    draw_data: Callable[..., Any]
    bugs: dict[str, str]  # Each lies in the distribution of this variable.

    def simulate(self, rng: Generator) -> Drawn:
        parameters = self.draw_prior(rng)
        return parameters | {"y": self.draw_data(rng, **parameters)}


def observe(kind: Kind, seed: int, **parameters: Any) -> Drawn:
    return {"y": kind.draw_data(np.random.default_rng(seed), **parameters)}


def small_ones() -> dict[str, tuple[pm.Model, Callable[[Generator], Drawn]]]:
    def counts(rng: Generator) -> Drawn:
        return {"rate": (rate := rng.gamma(0.5, 4)), "y": rng.poisson(rate, 2)}

    def censored(rng: Generator) -> Drawn:
        return {"mu": (mu := rng.standard_t(3)), "y": np.minimum(rng.normal(mu, 1), 1)}

    with pm.Model() as first:
        pm.Poisson("y", pm.Gamma("rate", 0.5, 1 / 4), observed=[0, 1])
    with pm.Model() as second:
        pm.Censored("y", pm.Normal.dist(pm.StudentT("mu", nu=3)), None, 1, observed=0)
    return {"Counts": (first, counts), "A censored normal": (second, censored)}


def _in_y(*bugs: str) -> dict[str, str]:
    return dict.fromkeys(bugs, "y")


KINDS = {
    "logistic": Kind(
        logistic,
        logistic_prior,
        logistic_data,
        {"a variance for an sd": "a"}
        | _in_y("swapped columns", "a probit link", "swapped outcomes"),
    ),
    "robust": Kind(
        robust,
        robust_prior,
        robust_data,
        {"a scale for a rate": "extra"}
        | _in_y("no offset on nu", "an sd for a precision", "normal noise"),
    ),
    "mixture": Kind(
        mixture,
        mixture_prior,
        mixture_data,
        {"a flat Dirichlet": "w", "no ordering": "mu"}
        | _in_y("swapped weights", "one sd for both"),
    ),
    "Gaussian process": Kind(
        process,
        process_prior,
        process_data,
        _in_y(
            "a Matern kernel",
            "no half in the kernel",
            "a height not squared",
            "a variance for an sd",
        ),
    ),
    "survival": Kind(
        survival,
        survival_prior,
        survival_data,
        _in_y("a rate for a scale", "swapped arguments", "no censoring", "truncated, not censored"),
    ),
    "hierarchy": Kind(
        hierarchy,
        hierarchy_prior,
        hierarchy_data,
        {"a prior 20% too wide": "tau", "an sd for a precision": "a", "no pooled mean": "a"}
        | _in_y("an index off by one", "the last row ignored"),
    ),
}
