"""A Pareto prior on the upper end of a uniform."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analytic import _marginals
from analytic._family import Family, Keys, Supports
from analytic._inputs import Array, Named, Shape
from analytic._keys import NON_NEGATIVE, POSITIVE
from analytic._numbers import Number, floats, log, log1p, over, rearranged, where
from analytic._state import Numbers


class _Sample(NamedTuple):
    size: int
    largest: Number
    constant: float = 0.0


class UniformPareto(Family):
    """Uniform data with an unknown upper end.

    Model:       upper ~ Pareto(index shape, minimum); each y ~ Uniform(0, upper)
    Data:        y ≥ 0; there are N observations
    Posterior:   Pareto(shape + N, M), with M the largest of minimum and the data
    Evidence:    shape · minimum^shape / ((shape + N) · M^(shape + N))
    Predictive:  flat up to minimum, and then falling as y^−(shape + 1)
    Moments:     a mean needs shape > 1, and a variance shape > 2
    """

    _name = "uniform-pareto"
    _label = "Pareto"
    _prior_keys: ClassVar[Keys] = {"shape": POSITIVE, "minimum": POSITIVE}
    _supports: ClassVar[Supports] = {"upper": ("positive", 0)}
    _y = NON_NEGATIVE
    shape: Array
    minimum: Array

    def __init__(self, shape: ArrayLike, minimum: ArrayLike) -> None:
        self._store(shape=shape, minimum=minimum)

    def _statistics(self, y: Number) -> _Sample:
        return _Sample(y.shape[-1], rearranged(y, lambda values: values.max(-1)))

    def _update(self, statistics: _Sample) -> Numbers:
        raised = floats(statistics.largest) > floats(self.minimum)
        minimum = where(raised, statistics.largest, self.minimum)
        return {"shape": self.shape + statistics.size, "minimum": minimum}

    def _log_fit(self, statistics: _Sample) -> Number:
        n, least = statistics.size, self._update(statistics)["minimum"]
        survival = -self.shape * log1p((least - self.minimum) / self.minimum)
        return survival - log1p(n / self.shape) - n * log(least)

    def _log_fit_at(self, statistics: _Sample, point: Numbers) -> Number:
        possible = floats(statistics.largest) <= floats(point["upper"])
        return where(possible, -statistics.size * log(point["upper"]), -np.inf)

    def _mean(self) -> Numbers:
        return {"upper": over(self.shape * self.minimum, self.shape - 1)}

    def _var(self) -> Numbers:
        return {
            "upper": over(self.shape * self.minimum**2, (self.shape - 2) * (self.shape - 1) ** 2)
        }

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"upper": _marginals.Pareto(self.shape, self.minimum)}

    def _logpdf(self, point: Named) -> Array:
        above = np.log1p((point["upper"] - self.minimum) / self.minimum)
        return np.where(
            above >= 0, np.log(self.shape / self.minimum) - (self.shape + 1) * above, -np.inf
        )

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"upper": self.minimum * np.exp(rng.exponential(1 / self.shape, shape))}

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        flat = self.shape / (self.shape + 1) * np.maximum(y, 0) / self.minimum
        return np.where(
            y <= self.minimum, flat, 1 - (self.minimum / y) ** self.shape / (self.shape + 1)
        )

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return np.clip(y / point["upper"], 0, 1)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        mean, within = self._observation_moments(self._mean(), design)
        return mean, within + self._var()["upper"] / 3

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return point["upper"] / 2, point["upper"] ** 2 / 12

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return point["upper"] * rng.random(np.shape(point["upper"]))
