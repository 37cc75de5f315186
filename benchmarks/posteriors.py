"""Models of more than three dimensions whose posteriors can be drawn exactly, and some that cannot.

Exact draws are made from standard normals, so that chains of those keep their autocorrelation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import special, stats
from scipy.signal import lfilter

from validation._core.arrays import Array, Named

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


class Exact(NamedTuple):
    model: pm.Model
    size: int
    from_normals: Callable[[Array], Named]

    def draw(self, rng: Generator, correlation: float = 0.0, length: int = 1000) -> Named:
        return self.from_normals(normal_chains(rng, self.size, correlation, length))


def normal_chains(rng: Generator, size: int, correlation: float = 0.0, length: int = 1000) -> Array:
    noise = rng.normal(size=(4, length, size))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(lfilter([1], [1, -correlation], noise, axis=1))


def regression(size: int = 6, power: float = 1.0) -> Exact:
    """Its predictors are correlated. The draws are those of the likelihood to this `power`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(max(30, size + 10), size)) + rng.normal(size=(max(30, size + 10), 1))
    y = x @ rng.normal(size=size) + rng.normal(size=len(x))
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", 0, 2, shape=size), 1, observed=y)
    covariance = np.linalg.inv(np.eye(size) / 4 + power * x.T @ x)
    mean, root = covariance @ x.T @ y * power, np.linalg.cholesky(covariance)
    return Exact(model, size, lambda z: {"b": mean + z @ root.T})


def skewed() -> Exact:
    """Rates with little data, and shares of which one was never seen."""
    counts, faces = np.array([0, 1, 5]), np.array([0, 2, 9])
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.5, 1, shape=3), observed=counts)
        pm.Multinomial("n", faces.sum(), pm.Dirichlet("share", np.ones(3)), observed=faces)

    def from_normals(z: Array) -> Named:
        gammas = special.gammaincinv(np.r_[counts + 0.5, faces + 1], special.ndtr(z))
        shares = gammas[..., 3:] / gammas[..., 3:].sum(-1, keepdims=True)
        return {"rate": gammas[..., :3] / 2, "share": shares}

    return Exact(model, 6, from_normals)


def with_jumps() -> Exact:
    """Each density jumps at a bound that its transform knows nothing of."""
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("upper", 2, 1, shape=4), observed=np.full((3, 4), 2.0))
    return Exact(model, 4, lambda z: {"upper": 2 * special.ndtr(-z) ** (-1 / 5)})


def heavy_tailed() -> Exact:
    with pm.Model() as model:
        pm.StudentT("t", nu=2, shape=5)
    return Exact(model, 5, lambda z: {"t": stats.t.ppf(special.ndtr(z), 2)})


def two_modes(weight: float = 0.3) -> Exact:
    """The model's first mode has a weight of 0.3, and the draws give it this one."""
    centres = np.outer([-1, 1], np.linspace(1, 3, 5))
    with pm.Model() as model:
        pm.Mixture("m", [0.3, 0.7], pm.MvNormal.dist(centres, np.eye(5)))
    return Exact(
        model, 6, lambda z: {"m": centres[1 * (special.ndtr(z[..., 0]) > weight)] + z[..., 1:]}
    )


def funnel() -> Exact:
    with pm.Model() as model:
        pm.Normal("x", 0, pm.math.exp(pm.Normal("v", 0, 3) / 2), shape=9)
    return Exact(
        model, 10, lambda z: {"v": 3 * z[..., 0], "x": np.exp(1.5 * z[..., :1]) * z[..., 1:]}
    )


def schools(is_centred: bool) -> pm.Model:
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if is_centred:
            theta = pm.Normal("theta", mu, tau, shape=8)
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return model


def logistic() -> pm.Model:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 5))
    with pm.Model() as model:
        b = pm.Normal("b", 0, 2.5, shape=5)
        pm.Bernoulli("y", logit_p=x @ b, observed=rng.random(40) < special.expit(x.sum(1)))
    return model


def hierarchy() -> pm.Model:
    """Varying intercepts for 86 groups in 900 rows, which makes 90 dimensions."""
    rng = np.random.default_rng(0)
    group, x = rng.integers(86, size=900), rng.normal(size=900)
    y = rng.normal(1, 0.7, 86)[group] + 0.5 * x + rng.normal(0, 0.7, 900)
    with pm.Model() as model:
        a = pm.Normal("a", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2), shape=86)
        pm.Normal("y", a[group] + pm.Normal("b", 0, 5) * x, pm.HalfNormal("sigma", 2), observed=y)
    return model
