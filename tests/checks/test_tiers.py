"""A hierarchy of many groups has its Jacobian taken tier by tier."""

import numpy as np
import pymc as pm
import pytest

from analytic import Hierarchy, NormalNormal
from validation import Case, Verdict, check_model
from validation._checks import change
from validation._checks.tiers import find_tiers

GROUPS = 60
Y = np.random.default_rng(0).normal(2, 3, GROUPS)
UNKNOWNS = {"mu0": "Normal(mu=0, sigma=5)", "sigma0": "HalfNormal(sigma=4)"}


@pytest.fixture(scope="module")
def case():
    return Case(Hierarchy(NormalNormal, UNKNOWNS), Y, sigma=1.5, groups=True)


@pytest.fixture
def found_tiers(monkeypatch):
    found = []
    monkeypatch.setattr(change, "find_tiers", lambda t: found.append(find_tiers(t)) or found[-1])
    return found


def schools(offsets=lambda z: z, power=1.0):
    with pm.Model() as model:
        z = pm.Normal("z", shape=GROUPS)
        mu0, sigma0 = pm.Normal("mu0", 0, 5), pm.HalfNormal("sigma0", 4)
        pm.Normal("y", pm.Deterministic("mu", mu0 + sigma0**power * offsets(z)), 1.5, observed=Y)
    return model


TURN = np.linalg.qr(np.random.default_rng(1).normal(size=(GROUPS, GROUPS)))[0]


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("options", "tiers", "verdict"),
    [
        ({}, 2, Verdict.PASS),
        ({"offsets": lambda z: -z[::-1]}, 2, Verdict.PASS),
        ({"offsets": lambda z: TURN @ z}, 0, Verdict.PASS),
        ({"power": 1.01}, 2, Verdict.FAIL),
        ({"offsets": lambda z: z * np.append(1.001, np.ones(GROUPS - 1))}, 2, Verdict.FAIL),
    ],
    ids=["non-centred", "mirrored", "rotated", "a wrong power", "one group too wide"],
)
def test_a_model_of_many_groups(options, tiers, verdict, case, found_tiers):
    assert check_model(schools(**options), case).verdict is verdict
    assert len(found_tiers[0] or ()) == tiers


def test_a_long_chain_or_a_singular_pattern_has_no_tiers():
    assert [len(tier.entries) for tier in find_tiers(np.tri(3, dtype=bool))] == [1, 1, 1]
    assert find_tiers(np.tri(20, dtype=bool)) is None
    assert find_tiers(np.array([[1, 0, 0], [1, 0, 0], [0, 1, 1]], dtype=bool)) is None
