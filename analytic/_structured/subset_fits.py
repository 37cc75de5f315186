"""A linear model fitted to many subsets of its columns at once.

For a subset, with its part m0 of the prior mean and C of the prior covariance:
V = (C⁻¹ + XᵀX)⁻¹, m = m0 + V Xᵀ(y − X m0), and misfit = |y − X m|² + (m − m0)ᵀ C⁻¹ (m − m0).
Where the noise is unknown, C and V are in units of its variance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._matrices import invert, quadratic, quick_inverse, times
from analytic._regression import LinearRegression
from analytic._special import log_gamma_average
from analytic._structured.conditional import Given

_ROWS_AT_ONCE = 2048


class Fits(NamedTuple):
    """Each array has one entry for each of `rows`."""

    rows: Array
    columns: Array
    log_evidence: Array
    mean: Array  # It has every coefficient, with 0 for one that is left out.
    cov: Array  # This is V, which has the subset's `columns` alone.
    scale: Array  # This is that of the noise variance's posterior, if it has one.


class LinearModels:
    """One for each entry of the flattened batch."""

    def __init__(self, given: Given) -> None:
        prior = given.prior
        self.has_noise = isinstance(prior, LinearRegression)

        def flat(values: Array | float, axes: int = 0) -> Array:
            event = np.shape(values)[np.ndim(values) - axes :]
            return np.broadcast_to(values, given.batch + event).reshape(-1, *event)

        data = prior._statistics(**given.data)
        # A QR factor has the same sums of squares as the data, in a few rows.
        both = np.concatenate([data.X, data.y[..., None]], -1)
        both = np.pad(both, [(0, 0)] * (both.ndim - 2) + [(0, 1), (0, 0)])
        few = flat(np.linalg.qr(np.nan_to_num(both), mode="r"), 2)
        self._X, self._y, self._gram = few[..., :-1], few[..., -1], flat(data.precision, 2)
        self._constant, self._half = flat(data.constant), given.size / 2
        self.mu0 = flat(prior.mu0, 1)
        self.cov0 = flat(invert(prior.precision).matrix if self.has_noise else prior.cov0, 2)
        self._shape0, self._scale0 = (flat(getattr(prior, key, 1.0)) for key in ("shape", "scale"))
        self.shape = self._shape0 + self._half

    def fit(self, models: Array, included: Array) -> Iterator[Fits]:
        """Fit each of these models with the matching row of `included`."""
        sizes = included.sum(1)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for rows in np.array_split(alike, 1 + len(alike) // _ROWS_AT_ONCE):
                columns = np.nonzero(included[rows])[1].reshape(len(rows), size)
                yield self._fit(rows, models[rows], columns)

    def _fit(self, rows: Array, model: Array, columns: Array) -> Fits:
        block = model[:, None, None], columns[:, :, None], columns[:, None, :]
        prior_precision, log_det = quick_inverse(self.cov0[block])
        cov, log_det_precision = quick_inverse(prior_precision + self._gram[block])
        X, y = (v[:1] if len(v) == 1 else v[model] for v in (self._X, self._y))
        places, mu0 = (np.arange(len(rows))[:, None], columns), self.mu0[model[:, None], columns]
        mean = np.zeros((len(rows), X.shape[-1]))
        mean[places] = mu0
        for _ in range(2):  # The second step takes off the rounding of the first.
            pull = times(X.mT, y - times(X, mean))[places] - times(
                prior_precision, mean[places] - mu0
            )
            mean[places] += times(cov, pull)
        misfit = ((y - times(X, mean)) ** 2).sum(1) + quadratic(prior_precision, mean[places] - mu0)
        fit, scale = -misfit / 2, self._scale0[model]
        if self.has_noise:
            fit = log_gamma_average(self._shape0[model], scale, self._half, misfit / 2)
        log_evidence = self._constant[model] + fit - (log_det + log_det_precision) / 2
        return Fits(rows, columns, log_evidence, mean, cov, scale + misfit / 2)
