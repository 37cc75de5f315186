"""Beta priors on a probability of success."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, xlog1py, xlogy

from analytic import _inputs, _marginals, _special
from analytic._family import Family, Keys, Supports
from analytic._gamma import draw_poisson
from analytic._inputs import Array, Named, Shape
from analytic._keys import COUNT, FLAG, POSITIVE
from analytic._numbers import Number, log, over, stack
from analytic._pairs import Point, binomial_cdf, negative_binomial_cdf
from analytic._state import Numbers


class _Trials(NamedTuple):
    tallies: Number  # successes and failures, along the last axis
    constant: Number


def _sequence(successes: Number, failures: Number) -> _Trials:
    tallies = stack([successes, failures])
    return _Trials(tallies, _special.log_best_sequence(tallies))


def _counts(successes: Number, failures: Number) -> _Trials:
    rows = stack([successes, failures])
    return _Trials(rows.sum(-2), _special.log_best_multinomial(rows))


class _Beta(Family):
    _label = "Beta"
    _prior_keys: ClassVar[Keys] = {"alpha": POSITIVE, "beta": POSITIVE}
    _supports: ClassVar[Supports] = {"theta": ("unit", 0)}
    _y = COUNT
    alpha: Array
    beta: Array

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._store(alpha=alpha, beta=beta)

    def _update(self, statistics: _Trials) -> Numbers:
        tallies = statistics.tallies
        return {"alpha": self.alpha + tallies[..., 0], "beta": self.beta + tallies[..., 1]}

    def _log_fit(self, statistics: _Trials) -> Number:
        return _special.dirichlet_fit(stack([self.alpha, self.beta]), statistics.tallies)

    def _log_fit_at(self, statistics: _Trials, point: Numbers) -> Number:
        chances = stack([point["theta"], 1 - point["theta"]])
        return _special.tallies_fit_at(statistics.tallies, chances)

    def _mean(self) -> Numbers:
        return {"theta": self.alpha / (self.alpha + self.beta)}

    def _var(self) -> Numbers:
        total = self.alpha + self.beta
        return {"theta": self.alpha * self.beta / (total**2 * (total + 1))}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"theta": _marginals.Beta(self.alpha, self.beta)}

    def _logpdf(self, point: Named) -> Array:
        theta = np.clip(point["theta"], 0, 1)
        kernel = xlogy(self.alpha - 1, theta) + xlog1py(self.beta - 1, -theta)
        return np.where(theta == point["theta"], kernel - betaln(self.alpha, self.beta), -np.inf)

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"theta": rng.beta(self.alpha, self.beta, shape)}


class _FixedTrials(_Beta):
    """A Bernoulli observation is a count out of one trial."""

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return binomial_cdf(
            y, np.asarray(design.get("n", 1)), _marginals.Beta(self.alpha, self.beta)
        )

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return binomial_cdf(y, np.asarray(design.get("n", 1)), Point(point["theta"]))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        n, total = design.get("n", 1), self.alpha + self.beta
        return n * self._mean()["theta"], n * (total + n) * self._var()["theta"]

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        mean = design.get("n", 1) * point["theta"]
        return mean, mean * (1 - point["theta"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(design.get("n", 1), dtype=np.int64), point["theta"])

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y) & (y <= design.get("n", 1))


class BetaBernoulli(_FixedTrials):
    """A sequence of successes and failures.

    Model:       theta ~ Beta(alpha, beta); each y ~ Bernoulli(theta)
    Data:        y is 0 or 1; there are s ones and f zeros
    Posterior:   Beta(alpha + s, beta + f)
    Evidence:    B(alpha + s, beta + f) / B(alpha, beta)
    Predictive:  Bernoulli(alpha / (alpha + beta))
    """

    _name = "beta-bernoulli"
    _y = FLAG

    def _statistics(self, y: Number) -> _Trials:
        return _sequence(y.sum(-1), (1 - y).sum(-1))


class BetaBinomial(_FixedTrials):
    """Counts of successes.

    Model:       theta ~ Beta(alpha, beta); each y ~ Binomial(n, theta)
    Data:        y counts the successes in n trials; s = Σy and f = Σ(n − y)
    Posterior:   Beta(alpha + s, beta + f)
    Evidence:    B(alpha + s, beta + f) / B(alpha, beta) · ∏ C(n, y)
    Predictive:  BetaBinomial(n, alpha, beta)
    """

    _name = "beta-binomial"
    _known: ClassVar[Keys] = {"n": COUNT}

    def _check(self, y: Array, n: Array) -> None:
        _inputs.require("y", y, y <= n, "successes must not exceed the trials n")

    def _statistics(self, y: Number, n: Number) -> _Trials:
        return _counts(y, n - y)


class _FixedSuccesses(_Beta):
    """An observation is the failures before r successes, plus `_least`."""

    _least: ClassVar[int] = 0

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        chance = _marginals.Beta(self.alpha, self.beta)
        return negative_binomial_cdf(y - self._least, np.asarray(design.get("r", 1)), chance)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        chance = Point(point["theta"])
        return negative_binomial_cdf(y - self._least, np.asarray(design.get("r", 1)), chance)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        r, a, b = design.get("r", 1), self.alpha, self.beta
        variance = over(r * b * (r + a - 1) * (a + b - 1), (a - 2) * (a - 1) ** 2)
        return self._least + over(r * b, a - 1), variance

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        failures = design.get("r", 1) * (1 - point["theta"]) / point["theta"]
        return self._least + failures, failures / point["theta"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        odds = (1 - point["theta"]) / point["theta"]
        return self._least + draw_poisson(rng.gamma(design.get("r", 1), odds), rng)

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y) & (y >= self._least)

    def _any_observation(self, design: Named) -> ArrayLike:
        return self._least


class BetaGeometric(_FixedSuccesses):
    """Waits for a first success.

    Model:       theta ~ Beta(alpha, beta); each y ~ Geometric(theta)
    Data:        y counts the trials, the success included, so y ≥ 1, as in PyMC and SciPy;
                 there are N observations, and f = Σ(y − 1)
    Posterior:   Beta(alpha + N, beta + f)
    Evidence:    B(alpha + N, beta + f) / B(alpha, beta)
    Predictive:  p(y) = B(alpha + 1, beta + y − 1) / B(alpha, beta);
                 its mean needs alpha > 1, and its variance alpha > 2
    """

    _name = "beta-geometric"
    _least = 1

    def _check(self, y: Array) -> None:
        _inputs.require("y", y, y >= 1, "counts the successful trial too, so must be at least 1")

    def _statistics(self, y: Number) -> _Trials:
        return _sequence(float(y.shape[-1]), (y - 1).sum(-1))


class BetaNegativeBinomial(_FixedSuccesses):
    """Failures before a known number of successes.

    Model:       theta ~ Beta(alpha, beta); each y ~ NegativeBinomial(r, theta)
    Data:        y counts the failures before success number r, which need not be whole
    Posterior:   Beta(alpha + Σr, beta + Σy)
    Evidence:    B(alpha + Σr, beta + Σy) / B(alpha, beta) · ∏ C(y + r − 1, y)
    Predictive:  BetaNegativeBinomial(r, alpha, beta);
                 its mean needs alpha > 1, and its variance alpha > 2
    """

    _name = "beta-negative-binomial"
    _known: ClassVar[Keys] = {"r": POSITIVE}

    def _statistics(self, y: Number, r: Number) -> _Trials:
        # C(y + r − 1, y) = C(y + r, y) · r / (y + r)
        tallies, constant = _counts(r, y)
        return _Trials(tallies, constant + log(r / (y + r)).sum(-1))
