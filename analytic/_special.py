"""Ratios of gamma functions, arranged so that large terms never cancel.

log Γ(x) is split into x log x − x and a remainder of order log x. In an evidence the large
parts then combine into deviances, which all have one sign.
"""

import numpy as np
from scipy.special import gammaln, xlogy

from analytic._inputs import Array

_STIRLING_FROM = 1e3


def log_gamma_remainder(x: Array) -> Array:
    """log Γ(x) − (x log x − x), for x > 0."""
    large = np.maximum(x, _STIRLING_FROM)
    stirling = 0.5 * np.log(2 * np.pi / large) + (1 - 1 / (30 * large**2)) / (12 * large)
    return np.where(x < _STIRLING_FROM, gammaln(x) - xlogy(x, x) + x, stirling)


def log_factorial_remainder(n: Array) -> Array:
    """log n! − (n log n − n), for n ≥ 0."""
    at_least_one = np.maximum(n, 1)
    return np.where(n > 0, log_gamma_remainder(at_least_one) + np.log(at_least_one), 0.0)


def deviance(x: Array, expected: Array) -> Array:
    """x log(x / expected) − (x − expected), accurate when the two are close."""
    gap = x - expected
    with np.errstate(divide="ignore", invalid="ignore"):
        close = np.abs(gap) < 0.5 * expected
        log_ratio = np.where(close, np.log1p(gap / expected), np.log(x / expected))
        return np.where(x > 0, x * log_ratio, 0.0) - gap


def log_sequence_evidence(alpha: Array, tallies: Array) -> Array:
    """log Z(α + tallies) − log Z(α), with Z(α) = ∏Γ(αₖ) / Γ(Σαₖ) over the last axis."""
    mean, prior_term = _prior_term(alpha, tallies)
    return prior_term + xlogy(tallies, mean).sum(-1)


def log_count_evidence(alpha: Array, tallies: Array) -> Array:
    """The same, less the maximised log likelihood Σ tallies · log(tallies / total)."""
    mean, prior_term = _prior_term(alpha, tallies)
    return prior_term - deviance(tallies, tallies.sum(-1, keepdims=True) * mean).sum(-1)


def log_best_multinomial(rows: Array) -> Array:
    """The maximised log likelihood of rows of counts, multinomial coefficients included."""
    sizes = rows.sum(-1, keepdims=True)
    pooled = rows.sum(-2, keepdims=True) / np.maximum(sizes.sum(-2, keepdims=True), 1)
    cells = deviance(rows, sizes * pooled) + log_factorial_remainder(rows)
    return log_factorial_remainder(sizes).sum((-2, -1)) - cells.sum((-2, -1))


def _prior_term(alpha: Array, tallies: Array) -> tuple[Array, Array]:
    updated = alpha + tallies
    mean = updated / updated.sum(-1, keepdims=True)
    misfit = deviance(alpha, alpha.sum(-1, keepdims=True) * mean).sum(-1)
    term = _log_z_remainder(updated) - _log_z_remainder(alpha) - misfit
    return mean, np.where(tallies.any(-1), term, 0.0)


def _log_z_remainder(alpha: Array) -> Array:
    return log_gamma_remainder(alpha).sum(-1) - log_gamma_remainder(alpha.sum(-1))
