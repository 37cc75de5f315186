import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from analytic import BetaBernoulli, BetaBinomial, Mixture, PointMass, bayes_factor
from validation._files.case_file import parse_case

ROWS = json.loads(Path(__file__).with_name("exact_values.json").read_text())


@pytest.mark.parametrize("row", ROWS, ids=[row["case"]["name"] for row in ROWS])
def test_reference_values(row):
    case, exact = parse_case(row["case"]), row["exact"]
    assert_allclose(case.log_evidence, exact["log_evidence"], rtol=1e-9, atol=1e-9)
    assert_allclose(getattr(case.posterior, "weights", [1.0]), exact["weights"], rtol=1e-9)
    for name in exact["mean"]:
        size = np.maximum(np.abs(exact["mean"][name]), exact["sd"][name])
        assert np.all(abs(case.posterior.mean()[name] - exact["mean"][name]) <= 1e-9 * size)
        assert_allclose(case.posterior.sd()[name], exact["sd"][name], rtol=1e-9)


def test_murphy_mixture():
    prior = Mixture([BetaBernoulli(20, 20), BetaBernoulli(30, 10)])
    posterior = prior.update([1] * 20 + [0] * 10)
    assert str(posterior) == "0.346 Beta(40, 30) + 0.654 Beta(50, 20)"
    assert 1 - posterior.cdf(0.5)["theta"] == pytest.approx(0.9604, abs=5e-5)


def test_albert_mixture():
    posterior = Mixture([BetaBinomial(6, 14), BetaBinomial(14, 6)]).update(7, n=10)
    assert_allclose(posterior.weights, [0.09269663, 0.90730337], atol=5e-9)


def test_placenta_previa_interval():
    # Gelman et al., Bayesian Data Analysis, section 2.4
    interval = BetaBinomial(1, 1).update(437, n=980).intervals(0.95)["theta"]
    assert_allclose(interval, [0.415, 0.477], atol=5e-4)


def test_albert_point_mass():
    prior = Mixture([PointMass(BetaBinomial, theta=0.5), BetaBinomial(10, 10)])
    assert prior.update(5, n=20).weights[0] == pytest.approx(0.2802215, abs=5e-8)


def test_the_bayes_factor_of_pymcs_example():
    factor = bayes_factor(BetaBinomial(30, 30), BetaBinomial(1, 1), 50, n=100)
    assert factor == pytest.approx(4.90976, abs=5e-6)
