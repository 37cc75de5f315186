"""Beta priors on a probability of success."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv, betaln, xlog1py, xlogy

from analytic import _inputs, _special
from analytic._family import Family, Reader
from analytic._inputs import Array, Named, Shape
from analytic._prior import Parameter


class _Trials(NamedTuple):
    successes: Array
    failures: Array
    rows: Array | None = None  # (successes, failures) of each count, for the coefficients


class _Beta(Family):
    _label = "Beta"
    alpha: Array
    beta: Array

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._store(alpha=_inputs.positive("alpha", alpha), beta=_inputs.positive("beta", beta))

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return {"theta": Parameter("unit")}

    def _update(self, statistics: _Trials) -> Self:
        return self._with(
            alpha=self.alpha + statistics.successes, beta=self.beta + statistics.failures
        )

    def _log_evidence(self, statistics: _Trials) -> Array:
        prior = np.stack([self.alpha, self.beta], -1)
        tallies = np.stack([statistics.successes, statistics.failures], -1)
        if statistics.rows is None:
            return _special.log_sequence_evidence(prior, tallies)
        fit = _special.log_best_multinomial(statistics.rows)
        return fit + _special.log_count_evidence(prior, tallies)

    def _mean(self) -> Named:
        return {"theta": self.alpha / (self.alpha + self.beta)}

    def _var(self) -> Named:
        total = self.alpha + self.beta
        return {"theta": self.alpha * self.beta / (total**2 * (total + 1))}

    def _logpdf(self, point: Named) -> Array:
        theta = np.clip(point["theta"], 0, 1)
        kernel = xlogy(self.alpha - 1, theta) + xlog1py(self.beta - 1, -theta)
        return np.where(theta == point["theta"], kernel - betaln(self.alpha, self.beta), -np.inf)

    def _cdf(self, point: Named) -> Named:
        return {"theta": betainc(self.alpha, self.beta, np.clip(point["theta"], 0, 1))}

    def _quantile(self, level: Array) -> Named:
        return {"theta": betaincinv(self.alpha, self.beta, level)}

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"theta": rng.beta(self.alpha, self.beta, shape)}

    # A Bernoulli observation is a count out of one trial.

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        n, total = design.get("n", 1), self.alpha + self.beta
        return n * self._mean()["theta"], n * (total + n) * self._var()["theta"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(design.get("n", 1), dtype=np.int64), point["theta"])

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y) & (y <= design.get("n", 1))


class BetaBernoulli(_Beta):
    """theta ~ Beta(alpha, beta), and each y ~ Bernoulli(theta).

    After s ones and f zeros the posterior is Beta(alpha + s, beta + f), and the evidence of
    that sequence is B(alpha + s, beta + f) / B(alpha, beta).
    """

    _name = "beta-bernoulli"

    def _read_y(self, y: ArrayLike) -> Array:
        values = np.atleast_1d(_inputs.real("y", y))
        _inputs.require("y", values, (values == 0) | (values == 1), "must be 0 or 1")
        return values

    def _statistics(self, y: Array) -> _Trials:
        successes = y.sum(-1)
        return _Trials(successes, y.shape[-1] - successes)


class BetaBinomial(_Beta):
    """theta ~ Beta(alpha, beta), and each y ~ Binomial(n, theta).

    The posterior is Beta(alpha + Σy, beta + Σ(n − y)). The evidence is that of one sequence
    with these totals, times the binomial coefficient of each count.
    """

    _name = "beta-binomial"
    _known: ClassVar[Mapping[str, Reader]] = {"n": _inputs.counts}

    def _read_y(self, y: ArrayLike) -> Array:
        return np.atleast_1d(_inputs.counts("y", y))

    def _statistics(self, y: Array, n: Array) -> _Trials:
        _inputs.require("y", y, y <= n, "successes must not exceed the trials n")
        return _Trials(y.sum(-1), (n - y).sum(-1), np.stack([y, n - y], -1))
