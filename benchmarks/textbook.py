"""Each family's update and log evidence, as one would write them in NumPy and SciPy.

Each function takes a prior, or an array of them, and data sets in rows. The evidence comes last.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp, multigammaln

import analytic
from validation._core.arrays import Array

Found = tuple[Array, ...]
_LOG_2PI = np.log(2 * np.pi)


def _beta(prior: Any, successes: Any, failures: Array, constant: Any = 0) -> Found:
    a, b = prior.alpha + successes, prior.beta + failures
    return a, b, constant + betaln(a, b) - betaln(prior.alpha, prior.beta)


def beta_binomial(prior: Any, y: Array, n: Array) -> Found:
    ways = gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)
    return _beta(prior, y.sum(1), (n - y).sum(1), ways.sum(1))


def _negative_binomial(prior: Any, y: Array, r: float) -> Found:
    ways = gammaln(y + r) - gammaln(y + 1) - gammaln(r)
    return _beta(prior, r * y.shape[1], y.sum(1), ways.sum(1))


def two_betas(prior: Any, y: Array, n: Array) -> Found:
    each = np.stack([beta_binomial(part, y, n)[-1] for part in prior.components], -1)
    logs = prior.log_weights + each
    return logs - (evidence := logsumexp(logs, axis=1))[:, None], evidence


def _dirichlet(prior: Any, tallies: Array, constant: Any = 0) -> Found:
    def log_z(alpha: Array) -> Array:
        return gammaln(alpha).sum(-1) - gammaln(alpha.sum(-1))

    return (alpha := prior.alpha + tallies), constant + log_z(alpha) - log_z(prior.alpha)


def _multinomial(prior: Any, y: Array) -> Found:
    return _dirichlet(prior, y.sum(1), (gammaln(y.sum(2) + 1) - gammaln(y + 1).sum(2)).sum(1))


def _gamma(shape: Array, rate: Array, events: Any, exposure: Any, constant: Any = 0) -> Found:
    a, b = shape + events, rate + exposure
    return a, b, constant + shape * np.log(rate) - gammaln(shape) + gammaln(a) - a * np.log(b)


def _gamma_gamma(prior: Any, y: Array, k: float) -> Found:
    constant = ((k - 1) * np.log(y) - gammaln(k)).sum(1)
    return _gamma(prior.shape, prior.rate, k * y.shape[1], y.sum(1), constant)


def _gamma_pareto(prior: Any, y: Array, minimum: float) -> Found:
    exposure = np.log(y / minimum).sum(1)
    return _gamma(prior.shape, prior.rate, y.shape[1], exposure, -np.log(y).sum(1))


def _weibull(prior: Any, y: Array, k: float) -> Found:
    constant = (np.log(k) + (k - 1) * np.log(y)).sum(1)
    return _gamma(prior.shape, prior.rate, y.shape[1], (y**k).sum(1), constant)


def _uniform(prior: Any, y: Array) -> Found:
    a, m = prior.shape + y.shape[1], np.maximum(prior.minimum, y.max(1))
    return a, m, np.log(prior.shape / a) + prior.shape * np.log(prior.minimum) - a * np.log(m)


def _normal(prior: Any, y: Array, sigma: float) -> Found:
    s = (prior.sigma0**-2 + y.shape[1] / sigma**2) ** -0.5
    m = s**2 * (prior.mu0 / prior.sigma0**2 + y.sum(1) / sigma**2)
    fit = stats.norm.logpdf(y, m[:, None], sigma).sum(1)
    return m, s, fit + stats.norm.logpdf(m, prior.mu0, prior.sigma0) + np.log(s) + _LOG_2PI / 2


def _variance(prior: Any, n: int, squares: Array, constant: Any = 0) -> Found:
    return _gamma(prior.shape, prior.scale, n / 2, squares / 2, constant - n / 2 * _LOG_2PI)


def _mean_and_variance(prior: Any, y: Array, constant: Any = 0) -> Found:
    n, mean = y.shape[1], y.mean(1)
    kappa = prior.kappa0 + n
    squares = n * y.var(1) + n * prior.kappa0 / kappa * (mean - prior.mu0) ** 2
    rest = _variance(prior, n, squares, constant + np.log(prior.kappa0 / kappa) / 2)
    return (prior.kappa0 * prior.mu0 + n * mean) / kappa, kappa, *rest


def _times(matrix: Array, vector: Array) -> Array:
    return np.einsum("...ij,...j->...i", matrix, vector)


def _least_squares(mu0: Array, before: Array, gram: Array, pull: Array, squares: Array) -> Found:
    """The mean, the precision, the least sum of squares, and half the log of the narrowing."""
    after, pull = before + gram, pull + _times(before, mu0)
    mean = _times(np.linalg.inv(after), pull)
    misfit = squares + (mu0 * _times(before, mu0)).sum(-1) - (mean * pull).sum(-1)
    return mean, after, misfit, (np.linalg.slogdet(before)[1] - np.linalg.slogdet(after)[1]) / 2


def _shared(matrices: Array) -> Array:
    """Under one design, every data set's posterior has the same matrix."""
    return matrices.reshape(-1, *matrices.shape[-2:])[0]


def _vector(prior: Any, y: Array, cov: Array) -> Found:
    (_, n, d), weights, before = y.shape, np.linalg.inv(cov), np.linalg.inv(_shared(prior.cov0))
    squares = (y * (y @ weights)).sum((1, 2))
    mean, after, misfit, log = _least_squares(
        prior.mu0, before, n * weights, y.sum(1) @ weights, squares
    )
    return mean, after, log - (misfit + n * (np.linalg.slogdet(cov)[1] + d * _LOG_2PI)) / 2


def _linear(prior: Any, y: Array, X: Array, sigma: float) -> Found:
    y, X, before = y / sigma, X / sigma, np.linalg.inv(_shared(prior.cov0))
    mean, after, misfit, log = _least_squares(prior.mu0, before, X.T @ X, y @ X, (y**2).sum(1))
    return mean, after, log - misfit / 2 - len(X) * (np.log(sigma) + _LOG_2PI / 2)


def _regression(prior: Any, y: Array, X: Array) -> Found:
    before = _shared(prior.precision)
    mean, after, misfit, log = _least_squares(prior.mu0, before, X.T @ X, y @ X, (y**2).sum(1))
    return mean, after, *_variance(prior, len(X), misfit, log)


def _wishart(prior: Any, n: int, scatter: Array, constant: Any = 0) -> Found:
    def log_z(df: Array, scale: Array) -> Array:
        return multigammaln(df / 2, d) - df / 2 * np.linalg.slogdet(scale)[1]

    d, df, scale = scatter.shape[-1], prior.df + n, prior.scale + scatter
    fit = log_z(df, scale) - log_z(prior.df, prior.scale)
    return df, scale, constant + fit - n * d / 2 * np.log(np.pi)


def _covariance(prior: Any, y: Array, mu: Array) -> Found:
    return _wishart(prior, y.shape[1], (y - mu).mT @ (y - mu))


def _mean_and_covariance(prior: Any, y: Array) -> Found:
    (_, n, d), mean, kappa0 = y.shape, y.mean(1), np.asarray(prior.kappa0)[..., None]
    gap, residuals = (mean - prior.mu0) * np.sqrt(n * kappa0 / (kappa0 + n)), y - mean[:, None]
    scatter = residuals.mT @ residuals + gap[:, :, None] * gap[:, None]
    rest = _wishart(prior, n, scatter, d / 2 * np.log(prior.kappa0 / (prior.kappa0 + n)))
    return (kappa0 * prior.mu0 + n * mean) / (kappa0 + n), *rest


FORMULAS: dict[type, Callable[..., Found]] = {
    analytic.BetaBernoulli: lambda p, y: _beta(p, y.sum(1), (1 - y).sum(1)),
    analytic.BetaBinomial: beta_binomial,
    analytic.BetaGeometric: lambda p, y: _beta(p, y.shape[1], (y - 1).sum(1)),
    analytic.BetaNegativeBinomial: _negative_binomial,
    analytic.DirichletCategorical: lambda p, y: _dirichlet(p, (y[..., None] == range(4)).sum(1)),
    analytic.DirichletMultinomial: _multinomial,
    analytic.GammaPoisson: lambda p, y: _gamma(
        p.shape, p.rate, y.sum(1), y.shape[1], -gammaln(y + 1).sum(1)
    ),
    analytic.GammaExponential: lambda p, y: _gamma(p.shape, p.rate, y.shape[1], y.sum(1)),
    analytic.GammaGamma: _gamma_gamma,
    analytic.GammaPareto: _gamma_pareto,
    analytic.GammaWeibull: _weibull,
    analytic.UniformPareto: _uniform,
    analytic.NormalNormal: _normal,
    analytic.InverseGammaNormal: lambda p, y, mu: _variance(p, y.shape[1], ((y - mu) ** 2).sum(1)),
    analytic.NormalInverseGamma: _mean_and_variance,
    analytic.LogNormalInverseGamma: lambda p, y: _mean_and_variance(
        p, logs := np.log(y), -logs.sum(1)
    ),
    analytic.MultivariateNormalMean: _vector,
    analytic.InverseWishartNormal: _covariance,
    analytic.NormalInverseWishart: _mean_and_covariance,
    analytic.LinearGaussian: _linear,
    analytic.LinearRegression: _regression,
}
