"""Two ports of schools.stan to PyMC. One is right, and the other has a slip."""

import numpy as np
import pymc as pm


def centred(data: dict, power: int = 1) -> pm.Model:
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=data["J"])
        pm.Normal("y", theta, np.array(data["sigma"]) ** power, observed=data["y"])
        pm.Deterministic("first_lead", theta[0] - theta[1])
    return model


def mistaken(data: dict) -> pm.Model:
    """It passes a variance where PyMC wants an sd."""
    return centred(data, power=2)
