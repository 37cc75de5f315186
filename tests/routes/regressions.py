"""One regression in three languages, each with the same slips to choose from, and its simulator."""

import numpy as np

from validation import from_function, from_numpyro

X = np.linspace(-1, 1, 5)


def simulate(rng):
    a, b = rng.normal(0, 2), rng.normal()
    return {"a": a, "b": b, "y": rng.normal(a + b * X, 0.5)}


def in_pymc(mean=0, sd=2, sign=1, noise=0.5, pull=None):
    import pymc as pm

    with pm.Model() as model:
        a, b = pm.Normal("a", mean, sd), pm.Normal("b")
        if pull is not None:
            pm.Potential("pull", -pull * a**2)
        pm.Normal("y", a + sign * b * X, noise, observed=X)
    return model


def in_numpyro(mean=0, sd=2, sign=1, noise=0.5, pull=None):
    import numpyro
    from numpyro.distributions import Normal

    def model():
        a, b = numpyro.sample("a", Normal(mean, sd)), numpyro.sample("b", Normal())
        if pull is not None:
            numpyro.factor("pull", -pull * a**2)
        numpyro.sample("y", Normal(a + sign * b * X, noise), obs=X)

    return from_numpyro(model)


def in_python(mean=0, sd=2, sign=1, noise=0.5, pull=0):
    def log_density(a, b, y):
        misses = (y - a - sign * b * X) / noise
        return -(((a - mean) / sd) ** 2 + b**2 + misses @ misses) / 2 - pull * a**2

    return from_function(log_density, a="real", b="real", y=("real", len(X)))
