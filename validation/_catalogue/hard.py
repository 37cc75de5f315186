"""The targets of `--suite hard`. Each takes a while to make, so is made only on demand."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from analytic import (
    BetaBinomial,
    ChangePoint,
    Clusters,
    GammaPoisson,
    HiddenMarkov,
    Hierarchy,
    LinearGaussian,
    LinearRegression,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    UniformPareto,
    VariableSelection,
)
from validation._catalogue import published
from validation._references.case import Case
from validation._references.entry import Spelling

_CENTRED, _NON_CENTRED = Spelling.PLAIN, Spelling.NON_CENTRED


def eight_schools() -> Case:
    prior = Hierarchy(NormalNormal, {"mu0": "Normal(0, 5)", "sigma0": "HalfCauchy(5)"})
    return Case(prior, published.SCHOOL_EFFECTS, sigma=published.SCHOOL_ERRORS, groups=True)


def _normal_groups(groups: int, spread: float) -> Case:
    """One simulated reading for each group, with an error of 1."""
    y = np.random.default_rng(0).normal(3, np.hypot(spread, 1), groups).round(2)
    prior = Hierarchy(NormalNormal, {"mu0": "Normal(0, 100)", "sigma0": "HalfNormal(20)"})
    return Case(prior, y, sigma=1, groups=True)


def rat_tumours() -> Case:
    prior = Hierarchy(BetaBinomial, {"alpha": "Exponential(0.1)", "beta": "Exponential(0.02)"})
    return Case(prior, published.TUMOURS, n=published.RATS, groups=True)


def pump_failures() -> Case:
    """The hyperprior is that of George, Makov and Smith (1993)."""
    prior = Hierarchy(GammaPoisson, {"shape": "Exponential(1)", "rate": "Gamma(0.1, 1)"})
    return Case(prior, published.PUMP_FAILURES, exposure=published.PUMP_HOURS, groups=True)


def _batting() -> Case:
    prior = Hierarchy(BetaBinomial, {"alpha": "LogNormal(0, 3)", "beta": "LogNormal(0, 3)"})
    return Case(prior, published.HITS, n=45, groups=True)


def _longley() -> Case:
    """The predictors are in thousands, and are not centred."""
    y = published.LONGLEY[:, 0] / 1000
    predictors = published.LONGLEY[:, 1:] / [1, 1000, 1000, 1000, 1000, 1]
    prior = LinearRegression(np.zeros(7), np.diag([1e-8, *[1e-2] * 6]), 2, 0.2)
    return Case(prior, y, X=np.column_stack([np.ones(len(y)), predictors]))


def _heavy_tails() -> Case:
    """The mean's posterior is a Student t with 3 degrees of freedom."""
    return Case(NormalInverseGamma(0, 1e-12, 0.5, 1), published.NEWCOMB[:2])


def _separated_modes() -> Case:
    """The data fix all the coefficients but the first, which the prior puts near −5 or 5."""
    sides = [LinearGaussian([side, 0, 0, 0], np.diag([0.25, 25, 25, 25])) for side in (-5, 5)]
    return Case(Mixture(sides, [0.3, 0.7]), [1.2, -0.7, 2.4], X=np.eye(4)[1:], sigma=0.05)


def coal_disasters() -> Case:
    return Case(ChangePoint(GammaPoisson(1, 0.002)), published.DISASTERS)


def _nile_change() -> Case:
    return Case(ChangePoint(NormalInverseGamma(1000, 1e-4, 2, 20_000)), published.NILE)


def cement() -> Case:
    """The ingredients are centred. They add up to nearly 100%, so several subsets fit alike."""
    design = np.column_stack([np.ones(13), published.CEMENT - published.CEMENT.mean(0)]).round(2)
    prior = LinearRegression([95, 0, 0, 0, 0], np.diag([0.001, *[4] * 4]), 3, 12)
    return Case(VariableSelection(prior, [1, *[0.5] * 4]), published.CEMENT_HEAT, X=design)


def _cliffs() -> Case:
    """Each of five groups has its mass against the largest of its ten simulated readings."""
    groups = np.arange(5).repeat(10)
    y = np.random.default_rng(0).uniform(0, 40 + 15 * groups).round(1)
    return Case(UniformPareto(0.5, 30), y, groups=groups)


def _bounded_prior() -> Case:
    """The simulated data put the common mean and the spread against the ends of their priors."""
    prior = Hierarchy(NormalNormal, {"mu0": "Uniform(-10, 2)", "sigma0": "Uniform(0, 2)"})
    y = np.random.default_rng(0).normal(3, 3, 12).round(2)
    return Case(prior, y, sigma=0.5, groups=True)


def _gaussian_process() -> Case:
    """coef is a function at ten simulated readings. The kernel is Matérn 3/2."""
    places = np.linspace(0, 9, 10)
    y = (2 * np.sin(places / 1.5) + np.random.default_rng(0).normal(0, 0.2, 10)).round(2)
    gaps = np.sqrt(3) * np.abs(np.subtract.outer(places, places))

    def kernel(length: Any) -> Any:
        return 4 * (1 + gaps / length) * np.exp(-gaps / length) + 1e-6 * np.eye(10)

    hyperprior = {"length": "LogNormal(0, 1)", "sigma": "HalfNormal(1)"}
    return Case(
        Hierarchy(LinearGaussian, hyperprior, mu0=np.zeros(10), cov0=kernel), y, X=np.eye(10)
    )


def _local_level() -> Case:
    """coef is the Nile's level in 20 years around its fall: a random walk with an unknown step."""
    years = np.minimum.outer(*2 * [np.arange(20)])
    prior = Hierarchy(
        LinearGaussian,
        {"step": "Gamma(2, 0.02)", "sigma": "Gamma(2, 0.01)"},
        mu0=np.full(20, 1000),
        cov0=lambda step: 1000.0**2 + step**2 * years,
    )
    return Case(prior, published.NILE[18:38], X=np.eye(20))


def _three_clusters() -> Case:
    """Five simulated readings lie round each of three means, so there are six equal modes."""
    y = np.random.default_rng(0).normal(np.repeat([-6, 0, 7], 5), 1).round(2)
    return Case(Clusters(NormalInverseGamma(0, 0.02, 4, 4), 3, 2), y)


def rival_clusterings() -> Case:
    """Two components must serve three simulated groups. The middle one can go either way."""
    y = np.random.default_rng(0).normal(np.repeat([-4, 0, 4.4], 5), 0.3).round(2)
    return Case(Clusters(NormalNormal(0, 5), 2, 2), y, sigma=0.8)


def two_regimes() -> Case:
    """Simulated counts whose rate moves between 1.5 and 6."""
    y = np.random.default_rng(0).poisson(np.repeat([1.5, 6, 1.5, 6], [9, 7, 8, 6]))
    return Case(HiddenMarkov(GammaPoisson(2, 0.5), 2, [[4, 1], [1, 4]]), y)


TARGETS: dict[str, tuple[Callable[[], Case], Spelling]] = {
    "eight schools, centred": (eight_schools, _CENTRED),
    "eight schools, non-centred": (eight_schools, _NON_CENTRED),
    "deep funnel": (partial(_normal_groups, 30, 0.0), _CENTRED),
    "hierarchy of 100": (partial(_normal_groups, 98, 1.0), _NON_CENTRED),
    "hierarchy of 1,000": (partial(_normal_groups, 998, 3.0), _CENTRED),
    "rat tumours": (rat_tumours, _CENTRED),
    "pump failures": (pump_failures, _CENTRED),
    "batting averages": (_batting, _CENTRED),
    "ill-conditioned regression": (_longley, _CENTRED),
    "heavy tails": (_heavy_tails, _CENTRED),
    "separated modes": (_separated_modes, _CENTRED),
    "coal disasters": (coal_disasters, _CENTRED),
    "Nile change point": (_nile_change, _CENTRED),
    "cement, variable selection": (cement, _CENTRED),
    "five cliffs": (_cliffs, _CENTRED),
    "bounded prior": (_bounded_prior, _CENTRED),
    "Gaussian process": (_gaussian_process, _NON_CENTRED),
    "local level": (_local_level, _CENTRED),
    "three clusters": (_three_clusters, _CENTRED),
    "rival clusterings": (rival_clusterings, _CENTRED),
    "two regimes": (two_regimes, _CENTRED),
}
