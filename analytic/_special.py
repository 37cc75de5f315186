"""Ratios of gamma functions, arranged so that large terms seldom cancel.

log Γ(x) is split into x log x − x and a remainder of order log x. In an evidence the large
parts then combine into deviances, which all have one sign.
"""

from typing import Any

import numpy as np
from scipy.special import gammaln

from analytic import _numbers
from analytic._bounded import Bounded, bounded
from analytic._inputs import Array
from analytic._numbers import Number, floats, log, over, where, xlogy
from analytic._rounded import UNIT, Rounded, rounded

_STIRLING_FROM = 20.0
_STIRLING_SERIES = [1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12]
# Up to here log Γ is too small to cancel many digits, so a large batch need not split it.
_SMALL = 100
_MOST_IN_A_TABLE = 100_000
_REMAINDER_BITS = 400  # log Γ is slow at full precision, and its remainder is small


def _float_remainder(x: Array) -> Array:
    inverse = 1 / np.maximum(x, _STIRLING_FROM)
    square = inverse * inverse
    series = _STIRLING_SERIES[0] * square + _STIRLING_SERIES[1]
    for coefficient in _STIRLING_SERIES[2:]:
        series = series * square + coefficient
    remainder = np.asarray(0.5 * np.log(2 * np.pi * inverse) + inverse * series)
    # Transposed, a batch lies in the order in which a mask is read.
    if (is_small := np.less(x, _STIRLING_FROM).T).any():
        small = np.asarray(x).T[is_small]
        remainder.T[is_small] = gammaln(small) - small * np.log(small) + small
    return remainder


def _precise_remainder(mp: Any, x: Any) -> Any:
    short = _numbers.context(_REMAINDER_BITS)
    x = short.mpf(x)
    return mp.mpf(short.loggamma(x) - x * short.log(x) + x)


# log Γ(x) − (x log x − x), for x > 0. Below 20 its terms reach 60.
log_gamma_remainder = _numbers.elementary(
    _float_remainder,
    _precise_remainder,
    lambda x, _: x.error / x.least() + 500 * UNIT,
    lambda x: (0.0, x.as_relative + 500 * UNIT),
)


def is_small_batch(x: Number) -> bool:
    """Whether log Γ of each entry may be taken whole."""
    return _numbers.is_bounded(x) and x.largest <= _SMALL


def log_gamma(x: Number) -> Number:
    if _numbers.is_bounded(x):
        # The slope of log Γ, times x, is less than this.
        steepest = 2 + x.largest * np.log1p(x.largest)
        return Bounded(gammaln(x.value), 8 * UNIT, 2 * x.as_relative * steepest + 16 * UNIT)
    return log_gamma_remainder(x) + x * (log(x) - 1)


def log_factorial_remainder(n: Number) -> Number:
    """log n! − (n log n − n), for n ≥ 0."""
    if _numbers.is_bounded(n) and n.largest < min(_MOST_IN_A_TABLE, n.value.size / 10):
        index = n.value.astype(np.intp)
        if np.all(index == n.value):  # Counts recur, so each is worked out once.
            table = log_factorial_remainder(Bounded(np.arange(n.largest + 1), n.as_relative))
            return table.rearranged(lambda remainders: remainders[index])
    some = floats(n) > 0
    safe = where(some, n, 1.0)
    return where(some, log_gamma_remainder(safe) + log(safe), 0.0)


def deviance(x: Number, expected: Number) -> Number:
    """x log(x / expected) − (x − expected), accurate when the two are close."""
    if _numbers.is_precise(x, expected):
        return xlogy(x, over(x, expected)) - (x - expected)
    count, mean = floats(x), floats(expected)
    gap = count - mean
    # Far below the mean this loses digits, but times the count that is less than the gap's last.
    log_ratio = np.log1p(np.fmax(gap / mean, UNIT - 1))
    value = count * log_ratio - gap
    if not _numbers.is_rounded(x, expected):
        return value
    if _numbers.is_bounded(x, expected):
        return _bounded_deviance(value, bounded(gap), bounded(x), bounded(expected))
    x, expected = rounded(x), rounded(expected)
    both = x.error + expected.error
    # The slopes are log(x / expected) and −gap / expected, at their steepest within the errors.
    first = over(x.error * (x.error + expected.error * count / mean), x.least(), x.error)
    second = over(expected.error * (np.abs(gap) + both), expected.least(), expected.error)
    carried = np.abs(log_ratio) * x.error + np.where(count > 0, first, x.error) + second
    return Rounded(value, carried + 8 * UNIT * (np.abs(value) + np.abs(gap)))


def _bounded_deviance(value: Array, gap: Bounded, x: Bounded, expected: Bounded) -> Bounded:
    """By the same slopes, and since |x log(x / expected)| is at most |value| + |gap|."""
    shares = x.as_relative + expected.as_relative
    second_order = 4 * shares**2 * (x.largest + expected.largest) if shares else 0.0
    return Bounded(value, shares + 8 * UNIT, (shares + 8 * UNIT) * gap.largest + second_order)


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
    if is_small_batch(total := updated.sum(-1)):
        before = log_gamma(alpha).sum(-1) - log_gamma(alpha.sum(-1))
        return log_gamma(updated).sum(-1) - log_gamma(total) - before - log_best_sequence(tallies)
    mean = updated / total[..., None]
    fit = tallies_fit_at(tallies, mean) + tallies_fit_at(alpha, mean)
    fit = fit + (_log_z_remainder(updated) - _log_z_remainder(alpha))
    return where(floats(tallies).any(-1), fit, 0.0)


def gamma_occam(shape: Number, rate: Number, events: Number, mean: Number) -> Number:
    """The log evidence under a Gamma prior, less the log likelihood at the posterior `mean`."""
    gain = log_gamma_remainder(shape + events) - log_gamma_remainder(shape)
    return gain - deviance(shape, rate * mean)


def log_gamma_average(shape: Number, rate: Number, events: Number, exposure: Number) -> Number:
    """The log of the mean of λ^events · exp(−λ · exposure), over λ ~ Gamma(shape, rate)."""
    if is_small_batch(after := shape + events):
        before = log_gamma(shape) - shape * log(rate)
        return log_gamma(after) - after * log(rate + exposure) - before
    mean = after / (rate + exposure)
    return events * log(mean) - exposure * mean + gamma_occam(shape, rate, events, mean)


def _log_z_remainder(alpha: Number) -> Number:
    return log_gamma_remainder(alpha).sum(-1) - log_gamma_remainder(alpha.sum(-1))
