"""One model of any size, in every language: mu ~ Normal(0, 2), and y ~ Normal(mu, 1)."""

from functools import cache
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from analytic import NormalNormal
from validation import Case, from_function, from_numpyro, from_stan

Y = np.array([0.5, -1.0, 2.0, 0.3])
STAN = Path(__file__).with_name("means.stan")


def exact_draws(size, seed=0, length=1000):
    return np.random.default_rng(seed).normal(0.8 * Y[:size], 0.8**0.5, (4, length, size))


def log_evidence(size):
    return stats.norm.logpdf(Y[:size], 0, 5**0.5).sum()


def case(size):
    return Case(NormalNormal(0, 2), Y[:size], sigma=1, groups=True)


def pymc(size):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2, shape=size)
        pm.Deterministic("total", mu.sum())
        pm.Normal("y", mu, 1, observed=Y[:size])
    return model


def function(size):
    def log_density(mu):
        return -(mu @ mu / 4 + ((Y[:size] - mu) ** 2).sum()) / 2 - size * np.log(4 * np.pi)

    return from_function(log_density, mu=("real", size))


def program(y):
    import numpyro
    from numpyro import distributions as dist

    mu = numpyro.sample("mu", dist.Normal(0, 2).expand(y.shape))
    numpyro.deterministic("total", mu.sum())
    numpyro.sample("y", dist.Normal(mu, 1), obs=y)


def numpyro(size):
    return from_numpyro(program, Y[:size])


def stan(size, **changed):
    data = {"K": size, "y": Y[:size], "assumed": 1, "counted": 2, "other": 0}
    return from_stan(STAN, data | changed)


@cache
def built(route, size):
    return route(size)


def long(*values):
    return pytest.param(*values, marks=[pytest.mark.slow, pytest.mark.long])


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)
