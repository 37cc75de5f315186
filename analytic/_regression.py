"""Linear regression with unknown noise."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from analytic import _marginals
from analytic._accuracy import location_scale
from analytic._family import Keys, Supports
from analytic._inputs import Array, Named, Shape
from analytic._inverse_gamma import UnknownVariance
from analytic._keys import MATRIX, POSITIVE, REALS
from analytic._least_squares import draw_normal, normal_logpdf, solve
from analytic._matrices import Inverse, diagonal, entry_scales, invert, quadratic
from analytic._multivariate_normal import Regression
from analytic._numbers import Number, floats, log, over
from analytic._special import log_gamma_average
from analytic._state import Numbers


class LinearRegression(UnknownVariance):
    """A linear model with unknown noise.

    Model:       sigma2 ~ InverseGamma(shape, scale); coef ~ MvNormal(mu0, sigma2 · precision⁻¹);
                 each y ~ Normal(x · coef, variance sigma2), for its row x of X
    Data:        X has a row of p values for each of the N values of y; add any intercept to it
    Posterior:   precision → L = precision + XᵀX, mu0 → m = L⁻¹ (precision mu0 + Xᵀy),
                 shape → A = shape + N/2,
                 scale → B = scale + (|y − Xm|² + (m − mu0)ᵀ precision (m − mu0)) / 2
    Evidence:    (2π)^(−N/2) · √(|precision| / |L|) · scale^shape Γ(A) / (B^A Γ(shape))
    Predictive:  StudentT(2 shape, x · mu0, √(scale (1 + xᵀ precision⁻¹ x) / shape))
    Moments:     coef has a mean if shape > ½ and a variance if shape > 1; sigma2 needs 1 and 2
    """

    _name = "linear-regression"
    _label = "NormalInverseGamma"
    _prior_keys: ClassVar[Keys] = {
        "mu0": REALS,
        "precision": MATRIX,
        "shape": POSITIVE,
        "scale": POSITIVE,
    }
    _supports: ClassVar[Supports] = {"coef": ("real", 1), "sigma2": ("positive", 0)}
    _known: ClassVar[Keys] = {"X": REALS}
    mu0: Array
    precision: Array

    def __init__(
        self, mu0: ArrayLike, precision: ArrayLike, shape: ArrayLike, scale: ArrayLike
    ) -> None:
        self._store(mu0=mu0, precision=precision, shape=shape, scale=scale)

    def _statistics(self, y: Number, X: Number) -> Regression:
        return Regression.of(y, X)

    def _update(self, statistics: Regression) -> Numbers:
        solution = solve(self.mu0, self.precision, statistics)
        return {
            "mu0": solution.mean,
            "precision": solution.precision,
            "shape": self.shape + statistics.y.shape[-1] / 2,
            "scale": self.scale + solution.misfit / 2,
        }

    def _log_fit(self, statistics: Regression) -> Number:
        solution = solve(self.mu0, self.precision, statistics)
        half = statistics.y.shape[-1] / 2
        narrowing = solution.inverse.log_det - self._inverse.log_det
        return log_gamma_average(self.shape, self.scale, half, solution.misfit / 2) - narrowing / 2

    def _log_fit_at(self, statistics: Regression, point: Numbers) -> Number:
        squares, sigma2 = statistics.at(point["coef"])[0], point["sigma2"]
        return -(statistics.y.shape[-1] * log(sigma2) + squares / sigma2) / 2

    @cached_property
    def _inverse(self) -> Inverse:
        return invert(self.precision)

    @cached_property
    def _unit_cov(self) -> Array:
        """precision⁻¹. The floats of a posterior's precision may be too rounded to give it."""
        return self._accurately(
            lambda view: {"": view._inverse.matrix},
            lambda rough: {"": entry_scales(rough[""])},
            {"": self._events["precision"]},
        )[""]

    def _scales(self) -> Named:
        # The spread of each coefficient given the others, which is no more than its sd.
        variances = floats(self.scale / self.shape)[..., None] / diagonal(floats(self.precision))
        return super()._scales() | {"mu0": location_scale(self.mu0, np.sqrt(variances))}

    def _mean(self) -> Numbers:
        return {"coef": self._t_mean(self.mu0, 1)} | super()._mean()

    def _var(self) -> Numbers:
        return {"coef": diagonal(self._cov()["coef"])} | super()._var()

    def _cov(self) -> Numbers:
        missing = np.where(np.eye(self._dimension), np.inf, np.nan)
        scaled = self.scale[..., None, None] * self._inverse.matrix
        return {"coef": over(scaled, self.shape[..., None, None] - 1, missing)} | super()._var()

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        scales = np.sqrt((self.scale / self.shape)[..., None] * diagonal(self._unit_cov))
        coef = _marginals.StudentT(2 * self.shape[..., None], self.mu0, scales)
        return {"coef": coef, **super()._marginals()}

    def _logpdf(self, point: Named) -> Array:
        sigma2 = point["sigma2"]
        standard = (point["coef"] - self.mu0) / np.sqrt(sigma2)[..., None]
        log_det = self._dimension * np.log(sigma2) - self._inverse.log_det
        joint = normal_logpdf(standard, self.precision, log_det) + super()._logpdf(point)
        return np.where(sigma2 > 0, joint, -np.inf)

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        drawn = super()._sample(shape, rng)
        standard = draw_normal(np.zeros(self._dimension), self._unit_cov, shape, rng)
        return {"coef": self.mu0 + np.sqrt(drawn["sigma2"])[..., None] * standard} | drawn

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        widening = 1 + quadratic(self._unit_cov, design["X"])
        return self._t_cdf(y, (design["X"] * self.mu0).sum(-1), widening)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        widening = 1 + quadratic(self._unit_cov, design["X"])
        return self._t_mean((design["X"] * self.mu0).sum(-1)), self._expected_variance * widening

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return (design["X"] * point["coef"]).sum(-1), point["sigma2"]

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        mean, variance = self._observation_moments(point, design)
        return rng.normal(mean, np.sqrt(variance))
