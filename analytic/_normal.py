"""A normal prior on a normal mean."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from analytic import _inputs
from analytic._family import Family, Reader
from analytic._inputs import Array, Named, Shape
from analytic._prior import Parameter

_LOG_SQRT_2PI = 0.5 * np.log(2 * np.pi)


class _Measurements(NamedTuple):
    precision: Array
    mean: Array
    log_likelihood_at_mean: Array


class NormalNormal(Family):
    """mu ~ Normal(mu0, sigma0), and each y ~ Normal(mu, sigma). Both sigmas are sds.

    Precisions add: 1/σ_N² = 1/sigma0² + Σ 1/sigma². The posterior mean is the average of mu0
    and the data, each weighted by its precision. The predictive is Normal(μ_N, σ_N² + sigma²).
    """

    _name = "normal-normal"
    _label = "Normal"
    _known: ClassVar[Mapping[str, Reader]] = {"sigma": _inputs.positive}
    mu0: Array
    sigma0: Array

    def __init__(self, mu0: ArrayLike, sigma0: ArrayLike) -> None:
        self._store(mu0=_inputs.real("mu0", mu0), sigma0=_inputs.positive("sigma0", sigma0))

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return {"mu": Parameter("real")}

    def _read_y(self, y: ArrayLike) -> Array:
        return np.atleast_1d(_inputs.real("y", y))

    def _statistics(self, y: Array, sigma: Array) -> _Measurements:
        weight = sigma**-2.0
        precision = weight.sum(-1)
        mean = (weight * y).sum(-1) / np.where(precision > 0, precision, 1)
        return _Measurements(precision, mean, _log_normal(y, mean[..., None], sigma).sum(-1))

    def _update(self, statistics: _Measurements) -> Self:
        gain = statistics.precision * self.sigma0**2  # the data's precision over the prior's
        return self._with(
            mu0=(self.mu0 + gain * statistics.mean) / (1 + gain),
            sigma0=self.sigma0 / np.sqrt(1 + gain),
        )

    def _log_evidence(self, statistics: _Measurements) -> Array:
        gain = statistics.precision * self.sigma0**2
        surprise = statistics.precision * (statistics.mean - self.mu0) ** 2 / (1 + gain)
        return statistics.log_likelihood_at_mean - 0.5 * (np.log1p(gain) + surprise)

    def _mean(self) -> Named:
        return {"mu": self.mu0}

    def _var(self) -> Named:
        return {"mu": self.sigma0**2}

    def _logpdf(self, point: Named) -> Array:
        return _log_normal(point["mu"], self.mu0, self.sigma0)

    def _cdf(self, point: Named) -> Named:
        return {"mu": ndtr((point["mu"] - self.mu0) / self.sigma0)}

    def _quantile(self, level: Array) -> Named:
        return {"mu": self.mu0 + self.sigma0 * ndtri(level)}

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"mu": rng.normal(self.mu0, self.sigma0, shape)}

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self.mu0, self.sigma0**2 + design["sigma"] ** 2

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.normal(point["mu"], design["sigma"])

    def _is_possible(self, y: Array, design: Named) -> Array:
        return np.isfinite(y)


def _log_normal(x: Array, mean: Array, sd: Array) -> Array:
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd) - _LOG_SQRT_2PI
