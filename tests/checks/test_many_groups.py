"""A hierarchy of many groups has a sparse Jacobian, unless its groups are mixed."""

import numpy as np
import pymc as pm
import pytest

from analytic import Hierarchy, NormalNormal
from validation import Case, Verdict, check_model

GROUPS = 60
Y = np.random.default_rng(0).normal(2, 3, GROUPS)
UNKNOWNS = {"mu0": "Normal(mu=0, sigma=5)", "sigma0": "HalfNormal(sigma=4)"}


@pytest.fixture(scope="module")
def case():
    return Case(Hierarchy(NormalNormal, UNKNOWNS), Y, sigma=1.5, groups=True)


def schools(offsets=lambda z: z, power=1.0):
    with pm.Model() as model:
        z = pm.Normal("z", shape=GROUPS)
        mu0, sigma0 = pm.Normal("mu0", 0, 5), pm.HalfNormal("sigma0", 4)
        pm.Normal("y", pm.Deterministic("mu", mu0 + sigma0**power * offsets(z)), 1.5, observed=Y)
    return model


TURN = np.linalg.qr(np.random.default_rng(1).normal(size=(GROUPS, GROUPS)))[0]


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, Verdict.PASS),
        ({"offsets": lambda z: -z[::-1]}, Verdict.PASS),
        ({"offsets": lambda z: TURN @ z}, Verdict.PASS),
        ({"power": 1.01}, Verdict.FAIL),
        ({"offsets": lambda z: z * np.append(1.001, np.ones(GROUPS - 1))}, Verdict.FAIL),
    ],
    ids=["non-centred", "mirrored", "rotated", "a wrong power", "one group too wide"],
)
def test_a_model_of_many_groups(options, verdict, case):
    assert check_model(schools(**options), case).verdict is verdict
