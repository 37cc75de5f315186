"""Gamma priors on a rate. Each likelihood is a constant times λ^events · exp(−λ · exposure)."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from analytic import _inputs, _marginals
from analytic._family import Family, Keys, Supports
from analytic._inputs import LARGEST, SMALLEST, Array, Named, Shape
from analytic._keys import COUNT, FLAG, NON_NEGATIVE, POSITIVE, Key, Range
from analytic._numbers import Number, floats, log, log1p, over, where, xlogy
from analytic._pairs import Point, negative_binomial_cdf
from analytic._special import (
    deviance,
    gamma_occam,
    is_small_batch,
    log_factorial_remainder,
    log_gamma,
    log_gamma_average,
)
from analytic._state import Numbers

_LARGEST_POISSON_MEAN = 1e18  # NumPy's limit is near 9e18


class Events(NamedTuple):
    events: Number
    exposure: Number
    constant: Number  # the maximised log likelihood, where there is a maximum

    @classmethod
    def of(cls, events: Number, exposure: Number, log_factor: Number) -> "Events":
        return cls(events, exposure, log_factor + _log_best(events, exposure))

    def log_fit_at(self, rate: Number) -> Number:
        expected = self.exposure * rate
        bounded = floats(self.exposure) > 0
        near_best = -deviance(self.events, where(bounded, expected, 1.0))
        return where(bounded, near_best, xlogy(self.events, rate) - expected)

    def log_fit(self, shape: Number, rate: Number) -> Number:
        if is_small_batch(after := shape + self.events):
            average = log_gamma_average(shape, rate, self.events, self.exposure)
            return average - _log_best(self.events, self.exposure)
        mean = after / (rate + self.exposure)
        return self.log_fit_at(mean) + gamma_occam(shape, rate, self.events, mean)


def _log_best(events: Number, exposure: Number) -> Number:
    best = xlogy(events, over(events, exposure, 1.0)) - events
    return where(floats(exposure) > 0, best, 0.0)


def _beta_prime_cdf(odds: Array, a: Array, b: Array) -> Array:
    """It is taken from the nearer end, where the share has its digits."""
    odds = np.maximum(odds, 0)
    from_above = 1 - _marginals.Beta(b, a).cdf(1 / (1 + odds))
    return np.where(odds < 1, _marginals.Beta(a, b).cdf(odds / (1 + odds)), from_above)


def draw_poisson(mean: Array, rng: np.random.Generator) -> Array:
    within = mean <= _LARGEST_POISSON_MEAN
    counts = rng.poisson(np.where(within, mean, 0.0))
    # Beyond it, the noise is in the tenth digit.
    return counts if np.all(within) else np.where(within, counts, mean)


class _Gamma(Family):
    _label = "Gamma"
    _prior_keys: ClassVar[Keys] = {"shape": POSITIVE, "rate": POSITIVE}
    _supports: ClassVar[Supports] = {"lam": ("positive", 0)}
    shape: Array
    rate: Array

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self._store(shape=shape, rate=rate)

    def _update(self, statistics: Events) -> Numbers:
        return {"shape": self.shape + statistics.events, "rate": self.rate + statistics.exposure}

    def _log_fit(self, statistics: Events) -> Number:
        return statistics.log_fit(self.shape, self.rate)

    def _log_fit_at(self, statistics: Events, point: Numbers) -> Number:
        return statistics.log_fit_at(point["lam"])

    def _mean(self) -> Numbers:
        return {"lam": self.shape / self.rate}

    def _var(self) -> Numbers:
        return {"lam": self.shape / self.rate**2}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"lam": _marginals.Gamma(self.shape, self.rate)}

    def _logpdf(self, point: Named) -> Array:
        return _marginals.Gamma(self.shape, self.rate).logpdf(point["lam"])

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"lam": rng.gamma(self.shape, 1 / self.rate, shape)}


class GammaPoisson(_Gamma):
    """Counts of events.

    Model:       lam ~ Gamma(shape, rate); each y ~ Poisson(lam · exposure)
    Data:        y is a count; exposure is 1 unless it is given
    Posterior:   Gamma(A, B), with A = shape + Σy and B = rate + Σ exposure
    Evidence:    rate^shape Γ(A) / (B^A Γ(shape)) · ∏ exposure^y / y!
    Predictive:  NegativeBinomial(shape, rate / (rate + exposure))
    """

    _name = "gamma-poisson"
    _y = COUNT
    _known: ClassVar[Keys] = {"exposure": replace(POSITIVE, default=1.0)}

    def _point_key(self, name: str) -> Key:
        return NON_NEGATIVE  # a spike at 0 is zero inflation

    def _statistics(self, y: Number, exposure: Number) -> Events:
        events, exposed = y.sum(-1), exposure.sum(-1)
        cells = log_factorial_remainder(y)
        if y.shape[-1] > 1:
            cells = cells + deviance(y, exposure * (events / exposed)[..., None])
        return Events(events, exposed, -cells.sum(-1))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        share = Point(self.rate / (self.rate + design["exposure"]))
        return negative_binomial_cdf(y, self.shape, share)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        waits = _marginals.Gamma(np.clip(np.floor(y), 0, 1e30) + 1, design["exposure"])
        return np.where(y < 0, 0.0, 1 - waits.cdf(point["lam"]))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        mean = design["exposure"] * self._mean()["lam"]
        return mean, mean + design["exposure"] ** 2 * self._var()["lam"]

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        mean = point["lam"] * design["exposure"]
        return mean, mean

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return draw_poisson(point["lam"] * design["exposure"], rng)

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y)


class _Waiting(_Gamma):
    """An exponential observation is a gamma one with k = 1."""

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return _beta_prime_cdf(y / self.rate, np.asarray(design.get("k", 1)), self.shape)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.Gamma(np.asarray(design.get("k", 1)), point["lam"]).cdf(y)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        k, a, b = design.get("k", 1), self.shape, self.rate
        return over(k * b, a - 1), over(k * (k + a - 1) * b**2, (a - 2) * (a - 1) ** 2)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        mean = design.get("k", 1) / point["lam"]
        return mean, mean / point["lam"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.gamma(design.get("k", 1), 1 / point["lam"])


class GammaExponential(_Waiting):
    """Waiting times, some of which may be cut short.

    Model:       lam ~ Gamma(shape, rate); each y ~ Exponential(rate lam)
    Data:        y ≥ 0; censored is 1 where the true time is only known to exceed y, and 0
                 unless it is given; d of the times are not censored
    Posterior:   Gamma(A, B), with A = shape + d and B = rate + Σy
    Evidence:    rate^shape Γ(A) / (B^A Γ(shape))
    Predictive:  Lomax(shape, rate), for a time that is not censored;
                 its mean needs shape > 1, and its variance shape > 2
    """

    _name = "gamma-exponential"
    _y = NON_NEGATIVE
    _known: ClassVar[Keys] = {"censored": replace(FLAG, default=0.0)}

    @property
    def _design_keys(self) -> Keys:
        return {}

    def _statistics(self, y: Number, censored: Number) -> Events:
        return Events.of((1 - censored).sum(-1), y.sum(-1), 0.0)


class GammaGamma(_Waiting):
    """Gamma data of known shape.

    Model:       lam ~ Gamma(shape, rate); each y ~ Gamma(shape k, rate lam)
    Data:        y > 0; k is the known shape
    Posterior:   Gamma(A, B), with A = shape + Σk and B = rate + Σy
    Evidence:    rate^shape Γ(A) / (B^A Γ(shape)) · ∏ y^(k − 1) / Γ(k)
    Predictive:  y / rate ~ BetaPrime(k, shape);
                 its mean needs shape > 1, and its variance shape > 2
    """

    _name = "gamma-gamma"
    _y = POSITIVE
    _known: ClassVar[Keys] = {"k": POSITIVE}

    def _statistics(self, y: Number, k: Number) -> Events:
        return Events.of(k.sum(-1), y.sum(-1), ((k - 1) * log(y) - log_gamma(k)).sum(-1))


class GammaPareto(_Gamma):
    """A power-law tail above a known minimum.

    Model:       lam ~ Gamma(shape, rate); each y ~ Pareto(index lam, minimum)
    Data:        y ≥ minimum; there are N observations
    Posterior:   Gamma(A, B), with A = shape + N and B = rate + Σ log(y / minimum)
    Evidence:    rate^shape Γ(A) / (B^A Γ(shape)) / ∏ y
    Predictive:  log(y / minimum) ~ Lomax(shape, rate); it has no mean
    """

    _name = "gamma-pareto"
    _y = POSITIVE
    _known: ClassVar[Keys] = {"minimum": POSITIVE}

    def _y_range(self, known: Named) -> Range:
        return Range(known["minimum"], LARGEST, "must not lie below the minimum")

    def _statistics(self, y: Number, minimum: Number) -> Events:
        exposure = log1p((y - minimum) / minimum).sum(-1)
        return Events.of(float(y.shape[-1]), exposure, -log(y).sum(-1))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        logs = np.log(np.maximum(y / design["minimum"], 1))
        return _beta_prime_cdf(logs / self.rate, np.asarray(1), self.shape)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.Pareto(point["lam"], design["minimum"]).cdf(y)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return np.asarray(np.inf), np.asarray(np.inf)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        lam, minimum = point["lam"], design["minimum"]
        return over(lam * minimum, lam - 1), over(lam * minimum**2, (lam - 2) * (lam - 1) ** 2)

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        minimum, lam = np.broadcast_arrays(design["minimum"], point["lam"])
        return minimum * np.exp(rng.exponential(1 / lam))

    def _is_possible(self, y: Array, design: Named) -> Array:
        return np.isfinite(y) & (y >= design["minimum"])


class GammaWeibull(_Gamma):
    """Lifetimes of known Weibull shape, some of which may be cut short.

    Model:       lam ~ Gamma(shape, rate); each y has the density k lam y^(k − 1) exp(−lam y^k),
                 which is a Weibull of shape k and scale lam^(−1/k)
    Data:        y > 0, with y^k from 1e-50 to 1e50; k is the known shape, from 0.01 to 1000;
                 censored is 1 where the true time is only known to exceed y, and 0 unless it
                 is given; d of the times are not censored
    Posterior:   Gamma(A, B), with A = shape + d and B = rate + Σ y^k
    Evidence:    rate^shape Γ(A) / (B^A Γ(shape)) · ∏ k y^(k − 1), over those d times
    Predictive:  y^k ~ Lomax(shape, rate), for a time that is not censored;
                 its mean needs shape > 1/k, and its variance shape > 2/k
    """

    _name = "gamma-weibull"
    _y = POSITIVE
    _known: ClassVar[Keys] = {
        # Below this range draws overflow, and above it the predictive's variance loses its digits.
        "k": replace(POSITIVE, valid=Range(0.01, 1000)),
        "censored": replace(FLAG, default=0.0),
    }

    @property
    def _design_keys(self) -> Keys:
        return {"k": self._known["k"]}

    def _y_range(self, known: Named) -> Range:
        # Rounding the end keeps it the same on machines whose powers differ in the last digit.
        digits, exponent = np.frexp(LARGEST ** (1 / np.maximum(known["k"], 1)))
        most = np.ldexp(np.ceil(digits * 2**20), exponent - 20)
        rule = f"must keep y^k between {SMALLEST:g} and {LARGEST:g}, so give it in another unit"
        return Range(1 / most, most, rule)

    def _statistics(self, y: Number, k: Number, censored: Number) -> Events:
        seen = 1 - censored
        log_factor = (seen * (log(k) + (k - 1) * log(y))).sum(-1)
        return Events.of(seen.sum(-1), (y**k).sum(-1), log_factor)

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return _beta_prime_cdf(
            np.maximum(y, 0) ** design["k"] / self.rate, np.asarray(1), self.shape
        )

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return -np.expm1(-point["lam"] * np.maximum(y, 0) ** design["k"])

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        def log_average(power: Array) -> Array:
            found = log_gamma_average(self.shape, self.rate, -power, 0.0)
            return np.where(self.shape > power, found, np.inf)

        return _weibull_moments(design["k"], log_average)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return _weibull_moments(design["k"], lambda power: -power * np.log(point["lam"]))

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        k, lam = np.broadcast_arrays(design["k"], point["lam"])
        return rng.exponential(1 / lam) ** (1 / k)


def _weibull_moments(k: Array, log_average: Callable[[Array], Array]) -> tuple[Array, Array]:
    """E[y^n] = Γ(1 + n/k) · E[lam^(−n/k)], where `log_average(p)` is log E[lam^−p]."""
    first, second = (gammaln(1 + n / k) + log_average(n / k) for n in (1, 2))
    variance = -np.exp(second) * np.expm1(2 * first - second)
    return np.exp(first), np.where(np.isfinite(second), variance, np.inf)
