"""A normal prior on a normal mean."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analytic import _marginals
from analytic._accuracy import location_scale
from analytic._family import Family, Keys, Supports
from analytic._inputs import Array, Named, Shape
from analytic._keys import POSITIVE, REAL
from analytic._numbers import LOG_2PI, Number, as_exact, floats, log, log1p, sqrt
from analytic._state import Numbers


class Average(NamedTuple):
    """A weighted mean in two parts, so that data far from 0 keep their digits."""

    near: Number
    rest: Number

    @classmethod
    def of(cls, y: Number, weight: Number) -> "Average":
        """Along the last axis."""
        total = weight.sum(-1)
        near = as_exact((weight * y).sum(-1) / total)
        return cls(near, (weight * (y - near[..., None])).sum(-1) / total)

    def whole(self) -> Number:
        return self.near + self.rest

    def less(self, x: Number) -> Number:
        return (self.near - x) + self.rest

    def residuals(self, y: Number) -> Number:
        return (y - self.near[..., None]) - self.rest[..., None]

    def pooled_with(self, mu0: Number, gain: Number) -> Number:
        """`gain` is the weight of the data over that of `mu0`."""
        return (mu0 + gain * self.whole()) / (1 + gain)


class _Measurements(NamedTuple):
    P: Number
    y_bar: Average
    constant: Number  # the log of ∏ Normal(y | ȳ, sigma)


class NormalNormal(Family):
    """A normal mean, with known noise.

    Model:       mu ~ Normal(mu0, sigma0); each y ~ Normal(mu, sigma); both sigmas are sds
    Data:        P = Σ 1/sigma², and ȳ is the mean of y weighted by 1/sigma²
    Posterior:   Normal(m, s), with P0 = 1/sigma0², 1/s² = P0 + P and m = s² (P0 mu0 + P ȳ)
    Evidence:    ∏ Normal(y | ȳ, sigma) · (s / sigma0) · exp(−(ȳ − mu0)² / (2 (sigma0² + 1/P)))
    Predictive:  Normal(mu0, √(sigma0² + sigma²))
    """

    _name = "normal-normal"
    _label = "Normal"
    _prior_keys: ClassVar[Keys] = {"mu0": REAL, "sigma0": POSITIVE}
    _supports: ClassVar[Supports] = {"mu": ("real", 0)}
    _known: ClassVar[Keys] = {"sigma": POSITIVE}
    mu0: Array
    sigma0: Array

    def __init__(self, mu0: ArrayLike, sigma0: ArrayLike) -> None:
        self._store(mu0=mu0, sigma0=sigma0)

    def _update(self, statistics: _Measurements) -> Numbers:
        P0, P, y_bar = 1 / self.sigma0**2, statistics.P, statistics.y_bar.whole()
        m = (self.mu0 * P0 + P * y_bar) / (P0 + P)
        s = 1 / sqrt(P0 + P)
        return {"mu0": m, "sigma0": s}

    def _log_fit(self, statistics: _Measurements) -> Number:
        P, offset = statistics.P, statistics.y_bar.less(self.mu0)
        # This is log(s / sigma0), rearranged to keep its digits when s is close to sigma0.
        log_narrowing = -log1p(P * self.sigma0**2) / 2
        return log_narrowing - offset**2 / (2 * (self.sigma0**2 + 1 / P))

    def _log_fit_at(self, statistics: _Measurements, point: Numbers) -> Number:
        return -statistics.P * statistics.y_bar.less(point["mu"]) ** 2 / 2

    def _statistics(self, y: Number, sigma: Number) -> _Measurements:
        weight = 1 / sigma**2
        y_bar = Average.of(y, weight)
        each = weight * y_bar.residuals(y) ** 2 / 2 + log(sigma) + LOG_2PI / 2
        return _Measurements(weight.sum(-1), y_bar, -each.sum(-1))

    def _statistics_by_sigma(self, y: Array) -> Callable[[Array], _Measurements]:
        """For one sigma that all the observations share. The data are read only once."""
        y_bar = Average.of(y, np.ones(y.shape))
        count, squares = y.shape[-1], (y_bar.residuals(y) ** 2).sum(-1)

        def at(sigma: Array) -> _Measurements:
            constant = -squares / 2 / sigma**2 - count * (log(sigma) + LOG_2PI / 2)
            return _Measurements(np.full(squares.shape, count) / sigma**2, y_bar, constant)

        return at

    def _scales(self) -> Named:
        return super()._scales() | {"mu0": location_scale(self.mu0, floats(self.sigma0))}

    def _mean(self) -> Numbers:
        return {"mu": self.mu0}

    def _var(self) -> Numbers:
        return {"mu": self.sigma0**2}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"mu": _marginals.Normal(self.mu0, self.sigma0)}

    def _logpdf(self, point: Named) -> Array:
        return _marginals.Normal(self.mu0, self.sigma0).logpdf(point["mu"])

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"mu": rng.normal(self.mu0, self.sigma0, shape)}

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._predictive_moments(design))

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._observation_moments(point, design))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self.mu0, self.sigma0**2 + design["sigma"] ** 2

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return point["mu"], design["sigma"] ** 2

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.normal(point["mu"], design["sigma"])
