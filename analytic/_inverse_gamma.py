"""Inverse-gamma priors on a normal variance, with its mean known or unknown."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analytic import _marginals
from analytic._accuracy import location_scale
from analytic._family import Family, Keys, Supports
from analytic._gamma import Events
from analytic._inputs import Array, Named, Shape
from analytic._keys import POSITIVE, REAL
from analytic._normal import Average
from analytic._numbers import LOG_2PI, Number, floats, like, log, log1p, over, where
from analytic._special import log_gamma_average
from analytic._state import Numbers


class UnknownVariance(Family):
    """Has sigma2 ~ InverseGamma(shape, scale), perhaps beside other parameters."""

    shape: Array
    scale: Array

    def _mean(self) -> Numbers:
        return {"sigma2": self._expected_variance}

    def _var(self) -> Numbers:
        return {"sigma2": over(self.scale**2, (self.shape - 2) * (self.shape - 1) ** 2)}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"sigma2": _marginals.InverseGamma(self.shape, self.scale)}

    def _logpdf(self, point: Named) -> Array:
        return _marginals.InverseGamma(self.shape, self.scale).logpdf(point["sigma2"])

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"sigma2": self.scale / np.asarray(rng.standard_gamma(self.shape, shape))}

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._observation_moments(point, design))

    def _t_cdf(self, y: Array, centre: Array, widening: Array | float) -> Array:
        """Of an observation that is normal given sigma2, with the variance sigma2 · `widening`."""
        scale = np.sqrt(widening * self.scale / self.shape)
        return _marginals.StudentT(2 * self.shape, centre, scale).cdf(y)

    @property
    def _expected_variance(self) -> Number:
        return over(self.scale, self.shape - 1)

    def _t_mean(self, centre: Number, axes: int = 0) -> Number:
        """The mean of anything that is normal given sigma2, and so Student's t."""
        return where(floats(self.shape)[..., *[None] * axes] > 0.5, centre, np.nan)


class InverseGammaNormal(UnknownVariance):
    """A normal variance, with known mean.

    Model:       sigma2 ~ InverseGamma(shape, scale); each y ~ Normal(mu, variance sigma2)
    Data:        mu is the known mean; there are N observations
    Posterior:   InverseGamma(A, B), with A = shape + N/2 and B = scale + Σ(y − mu)²/2
    Evidence:    (2π)^(−N/2) · scale^shape Γ(A) / (B^A Γ(shape))
    Predictive:  StudentT(2 shape, mu, √(scale / shape))
    Moments:     sigma2 has a mean if shape > 1, and a variance if shape > 2
    """

    _name = "inverse-gamma-normal"
    _label = "InverseGamma"
    _prior_keys: ClassVar[Keys] = {"shape": POSITIVE, "scale": POSITIVE}
    _supports: ClassVar[Supports] = {"sigma2": ("positive", 0)}
    _known: ClassVar[Keys] = {"mu": REAL}

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._store(shape=shape, scale=scale)

    def _statistics(self, y: Number, mu: Number) -> Events:
        half = y.shape[-1] / 2
        return Events.of(half, ((y - mu) ** 2).sum(-1) / 2, -half * LOG_2PI)

    def _update(self, statistics: Events) -> Numbers:
        return {"shape": self.shape + statistics.events, "scale": self.scale + statistics.exposure}

    def _log_fit(self, statistics: Events) -> Number:
        return statistics.log_fit(self.shape, self.scale)

    def _log_fit_at(self, statistics: Events, point: Numbers) -> Number:
        return statistics.log_fit_at(1 / point["sigma2"])

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._t_cdf(y, design["mu"], 1.0)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._t_mean(design["mu"]), self._expected_variance

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return design["mu"], point["sigma2"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.normal(design["mu"], np.sqrt(point["sigma2"]))


class _Spread(NamedTuple):
    size: int
    mean: Average
    squares: Number  # about the mean
    constant: Number


class _NormalInverseGamma(UnknownVariance):
    _label = "NormalInverseGamma"
    _prior_keys: ClassVar[Keys] = {
        "mu0": REAL,
        "kappa0": POSITIVE,
        "shape": POSITIVE,
        "scale": POSITIVE,
    }
    _supports: ClassVar[Supports] = {"mu": ("real", 0), "sigma2": ("positive", 0)}
    mu0: Array
    kappa0: Array

    def __init__(
        self, mu0: ArrayLike, kappa0: ArrayLike, shape: ArrayLike, scale: ArrayLike
    ) -> None:
        self._store(mu0=mu0, kappa0=kappa0, shape=shape, scale=scale)

    def _statistics(self, y: Number) -> _Spread:
        n = y.shape[-1]
        mean = Average.of(y, like(y, np.ones(n)))
        return _Spread(n, mean, (mean.residuals(y) ** 2).sum(-1), -n / 2 * LOG_2PI)

    def _misfit(self, statistics: _Spread) -> Number:
        n, surprise = statistics.size, statistics.mean.less(self.mu0)
        return statistics.squares + n * self.kappa0 / (n + self.kappa0) * surprise**2

    def _update(self, statistics: _Spread) -> Numbers:
        return {
            "mu0": statistics.mean.pooled_with(self.mu0, statistics.size / self.kappa0),
            "kappa0": self.kappa0 + statistics.size,
            "shape": self.shape + statistics.size / 2,
            "scale": self.scale + self._misfit(statistics) / 2,
        }

    def _log_fit(self, statistics: _Spread) -> Number:
        n, misfit = statistics.size, self._misfit(statistics)
        return (
            log_gamma_average(self.shape, self.scale, n / 2, misfit / 2)
            - log1p(n / self.kappa0) / 2
        )

    def _log_fit_at(self, statistics: _Spread, point: Numbers) -> Number:
        squares = statistics.squares + statistics.size * statistics.mean.less(point["mu"]) ** 2
        return -(statistics.size * log(point["sigma2"]) + squares / point["sigma2"]) / 2

    @property
    def _mu_scale(self) -> Array:
        return np.sqrt(floats(self.scale / (self.shape * self.kappa0)))

    def _scales(self) -> Named:
        return super()._scales() | {"mu0": location_scale(self.mu0, self._mu_scale)}

    def _mean(self) -> Numbers:
        return {"mu": self._t_mean(self.mu0)} | super()._mean()

    def _var(self) -> Numbers:
        return {"mu": over(self.scale / self.kappa0, self.shape - 1)} | super()._var()

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {
            "mu": _marginals.StudentT(2 * self.shape, self.mu0, self._mu_scale),
            **super()._marginals(),
        }

    def _logpdf(self, point: Named) -> Array:
        given = _marginals.Normal(self.mu0, np.sqrt(point["sigma2"] / self.kappa0))
        return np.where(
            point["sigma2"] > 0, given.logpdf(point["mu"]) + super()._logpdf(point), -np.inf
        )

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        drawn = super()._sample(shape, rng)
        return {"mu": rng.normal(self.mu0, np.sqrt(drawn["sigma2"] / self.kappa0), shape)} | drawn

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.normal(point["mu"], np.sqrt(point["sigma2"]))


class NormalInverseGamma(_NormalInverseGamma):
    """A normal mean and variance.

    Model:       sigma2 ~ InverseGamma(shape, scale); mu ~ Normal(mu0, variance sigma2 / kappa0);
                 each y ~ Normal(mu, variance sigma2)
    Data:        N observations, with mean ȳ and S = Σ(y − ȳ)²
    Posterior:   mu0 → (kappa0 mu0 + N ȳ) / K, kappa0 → K = kappa0 + N, shape → A = shape + N/2,
                 scale → B = scale + (S + N kappa0 (ȳ − mu0)² / K) / 2
    Evidence:    (2π)^(−N/2) · √(kappa0 / K) · scale^shape Γ(A) / (B^A Γ(shape))
    Predictive:  StudentT(2 shape, mu0, √(scale (1 + 1/kappa0) / shape))
    Moments:     mu has a mean if shape > ½ and a variance if shape > 1; sigma2 needs 1 and 2
    """

    _name = "normal-inverse-gamma"

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._t_cdf(y, self.mu0, 1 + 1 / self.kappa0)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._t_mean(self.mu0), self._expected_variance * (1 + 1 / self.kappa0)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return point["mu"], point["sigma2"]


class LogNormalInverseGamma(_NormalInverseGamma):
    """The mean and variance of the log of positive data.

    Model:       sigma2 ~ InverseGamma(shape, scale); mu ~ Normal(mu0, variance sigma2 / kappa0);
                 each log y ~ Normal(mu, variance sigma2)
    Data:        y > 0
    Posterior:   that of normal-inverse-gamma, given log y
    Evidence:    that of normal-inverse-gamma, given log y, divided by ∏ y
    Predictive:  log y ~ StudentT(2 shape, mu0, √(scale (1 + 1/kappa0) / shape)); y has no mean
    Moments:     as for normal-inverse-gamma
    """

    _name = "log-normal-inverse-gamma"
    _y = POSITIVE

    def _statistics(self, y: Number) -> _Spread:
        logs = log(y)
        spread = super()._statistics(logs)
        return spread._replace(constant=spread.constant - logs.sum(-1))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._t_cdf(np.log(np.maximum(y, 0)), self.mu0, 1 + 1 / self.kappa0)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.normal_cdf(np.log(np.maximum(y, 0)), point["mu"], point["sigma2"])

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return np.asarray(np.inf), np.asarray(np.inf)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        mean = np.exp(point["mu"] + point["sigma2"] / 2)
        return mean, mean**2 * np.expm1(point["sigma2"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return np.exp(super()._observe(point, design, rng))
