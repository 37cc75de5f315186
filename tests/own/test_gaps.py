"""A multivariate observation with some of its cells missing."""

import numpy as np
import pymc as pm
import pytest

from analytic import LinearGaussian
from validation import Case, check_model

pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")

COV = np.array([[2.0, 0.9], [0.9, 1.0]])
Y = np.array([[1.0, 2.0], [0.5, np.nan], [-1.0, 0.3]])
# A whole row is its first cell, and its second given its first. That has a Jacobian of 1.
SLOPE = COV[0, 1] / COV[0, 0]
REST = np.sqrt(COV[1, 1] - SLOPE * COV[0, 1])
CASE = Case(
    LinearGaussian([0, 0], 9 * np.eye(2)),
    [*Y[:, 0], *(Y[:, 1] - SLOPE * Y[:, 0])[[0, 2]]],
    X=[[1, 0]] * 3 + [[-SLOPE, 1]] * 2,
    sigma=[np.sqrt(COV[0, 0])] * 3 + [REST] * 2,
)


@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (0.01, "fail")])
def test_a_normals_missing_cell_is_integrated_out(slip, verdict):
    with pm.Model() as model:
        pm.MvNormal("y", pm.Normal("coef", 0, 3, shape=2), COV + slip, observed=Y)
    found = check_model(model, CASE, sample=not slip)
    assert (found.verdict, found.checks[0].check) == (verdict, "density")
    assert found.unchecked == ["y_unobserved"]


@pytest.mark.slow
def test_any_other_missing_cell_is_kept_from_smc():
    with pm.Model() as model:
        pm.MvStudentT("y", nu=1e6, mu=pm.Normal("coef", 0, 3, shape=2), scale=COV, observed=Y)
    posterior, evidence = check_model(model, CASE).checks
    assert (posterior.verdict, evidence.verdict) == ("pass", "inconclusive")
    assert "y_unobserved" in evidence.message
