"""Variable selection: a sum over the subsets of a linear model's coefficients."""

from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.special import xlog1py, xlogy

from analytic import _marginals
from analytic._inputs import Array, Named
from analytic._least_squares import draw_normal, normal_logpdf
from analytic._matrices import diagonal, invert, quadratic
from analytic._numbers import log_shares, over
from analytic._structured import batches
from analytic._structured.conditional import Blend, Conditional, Variable, Whole, choose, pooled
from analytic._structured.subset_fits import LinearModels

# Components this close, in place and in log spread, merge. That moves a CDF by less than 2e-7.
_ALIKE = 0.003
_FEWEST_TO_MERGE = 2000


class _Table(NamedTuple):
    """Each array is models × subsets, and the last two have the coefficients before that."""

    log_evidences: Array
    scales: Array
    means: Array
    variances: Array


class InSubsets(Conditional):
    """coef is `included` times a draw from the prior. The layout is each one's prior chance."""

    layout: Array

    @property
    def variables(self) -> dict[str, Variable]:
        return {"included": Variable(Whole(0, 1), self.layout.shape)} | self._of_the_family()

    @property
    def _parts(self) -> int:
        return int(2 ** np.count_nonzero(self.layout % 1))

    def _log_evidence(self) -> Array:
        return self._batched(self._shares[1])

    def rounding(self) -> float:
        (whole,) = self._models.fit(np.zeros(1, int), np.ones((1, len(self.layout)), bool))
        careful = self.given.careful_log_evidence(np.arange(self.given.size))
        return abs(float(whole.log_evidence[0]) - careful)

    def moments(self) -> dict[str, tuple[Array, Array]]:
        log_weights, table, shape = self._shares[0], self._table, self._models.shape[:, None]
        noise = over(table.scales, shape - 1) if self._models.has_noise else 1.0
        has_mean = (shape > 0.5) | (not self._models.has_noise)
        each = [
            pooled(
                log_weights,
                np.where(has_mean | ~is_in, mean, np.nan),
                np.where(is_in, noise * unit, 0),
            )
            for is_in, mean, unit in zip(self._subsets.T, table.means, table.variances, strict=True)
        ]
        chance, rest = self._chances(self._subsets), self._chances(~self._subsets)
        means, variances = np.moveaxis(np.array(each), 0, -1)
        found = {"included": (chance, chance * rest), "coef": (means, variances)}
        if self._models.has_noise:
            found["sigma2"] = pooled(log_weights, np.asarray(noise), over(noise**2, shape - 2))
        return {name: (self._batched(m), self._batched(v)) for name, (m, v) in found.items()}

    def cdf(self, name: str, values: Array) -> Array:
        left_out = self._chances(~self._subsets)[:, None]
        if name == "included":
            return self._batched(np.where(values >= 1, 1.0, (values >= 0) * left_out))
        if name == "sigma2":
            return self._batched(self._mixture_cdf(None, values))
        each = [self._mixture_cdf(k, column) for k, column in enumerate(values.T)]
        return self._batched(np.stack(each, -1) + (values >= 0) * left_out)

    def sample(self, count: int, rng: np.random.Generator) -> Named:
        log_weights = self._shares[0] if self.given.batch else self._shares[0][0]
        included = self._subsets[choose(log_weights, count, rng)]
        models = np.arange(count) if self.given.batch else np.zeros(count, int)
        coef, sigma2 = np.zeros(included.shape), np.ones(count)
        for fits in self._models.fit(models, included):
            rows = fits.rows
            if self._models.has_noise:
                sigma2[rows] = fits.scale / rng.standard_gamma(self._models.shape[models[rows]])
            coef[rows] = fits.mean
            if fits.columns.size:
                about = draw_normal(np.zeros(fits.columns.shape), fits.cov, (), rng)
                coef[rows[:, None], fits.columns] += np.sqrt(sigma2[rows, None]) * about
        drawn = {"included": included.astype(int), "coef": coef, "sigma2": sigma2}
        return {name: drawn[name] for name in self.variables}

    def log_prior(self, point: Named) -> Array:
        """It is a density of the included coefficients alone."""
        included = point["included"] == 1
        prior = self.given.prior
        noise = point.get("sigma2", np.ones(1))
        cov0 = invert(prior.precision).matrix if "sigma2" in point else prior.cov0
        # A coefficient that is left out gets a standard normal at 0, which is then taken off.
        cov = np.where(included[:, :, None] & included[:, None], cov0, np.eye(len(self.layout)))
        offset = included * (point["coef"] - prior.mu0) / np.sqrt(noise)[:, None]
        logs = normal_logpdf(offset, *invert(cov)) + (~included).sum(1) * np.log(2 * np.pi) / 2
        if "sigma2" in point:
            logs += prior._marginals()["sigma2"].logpdf(noise) - included.sum(1) * np.log(noise) / 2
        is_possible = (included | (point["coef"] == 0)).all(1) & (noise > 0)
        return np.where(is_possible, logs + self._log_chance(point["included"]), -np.inf)

    def log_prior_with_slab(self, point: Named) -> Array:
        return np.asarray(self.given.prior._logpdf(point) + self._log_chance(point["included"]))

    def _log_chance(self, included: Array) -> Array:
        logs = np.where(included == 1, np.log(self.layout), np.log1p(-self.layout))
        return np.asarray(np.where((included == 0) | (included == 1), logs, -np.inf).sum(-1))

    def log_likelihood(self, point: Named) -> Array:
        own = {name: point[name][:, None] for name in self.given.prior._parameters}
        return self.given.log_likelihood(np.arange(self.given.size)[None], own)[..., 0]

    def before_one_more(self, design: Named, group: int | None) -> Blend:
        """All that matters of the coefficients is their sum x · coef, which has one dimension."""
        models, included = self._every_fit()
        x = np.broadcast_to(design["X"], (*self.given.batch, 1, len(self.layout))).reshape(
            -1, len(self.layout)
        )
        centres, variances, scales = np.empty((3, len(models)))
        for fits in self._models.fit(models, included):
            own = x[models[fits.rows]]
            centres[fits.rows], scales[fits.rows] = (own * fits.mean).sum(1), fits.scale
            variances[fits.rows] = quadratic(fits.cov, np.take_along_axis(own, fits.columns, 1))
        batch = (*self.given.batch, len(self._subsets))
        cov0 = variances.clip(1e-100).reshape(*batch, 1, 1)
        state = {"mu0": centres.reshape(*batch, 1), "cov0": cov0, "precision": 1 / cov0}
        state |= {
            "shape": self._models.shape[models].reshape(batch),
            "scale": scales.reshape(batch),
        }
        blank = self.given.prior._blank(1)
        priors = batches.with_state(blank, {key: state[key] for key in blank._events})
        return Blend(self._shares[0].reshape(batch), priors, design | {"X": np.ones(1)})

    def _batched(self, values: Array) -> Array:
        return values.reshape(self.given.batch + values.shape[1:])

    def _chances(self, marked: Array) -> Array:
        weights = np.exp(self._shares[0])
        return np.column_stack([weights[:, column].sum(1) for column in marked.T])

    def _mixture_cdf(self, column: int | None, values: Array) -> Array:
        """Of a coefficient where it is included, or with no `column`, of the noise variance."""
        weights, centres, scales = self._components[column]
        shape = self._models.shape[:, None]
        marginal: _marginals.Univariate = _marginals.Normal(centres, scales)
        if column is None:
            marginal = _marginals.InverseGamma(shape, scales)
        elif self._models.has_noise:
            marginal = _marginals.StudentT(2 * shape, centres, scales)
        return np.column_stack([(weights * marginal.cdf(x)).sum(1) for x in values])

    @cached_property
    def _components(self) -> dict[int | None, tuple[Array, ...]]:
        table, weights, shape = self._table, np.exp(self._shares[0]), self._models.shape[:, None]
        noise = table.scales / shape if self._models.has_noise else 1.0
        found: dict[int | None, tuple[Array, ...]] = {}
        for k, is_in in enumerate(self._subsets.T):
            scales = np.sqrt(noise * table.variances[k])[:, is_in]
            found[k] = _merged(weights[:, is_in], table.means[k][:, is_in], scales, 1.0)
        if self._models.has_noise:
            found[None] = _merged(
                weights, 0 * weights, table.scales, float(np.sqrt(1 + shape.max()))
            )
        return found

    @cached_property
    def _models(self) -> LinearModels:
        return LinearModels(self.given)

    @cached_property
    def _subsets(self) -> Array:
        optional = np.flatnonzero(self.layout % 1)
        subsets = np.tile(self.layout == 1, (2 ** len(optional), 1))
        for bit, column in enumerate(optional):
            subsets[:, column] = np.arange(len(subsets)) >> bit & 1
        return subsets

    def _every_fit(self) -> tuple[Array, Array]:
        count = prod(self.given.batch)
        return np.arange(count).repeat(len(self._subsets)), np.tile(self._subsets, (count, 1))

    @cached_property
    def _table(self) -> _Table:
        models, included = self._every_fit()
        logs, scales = np.empty((2, len(models)))
        means, variances = np.zeros((2, *included.T.shape))
        for fits in self._models.fit(models, included):
            chances = xlogy(included[fits.rows], self.layout) + xlog1py(
                ~included[fits.rows], -self.layout
            )
            logs[fits.rows], scales[fits.rows] = fits.log_evidence + chances.sum(1), fits.scale
            means[:, fits.rows] = fits.mean.T
            variances[fits.columns, fits.rows[:, None]] = diagonal(fits.cov)
        each = logs, scales, means, variances
        return _Table(*(v.reshape(*v.shape[:-1], -1, len(self._subsets)) for v in each))

    @cached_property
    def _shares(self) -> tuple[Array, Array]:
        return log_shares(self._table.log_evidences)


def _merged(weights: Array, centres: Array, scales: Array, sharpness: float) -> tuple[Array, ...]:
    """Most of a million components are all but alike, or have all but no weight."""
    if len(weights) > 1 or weights.size < _FEWEST_TO_MERGE:
        return weights, centres, scales
    kept = weights > 1e-18
    weights, centres, logs = weights[kept], centres[kept], np.log(scales[kept])
    spreads = np.round(sharpness * logs / _ALIKE)
    places = np.round(centres / np.exp(spreads * _ALIKE / sharpness) / _ALIKE)
    cell = np.unique(spreads + 1j * places, return_inverse=True)[1]
    total, centre, log = (np.bincount(cell, weights * v)[None] for v in (1, centres, logs))
    return total, centre / total, np.exp(log / total)
