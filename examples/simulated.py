"""A robust regression, beside plain NumPy that says how its data arise."""

import numpy as np
import pymc as pm

X = np.linspace(-1, 1, 20)


def simulate(rng):
    slope, sigma = rng.normal(0, 2), rng.exponential(0.5)
    return {"slope": slope, "sigma": sigma, "y": slope * X + sigma * rng.standard_t(4, len(X))}


def build(rate=2):
    with pm.Model() as model:
        slope, sigma = pm.Normal("slope", 0, 2), pm.Exponential("sigma", rate)
        pm.StudentT("y", nu=4, mu=slope * X, sigma=sigma, observed=np.zeros(len(X)))
    return model


def mistaken():
    """NumPy's exponential takes a scale, and PyMC's a rate."""
    return build(rate=0.5)
