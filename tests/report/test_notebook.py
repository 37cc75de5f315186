import numpy as np
import pandas
import pytest
from scipy import stats

import pp_models
from analytic import BetaBinomial, DirichletMultinomial, Mixture
from validation import Case, check_draws, check_model, check_sampler, choose_model

CASE = Case(BetaBinomial(2, 5), [4], n=7, name="<b>coin</b>")


def test_a_posterior():
    frame = pandas.DataFrame(DirichletMultinomial([1, 2, 5]).summary(0.9))
    beta = stats.beta(2, 6)
    np.testing.assert_allclose(
        frame.loc["theta[1]"], [beta.mean(), beta.std(), *beta.interval(0.9)]
    )
    assert "<code>Beta(6, 8)</code>" in CASE.posterior._repr_html_()
    assert "0.428571" in CASE.posterior._repr_html_()
    assert "<table" not in BetaBinomial([1, 2], 3)._repr_html_()


def test_the_result_of_a_check():
    theta = np.random.default_rng(0).beta(6, 8, (4, 1000))
    result = check_draws({"theta": theta}, CASE)
    row = result.to_dataframe().loc["mean of theta"]
    assert [row.exact, row.draws] == pytest.approx([6 / 14, theta.mean()])
    np.testing.assert_array_equal(result.to_arviz().posterior["theta"], theta)
    assert result._repr_html_().count("<svg") == 2
    assert result == type(result).model_validate_json(result.model_dump_json())


def test_an_assessment():
    found = check_sampler("smc", CASE)
    assert found.to_dataframe()["verdict"].to_dict() == {"posterior": "pass", "evidence": "pass"}
    runs, particles = found.to_arviz().posterior["theta"].shape
    assert f"{runs} × {particles:,} draws" in found.checks[0].message
    assert "&lt;b&gt;coin" in found._repr_html_()
    with pytest.raises(ValueError, match="sample=True"):
        check_model(pp_models.beta_binomial(2, 5, [4], [7]), CASE).to_arviz()


def test_a_choice():
    found = choose_model(Case(Mixture([BetaBinomial(2, 5), BetaBinomial(1, 1)]), [4], n=7))
    assert found.to_dataframe().loc["Beta(1, 1)", "log_evidence"] == pytest.approx(-np.log(8))
    assert "Beta(2, 5)" in found._repr_html_()
