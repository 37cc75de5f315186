"""NumPyro, Bambi and plain functions: against a case, against PyMC, and as a sampler's target."""

import math
import subprocess
import sys
from pathlib import Path

import bambi
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
import pytest
from numpyro.infer.reparam import LocScaleReparam
from scipy import stats

from analytic import BetaBernoulli, GammaPoisson, NormalNormal
from validation import (
    Case,
    InputError,
    check_draws,
    check_evidence,
    check_model,
    check_sampler,
    from_function,
    from_numpyro,
    load_case,
)

ROOT = Path(__file__).parents[2]
COUNTS = np.array([1, 0, 2, 5])
CASE = Case(GammaPoisson(shape=3, rate=2), COUNTS)
Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SE = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def in_numpyro(rate=2.0, y=COUNTS, name="lam"):
    def events(y):
        numpyro.sample("y", dist.Poisson(numpyro.sample(name, dist.Gamma(3.0, rate))), obs=y)

    return from_numpyro(events, y=y)


def as_a_function(rate=2.0, y=COUNTS):
    def events(lam):
        return stats.gamma.logpdf(lam, 3, scale=1 / rate) + stats.poisson.logpmf(y, lam).sum()

    return from_function(events, lam="positive")


def written_out():
    """The same, without scipy.stats, which is too slow for an integral's many points."""
    constant = math.log(2**3 / math.gamma(3) / math.prod(map(math.factorial, COUNTS)))
    return from_function(lambda lam: 10 * np.log(lam) - 6 * lam + constant, lam="positive")


@pytest.mark.mostly_slow
@pytest.mark.parametrize("build", [in_numpyro, as_a_function])
def test_against_a_case_with_its_causes(build):
    assert check_model(build(), CASE).checks[0].would_catch < 1e-6
    assert "a scale passed as a rate?" in check_model(build(rate=0.5), CASE).cause
    assert "count twice" in check_model(build(y=np.tile(COUNTS, 2)), CASE).cause


def test_a_constant_still_fails_against_a_case():
    model = from_function(lambda lam: 10 * np.log(lam) - 6 * lam, lam="positive")
    assert check_model(model, CASE).verdict == "fail"
    assert check_model(model, CASE, accept_constant=True)


@pytest.mark.slow
def test_a_guess_passes_or_is_borne_out_or_is_asked_about():
    assert "Took lam to be the model's speed" in check_model(in_numpyro(name="speed"), CASE).message
    assert check_model(in_numpyro(0.5, name="speed"), CASE).verdict == "fail"
    with pytest.raises(InputError, match="no guess"):
        check_model(from_function(lambda x: -(x**2), x="real"), CASE)


def test_a_block_with_its_other_variable_given():
    def log_density(mu, sd):
        return stats.norm.logpdf(mu, 0, 5) + stats.norm.logpdf(Y, mu, sd).sum() - sd

    model = from_function(log_density, mu="real", sd="positive")
    case = Case(NormalNormal(0, 5), Y, sigma=9)
    assert check_model(model, case).verdict == "inconclusive"
    found = check_model(model, case, given={"sd": 9})
    assert (found.verdict, found.unchecked) == ("pass", ["sd"])
    assert check_model(model, case, given={"sd": 8}).verdict == "fail"


def schools(scale=5.0):
    mu, tau = (
        numpyro.sample("mu0", dist.Normal(0, 5)),
        numpyro.sample("sigma0", dist.HalfCauchy(scale)),
    )
    with numpyro.plate("schools", 8), numpyro.handlers.reparam(config={"mu": LocScaleReparam(0)}):
        numpyro.sample("y", dist.Normal(numpyro.sample("mu", dist.Normal(mu, tau)), SE), obs=Y)


@pytest.mark.slow
def test_a_numpyro_hierarchy_against_its_case():
    case = load_case(ROOT / "examples/schools.toml")
    assert check_model(from_numpyro(schools), case)
    assert "That of sigma0 differs" in check_model(from_numpyro(schools, 25.0), case).cause


@pytest.mark.slow
def test_numpyro_against_pymc_with_an_indicator_a_factor_and_a_flat_prior():
    y = np.linspace(-3, 3, 40)

    def mixture(y, pull):
        mu = numpyro.sample("mu", dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,)))
        numpyro.factor("pull", -pull * (mu**2).sum())
        w = numpyro.sample("w", dist.Dirichlet(jnp.array([2.0, 3.0])))
        with numpyro.plate("rows", len(y)):
            numpyro.sample("y", dist.Normal(mu[numpyro.sample("z", dist.Categorical(w))]), obs=y)

    with pm.Model() as reference:
        mu = pm.Normal("mu", shape=2, transform=pm.distributions.transforms.ordered)
        pm.NormalMixture("y", pm.Dirichlet("w", [2, 3]), mu, 1, observed=y)
    assert check_model(from_numpyro(mixture, y, 0.5), reference)
    assert check_model(from_numpyro(mixture, jnp.array(y, "float32"), 0.5), reference)
    assert "term pull" in check_model(from_numpyro(mixture, y, 1.0), reference).cause


@pytest.mark.slow
def test_a_bambi_model_is_held_to_the_intercept_that_it_reports():
    table = pd.DataFrame({"x": np.arange(8.0), "y": Y})
    priors = {
        "Intercept": bambi.Prior("Normal", mu=0, sigma=20),
        "x": bambi.Prior("Normal", mu=0, sigma=2),
        "sigma": bambi.Prior("HalfNormal", sigma=10),
    }

    def by_hand(centre):
        def log_density(Intercept, x, sigma):
            prior = stats.norm.logpdf([Intercept + centre * x, x], 0, [20, 2]).sum()
            fit = stats.norm.logpdf(Y, Intercept + x * table.x.values, sigma).sum()
            return prior + stats.halfnorm.logpdf(sigma, 0, 10) + fit

        return from_function(log_density, Intercept="real", x="real", sigma="positive")

    model = bambi.Model("y ~ x", table, priors=priors)
    assert check_model(model, by_hand(3.5), accept_constant=False)
    assert check_model(model, by_hand(0)).verdict == "fail"
    plain = bambi.Model("y ~ x", table, priors=priors, center_predictors=False)
    assert check_model(by_hand(0), plain, accept_constant=False)


@pytest.mark.slow
def test_the_guards_that_libraries_put_on_a_probability_are_no_difference():
    table = pd.DataFrame({"x": np.linspace(1, 5, 30), "y": np.arange(30) % 3 // 2})
    priors = {name: bambi.Prior("Normal", mu=0, sigma=2) for name in ("Intercept", "x")}
    options = {"family": "bernoulli", "priors": priors, "center_predictors": False}

    def logistic(x, by_logits):
        a, b = (numpyro.sample(name, dist.Normal(0, 2)) for name in priors)
        chance = {"logits": a + b * x} if by_logits else {"probs": jax.nn.sigmoid(a + b * x)}
        numpyro.sample("y", dist.Bernoulli(**chance), obs=table.y.values)

    stable = from_numpyro(logistic, table.x.values, True)
    assert check_model(from_numpyro(logistic, table.x.values, False), stable)
    assert check_model(model := bambi.Model("y ~ x", table, **options), stable)
    assert check_model(model, from_numpyro(logistic, table.x.values.astype("float32"), True))


@pytest.mark.slow
def test_a_check_leaves_the_users_arrays_in_their_own_bits():
    x = np.linspace(0.1, 1, 7)

    def line():
        numpyro.sample("y", dist.Normal(numpyro.sample("b", dist.Normal()) * x), obs=1.0)

    with jax.enable_x64(False):
        held = jax.jit(lambda b: b * x)
        held(1.0)
        assert check_model(model := from_numpyro(line), model).checks[0].would_catch < 1e-6
        assert (jnp.float32(2) * x).dtype == held(1.0).dtype == "float32"


@pytest.mark.parametrize("build", [in_numpyro, written_out])
@pytest.mark.slow
def test_as_a_reference_for_draws_and_evidences(build):
    draws = np.random.default_rng(0).gamma(3 + COUNTS.sum(), 1 / 6, (4, 1000))
    assert check_draws({"lam": draws}, model := build()).basis == "quadrature"
    assert check_draws({"lam": draws}, model)
    assert check_draws({"lam": 1.1 * draws}, model).verdict == "fail"
    assert check_evidence([CASE.log_evidence + 1], model, error=0.01).verdict == "fail"
    assert check_evidence([CASE.log_evidence], model, error=0.01)


def on_a_grid(power):
    def sampler(target, seed):
        x = np.linspace(-3, 3, 3001)[:, None]
        weights = np.exp(power * target.log_density(x))
        return target.constrain(
            np.random.default_rng(seed).choice(x, target.draws, p=weights / weights.sum())
        )

    return sampler


def quick():
    return from_function(lambda lam: 10 * math.log(lam) - 6 * lam, lam="positive")


@pytest.mark.parametrize("build", [in_numpyro, quick])
@pytest.mark.slow
def test_as_a_samplers_target(build):
    assert check_sampler(on_a_grid(1), build())
    assert check_sampler(on_a_grid(0.7), build()).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "build"), [("auto", quick), ("smc", in_numpyro), ("emcee", quick)]
)
def test_the_built_in_samplers(name, build):
    assert check_sampler(name, build())


@pytest.mark.slow
def test_sampling_beside_the_density_check():
    found = check_model(in_numpyro(), CASE, sample=True)
    assert [(check.check, check.verdict) for check in found.checks] == [
        ("density", "pass"),
        ("posterior", "pass"),
    ]


@pytest.mark.parametrize(("name", "words"), [("slice", "needs a PyMC model"), ("smc", "the prior")])
def test_a_sampler_that_cannot_take_it(name, words):
    with pytest.raises(InputError, match=words):
        check_sampler(name, quick())


@pytest.mark.parametrize(
    ("function", "parameters", "words"),
    [
        (lambda x: {}["key"], {"x": "real"}, r"raised KeyError: 'key' \(test_languages.py, line"),
        (lambda x: math.log(-abs(x)), {"x": "real"}, "raised ValueError"),
        (lambda x: x, {"y": "real"}, "unexpected keyword argument 'y'"),
        (
            lambda x: x,
            {"x": ("real", 3)},
            r"one number, the log density; got an array of shape \(3,\)",
        ),
        (lambda x: None, {"x": "real"}, "got NoneType"),
        (lambda x: x, {"x": "positve"}, "must be one of real, positive"),
        (lambda x: x, {"x": (3, 1)}, "must be one of"),
        (lambda x: x, {"x": "simplex"}, "needs its size"),
        (lambda x: x, {"x": ("real", 0)}, "whole numbers from 1 up"),
        (lambda x: x, {}, "needs the parameters"),
    ],
)
def test_a_function_that_cannot_serve(function, parameters, words):
    with pytest.raises(InputError, match=words):
        from_function(function, **parameters)


def test_a_function_that_raises_over_a_part_of_the_posterior_is_quoted():
    def partial(theta):
        return math.log(0.6 - theta) - math.log(0.6 - theta) + math.log(theta)

    with pm.Model() as reference:
        pm.Bernoulli("y", pm.Uniform("theta"), observed=1)
    found = check_model(model := from_function(partial, theta=(0, 1)), reference)
    assert found.verdict == "fail"
    assert "the model stops: raised ValueError" in found.message
    assert check_model(model, Case(BetaBernoulli(1, 1), [1])).verdict == "fail"


def test_a_numpyro_model_that_raises():
    with pytest.raises(InputError, match=r"schools: raised TypeError.*positional"):
        from_numpyro(schools, 1, 2)
    with pytest.raises(InputError, match="pass it through from_numpyro"):
        check_model(schools, CASE)


@pytest.mark.slow
def test_neither_needs_pymc():
    code = """
import sys, numpy as np, numpyro, numpyro.distributions as dist, analytic, validation as v
def coin():
    numpyro.sample("y", dist.Bernoulli(numpyro.sample("theta", dist.Beta(2.0, 3.0))), obs=1)
model = v.from_numpyro(coin)
function = v.from_function(lambda theta: 2 * np.log(theta - theta**2), theta="unit")
assert v.check_model(model, function)
assert v.check_model(model, v.Case(analytic.BetaBernoulli(3, 2), [1])).cause
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
