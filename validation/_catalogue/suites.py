"""The built-in suites."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    DirichletMultinomial,
    InputError,
    Mixture,
    NormalNormal,
)
from validation._case import Case


@dataclass(frozen=True)
class Item:
    case: Case
    sampler: str = "auto"
    known_cause: str | None = None  # of a verdict other than pass


@dataclass(frozen=True)
class Suite:
    description: str
    items: Callable[[], list[Item]]
    examples: int = 0  # generated cases that go through the samplers
    search: int = 0  # generated cases for the density check, for each family and spelling


def _default() -> list[Item]:
    tosses = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0]
    two_coins = Mixture([BetaBernoulli(10, 20), BetaBernoulli(20, 10)])
    two_normals = Mixture([NormalNormal(-2, 0.5), NormalNormal(3, 1)], [0.3, 0.7])
    # One component for each of A, C, G and T, which favours that letter 50 to 1.
    motif = Mixture([DirichletMultinomial(1 + 49 * letter) for letter in np.eye(4)])
    noise = np.sqrt(0.1)
    readings = np.random.default_rng(0).normal(0.8, noise, 10).round(3)
    return [
        Item(Case(BetaBernoulli(2, 5), [1, 0, 0, 1, 1, 1, 0], name="coin")),
        # Girls among placenta previa births in Germany (Gelman et al., Bayesian Data Analysis).
        Item(Case(BetaBinomial(1, 1), [437], n=980, name="placenta previa"), "pymc"),
        *(
            Item(Case(DirichletMultinomial(alpha), [[3, 5, 12]], name=f"die, Dirichlet{alpha}"))
            for alpha in [(20, 20, 20), (2, 2, 2), (20, 2, 2)]
        ),
        Item(
            Case(
                NormalNormal(0, noise),
                readings,
                sigma=noise,
                steps=[1, 2],
                name="normal mean in steps",
            )
        ),
        Item(Case(two_coins, tosses, name="two coins")),
        Item(Case(two_normals, [0.2, -0.4], sigma=2, name="normal mixture")),
        Item(Case(motif, [[3, 3, 0, 6]], name="motif, lambda operator column")),
        Item(Case(motif, [[6, 6, 0, 0]], name="motif, two modes")),
    ]


SUITES = {
    "default": Suite("Textbook cases, generated ones and a density search", _default, 6, 40),
}


def find_suite(name: str) -> Suite:
    if name not in SUITES:
        raise InputError("--suite", f"{name!r} is unknown; choose from {', '.join(SUITES)}")
    return SUITES[name]
