"""Ratios of gamma functions, arranged so that large terms seldom cancel.

log Γ(x) is split into x log x − x and a remainder of order log x. In an evidence the large
parts then combine into deviances, which all have one sign.
"""

from typing import Any

import numpy as np
from scipy.special import gammaln

from analytic import _numbers
from analytic._inputs import Array
from analytic._numbers import Number, floats, log, over, where, xlogy
from analytic._rounded import UNIT, Rounded, rounded

_STIRLING_FROM = 20.0
_STIRLING_SERIES = [1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12]
_REMAINDER_BITS = 400  # log Γ is slow at full precision, and its remainder is small


def _float_remainder(x: Array) -> Array:
    small, inverse = np.minimum(x, _STIRLING_FROM), 1 / np.maximum(x, _STIRLING_FROM)
    stirling = 0.5 * np.log(2 * np.pi * inverse) + inverse * np.polyval(
        _STIRLING_SERIES, inverse**2
    )
    return np.where(x < _STIRLING_FROM, gammaln(small) - small * np.log(small) + small, stirling)


def _precise_remainder(mp: Any, x: Any) -> Any:
    short = _numbers.context(_REMAINDER_BITS)
    x = short.mpf(x)
    return mp.mpf(short.loggamma(x) - x * short.log(x) + x)


# log Γ(x) − (x log x − x), for x > 0. Below 20 its terms reach 60.
log_gamma_remainder = _numbers.elementary(
    _float_remainder, _precise_remainder, lambda x, _: x.error / x.least() + 500 * UNIT
)


def log_gamma(x: Number) -> Number:
    return log_gamma_remainder(x) + x * (log(x) - 1)


def log_factorial_remainder(n: Number) -> Number:
    """log n! − (n log n − n), for n ≥ 0."""
    some = floats(n) > 0
    safe = where(some, n, 1.0)
    return where(some, log_gamma_remainder(safe) + log(safe), 0.0)


def deviance(x: Number, expected: Number) -> Number:
    """x log(x / expected) − (x − expected), accurate when the two are close."""
    if _numbers.is_precise(x, expected):
        return xlogy(x, over(x, expected)) - (x - expected)
    count, mean = floats(x), floats(expected)
    gap = count - mean
    log_ratio = np.where(np.abs(gap) < 0.5 * mean, np.log1p(gap / mean), np.log(count / mean))
    log_ratio = np.where(count > 0, log_ratio, 0.0)
    value = count * log_ratio - gap
    if not _numbers.is_rounded(x, expected):
        return value
    x, expected = rounded(x), rounded(expected)
    both = x.error + expected.error
    # The slopes are log(x / expected) and −gap / expected, at their steepest within the errors.
    first = over(x.error * (x.error + expected.error * count / mean), x.least(), x.error)
    second = over(expected.error * (np.abs(gap) + both), expected.least(), expected.error)
    carried = np.abs(log_ratio) * x.error + np.where(count > 0, first, x.error) + second
    return Rounded(value, carried + 8 * UNIT * (np.abs(value) + np.abs(gap)))


def log_best_sequence(tallies: Number) -> Number:
    """The maximised log likelihood of one sequence with these tallies, along the last axis."""
    return xlogy(tallies, over(tallies, tallies.sum(-1)[..., None], 1.0)).sum(-1)


def log_best_multinomial(rows: Number) -> Number:
    """The maximised log likelihood of rows of counts, multinomial coefficients included."""
    sizes = rows.sum(-1)
    cells = log_factorial_remainder(rows)
    if rows.shape[-2] > 1:
        pooled = over(rows.sum(-2), sizes.sum(-1)[..., None], 0.0)
        cells = cells + deviance(rows, sizes[..., None] * pooled[..., None, :])
    return (log_factorial_remainder(sizes) - cells.sum(-1)).sum(-1)


def tallies_fit_at(tallies: Number, chances: Number) -> Number:
    """The log likelihood at these chances, less the maximised one."""
    return -deviance(tallies, tallies.sum(-1)[..., None] * chances).sum(-1)


def dirichlet_fit(alpha: Number, tallies: Number) -> Number:
    """log Z(α + tallies) − log Z(α), less the maximised log likelihood. Z(α) = ∏Γ(αₖ) / Γ(Σαₖ)."""
    updated = alpha + tallies
    mean = updated / updated.sum(-1)[..., None]
    fit = tallies_fit_at(tallies, mean) + tallies_fit_at(alpha, mean)
    fit = fit + (_log_z_remainder(updated) - _log_z_remainder(alpha))
    return where(floats(tallies).any(-1), fit, 0.0)


def gamma_occam(shape: Number, rate: Number, events: Number, mean: Number) -> Number:
    """The log evidence under a Gamma prior, less the log likelihood at the posterior `mean`."""
    gain = log_gamma_remainder(shape + events) - log_gamma_remainder(shape)
    return gain - deviance(shape, rate * mean)


def log_gamma_average(shape: Number, rate: Number, events: Number, exposure: Number) -> Number:
    """The log of the mean of λ^events · exp(−λ · exposure), over λ ~ Gamma(shape, rate)."""
    mean = (shape + events) / (rate + exposure)
    return events * log(mean) - exposure * mean + gamma_occam(shape, rate, events, mean)


def _log_z_remainder(alpha: Number) -> Number:
    return log_gamma_remainder(alpha).sum(-1) - log_gamma_remainder(alpha.sum(-1))
