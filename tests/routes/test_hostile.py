"""Small models that an adapter may easily get wrong, each in every language.

Each has one parameter, w ~ Beta(2, 2). Its log likelihood is worked out here by SciPy.
"""

import json
import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from validation import InputError, check_model, from_function, from_numpyro, from_stan
from validation._languages.pymc.named import NamedPyMC
from validation._languages.stan.source import Source

PROGRAM = Path(__file__).parent / "hostile/hostile.stan"
Y = np.array([0.3, -1.1, 0.5, 0.8, -0.2, 1.4, -0.7, 0.1, 12.0, -0.4])
WALL, SCALES, TRIALS, HITS = 0.6, np.array([1.0, 10]), np.array([9, 14]), np.array([3, 4])
IS_KEPT = np.isin(np.arange(10), [1, 2, 3])
DATA = {"N": 10, "y": Y, "checked": 2, "Base": 2, "none": 0, "no_rows": [], "wall": WALL}

needs_stan = pytest.mark.skipif(
    not (find_spec("httpstan") and shutil.which("c++")), reason="it needs Stan and a C++ compiler"
)


class Spellings(NamedTuple):
    scipy: Callable
    stan: int  # This is the program's `way`.
    pymc: Callable
    numpyro: Callable


def seen(distribution, values=Y):
    numpyro.sample("y", distribution, obs=values)


def tempered(w):
    with numpyro.handlers.scale(scale=0.5), numpyro.handlers.mask(mask=IS_KEPT):
        seen(dist.Normal(w).expand([10]))


HOSTILE = {
    "a likelihood in another file": Spellings(
        lambda w: stats.norm.logpdf(Y, w).sum(),
        1,
        lambda w: pm.Normal("y", w, observed=Y),
        lambda w: seen(dist.Normal(w)),
    ),
    "a mixture": Spellings(
        lambda w: np.log(stats.norm.pdf(Y[:, None], 0, SCALES) @ [w, 1 - w]).sum(),
        2,
        lambda w: pm.NormalMixture("y", pt.stack([w, 1 - w]), [0, 0], SCALES, observed=Y),
        lambda w: seen(
            dist.MixtureSameFamily(dist.Categorical(jnp.stack([w, 1 - w])), dist.Normal(0, SCALES))
        ),
    ),
    "a wall": Spellings(
        lambda w: -np.inf if w > WALL else 0,
        7,
        lambda w: pm.Potential("wall", pt.switch(w > WALL, -np.inf, 0)),
        lambda w: seen(dist.Uniform(w - 1, w), jnp.asarray(WALL - 1)),
    ),
    "a truncation whose mass moves": Spellings(
        lambda w: stats.truncnorm.logpdf(Y[0], -w, np.inf, w),
        10,
        lambda w: pm.TruncatedNormal("y", w, 1, lower=0, observed=Y[0]),
        lambda w: seen(dist.TruncatedNormal(w, low=0), Y[0]),
    ),
    "a density that is NaN in places": Spellings(
        lambda w: np.log(w - WALL) if w > WALL else -np.inf,
        11,
        lambda w: pm.Potential("term", pt.log(w - WALL)),
        lambda w: numpyro.factor("term", jnp.log(w - WALL)),
    ),
    "unequal trials": Spellings(
        lambda w: stats.binom.logpmf(HITS, TRIALS, w).sum(),
        12,
        lambda w: pm.Binomial("y", TRIALS, w, observed=HITS),
        lambda w: seen(dist.Binomial(TRIALS, w), HITS),
    ),
    "half the weight, on some rows": Spellings(
        lambda w: stats.norm.logpdf(Y[1:4], w).sum() / 2,
        13,
        lambda w: pm.Potential("term", pm.logp(pm.Normal.dist(w), Y)[IS_KEPT] / 2),
        tempered,
    ),
}


def in_scipy(likelihood):
    return from_function(lambda w: stats.beta.logpdf(w, 2, 2) + likelihood(w), w="unit")


def in_stan(way, **changed):
    return from_stan(PROGRAM, DATA | {"way": way} | changed)


def in_pymc(likelihood):
    with pm.Model() as model:
        likelihood(pm.Beta("w", 2, 2))
    return NamedPyMC(model, [])


def in_numpyro(likelihood):
    return from_numpyro(lambda: likelihood(numpyro.sample("w", dist.Beta(2, 2))))


BUILDERS = Spellings(in_scipy, in_stan, in_pymc, in_numpyro)


def assert_has_the_density(model, likelihood, but_for_a_constant=False):
    w = special.expit(np.linspace(-5, 5, 21))
    expected = np.array([*map(likelihood, w)]) + np.log(6 * w**2 * (1 - w) ** 2)
    found = model.log_density(model.unconstrain({"w": w}))
    assert_array_equal(has_mass := np.isfinite(found), np.isfinite(expected))
    gaps = found[has_mass] - expected[has_mass]
    assert_allclose(gaps, gaps[0] if but_for_a_constant else 0, atol=1e-9)


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.parametrize(
    "language",
    [
        "scipy",
        "pymc",
        pytest.param("numpyro", marks=pytest.mark.slow),
        pytest.param("stan", marks=[pytest.mark.slow, needs_stan]),
    ],
)
def test_each_adapter_gives_the_density(language, name):
    model = getattr(BUILDERS, language)(getattr(HOSTILE[name], language))
    assert_has_the_density(model, HOSTILE[name].scipy)


# A sampler drops every term that holds no parameter, wherever it stands. Here that is all of them.
@needs_stan
@pytest.mark.slow
@pytest.mark.parametrize("way", [3, 4, 5, 6])
def test_stan_drops_constants_in_a_mixture_a_product_and_a_branch(way):
    assert_has_the_density(in_stan(way), lambda w: 0, but_for_a_constant=True)


@needs_stan
@pytest.mark.slow
@pytest.mark.parametrize(("way", "verdict"), [(2, "pass"), (3, "fail")])
def test_a_stan_mixture_is_judged_as_it_is_sampled(way, verdict):
    assert check_model(in_stan(way), in_scipy(HOSTILE["a mixture"].scipy)).verdict == verdict


@needs_stan
@pytest.mark.slow
@pytest.mark.parametrize(("way", "words"), [(8, "past the wall"), (9, "out of range")])
def test_an_error_that_ends_a_stan_run_is_no_rejection(way, words):
    found = check_model(in_stan(way), in_stan(7))
    assert found.verdict == "error"
    assert re.search(f"ends a run.*{words}", found.message)
    # A sampler never comes this far.
    assert check_model(*(in_stan(each, wall=1 - 1e-9) for each in (way, 7)))


@needs_stan
def test_random_quantities_are_told_from_the_text():
    random = Source(PROGRAM, PROGRAM.read_text()).random
    assert {"rare", "refused", "scaled", "chosen", "counted", "y_new"} <= random
    assert not {"odds", "log_lik"} & random


@needs_stan
@pytest.mark.slow
def test_included_files_and_a_random_number_that_stan_refuses():
    stan = in_stan(1)
    assert [*stan.derived] == ["odds", "log_lik"]
    assert check_model(stan, in_scipy(lambda w: stats.norm.logpdf(Y, w).sum()))
    cause = check_model(stan, in_pymc(lambda w: pm.Normal("y", w, 2, observed=Y))).cause
    assert "likelihood of y (line 2 of likelihood.stanfunctions)" in cause


@needs_stan
@pytest.mark.slow
def test_data_with_a_bare_infinity(tmp_path):
    data = DATA | {"way": 7, "y": [*Y], "wall": np.inf, "no_counts": [], "note": "Inf"}
    (file := tmp_path / "data.json").write_text(json.dumps(data).replace("Infinity", "Inf"))
    assert_has_the_density(from_stan(PROGRAM, file), lambda w: 0)
    with pytest.raises(InputError, match="lacks no_counts"):
        in_stan(7, none=1, no_rows=[[1, 2]])
