"""Inverse-Wishart priors on a covariance matrix, with the mean known or unknown."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs, _marginals, _matrices
from analytic._accuracy import location_scale
from analytic._covariance_entries import CovarianceEntries
from analytic._family import Family, Keys, Supports
from analytic._inputs import Array, Named, Shape
from analytic._keys import MATRIX, POSITIVE, REALS
from analytic._least_squares import draw_normal, normal_logpdf
from analytic._matrices import diagonal, gram, invert, outer
from analytic._normal import Average
from analytic._numbers import LOG_2PI, Number, floats, like, log1p, over, where
from analytic._special import log_gamma
from analytic._state import Numbers


class _InverseWishart(Family):
    _y = REALS
    df: Array
    scale: Array

    def _store(self, **given: object) -> None:
        super()._store(**given)
        least = self._lower_limit("df")
        rule = f"must exceed {least:g}, as scale has {self._dimension} rows"
        _inputs.require("df", self.df, self.df > least, rule)

    def _lower_limit(self, key: str) -> float:
        return self._dimension - 1.0 if key == "df" else 0.0

    def _log_normaliser(self, df: Number, scale: Number) -> Number:
        d = self._dimension
        gammas = log_gamma((df[..., None] - np.arange(d)) / 2).sum(-1)
        return gammas + d * (d - 1) / 4 * np.log(np.pi) - df / 2 * invert(scale / 2).log_det

    def _log_fit_of(self, n: int, scatter: Number) -> Number:
        after = self._log_normaliser(self.df + n, self.scale + scatter)
        return after - self._log_normaliser(self.df, self.scale)

    def _log_likelihood(self, n: Number, scatter: Number, cov: Number) -> Number:
        precision, log_det = invert(cov)
        return -(n * log_det + (precision * scatter).sum(-1).sum(-1)) / 2

    @property
    def _excess(self) -> Number:
        """df − d − 1, with the axes of a matrix."""
        return self.df[..., None, None] - (self._dimension + 1)

    def _expected_cov(self, divisor: Number = 1.0) -> Number:
        missing = np.where(np.eye(self._dimension), np.inf, np.nan)
        return over(self.scale / divisor, self._excess, missing)

    def _t_mean(self, centre: Number) -> Number:
        """The mean of a vector that is normal given cov, and so Student's t."""
        return where(floats(self.df)[..., None] > self._dimension, centre, np.nan)

    def _observation_cdf(self, y: Array, point: Named, design: Named) -> Array:
        return _marginals.normal_cdf(y, *self._observation_moments(point, design))

    def _t_cdf(self, y: Array, centre: Array, widening: Array | float) -> Array:
        """Of each entry of a row that is normal given cov, with the covariance cov · `widening`."""
        freedom = self.df[..., None] - self._dimension + 1
        scales = np.sqrt(widening * diagonal(self.scale) / freedom)
        return _marginals.StudentT(freedom, centre, scales).cdf(y)

    def _mean(self) -> Numbers:
        return {"cov": self._expected_cov()}

    def _var(self) -> Numbers:
        k, variances = self._excess, diagonal(self.scale)
        top = (k + 2) * self.scale**2 + k * outer(variances, variances)
        return {"cov": over(top, where(floats(k) > 2, (k + 1) * k**2 * (k - 2), 0.0))}

    def _cov(self) -> Numbers:
        i, j, m, n = np.indices((self._dimension,) * 4, sparse=True)
        k, s = self._excess[..., None, None], self.scale
        crossed = s[..., i, m] * s[..., j, n] + s[..., i, n] * s[..., j, m]
        top = 2 * s[..., i, j] * s[..., m, n] + k * crossed
        missing = np.where((i == m) & (j == n) | (i == n) & (j == m), np.inf, np.nan)
        return {"cov": over(top, where(floats(k) > 2, (k + 1) * k**2 * (k - 2), 0.0), missing)}

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"cov": CovarianceEntries(self.df, self.scale)}

    def _logpdf(self, point: Named) -> Array:
        kernel = self._log_likelihood(self.df + self._dimension + 1, self.scale, point["cov"])
        log_density = kernel - self._log_normaliser(self.df, self.scale)
        return np.where(_matrices.is_covariance(point["cov"]), log_density, -np.inf)

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        factor = self._draw_factor(shape, rng)
        return {"cov": gram(factor, factor)}

    def _draw_factor(self, shape: Shape, rng: np.random.Generator) -> Array:
        """F with FᵀF inverse-Wishart, from Bartlett's factor of a Wishart matrix."""
        d = self._dimension
        bartlett = np.tril(rng.standard_normal((*shape, d, d)), -1)
        squares = rng.chisquare(self.df[..., None] - np.arange(d), (*shape, d))
        bartlett += np.sqrt(np.maximum(squares, 1e-300))[..., None] * np.eye(d)
        # Reversed it is upper triangular, which LAPACK solves with no pivot that could vanish.
        target = _matrices.root(self.scale).swapaxes(-1, -2)
        return np.linalg.solve(bartlett[..., ::-1, ::-1], np.broadcast_to(target, bartlett.shape))


class _Scatter(NamedTuple):
    size: int
    scatter: Number  # Σ (y − mean)(y − mean)ᵀ
    constant: float


def _scatter(residuals: Number) -> _Scatter:
    n, d = residuals.shape[-2:]
    return _Scatter(n, gram(residuals, residuals), -n * d / 2 * LOG_2PI)


class InverseWishartNormal(_InverseWishart):
    """A multivariate normal covariance, with known mean.

    Model:       cov ~ InverseWishart(df, scale), as in SciPy; each row of y ~ MvNormal(mu, cov)
    Data:        y has N rows of d values; mu is the known mean; df must exceed d − 1
    Posterior:   InverseWishart(V, S), with V = df + N and S = scale + Σ (y − mu)(y − mu)ᵀ
    Evidence:    π^(−Nd/2) · Γ_d(V/2) |scale|^(df/2) / (Γ_d(df/2) |S|^(V/2))
    Predictive:  MvStudentT(ν, mu, scale / ν), with ν = df − d + 1
    Moments:     cov has a mean if df > d + 1, and a variance if df > d + 3
    """

    _name = "inverse-wishart-normal"
    _label = "InverseWishart"
    _prior_keys: ClassVar[Keys] = {"df": POSITIVE, "scale": MATRIX}
    _supports: ClassVar[Supports] = {"cov": ("covariance", 2)}
    _known: ClassVar[Keys] = {"mu": REALS}

    def __init__(self, df: ArrayLike, scale: ArrayLike) -> None:
        self._store(df=df, scale=scale)

    def _statistics(self, y: Number, mu: Number) -> _Scatter:
        return _scatter(y - mu)

    def _update(self, statistics: _Scatter) -> Numbers:
        return {"df": self.df + statistics.size, "scale": self.scale + statistics.scatter}

    def _log_fit(self, statistics: _Scatter) -> Number:
        return self._log_fit_of(statistics.size, statistics.scatter)

    def _log_fit_at(self, statistics: _Scatter, point: Numbers) -> Number:
        return self._log_likelihood(statistics.size, statistics.scatter, point["cov"])

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._t_cdf(y, design["mu"], 1.0)

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._t_mean(design["mu"]), diagonal(self._expected_cov())

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return design["mu"], diagonal(point["cov"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return draw_normal(design["mu"], point["cov"], (), rng)


class _Cloud(NamedTuple):
    size: int
    scatter: Number
    constant: float
    mean: Average

    def scatter_about(self, centre: Number, weight: Number) -> Number:
        surprise = self.mean.less(centre)
        return self.scatter + weight * outer(surprise, surprise)


class NormalInverseWishart(_InverseWishart):
    """A multivariate normal mean and covariance.

    Model:       cov ~ InverseWishart(df, scale), as in SciPy; mu ~ MvNormal(mu0, cov / kappa0);
                 each row of y ~ MvNormal(mu, cov)
    Data:        y has N rows of d values, with mean ȳ; df must exceed d − 1
    Posterior:   mu0 → (kappa0 mu0 + N ȳ) / K, kappa0 → K = kappa0 + N, df → V = df + N,
                 scale → S = scale + Σ (y − ȳ)(y − ȳ)ᵀ + N kappa0 (ȳ − mu0)(ȳ − mu0)ᵀ / K
    Evidence:    π^(−Nd/2) · (kappa0 / K)^(d/2) · Γ_d(V/2) |scale|^(df/2) / (Γ_d(df/2) |S|^(V/2))
    Predictive:  MvStudentT(ν, mu0, scale (1 + 1/kappa0) / ν), with ν = df − d + 1
    Moments:     mu has a mean if df > d and a variance if df > d + 1; cov needs d + 1 and d + 3
    """

    _name = "normal-inverse-wishart"
    _label = "NormalInverseWishart"
    _prior_keys: ClassVar[Keys] = {
        "mu0": REALS,
        "kappa0": POSITIVE,
        "df": POSITIVE,
        "scale": MATRIX,
    }
    _supports: ClassVar[Supports] = {"mu": ("real", 1), "cov": ("covariance", 2)}
    mu0: Array
    kappa0: Array

    def __init__(self, mu0: ArrayLike, kappa0: ArrayLike, df: ArrayLike, scale: ArrayLike) -> None:
        self._store(mu0=mu0, kappa0=kappa0, df=df, scale=scale)

    def _statistics(self, y: Number) -> _Cloud:
        columns = y.swapaxes(-1, -2)
        mean = Average.of(columns, like(y, np.ones(y.shape[-2])))
        return _Cloud(*_scatter(mean.residuals(columns).swapaxes(-1, -2)), mean)

    def _added_scatter(self, statistics: _Cloud) -> Number:
        weight = statistics.size * self.kappa0 / (statistics.size + self.kappa0)
        return statistics.scatter_about(self.mu0, weight[..., None, None])

    def _update(self, statistics: _Cloud) -> Numbers:
        n = statistics.size
        return {
            "mu0": statistics.mean.pooled_with(self.mu0, n / self.kappa0[..., None]),
            "kappa0": self.kappa0 + n,
            "df": self.df + n,
            "scale": self.scale + self._added_scatter(statistics),
        }

    def _log_fit(self, statistics: _Cloud) -> Number:
        narrowing = self._dimension * log1p(statistics.size / self.kappa0)
        return self._log_fit_of(statistics.size, self._added_scatter(statistics)) - narrowing / 2

    def _log_fit_at(self, statistics: _Cloud, point: Numbers) -> Number:
        scatter = statistics.scatter_about(point["mu"], statistics.size)
        return self._log_likelihood(statistics.size, scatter, point["cov"])

    @property
    def _mu_marginal(self) -> _marginals.StudentT:
        freedom = floats(self.df)[..., None] - self._dimension + 1
        variances = diagonal(floats(self.scale)) / (floats(self.kappa0)[..., None] * freedom)
        return _marginals.StudentT(freedom, floats(self.mu0), np.sqrt(variances))

    def _scales(self) -> Named:
        return super()._scales() | {"mu0": location_scale(self.mu0, self._mu_marginal.scale)}

    @property
    def _mu_cov(self) -> Number:
        return self._expected_cov(self.kappa0[..., None, None])

    def _mean(self) -> Numbers:
        return {"mu": self._t_mean(self.mu0)} | super()._mean()

    def _var(self) -> Numbers:
        return {"mu": diagonal(self._mu_cov)} | super()._var()

    def _cov(self) -> Numbers:
        return {"mu": self._mu_cov} | super()._cov()

    def _marginals(self) -> dict[str, _marginals.Univariate]:
        return {"mu": self._mu_marginal, **super()._marginals()}

    def _logpdf(self, point: Named) -> Array:
        of_cov = super()._logpdf(point)
        given = invert(point["cov"] / self.kappa0[..., None, None])
        joint = normal_logpdf(point["mu"] - self.mu0, *given) + of_cov
        return np.where(np.isneginf(of_cov), -np.inf, joint)

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        factor = self._draw_factor(shape, rng)
        noise = _matrices.times(factor.swapaxes(-1, -2), rng.standard_normal(factor.shape[:-1]))
        return {
            "mu": self.mu0 + noise / np.sqrt(self.kappa0)[..., None],
            "cov": gram(factor, factor),
        }

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._t_cdf(y, self.mu0, 1 + 1 / self.kappa0[..., None])

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._t_mean(self.mu0), diagonal(self._expected_cov() + self._mu_cov)

    def _observation_moments(self, point: Named, design: Named) -> tuple[Array, Array]:
        return point["mu"], diagonal(point["cov"])

    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        return draw_normal(point["mu"], point["cov"], (), rng)
