"""Two spellings of a censored or truncated likelihood agree, though each loses digits far out."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from benchmarks.censoring import compare
from validation import check_model, from_function


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("family", "kind"),
    [
        ("Weibull", "censored above"),
        ("Wald", "censored at both ends"),
        ("Gamma", "truncated at both ends"),
        ("Poisson", "truncated below"),
    ],
)
def test_a_family_passes_and_a_moved_bound_fails(family, kind):
    assert compare(family, kind).verdict == "pass"
    assert compare(family, kind, slip=True).verdict == "fail"


COUNTS = np.array([2, 3, 5, 4, 2, 6, 3])


def truncated(least_rate=0.0, bump=lambda lam: 0.0):
    """Its mass between the bounds is a difference of two CDFs, as in Stan's T[2, 6]."""

    def log_density(lam):
        mass = special.pdtr(6, lam) - special.pdtr(1, lam)
        counts = stats.poisson.logpmf(COUNTS, lam).sum() - len(COUNTS) * np.log(mass)
        return np.log(lam) - lam / 2 + counts + bump(lam) if lam > least_rate else -np.inf

    return from_function(log_density, lam="positive")


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("slip", "verdict"),
    [
        ({}, "pass"),
        ({"least_rate": 1e-3}, "fail"),
        ({"bump": lambda lam: np.inf if lam > 6 else 0.0}, "fail"),
        ({"bump": lambda lam: -max(0, lam - 30)}, "fail"),
    ],
    ids=["right", "a real bound", "an infinite density near the mass", "a real tail"],
)
def test_a_mass_that_rounds_to_nothing_is_no_difference(slip, verdict):
    with pm.Model() as model:
        pm.Truncated("y", pm.Poisson.dist(pm.Gamma("lam", 2, 0.5)), 2, 6, observed=COUNTS)
    assert check_model(truncated(**slip), model).verdict == verdict


@pytest.mark.mostly_slow
@pytest.mark.parametrize("scale", [1e-14, 1.0, 1e-200])
def test_a_derived_value_is_compared_however_small_it_is(scale):
    def with_a_risk(form):
        with pm.Model() as model:
            pm.Binomial("y", 10, p := pm.Beta("p", 2, 2), observed=3)
            pm.Deterministic("risk", np.float64(scale) * form(p))
        return model

    right = with_a_risk(lambda p: p)
    assert check_model(with_a_risk(lambda p: 1 - p), right).verdict == "fail"
    assert check_model(with_a_risk(lambda p: pm.math.sqrt(p) ** 2), right).verdict == "pass"


def test_what_is_left_of_a_difference_that_cancels_is_no_slip():
    def with_a_total(form):
        with pm.Model() as model:
            pm.Normal("y", b := pm.Normal("b", shape=3), observed=[0.3, 1.1, -2.0])
            pm.Deterministic("total", form(b))
        return model

    centred = with_a_total(lambda b: (b - b.mean()).sum())
    assert check_model(centred, with_a_total(lambda b: b.sum() - 3 * b.mean())).verdict == "pass"
