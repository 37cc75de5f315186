"""Invert a marginal CDF that is costly, in few calls that each serve every coordinate."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from analytic._inputs import Array
from analytic._structured.conditional import Variable, Whole
from analytic._structured.hyperprior import Span

_WORDS = {"positive": Span(0, np.inf), "unit": Span(0, 1), "simplex": Span(0, 1)}
_MOST_WIDENINGS = 12
_TINY = 1e-300


def ends(variable: Variable) -> Span:
    """The range of one coordinate."""
    if isinstance(variable.support, tuple):
        return Span(*variable.support)
    return _WORDS.get(variable.support, Span(-np.inf, np.inf))


def invert(cdf: Callable[[Array], Array], levels: Array, variable: Variable, draws: Array) -> Array:
    """The result is levels × the variable's shape. Some `draws` say where to start."""
    span = ends(variable)
    wanted = np.multiply.outer(levels, np.ones(variable.shape))
    if isinstance(variable.support, Whole):
        values = np.arange(span.low, span.high)
        return span.low + (
            cdf(np.multiply.outer(values, np.ones(variable.shape)))[:, None] < wanted
        ).sum(0)
    is_settled, settled = wanted % 1 == 0, np.where(wanted == 0, span.low, span.high)
    if not span.ends:  # A coefficient that may be left out has a point mass at 0.
        below, at = cdf(np.multiply.outer([-_TINY, 0], np.ones(variable.shape)))
        on_zero = (below < wanted) & (wanted <= at) & ~is_settled
        is_settled, settled = is_settled | on_zero, np.where(on_zero, 0.0, settled)
    wanted = np.where(is_settled, 0.5, wanted)

    def miss(u: Array) -> Array:
        # In normal scores most CDFs are nearly straight.
        found = ndtri(cdf(span.from_line(u)).clip(_TINY, 1 - 1e-16)) - ndtri(wanted)
        return np.where(is_settled, 0.0, found)

    low, high = _bracket(
        miss,
        levels,
        span.to_line(draws).clip(-700 if span.ends else -np.inf, 700 if span.ends else np.inf),
    )
    return np.where(is_settled, settled, span.from_line(_root(miss, low, high)))


def _bracket(miss: Callable[[Array], Array], levels: Array, draws: Array) -> tuple[Array, Array]:
    low, high = (np.quantile(draws, (levels + shift).clip(0, 1), axis=0) for shift in (-0.1, 0.1))
    step = np.where(high > low, high - low, np.ptp(draws, axis=0))
    step = np.where(step > 0, step, 1.0)
    for widening in range(_MOST_WIDENINGS):
        is_above, is_below = miss(low) > 0, miss(high) < 0
        if not (is_above | is_below).any():
            break
        low, high, step = (
            low - is_above * step,
            high + is_below * step,
            step * 4.0 ** (1 + widening),
        )
    return low, high


def _root(miss: Callable[[Array], Array], low: Array, high: Array) -> Array:
    from scipy.optimize.elementwise import find_root

    latest = (low + high) / 2

    def of_some(u: Array, index: Array) -> Array:
        latest.flat[index] = u
        return miss(latest).ravel()[index]

    tolerances = {"fatol": 2e-7, "xrtol": 1e-13}
    found = find_root(
        of_some, (low.ravel(), high.ravel()), args=(np.arange(low.size),), tolerances=tolerances
    )
    return np.asarray(found.x.reshape(low.shape))
