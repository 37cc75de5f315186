"""The marginal distribution of each entry of an inverse-Wishart matrix.

With a = (df − d + 1) / 2, Σᵢᵢ is InverseGamma(a, Ψᵢᵢ / 2). Σᵢⱼ / Σᵢᵢ is Student's t, and is
independent of Σᵢᵢ. Their product has no closed CDF, so it is integrated over Σᵢᵢ.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from analytic._inputs import Array
from analytic._marginals import Gamma, InverseGamma, StudentT, invert_cdf
from analytic._matrices import diagonal

# The tanh-sinh rule on (0, 1), whose nodes crowd towards both ends.
_STEPS, _STEP = np.linspace(-3, 3, 49, retstep=True)
_NODES = special.expit(np.pi * np.sinh(_STEPS))
_WEIGHTS = _STEP * np.pi * np.cosh(_STEPS) * _NODES * _NODES[::-1]


class CovarianceEntries(NamedTuple):
    df: Array
    scale: Array

    def cdf(self, x: Array) -> Array:
        x = np.broadcast_to(x, np.broadcast_shapes(x.shape, self.scale.shape))
        rows, columns = np.triu_indices(self.scale.shape[-1], 1)
        levels = self._variances.cdf(x)
        above, below = x[..., rows, columns], x[..., columns, rows]
        levels[..., rows, columns] = found = self._off_diagonal_cdf(above)
        same = np.array_equal(above, below)
        levels[..., columns, rows] = found if same else self._off_diagonal_cdf(below)
        return levels

    def quantile(self, level: Array) -> Array:
        quantiles = self._variances.quantile(level) * np.ones(self.scale.shape[-1])
        rows, columns = np.triu_indices(self.scale.shape[-1], 1)
        levels = np.broadcast_to(level, quantiles.shape)[..., rows, columns]
        quantiles[..., rows, columns] = quantiles[..., columns, rows] = invert_cdf(
            lambda x: {"": self._off_diagonal_cdf(x[""])},
            {"": levels},
            {"": np.full(levels.shape, -np.inf)},
            {"": np.full(levels.shape, np.inf)},
        )[""]
        return quantiles

    @property
    def _shape(self) -> Array:
        return np.asarray((self.df - self.scale.shape[-1] + 1) / 2)

    @property
    def _variances(self) -> InverseGamma:
        return InverseGamma(self._shape[..., None, None], diagonal(self.scale)[..., None] / 2)

    def _off_diagonal_cdf(self, x: Array) -> Array:
        """The last axis runs over the entries above the diagonal."""
        rows, columns = np.triu_indices(self.scale.shape[-1], 1)
        sds = np.sqrt(diagonal(self.scale))
        unit = sds[..., rows] * sds[..., columns]
        rho, x = self.scale[..., rows, columns] / unit, x / unit
        a = self._shape[..., None]
        # In these units the entry is T / 2G, with G ~ Gamma(a) and T as follows.
        ratio = StudentT(2 * a + 1, rho, np.sqrt((1 - rho**2) / (2 * a + 1)))
        divisor = Gamma(a, np.ones(()))
        # The integrand is steepest where 2xG = rho, so the range is cut there.
        cut = divisor.cdf(np.nan_to_num(rho / (2 * x)))
        nodes, weights = (values.reshape(-1, *[1] * cut.ndim) for values in (_NODES, _WEIGHTS))
        total = np.zeros(cut.shape)
        for start, width in [(0.0, cut), (cut, 1 - cut)]:
            gamma = np.clip(divisor.quantile(start + width * nodes), 1e-300, 1e300)
            total += width * (weights * ratio.cdf(2 * x * gamma)).sum(0)
        return np.clip(total / _WEIGHTS.sum(), 0, 1)
