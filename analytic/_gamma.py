"""A gamma prior on a rate."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincinv, gammaln, xlogy

from analytic import _inputs
from analytic._family import Family, Reader
from analytic._inputs import Array, Named, Shape
from analytic._prior import Parameter
from analytic._special import deviance, log_factorial_remainder, log_gamma_remainder


class _Events(NamedTuple):
    events: Array
    exposure: Array
    log_likelihood_at_best: Array


class GammaPoisson(Family):
    """lam ~ Gamma(shape, rate), and each y ~ Poisson(lam · exposure).

    The posterior is Gamma(shape + Σy, rate + Σ exposure). With (a, b) the prior and (A, B) the
    posterior, the evidence is bᵃ Γ(A) / (Bᴬ Γ(a)) · ∏ exposureʸ / y!.
    """

    _name = "gamma-poisson"
    _label = "Gamma"
    _known: ClassVar[Mapping[str, Reader]] = {"exposure": _inputs.positive}
    _defaults: ClassVar[Mapping[str, float]] = {"exposure": 1.0}
    shape: Array
    rate: Array

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self._store(shape=_inputs.positive("shape", shape), rate=_inputs.positive("rate", rate))

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return {"lam": Parameter("positive")}

    def _read_y(self, y: ArrayLike) -> Array:
        return np.atleast_1d(_inputs.counts("y", y))

    def _statistics(self, y: Array, exposure: Array) -> _Events:
        events, total = y.sum(-1), exposure.sum(-1)
        expected = exposure * (events / np.where(total > 0, total, 1))[..., None]
        fit = -(deviance(y, expected) + log_factorial_remainder(y)).sum(-1)
        return _Events(events, total, fit)

    def _update(self, statistics: _Events) -> Self:
        return self._with(
            shape=self.shape + statistics.events, rate=self.rate + statistics.exposure
        )

    def _log_evidence(self, statistics: _Events) -> Array:
        # The docstring's formula, regrouped about the posterior mean so that nothing cancels.
        shape = self.shape + statistics.events
        mean = shape / (self.rate + statistics.exposure)
        log_evidence = (
            statistics.log_likelihood_at_best
            - deviance(statistics.events, statistics.exposure * mean)
            - deviance(self.shape, self.rate * mean)
            + (log_gamma_remainder(shape) - log_gamma_remainder(self.shape))
        )
        return np.where(statistics.exposure > 0, log_evidence, 0.0)

    def _mean(self) -> Named:
        return {"lam": self.shape / self.rate}

    def _var(self) -> Named:
        return {"lam": self.shape / self.rate**2}

    def _logpdf(self, point: Named) -> Array:
        inside = (point["lam"] >= 0) & np.isfinite(point["lam"])
        lam = np.where(inside, point["lam"], 1.0)
        kernel = xlogy(self.shape - 1, lam) - self.rate * lam
        constant = self.shape * np.log(self.rate) - gammaln(self.shape)
        return np.where(inside, kernel + constant, -np.inf)

    def _cdf(self, point: Named) -> Named:
        return {"lam": gammainc(self.shape, self.rate * np.maximum(point["lam"], 0))}

    def _quantile(self, level: Array) -> Named:
        return {"lam": gammaincinv(self.shape, level) / self.rate}

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return {"lam": rng.gamma(self.shape, 1 / self.rate, shape)}

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        mean = design["exposure"] * self._mean()["lam"]
        return mean, mean + design["exposure"] ** 2 * self._var()["lam"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.poisson(point["lam"] * design["exposure"])

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y)
