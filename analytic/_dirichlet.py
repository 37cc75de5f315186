"""Dirichlet priors on the probabilities of K categories."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv, gammaln, softmax, xlogy

from analytic import _inputs, _special
from analytic._family import Family, Reader
from analytic._inputs import Array, InputError, Named, Shape
from analytic._prior import Parameter

_SIMPLEX_SLACK = 1e-8


class _Tallies(NamedTuple):
    totals: Array
    rows: Array | None = None  # each row of counts, for the coefficients


class _Dirichlet(Family):
    _label = "Dirichlet"
    alpha: Array

    def __init__(self, alpha: ArrayLike) -> None:
        values = _inputs.positive("alpha", alpha)
        if values.ndim == 0 or values.shape[-1] < 2:
            raise InputError("alpha", "must be a list with one value for each of 2 or more faces")
        self._store(alpha=values)

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return {"theta": Parameter("simplex", (self._faces,))}

    @property
    def _faces(self) -> int:
        return self.alpha.shape[-1]

    @property
    def _total(self) -> Array:
        return self.alpha.sum(-1, keepdims=True)

    @property
    def _others(self) -> Array:
        """Σα − αₖ, by addition: the subtraction loses all digits when one face dominates."""
        others = np.zeros(self.alpha.shape)
        others[..., 1:] += np.cumsum(self.alpha[..., :-1], -1)
        others[..., :-1] += np.cumsum(self.alpha[..., :0:-1], -1)[..., ::-1]
        return others

    def _update(self, statistics: _Tallies) -> Self:
        return self._with(alpha=self.alpha + statistics.totals)

    def _log_evidence(self, statistics: _Tallies) -> Array:
        if statistics.rows is None:
            return _special.log_sequence_evidence(self.alpha, statistics.totals)
        fit = _special.log_best_multinomial(statistics.rows)
        return fit + _special.log_count_evidence(self.alpha, statistics.totals)

    def _mean(self) -> Named:
        return {"theta": self.alpha / self._total}

    def _var(self) -> Named:
        return {"theta": self.alpha * self._others / (self._total**2 * (self._total + 1))}

    def _cov(self) -> Named:
        mean = self._mean()["theta"]
        between = -mean[..., :, None] * mean[..., None, :] / (self._total[..., None] + 1)
        diagonal = np.eye(self._faces, dtype=bool)
        return {"theta": np.where(diagonal, self._var()["theta"][..., None], between)}

    def _logpdf(self, point: Named) -> Array:
        theta = point["theta"]
        log_z = gammaln(self.alpha).sum(-1) - gammaln(self.alpha.sum(-1))
        with np.errstate(invalid="ignore"):
            inside = (theta >= 0).all(-1) & (np.abs(theta.sum(-1) - 1) < _SIMPLEX_SLACK)
            return np.where(inside, xlogy(self.alpha - 1, theta).sum(-1) - log_z, -np.inf)

    def _cdf(self, point: Named) -> Named:
        return {"theta": betainc(self.alpha, self._others, np.clip(point["theta"], 0, 1))}

    def _quantile(self, level: Array) -> Named:
        return {"theta": betaincinv(self.alpha, self._others, level[..., None])}

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        # Gamma(α) is Gamma(α + 1) · U^(1/α). In logs, small α cannot give 0 / 0.
        size = (*shape, self._faces)
        boosted = np.log(rng.standard_gamma(self.alpha + 1, size))
        return {"theta": softmax(boosted - rng.standard_exponential(size) / self.alpha, axis=-1)}


class DirichletCategorical(_Dirichlet):
    """theta ~ Dirichlet(alpha), and each y ~ Categorical(theta), a label from 0 to K − 1.

    With N the tally of each label, the posterior is Dirichlet(alpha + N), and the evidence of
    that sequence is Z(alpha + N) / Z(alpha), where Z(α) = ∏Γ(αₖ) / Γ(Σαₖ).
    """

    _name = "dirichlet-categorical"

    def _read_y(self, y: ArrayLike) -> Array:
        labels = np.atleast_1d(_inputs.counts("y", y))
        rule = f"must be a label from 0 to {self._faces - 1}, as alpha has {self._faces} values"
        _inputs.require("y", labels, labels < self._faces, rule)
        return labels

    def _statistics(self, y: Array) -> _Tallies:
        batch = y.shape[:-1]
        offsets = self._faces * np.arange(math.prod(batch)).reshape(*batch, 1)
        cells = (offsets + y.astype(np.int64)).ravel()
        totals = np.bincount(cells, minlength=offsets.size * self._faces)
        return _Tallies(totals.reshape(*batch, self._faces).astype(float))

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        chance, labels = self._mean()["theta"], np.arange(self._faces)
        mean = (chance * labels).sum(-1)
        return mean, (chance * (labels - mean[..., None]) ** 2).sum(-1)

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.multinomial(1, point["theta"]).argmax(-1)

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y) & (y < self._faces)


class DirichletMultinomial(_Dirichlet):
    """theta ~ Dirichlet(alpha), and each row of y ~ Multinomial(the row's total, theta).

    The posterior is Dirichlet(alpha + Σ rows). The evidence is that of one sequence with
    these totals, times the multinomial coefficient of each row.
    """

    _name = "dirichlet-multinomial"

    @property
    def _observation_shape(self) -> Shape:
        return (self._faces,)

    @property
    def _design_keys(self) -> Mapping[str, Reader]:
        return {"n": _inputs.counts}

    def _read_y(self, y: ArrayLike) -> Array:
        rows = _inputs.counts("y", y)
        if rows.shape == (0,):
            return rows.reshape(0, self._faces)
        rows = np.atleast_2d(rows)
        if rows.shape[-1] != self._faces:
            raise InputError(
                "y", f"has rows of {rows.shape[-1]} counts, but alpha has {self._faces} values"
            )
        return rows

    def _statistics(self, y: Array) -> _Tallies:
        return _Tallies(y.sum(-2), y)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        n = design["n"][..., None]
        return n * self._mean()["theta"], n * (self._total + n) * self._var()["theta"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return rng.multinomial(design["n"].astype(np.int64), point["theta"])

    def _is_possible(self, y: Array, design: Named) -> Array:
        return _inputs.is_count(y).all(-1) & (y.sum(-1) == design["n"])
