"""Multivariate normal priors on a vector, where the noise is known."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analytic import _marginals
from analytic._accuracy import location_scale
from analytic._family import Family, Keys, Supports
from analytic._inputs import Array, Named, Shape
from analytic._keys import MATRIX, POSITIVE, REALS
from analytic._least_squares import Whitened, draw_normal, normal_logpdf, solve
from analytic._matrices import diagonal, gram, invert, quadratic, times
from analytic._numbers import LOG_2PI, Number, floats, log
from analytic._state import Numbers


class _MultivariateNormal(Family):
    _label = "MvNormal"
    _prior_keys: ClassVar[Keys] = {"mu0": REALS, "cov0": MATRIX}
    mu0: Array
    cov0: Array

    def __init__(self, mu0: ArrayLike, cov0: ArrayLike) -> None:
        self._store(mu0=mu0, cov0=cov0)

    @property
    def _vector(self) -> str:
        return next(iter(self._supports))

    def _update(self, statistics: Any) -> Numbers:
        if self._keeps_to_floats:
            whitened = Whitened(self.mu0, self.cov0, statistics)
            return {"mu0": whitened.mean, "cov0": whitened.cov()}
        solution = solve(self.mu0, invert(self.cov0).matrix, statistics)
        return {"mu0": solution.mean, "cov0": solution.inverse.matrix}

    def _log_fit(self, statistics: Any) -> Number:
        if self._keeps_to_floats:
            return Whitened(self.mu0, self.cov0, statistics).log_fit
        prior = invert(self.cov0)
        solution = solve(self.mu0, prior.matrix, statistics)
        return -(prior.log_det + solution.inverse.log_det + solution.misfit) / 2

    def _log_fit_at(self, statistics: Any, point: Numbers) -> Number:
        return -statistics.at(point[self._vector])[0] / 2

    def _scales(self) -> Named:
        sds = np.sqrt(diagonal(floats(self.cov0)))
        return super()._scales() | {"mu0": location_scale(self.mu0, sds)}

    def _mean(self) -> Numbers:
        return {self._vector: self.mu0}

    def _var(self) -> Numbers:
        return {self._vector: diagonal(self.cov0)}

    def _cov(self) -> Numbers:
        return {self._vector: self.cov0}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {self._vector: _marginals.Normal(self.mu0, np.sqrt(diagonal(self.cov0)))}

    def _logpdf(self, point: Named) -> Array:
        return normal_logpdf(point[self._vector] - self.mu0, *invert(self.cov0))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._predictive_moments(design))

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._observation_moments(point, design))

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {self._vector: draw_normal(self.mu0, self.cov0, shape, rng)}


class _Vectors(NamedTuple):
    y: Number
    weights: Number  # the inverse of each observation's covariance
    precision: Number
    constant: Number

    def at(self, vector: Number) -> tuple[Number, Number]:
        residuals = self.y - vector[..., None, :]
        weighted = times(self.weights, residuals)
        return (residuals * weighted).sum(-1).sum(-1), weighted.sum(-2)


class MultivariateNormalMean(_MultivariateNormal):
    """A multivariate normal mean, with known covariance.

    Model:       mu ~ MvNormal(mu0, cov0); each row of y ~ MvNormal(mu, cov)
    Data:        y has rows of d values; cov is one matrix, or one for each row
    Posterior:   MvNormal(m, C), with C⁻¹ = cov0⁻¹ + Σ cov⁻¹ and m = C (cov0⁻¹ mu0 + Σ cov⁻¹ y)
    Evidence:    ∏ MvNormal(y | m, cov) · MvNormal(m | mu0, cov0) · √|2π C|
    Predictive:  MvNormal(mu0, cov0 + cov)
    """

    _name = "multivariate-normal-mean"
    _supports: ClassVar[Supports] = {"mu": ("real", 1)}
    _y = REALS
    _known: ClassVar[Keys] = {"cov": MATRIX}

    def _statistics(self, y: Number, cov: Number) -> _Vectors:
        n, d = y.shape[-2:]
        first = cov[..., :1, :, :]
        weights, log_dets = invert(first if np.all(floats(cov) == floats(first)) else cov)
        repeats = n // weights.shape[-3]
        constant = -(repeats * log_dets.sum(-1) + n * d * LOG_2PI) / 2
        return _Vectors(y, weights, repeats * weights.sum(-3), constant)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self.mu0, diagonal(self.cov0 + design["cov"])

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return point["mu"], diagonal(design["cov"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return draw_normal(point["mu"], design["cov"], (), rng)


class Regression(NamedTuple):
    """With each row divided by its noise, where that is known."""

    y: Number
    X: Number
    precision: Number
    constant: Number

    @classmethod
    def of(cls, y: Number, X: Number, log_factor: Number = 0.0) -> "Regression":
        return cls(y, X, gram(X, X), log_factor - y.shape[-1] / 2 * LOG_2PI)

    def at(self, vector: Number) -> tuple[Number, Number]:
        residuals = self.y - times(self.X, vector)
        return (residuals**2).sum(-1), times(self.X.swapaxes(-1, -2), residuals)


class LinearGaussian(_MultivariateNormal):
    """A linear model with known noise and any prior covariance.

    Model:       coef ~ MvNormal(mu0, cov0); each y ~ Normal(x · coef, sigma), for its row x of X
    Data:        X has a row of p values for each y; sigma is an sd, and W = diag(1/sigma²)
    Posterior:   MvNormal(m, C), with C⁻¹ = cov0⁻¹ + XᵀWX and m = C (cov0⁻¹ mu0 + XᵀWy)
    Evidence:    MvNormal(y | X mu0, X cov0 Xᵀ + W⁻¹)
    Predictive:  Normal(x · mu0, √(xᵀ cov0 x + sigma²))
    """

    _name = "linear-gaussian"
    _supports: ClassVar[Supports] = {"coef": ("real", 1)}
    _known: ClassVar[Keys] = {"X": REALS, "sigma": POSITIVE}

    def _statistics(self, y: Number, X: Number, sigma: Number) -> Regression:
        return Regression.of(y / sigma, X / sigma[..., None], -log(sigma).sum(-1))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        mean, noise = self._observation_moments(self._mean(), design)
        return mean, noise + quadratic(self.cov0, design["X"])

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return (design["X"] * point["coef"]).sum(-1), design["sigma"] ** 2

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.normal((design["X"] * point["coef"]).sum(-1), design["sigma"])
