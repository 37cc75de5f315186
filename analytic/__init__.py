"""Exact posteriors, evidence and predictives for conjugate priors and their mixtures.

>>> posterior = BetaBinomial(alpha=2, beta=5).update([4], n=[7])
>>> print(posterior)
Beta(6, 8)
"""

from analytic._beta import BetaBernoulli, BetaBinomial
from analytic._dirichlet import DirichletCategorical, DirichletMultinomial
from analytic._gamma import GammaPoisson
from analytic._inputs import InputError
from analytic._mixture import Mixture
from analytic._normal import NormalNormal
from analytic._prior import Predictive, Prior

__all__ = [
    "BetaBernoulli",
    "BetaBinomial",
    "DirichletCategorical",
    "DirichletMultinomial",
    "GammaPoisson",
    "InputError",
    "Mixture",
    "NormalNormal",
    "Predictive",
    "Prior",
]
