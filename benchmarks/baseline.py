"""What a PyMC user would write: a model for each data set, `pm.sample` and `pm.sample_smc`."""

import logging
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm

from analytic import BetaBernoulli, Mixture, NormalNormal, motif_prior
from validation import Case
from validation._core.arrays import Array


class Example(NamedTuple):
    case: Callable[[np.random.Generator], Case]
    variables: Callable[[Array], Any]


def _tosses(rng: np.random.Generator) -> Array:
    return (rng.random(rng.integers(10, 50)) < rng.uniform(0.2, 0.6)).astype(int)


def _coins(y: Array) -> Any:
    theta = pm.Mixture("theta", [0.5, 0.5], pm.Beta.dist([10, 20], [20, 10]))
    return pm.Bernoulli("y", theta, observed=y)


def _motif(y: Array) -> Any:
    theta = pm.Mixture("theta", np.full(4, 0.25), pm.Dirichlet.dist(1 + 49 * np.eye(4)))
    return pm.Multinomial("y", y.sum(), theta, observed=y)


EXAMPLES = {
    "beta-Bernoulli": Example(
        lambda rng: Case(BetaBernoulli(2, 5), _tosses(rng)),
        lambda y: pm.Bernoulli("y", pm.Beta("theta", 2, 5), observed=y),
    ),
    "normal-normal": Example(
        lambda rng: Case(NormalNormal(0, 2), rng.normal(1, 1.5, rng.integers(10, 50)), sigma=1.5),
        lambda y: pm.Normal("y", pm.Normal("mu", 0, 2), 1.5, observed=y),
    ),
    "Beta mixture": Example(
        lambda rng: Case(Mixture([BetaBernoulli(10, 20), BetaBernoulli(20, 10)]), _tosses(rng)),
        _coins,
    ),
    "motif mixture": Example(
        lambda rng: Case(motif_prior(), [rng.multinomial(12, rng.dirichlet([0.5] * 4))]), _motif
    ),
}


def sample(example: Example, case: Case) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    options = {"chains": 4, "cores": 1, "random_seed": 0, "progressbar": False}
    with pm.Model():
        example.variables(case.data["y"])
        pm.sample(1000, nuts_sampler="pymc", **options)
        pm.sample_smc(2000, **options)
