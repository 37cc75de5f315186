"""Everyday models on simulated data. Each function fills the model that is open."""

from collections.abc import Callable

import numpy as np
import pymc as pm
from scipy.interpolate import BSpline
from scipy.special import expit


def line(rng: np.random.Generator) -> None:
    x = rng.normal(1.5, 1, 40)
    mean = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * x
    pm.Normal("y", mean, pm.HalfNormal("s", 2), observed=rng.normal(1 + x))


def multilevel_logistic(rng: np.random.Generator) -> None:
    group, x = rng.integers(15, size=250), rng.normal(size=250)
    y = rng.random(250) < expit(rng.normal(0, 0.8, 15)[group] + x)
    effects = pm.Normal("mu", 0, 2) + pm.HalfNormal("tau") * pm.Normal("z", shape=15)
    pm.Bernoulli("y", logit_p=effects[group] + pm.Normal("b", 0, 2) * x, observed=y)


def spline(rng: np.random.Generator) -> None:
    x = np.sort(rng.uniform(0, 1, 120))
    basis = BSpline.design_matrix(x, np.r_[0, 0, 0, np.linspace(0, 1, 9), 1, 1, 1], 3).toarray()
    mean = pm.Normal("a", 0, 1) + basis @ pm.Normal("w", 0, 1, shape=basis.shape[1])
    pm.Normal("y", mean, pm.HalfNormal("s"), observed=rng.normal(np.sin(6 * x), 0.5))


def varying_intercepts(rng: np.random.Generator) -> None:
    group, x = rng.integers(40, size=200), rng.normal(size=200)
    y = rng.normal(rng.normal(1, 0.5, 40)[group] - 0.6 * x, 0.7)
    effects = pm.Normal("mu", 0, 5) + pm.Exponential("tau", 1) * pm.Normal("z", shape=40)
    pm.Normal("y", effects[group] + pm.Normal("b", 0, 5) * x, pm.Exponential("s", 1), observed=y)


def schools(rng: np.random.Generator) -> None:
    errors = rng.uniform(9, 18, 8)
    effects = pm.Normal("mu", 0, 5) + pm.HalfNormal("tau", 5) * pm.Normal("z", shape=8)
    pm.Normal("y", effects, errors, observed=rng.normal(8, errors))


def ordinal(rng: np.random.Generator) -> None:
    x = rng.normal(size=(150, 2))
    y = np.digitize(x @ [1, -0.5] + rng.logistic(size=150), [-1, 0.3, 1.5])
    ordered = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", [-1, 0, 1], 2, transform=ordered)
    pm.OrderedLogistic("y", x @ pm.Normal("b", 0, 2, shape=2), cuts, observed=y, compute_p=False)


def survival(rng: np.random.Generator) -> None:
    x = rng.normal(size=(120, 2))
    times = np.minimum(np.exp(x @ [0.4, -0.3]) * rng.weibull(1.5, 120), 1.5)
    scale = pm.math.exp(pm.Normal("a", 0, 2) + x @ pm.Normal("b", shape=2))
    pm.Censored("y", pm.Weibull.dist(pm.Gamma("k", 2, 1), scale), None, 1.5, observed=times)


def item_response(rng: np.random.Generator) -> None:
    y = rng.random((30, 8)) < expit(rng.normal(size=(30, 1)) - rng.normal(size=8))
    ability = pm.HalfNormal("spread", 2) * pm.Normal("z", shape=(30, 1))
    pm.Bernoulli("y", logit_p=ability - pm.Normal("difficulty", 0, 2, shape=8), observed=y)


def robust(rng: np.random.Generator) -> None:
    x = rng.normal(1, 1, (80, 3))
    mean = pm.Normal("a", 0, 5) + x @ pm.Normal("b", 0, 5, shape=3)
    y = x @ [1, 0, -1] + rng.standard_t(4, 80)
    pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=mean, sigma=pm.HalfNormal("s", 2), observed=y)


def centred_counts(rng: np.random.Generator) -> None:
    group = np.arange(120) % 20
    effects = pm.Normal("effects", pm.Normal("mu", 0, 2), pm.HalfNormal("tau"), shape=20)
    y = rng.poisson(np.exp(rng.normal(1, 0.5, 20))[group])
    pm.Poisson("y", pm.math.exp(effects[group]), observed=y)


def crossed(rng: np.random.Generator) -> None:
    rows, columns = rng.integers(12, size=150), rng.integers(6, size=150)
    y = rng.normal(rng.normal(0, 0.6, 12)[rows] + rng.normal(0, 0.4, 6)[columns])
    a = pm.HalfNormal("sd_a") * pm.Normal("a", shape=12)
    b = pm.HalfNormal("sd_b") * pm.Normal("b", shape=6)
    pm.Normal("y", pm.Normal("mu", 0, 2) + a[rows] + b[columns], pm.HalfNormal("s", 2), observed=y)


def saturation(rng: np.random.Generator) -> None:
    spend = rng.gamma(2, 0.5, (100, 2))
    y = rng.normal(1 + (spend / (spend + 1)) @ [2, 1], 0.3)
    response = spend / (spend + pm.Gamma("half", 3, 3, shape=2))
    mean = pm.Normal("base", 0, 2) + response @ pm.HalfNormal("gain", 2, shape=2)
    pm.Normal("y", mean, pm.HalfNormal("s"), observed=y)


# The reckoning of power was worked out on the first of these, and then tried on the second.
FIRST = [line, multilevel_logistic, spline, varying_intercepts, schools, ordinal]
FRESH = [survival, item_response, robust, centred_counts, crossed, saturation]


def build(write: Callable[[np.random.Generator], None]) -> pm.Model:
    with pm.Model() as model:
        write(np.random.default_rng(0))
    return model
