"""The quantiles of one more observation, by a search along its CDF."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from analytic import _keys
from analytic._inputs import Array, Named, Shape
from analytic._marginals import invert_cdf

if TYPE_CHECKING:
    from analytic._family import Family

_LARGEST_WHOLE = 2.0**52


def observation_quantiles(
    cdf: Callable[[Array], Array], q: ArrayLike, family: "Family", design: Named, batch: Shape
) -> Array:
    each = np.ones(batch + family._observation_shape)
    levels = np.multiply.outer(_keys.PROBABILITY.read("q", q), each)
    if family._is_discrete:
        return _least_count(cdf, levels, family._most_observed(design) * np.ones(levels.shape))[()]
    least = 0.0 if family._y.valid.least >= 0 else -np.inf
    ends = ({"y": np.full(levels.shape, end)} for end in (least, np.inf))
    return invert_cdf(lambda at: {"y": cdf(at["y"])}, {"y": levels}, *ends)["y"][()]


def _least_count(cdf: Callable[[Array], Array], levels: Array, most: Array) -> Array:
    # A CDF that is just at the level may have been rounded to below it.
    wanted = levels - 1e-10 * np.minimum(levels, 1e3 * (1 - levels))
    low, high = np.full(levels.shape, -1.0), np.where(levels < 1, most, 0).clip(0, _LARGEST_WHOLE)
    while (is_open := high - low > 1).any():
        # Most counts are small, so a wide bracket is cut near its lower end.
        middle = np.floor(np.minimum((low + high) / 2, (low + 2) * 8))
        is_enough = (cdf(middle) >= wanted) & is_open
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return np.where((levels == 1) | (high == _LARGEST_WHOLE), most, high)
