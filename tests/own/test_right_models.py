"""Right models, as users write them, must pass. Each is spoilt too, and must then fail."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions.transforms import Interval
from pymc.logprob.transforms import Transform
from pytensor.compile.ops import wrap_py

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    InverseGammaNormal,
    LinearRegression,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    UniformPareto,
)
from validation import Case, check_model
from validation._catalogue.twins import build_twin
from validation._references.entry import Spelling
from validation._references.families import FAMILIES

Y, X = [2.9, 1.1, 4.0], np.array([0.5, -1, 2])
COIN = Case(BetaBinomial(2, 5), [4], n=7)
COINS = Case(Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)], [0.3, 0.7]), [5], n=10)
EVENTS = Case(GammaPoisson(3, 2), [1, 0, 2])
MEAN = Case(NormalNormal(1, 3), Y, sigma=2)
BOTH = Case(NormalInverseGamma(1, 2, 3, 4), Y)
DIE = Case(DirichletMultinomial([2, 3, 4]), [[3, 5, 12]])
LINE = Case(LinearRegression([0, 1], np.diag([1, 4]), 3, 4), Y, X=np.c_[[1, 1, 1], X])
MODELS = {}


def model(case, **options):
    """The builder's argument is 0, or a small error to put in the prior."""
    return lambda build: MODELS.update({build.__name__: (build, case, options)})


@model(COIN)
def another_name(slip):
    p = pm.Beta("p", 2 + slip, 5)
    pm.Deterministic("odds", p / (1 - p))
    pm.Binomial("y", 7, p, observed=4)


@model(COIN)
def named_model_with_dims_and_initval(slip):
    with pm.Model("a", coords={"coin": ["only"]}):
        theta = pm.Beta("theta", 2 + slip, 5, dims="coin", initval=[0.5])
        pm.Binomial("y", pm.Data("n", [7]), theta, observed=pm.Data("k", [4]), dims="coin")


@model(COIN)
def a_prediction(slip):
    theta = pm.Beta("theta", 2 + slip, 5)
    pm.Binomial("y", 7, theta, observed=4)
    pm.Binomial("next", 10, theta)


@model(COIN)
def potentials_alone(slip):
    theta = pm.Uniform("theta")
    pm.Potential("prior", pm.logp(pm.Beta.dist(2 + slip, 5), theta))
    pm.Potential("likelihood", pm.logp(pm.Binomial.dist(7, theta), 4))


@model(COIN)
def a_black_box(slip):
    @wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
    def log_likelihood(p):
        return np.asarray(np.log(35) + 4 * np.log(p) + 3 * np.log1p(-p))

    pm.Potential("y", log_likelihood(pm.Beta("theta", 2 + slip, 5)))


@model(COINS)
def an_indicator(slip):
    first = pm.Bernoulli("first", 0.3 + slip)
    theta = pm.Beta("theta", pt.switch(first, 10, 20), pt.switch(first, 20, 10))
    pm.Binomial("y", 10, theta, observed=5)


@model(COINS)
def a_mixture_summed_without_logs(slip):
    theta = pm.Uniform("theta")
    each = pt.exp(pm.logp(pm.Beta.dist([10, 20], [20, 10]), theta))
    pm.Potential("prior", pt.log(each @ np.array([0.3 + slip, 0.7 - slip])))
    pm.Binomial("y", 10, theta, observed=5)


def log_rate(slip):
    x = pm.Flat("x")
    pm.Potential("prior", pm.logp(pm.Gamma.dist(3 + slip, 2), pt.exp(x)) + x)
    pm.Poisson("y", pt.exp(x), observed=[1, 0, 2])
    return x


model(EVENTS)(log_rate)


@model(EVENTS, params={"lam": "rate"})
def log_rate_with_a_deterministic(slip):
    pm.Deterministic("rate", pt.exp(log_rate(slip)))


class Cube(Transform):
    name, ndim_supp = "cube", 0

    def forward(self, value, *inputs):
        return pt.log(value) / 3

    def backward(self, value, *inputs):
        return pt.exp(value) ** 3


@model(EVENTS)
def a_custom_transform(slip):
    pm.Poisson("y", pm.Gamma("lam", 3 + slip, 2, default_transform=Cube()), observed=[1, 0, 2])


@model(EVENTS, params={"lam": "1/wait"})
def a_custom_dist(slip):
    wait = pm.InverseGamma("wait", 3 + slip, 2)
    pm.CustomDist(
        "y", wait, dist=lambda w, size: pm.Poisson.dist(1 / w, size=size), observed=[1, 0, 2]
    )


@model(MEAN)
def non_centred(slip):
    mu = pm.Deterministic("mu", 1 + slip + 3 * pm.Normal("z"))
    pm.Normal("y", mu, 2, observed=Y)


@model(MEAN)
def a_scan(slip):
    from pytensor import scan

    def step(y, total, mu):
        return total + pm.logp(pm.Normal.dist(mu, np.float64(2)), y)

    mu = pm.Normal("mu", 1 + slip, 3)
    totals = scan(step, [np.array(Y)], [np.float64(0)], [mu], return_updates=False)
    pm.Potential("y", totals[-1])


@model(BOTH)
def sd_for_variance_and_non_centred(slip):
    sd = pm.HalfFlat("sd")
    sigma2 = pm.Deterministic("sigma2", sd**2)
    pm.Potential("prior", pm.logp(pm.InverseGamma.dist(3 + slip, 4), sigma2) + pt.log(2 * sd))
    mu = pm.Deterministic("mu", 1 + sd * pm.Normal("z") / np.sqrt(2))
    pm.Normal("y", mu, sd, observed=Y)


@model(BOTH)
def precision_for_variance(slip):
    tau = pm.Gamma("tau", 3 + slip, 4)
    pm.Normal("y", pm.Normal("m", 1, tau=2 * tau), tau=tau, observed=Y)


@model(Case(InverseGammaNormal(3, 4), Y, mu=0))
def a_name_that_python_reserves(slip):
    pm.Normal("y", 0, tau=pm.Gamma("lambda", 3 + slip, 4), observed=Y)


@model(MEAN)
def short_data_with_a_gap(slip):
    pm.Normal("y", pm.Normal("m", 1 + slip, 3), 2, observed=np.float32([*Y, np.nan]))


@model(Case(UniformPareto(3, 2), Y))
def a_range_that_starts_at_the_data(slip):
    upper = pm.Pareto("upper", 3, 2, default_transform=Interval(4 + slip, None))
    pm.Uniform("y", 0, upper, observed=Y)


@model(DIE)
def stick_breaking(slip):
    a, b = pm.Beta("a", 2 + slip, 7), pm.Beta("b", 3, 4)
    theta = pm.Deterministic("theta", pt.stack([a, (1 - a) * b, (1 - a) * (1 - b)]))
    pm.Multinomial("y", 20, theta, observed=[3, 5, 12])


@model(LINE, params={"coef": ["intercept", "slope"]})
def separate_coefficients(slip):
    sd = pt.sqrt(pm.InverseGamma("sigma2", 3, 4))
    mean = pm.Normal("intercept", slip, sd) + pm.Normal("slope", 1, sd / 2) * X
    pm.Normal("y", mean, sd, observed=Y)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("slip", "verdict"), [(0, "pass"), (0.001, "fail")])
@pytest.mark.slow
def test_a_model_as_written(name, slip, verdict):
    build, case, options = MODELS[name]
    with pm.Model() as built:
        build(slip)
    found = check_model(built, case, **options)
    assert [(check.check, check.verdict) for check in found.checks] == [("density", verdict)], found


@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
@pytest.mark.slow
def test_every_twin_passes_as_a_users_model(entry):
    case = entry.case()
    found = check_model(build_twin(case, entry.spellings[-1]), case)
    assert [(check.check, check.verdict) for check in found.checks] == [("density", "pass")], found


def test_the_model_is_left_as_it_was():
    built = build_twin(COINS, Spelling.INDICATOR)
    before = dict(built.named_vars), dict(built.rvs_to_values)
    with built:
        assert check_model(built, COINS)
    assert (dict(built.named_vars), dict(built.rvs_to_values)) == before


def test_literals_that_overflow_do_not_pass():
    with pm.Model() as built:
        pm.Binomial("y", 7, pm.Beta("theta", 100, 100), observed=4)
    overflows = not np.isfinite(built.point_logps()["theta"])  # as on PyMC 5
    found = check_model(built, Case(BetaBinomial(100, 100), [4], n=7))
    assert found.verdict == ("fail" if overflows else "pass")
    assert ("8 or 32 bits" in found.message) == overflows
