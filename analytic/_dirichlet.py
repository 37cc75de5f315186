"""Dirichlet priors on the probabilities of K categories."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, softmax, xlogy

from analytic import _inputs, _marginals, _special
from analytic._family import Family, Keys, Supports
from analytic._inputs import Array, InputError, Named, Shape
from analytic._keys import COUNT, COUNTS, POSITIVES
from analytic._matrices import outer
from analytic._numbers import Number, floats, like, where
from analytic._pairs import Point, binomial_cdf
from analytic._state import Numbers

_SIMPLEX_SLACK = 1e-8
# A sum of a few terms of this size is right to about 3e-10.
_LARGEST_TERM = 2e5


class _Tallies(NamedTuple):
    totals: Number
    constant: Number


class FloatTallies:
    """Statistics of data sets that are one row of counts each, in plain floats.

    Each term is worked out once, for all the components of a mixture that have it.
    """

    def __init__(self, rows: Array, largest_total_alpha: float) -> None:
        self.totals = np.asfortranarray(rows)  # sums across the faces are then quick
        self._counts = [*self.totals.T, self.totals.sum(-1)]
        self._are_few = gammaln(1 + self._counts[-1].max() + largest_total_alpha) <= _LARGEST_TERM
        self._terms: dict[tuple[int, float], Array] = {}
        self._fits: dict[bytes, Array] = {}
        if self._are_few:
            self.constant = -self._log_gamma_ratios([1.0] * len(self._counts))
        else:
            self.constant = _special.log_best_multinomial(self.totals[:, None])

    def log_fit(self, alpha: Array) -> Array:
        if (key := alpha.tobytes()) not in self._fits:
            self._fits[key] = (
                self._log_gamma_ratios([*alpha, alpha.sum()])
                if self._are_few
                else _special.dirichlet_fit(alpha, self.totals)
            )
        return self._fits[key]

    def _log_gamma_ratios(self, starts: list[float]) -> Array:
        for index, start in enumerate(starts):
            if (index, start) not in self._terms:
                self._terms[index, start] = gammaln(start + self._counts[index]) - gammaln(start)
        *faces, whole = (self._terms[key] for key in enumerate(starts))
        return sum(faces) - whole


class _Dirichlet(Family):
    _label = "Dirichlet"
    _prior_keys: ClassVar[Keys] = {"alpha": POSITIVES}
    _supports: ClassVar[Supports] = {"theta": ("simplex", 1)}
    alpha: Array

    def __init__(self, alpha: ArrayLike) -> None:
        if _inputs.numbers("alpha", alpha).shape[-1:] < (2,):
            raise InputError("alpha", "must be a list with one value for each of 2 or more faces")
        self._store(alpha=alpha)

    @property
    def _total(self) -> Number:
        return self.alpha.sum(-1)[..., None]

    @property
    def _others(self) -> Number:
        """Σα − αₖ. For the largest face the subtraction would lose all digits, so that one adds."""
        largest = np.arange(self._dimension) == floats(self.alpha).argmax(-1)[..., None]
        return where(
            largest, where(largest, 0.0, self.alpha).sum(-1)[..., None], self._total - self.alpha
        )

    def _update(self, statistics: _Tallies) -> Numbers:
        return {"alpha": self.alpha + statistics.totals}

    def _log_fit(self, statistics: _Tallies | FloatTallies) -> Number:
        if isinstance(statistics, FloatTallies):
            return statistics.log_fit(self.alpha)
        return _special.dirichlet_fit(self.alpha, statistics.totals)

    def _log_fit_at(self, statistics: _Tallies, point: Numbers) -> Number:
        theta = point["theta"]
        return _special.tallies_fit_at(statistics.totals, theta / theta.sum(-1)[..., None])

    def _mean(self) -> Numbers:
        return {"theta": self.alpha / self._total}

    def _var(self) -> Numbers:
        return {"theta": self.alpha * self._others / (self._total**2 * (self._total + 1))}

    def _cov(self) -> Numbers:
        mean = self._mean()["theta"]
        between = -outer(mean, mean / (self._total + 1))
        diagonal = np.eye(self._dimension, dtype=bool)
        return {"theta": where(diagonal, self._var()["theta"][..., None], between)}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"theta": _marginals.Beta(self.alpha, self._others)}

    def _logpdf(self, point: Named) -> Array:
        theta = point["theta"]
        inside = (theta >= 0).all(-1) & (np.abs(theta.sum(-1) - 1) < _SIMPLEX_SLACK)
        return np.where(inside, xlogy(self.alpha - 1, theta).sum(-1) - _log_z(self.alpha), -np.inf)

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        # Gamma(α) is Gamma(α + 1) · U^(1/α). In logs, small α cannot give 0 / 0.
        size = (*shape, self._dimension)
        boosted = np.log(rng.standard_gamma(self.alpha + 1, size))
        return {"theta": softmax(boosted - rng.standard_exponential(size) / self.alpha, axis=-1)}


class DirichletCategorical(_Dirichlet):
    """A sequence of labels.

    Model:       theta ~ Dirichlet(alpha); each y ~ Categorical(theta)
    Data:        y is a label from 0 to K − 1; t is the tally of each label
    Posterior:   Dirichlet(alpha + t)
    Evidence:    Z(alpha + t) / Z(alpha), where Z(α) = ∏Γ(αₖ) / Γ(Σαₖ)
    Predictive:  Categorical(alpha / Σalpha)
    """

    _name = "dirichlet-categorical"
    _y = COUNT

    def _check(self, y: Array) -> None:
        faces = self._dimension
        rule = f"must be a label from 0 to {faces - 1}, as alpha has {faces} values"
        _inputs.require("y", y, y < faces, rule)

    def _most_observed(self, design: Named) -> float:
        return self._dimension - 1.0

    def _statistics(self, y: Number) -> _Tallies:
        batch, faces = y.shape[:-1], self._dimension
        offsets = faces * np.arange(math.prod(batch)).reshape(*batch, 1)
        cells = (offsets + floats(y).astype(np.int64)).ravel()
        counted = np.bincount(cells, minlength=offsets.size * faces)
        totals = like(y, counted.reshape(*batch, faces).astype(float))
        return _Tallies(totals, _special.log_best_sequence(totals))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._observation_cdf(y, self._mean(), design)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return (point["theta"] * (np.arange(self._dimension) <= y[..., None])).sum(-1)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._observation_moments(self._mean(), design)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        chance, labels = point["theta"], np.arange(self._dimension)
        mean = (chance * labels).sum(-1)
        return mean, (chance * (labels - mean[..., None]) ** 2).sum(-1)

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return _draw_counts(np.asarray(1), point["theta"], rng).argmax(-1)

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y) & (y < self._dimension)


class DirichletMultinomial(_Dirichlet):
    """Rows of counts.

    Model:       theta ~ Dirichlet(alpha); each row of y ~ Multinomial(n, theta)
    Data:        y has rows of K counts; n is a row's total, and t is the sum of the rows
    Posterior:   Dirichlet(alpha + t)
    Evidence:    Z(alpha + t) / Z(alpha) · ∏ n! / ∏ₖ yₖ!, where Z(α) = ∏Γ(αₖ) / Γ(Σαₖ)
    Predictive:  DirichletMultinomial(n, alpha)
    """

    _name = "dirichlet-multinomial"
    _y = COUNTS

    @property
    def _design_keys(self) -> Keys:
        return {"n": COUNT}

    def _statistics(self, y: Number) -> _Tallies:
        return _Tallies(y.sum(-2), _special.log_best_multinomial(y))

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return binomial_cdf(y, design["n"][..., None], _marginals.Beta(self.alpha, self._others))

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return binomial_cdf(y, design["n"][..., None], Point(point["theta"]))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        n = design["n"][..., None]
        return n * self._mean()["theta"], n * (self._total + n) * self._var()["theta"]

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        mean = design["n"][..., None] * point["theta"]
        return mean, mean * (1 - point["theta"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return _draw_counts(design["n"], point["theta"], rng)

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y).all(-1) & (y.sum(-1) == design["n"])


def _log_z(alpha: Array) -> Array:
    return gammaln(alpha).sum(-1) - gammaln(alpha.sum(-1))


def _draw_counts(n: Array, theta: Array, rng: np.random.Generator) -> Array:
    return rng.multinomial(n.astype(np.int64), theta / theta.sum(-1, keepdims=True))
