"""A simulator gives matrices and whole columns, however the model stores or splits them."""

import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytest

from validation import InputError, check_model, from_numpyro

slow, long = pytest.mark.slow, pytest.mark.long
X = np.linspace(-1, 1, 12)
TIMES = np.minimum(np.random.default_rng(0).weibull(1.5, 12) * np.exp(X), 1.2)
HIDDEN = TIMES == 1.2


def correlated(eta=2):
    with pm.Model() as model:
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=eta, sd_dist=pm.Gamma.dist(4, 4))
        pm.MvNormal("y", np.zeros(2), chol=chol, observed=np.ones((3, 2)))
    return model


def simulate_pairs(form):
    """In two dimensions, an LKJ correlation is a Beta(eta, eta) stretched over (−1, 1)."""

    def simulate(rng):
        rho, sds = 2 * rng.beta(2, 2) - 1, rng.gamma(4, 1 / 4, 2)
        corr = np.array([[1, rho], [rho, 1]])
        factor = np.linalg.cholesky(cov := corr * np.outer(sds, sds))
        forms = {
            "covariance": {"chol": cov},
            "factor": {"chol": factor},
            "upper": {"chol": factor.T},
            "parts": {"chol_corr": corr, "chol_stds": sds},
        }
        return forms[form] | {"y": rng.normal(size=(3, 2)) @ factor.T}

    return simulate


@slow
def test_a_covariance_its_factor_or_its_parts():
    model = correlated()
    for form in "covariance", "factor", "parts":
        found = check_model(model, simulator=simulate_pairs(form))
        assert (found.verdict, found.unchecked, found.findings) == ("pass", [], [])
    wrong = check_model(correlated(eta=4), simulator=simulate_pairs("covariance"))
    assert (wrong.verdict, wrong.findings[0].variables) == ("fail", ["chol"])
    with pytest.raises(InputError, match="neither symmetric nor lower triangular"):
        check_model(model, simulator=simulate_pairs("upper"))


@slow
@long
def test_a_correlation_matrix():
    def simulate(rng):
        return {"c": np.eye(2) + (2 * rng.beta(2, 2) - 1) * np.eye(2)[::-1], "y": rng.normal()}

    with pm.Model() as model:
        pm.LKJCorr("c", n=2, eta=2)
        pm.Normal("y", observed=0)
    assert check_model(model, simulator=simulate)


@slow
def test_an_hsgp_says_what_it_needs_and_that_passes():
    def build(kernel):
        with pm.Model() as model:
            cov = kernel(1, ls=pm.Gamma("length", 8, 16))
            f = pm.gp.HSGP(m=[5], L=[2.0], cov_func=cov).prior("f", X[:, None] + 3)
            pm.Normal("y", f, observed=X)
        return model

    def simulate(rng):
        length, weights = rng.gamma(8, 1 / 16), rng.normal(size=5)
        omega = np.pi * np.arange(1, 6) / 4
        psd = np.sqrt(2 * np.pi) * length * np.exp(-((length * omega) ** 2) / 2)
        f = np.sin(omega * (X[:, None] + 2)) / np.sqrt(2) @ (np.sqrt(psd) * weights)
        return {"length": length, "f_hsgp_coeffs": weights, "f": f, "y": rng.normal(f)}

    model = build(pm.gp.cov.ExpQuad)
    with pytest.raises(InputError, match=r"f is an HSGP.* 5 basis functions.* 5 standard normals"):
        check_model(model, simulator=lambda rng: {"length": 1, "f": X, "y": rng.normal(X)})
    assert check_model(model, simulator=simulate)
    wrong = check_model(build(pm.gp.cov.Matern52), simulator=simulate)
    assert wrong.findings[0].code == "wrong-derived-value"


def survival(form=""):
    with pm.Model() as model:
        k, b = pm.LogNormal("k", 0.3, 0.2), pm.Normal("b", 0, 0.5)
        scale = pm.math.exp(b * (np.ones(12) if form == "rows alike" else X))
        seen, hidden = scale[~HIDDEN], scale[HIDDEN]
        times = pm.Data("t", TIMES) if form == "in a container" else TIMES
        if form == "rows alike":
            seen = hidden = pm.math.exp(b)
        if form == "split early":
            seen = pm.math.exp(b * X[~HIDDEN])
        if form == "a rate for a scale":
            seen, hidden = 1 / seen, 1 / hidden
        if form == "the wrong rows":
            hidden = scale[: HIDDEN.sum()]
        pm.Weibull("y", k, seen, observed=times[~HIDDEN])
        ends = times[HIDDEN] * (1.5 if form == "other times" else 1)
        logs = -((ends / hidden) ** k)
        if form == "two variables":
            pm.Censored("rest", pm.Weibull.dist(k, hidden), None, ends, observed=ends)
        else:
            pm.Potential("rest", pm.math.exp(logs) if form == "no log" else logs.sum())
    return model


def simulate_times(x=X, name="y", flag=None):
    def simulate(rng):
        k, b = rng.lognormal(0.3, 0.2), rng.normal(0, 0.5)
        times, ends = np.exp(b * x) * rng.weibull(k, 12), rng.gamma(3, 0.5, 12) if flag else 1.2
        flags = {flag: (times > ends) == (flag == "censored")} if flag else {}
        return {"k": k, "b": b, name: np.minimum(times, ends)} | flags

    return simulate


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("form", "simulate", "verdict", "code"),
    [
        ("", simulate_times(), "pass", "censored-rows-joined"),
        pytest.param("rows alike", simulate_times(x=1), "pass", "censored-rows-joined", marks=long),
        pytest.param("two variables", simulate_times(), "pass", "censored-rows-joined", marks=long),
        ("in a container", simulate_times(name="t"), "pass", "censored-rows-joined"),
        ("", simulate_times(flag="censored"), "pass", "censored-rows-joined"),
        pytest.param("", simulate_times(flag="event"), "pass", "censored-rows-joined", marks=long),
        ("no log", simulate_times(), "fail", "wrong-censored-rows"),
        pytest.param("the wrong rows", simulate_times(), "fail", "wrong-censored-rows", marks=long),
        pytest.param("a rate for a scale", simulate_times(), "fail", None, marks=long),
        ("other times", simulate_times(), "inconclusive", "censored-rows-not-tested"),
        pytest.param(
            "no log",
            simulate_times(flag="event"),
            "inconclusive",
            "censored-rows-not-tested",
            marks=long,
        ),
    ],
)
def test_a_whole_column_for_a_model_that_splits_its_rows(form, simulate, verdict, code):
    found = check_model(survival(form), simulator=simulate)
    assert found.verdict == verdict
    assert code in [None, *(finding.code for finding in found.findings)]


def test_rows_that_cannot_be_put_together_again():
    with pytest.raises(InputError, match=r"12 rows of y.* as in mu\[~censored\]"):
        check_model(survival("split early"), simulator=simulate_times())
    with pytest.raises(InputError, match="If d flags the rows, name it censored or event"):
        check_model(survival(), simulator=simulate_times(flag="d"))


@slow
def test_rows_that_are_split_and_not_censored():
    with pm.Model() as model:
        y, mu = pm.Data("t", X), pm.Normal("mu")
        pm.Normal("first", mu, observed=y[np.arange(6)])
        pm.Potential("rest", pm.logp(pm.Normal.dist(mu), y[6:]))

    def simulate(rng):
        return {"mu": (mu := rng.normal()), "t": rng.normal(mu, 1, 12)}

    found = check_model(model, simulator=simulate)
    assert (found.verdict, found.findings) == ("pass", [])


@slow
@long
def test_a_correlation_matrix_for_a_factor_in_numpyro():
    def model(eta):
        factor = numpyro.sample("c", dist.LKJCholesky(2, eta))
        numpyro.sample("y", dist.MultivariateNormal(0, scale_tril=factor), obs=np.ones(2))

    def simulate(rng):
        corr = np.eye(2) + (2 * rng.beta(2, 2) - 1) * np.eye(2)[::-1]
        return {"c": corr, "y": rng.multivariate_normal([0, 0], corr)}

    assert check_model(from_numpyro(model, 2.0), simulator=simulate)
    assert check_model(from_numpyro(model, 4.0), simulator=simulate).verdict == "fail"
