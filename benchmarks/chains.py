"""Markov chains whose target and autocorrelation are known, made with SciPy alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal, special

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    Mixture,
    MultivariateNormalMean,
    NormalNormal,
    PointMass,
)
from validation import Case
from validation._core.arrays import Array, Named

Rng = np.random.Generator
# From the shape chains × draws × dimensions to standard normals, correlated along the draws.
Noise = Callable[[tuple[int, int, int], float, Rng], Array]


def autoregressive(shape: tuple[int, int, int], rho: float, rng: Rng) -> Array:
    shocks = rng.standard_normal(shape)
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], shocks, axis=1)


def sticky(shape: tuple[int, int, int], rho: float, rng: Rng) -> Array:
    """Repeats its state with probability `rho`, as Metropolis does."""
    moves = np.where(rng.random(shape[:2]) < rho, 0, np.arange(shape[1]))
    last_move = np.maximum.accumulate(moves, axis=1)
    return np.take_along_axis(rng.standard_normal(shape), last_move[..., None], axis=1)


@dataclass(frozen=True)
class Target:
    case: Case
    normals: int  # how many it takes to make one draw
    transform: Callable[[Array], Named]

    def draw(
        self,
        rho: float,
        rng: Rng,
        noise: Noise = autoregressive,
        length: int = 1000,
        chains: int = 4,
    ) -> Named:
        return self.transform(noise((chains, length, self.normals), rho, rng))


def _gamma(shape: Array | float, z: Array) -> Array:
    return special.gammaincinv(shape, special.ndtr(z))


def normal(shift: float = 0.0, scale: float = 1.0) -> Target:
    case = Case(NormalNormal(1, 2), [], sigma=1)
    return Target(case, 1, lambda z: {"mu": 1 + 2 * (shift + scale * z[..., 0])})


def skewed(shape: float, shift: float = 0.0) -> Target:
    case = Case(GammaPoisson(shape, 1), [])
    return Target(case, 1, lambda z: {"lam": _gamma(shape, z[..., 0]) + shift * np.sqrt(shape)})


def beta(a: float, b: float) -> Target:
    case = Case(BetaBinomial(a, b), [], n=1)
    return Target(case, 1, lambda z: {"theta": special.betaincinv(a, b, special.ndtr(z[..., 0]))})


def independent(dimensions: int) -> Target:
    prior = MultivariateNormalMean(np.zeros(dimensions), np.eye(dimensions))
    return Target(Case(prior, [], cov=np.eye(dimensions)), dimensions, lambda z: {"mu": z})


def two_modes(weight: float = 0.3) -> Target:
    """The left mode's true weight is 0.3."""
    case = Case(Mixture([NormalNormal(-4, 1), NormalNormal(4, 1)], [0.3, 0.7]), [], sigma=1)
    return Target(
        case, 2, lambda z: {"mu": z[..., 0] + np.where(special.ndtr(z[..., 1]) < weight, -4, 4)}
    )


def light_slab() -> Target:
    prior = Mixture([PointMass(NormalNormal, mu=0), NormalNormal(0, 1)], [0.95, 0.05])
    return Target(
        Case(prior, [], sigma=1), 2, lambda z: {"mu": z[..., 0] * (special.ndtr(z[..., 1]) < 0.05)}
    )


def pair(correlation: float = 0.5) -> Target:
    """The true correlation is 0.5."""
    case = Case(MultivariateNormalMean([0, 0], [[1, 0.5], [0.5, 1]]), [], cov=np.eye(2))
    factor = np.linalg.cholesky([[1, correlation], [correlation, 1]])
    return Target(case, 2, lambda z: {"mu": z @ factor.T})


def simplex(faces: int) -> Target:
    alpha = np.linspace(0.5, 10, faces)

    def transform(z: Array) -> Named:
        gammas = _gamma(alpha, z)
        return {"theta": gammas / gammas.sum(-1, keepdims=True)}

    return Target(Case(DirichletMultinomial(alpha), []), faces, transform)
