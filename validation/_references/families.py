"""The families. The examples' data are made up, unless a comment gives their source."""

import analytic
from analytic import InputError
from validation._references.entry import Entry, Example, Spelling
from validation._references.entry import Quantity as Q

_BETA = {"alpha": Q.SHAPE, "beta": Q.SHAPE}
_DIRICHLET = {"alpha": Q.SHAPES}
_GAMMA = {"shape": Q.SHAPE, "rate": Q.SCALE}
_INVERSE_GAMMA = {"shape": Q.SHAPE, "scale": Q.VARIANCE}
_NORMAL_INVERSE_GAMMA = {"mu0": Q.LOCATION, "kappa0": Q.SHAPE} | _INVERSE_GAMMA
_MV_NORMAL = {"mu0": Q.LOCATIONS, "cov0": Q.COVARIANCE}
_INVERSE_WISHART = {"df": Q.FREEDOM, "scale": Q.COVARIANCE}

_PAIRS = [[1.2, 0.7], [0.1, -0.9], [2.3, 1.9], [0.8, 1.1], [-0.4, 0.2]]
_LINE = {"y": [1, -0.3, 2.2, 1.4], "X": [[1, 0.5], [1, -1], [1, 2], [1, 1.2]]}

_ENTRIES = [
    Entry(
        analytic.BetaBernoulli,
        _BETA,
        Example("tosses", {"alpha": 3, "beta": 2}, {"y": [1, 0, 0, 1, 0]}),
    ),
    Entry(
        analytic.BetaBinomial,
        _BETA,
        Example("two trays of seeds", {"alpha": 2, "beta": 5}, {"y": [4, 9], "n": [7, 20]}),
        {"n": Q.TRIALS},
    ),
    Entry(
        analytic.BetaGeometric,
        _BETA,
        Example("attempts until success", {"alpha": 2, "beta": 5}, {"y": [3, 1, 7, 2]}),
    ),
    Entry(
        analytic.BetaNegativeBinomial,
        _BETA,
        Example("misses before three hits", {"alpha": 2, "beta": 5}, {"y": [4, 0, 9], "r": 3}),
        {"r": Q.SHAPE},
    ),
    Entry(
        analytic.DirichletCategorical,
        _DIRICHLET,
        Example("rolls", {"alpha": [4, 2, 3]}, {"y": [0, 2, 2, 1, 2]}),
    ),
    Entry(
        analytic.DirichletMultinomial,
        _DIRICHLET,
        Example("two polls", {"alpha": [4, 2, 3]}, {"y": [[7, 2, 1], [5, 6, 1]]}),
        {"n": Q.TRIALS},
    ),
    Entry(
        analytic.GammaPoisson,
        _GAMMA,
        Example("faults", {"shape": 2, "rate": 3}, {"y": [1, 3, 2], "exposure": [0.5, 2, 1]}),
        {"exposure": Q.SCALE},
    ),
    Entry(
        analytic.GammaExponential,
        _GAMMA,
        Example(
            "censored lifetimes",
            {"shape": 3, "rate": 2},
            {"y": [0.2, 2, 1.7, 0.4], "censored": [0, 1, 0, 0]},
        ),
        {"censored": Q.FLAG},
    ),
    Entry(
        analytic.GammaGamma,
        _GAMMA,
        Example("rainfall", {"shape": 3, "rate": 2}, {"y": [2.1, 0.9, 3.4], "k": 2.5}),
        {"k": Q.SHAPE},
    ),
    Entry(
        analytic.GammaPareto,
        {"shape": Q.SHAPE, "rate": Q.SHAPE},
        Example("large claims", {"shape": 4, "rate": 2}, {"y": [12, 31, 10.5, 18], "minimum": 10}),
        {"minimum": Q.SCALE},
    ),
    Entry(
        analytic.UniformPareto,
        {"shape": Q.SHAPE, "minimum": Q.SCALE},
        Example("waits for a bus", {"shape": 1.5, "minimum": 5}, {"y": [3.2, 7.5, 1.1, 6.4]}),
        smooth=False,
    ),
    Entry(
        analytic.NormalNormal,
        {"mu0": Q.LOCATION, "sigma0": Q.SCALE},
        Example("readings", {"mu0": -1, "sigma0": 2}, {"y": [0.5, 1.1, 0.9], "sigma": 0.3}),
        {"sigma": Q.SCALE},
    ),
    Entry(
        analytic.InverseGammaNormal,
        _INVERSE_GAMMA,
        Example("no variance", {"shape": 0.7, "scale": 0.4}, {"y": [10.3, 9.1], "mu": 10}),
        {"mu": Q.LOCATION},
    ),
    Entry(
        analytic.NormalInverseGamma,
        _NORMAL_INVERSE_GAMMA,
        # Wing lengths in mm (Hoff, A First Course in Bayesian Statistical Methods, chapter 5).
        Example(
            "midge wings",
            {"mu0": 1.9, "kappa0": 1, "shape": 0.5, "scale": 0.005},
            {"y": [1.64, 1.7, 1.72, 1.74, 1.82, 1.82, 1.82, 1.9, 2.08]},
        ),
    ),
    Entry(
        analytic.LogNormalInverseGamma,
        _NORMAL_INVERSE_GAMMA,
        Example(
            "prices", {"mu0": 3, "kappa0": 0.5, "shape": 3, "scale": 2}, {"y": [12, 45, 19, 88, 27]}
        ),
        logarithmic=True,
    ),
    Entry(
        analytic.MultivariateNormalMean,
        _MV_NORMAL,
        Example(
            "pairs",
            {"mu0": [0.5, -1], "cov0": [[4, 1], [1, 2]]},
            {"y": _PAIRS, "cov": [[1.5, 0.6], [0.6, 0.8]]},
        ),
        {"cov": Q.COVARIANCE},
    ),
    Entry(
        analytic.InverseWishartNormal,
        _INVERSE_WISHART,
        Example("pairs", {"df": 5, "scale": [[4, 1], [1, 2]]}, {"y": _PAIRS, "mu": [0.5, 0.2]}),
        {"mu": Q.LOCATIONS},
    ),
    Entry(
        analytic.NormalInverseWishart,
        {"mu0": Q.LOCATIONS, "kappa0": Q.SHAPE} | _INVERSE_WISHART,
        Example(
            "pairs",
            {"mu0": [0.5, -0.2], "kappa0": 2, "df": 5, "scale": [[4, 1], [1, 2]]},
            {"y": _PAIRS},
        ),
    ),
    Entry(
        analytic.LinearRegression,
        {"mu0": Q.LOCATIONS, "precision": Q.PRECISION} | _INVERSE_GAMMA,
        Example(
            "a line",
            {"mu0": [0.1, 0.4], "precision": [[2, 0.3], [0.3, 1]], "shape": 3, "scale": 2},
            _LINE,
        ),
        {"X": Q.PREDICTORS},
    ),
    Entry(
        analytic.LinearGaussian,
        _MV_NORMAL,
        Example("a line", {"mu0": [0.1, 0.4], "cov0": [[4, 1], [1, 2]]}, _LINE | {"sigma": 0.5}),
        {"X": Q.PREDICTORS, "sigma": Q.SCALE},
        spellings=(Spelling.PLAIN, Spelling.NON_CENTRED),
    ),
    Entry(
        analytic.GammaWeibull,
        _GAMMA,
        Example(
            "worn bearings",
            {"shape": 3, "rate": 2},
            {"y": [0.6, 2, 1.3, 0.9], "k": 1.5, "censored": [0, 1, 0, 0]},
        ),
        {"k": Q.SHAPE, "censored": Q.FLAG},
    ),
]

FAMILIES = {entry.name: entry for entry in _ENTRIES}


def find_family(name: object) -> Entry:
    if not isinstance(name, str) or name.strip().lower() not in FAMILIES:
        raise InputError("family", f"{name!r} is unknown; choose from {', '.join(FAMILIES)}")
    return FAMILIES[name.strip().lower()]
