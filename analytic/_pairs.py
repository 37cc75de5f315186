"""The chance that one variable lies below another, by an integral over the second."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._marginals import Beta

# The integral is cut at these quantiles of the first variable, so that no piece holds a step.
LADDER = np.array([0, 1e-12, 1e-6, 1e-3, 0.1, 0.5, 0.9, 1 - 1e-3, 1 - 1e-6, 1 - 1e-12, 1])


class Point(NamedTuple):
    """The marginal of a point mass."""

    place: Array

    def cdf(self, x: Array) -> Array:
        return 1.0 * (x >= self.place)

    def quantile(self, level: Array) -> Array:
        return self.place + np.zeros(np.shape(level))


class Move(NamedTuple):
    """A rising map of a variable by some amount, and its inverse."""

    apply: Callable[[Array, Array], Array]
    undo: Callable[[Array, Array], Array]


SHIFT, STRETCH = Move(np.add, np.subtract), Move(np.multiply, np.divide)


def chance_below(first: Any, second: Any, amount: Array | float = 0.0, move: Move = SHIFT) -> Array:
    """P(first ≤ second, moved by `amount`), for independent marginals whose arrays broadcast."""
    from scipy.integrate import tanhsinh

    amount = np.asarray(amount)
    if isinstance(second, Point):
        return np.asarray(first.cdf(move.apply(second.place, amount)))
    if isinstance(first, Point):
        return np.asarray(1 - second.cdf(move.undo(first.place, amount)))

    def height(level: Array, by: Array, *arrays: Array) -> Array:
        one, other = type(first)(*arrays[: len(first)]), type(second)(*arrays[len(first) :])
        return np.asarray(one.cdf(move.apply(other.quantile(level), by)))

    arrays = np.broadcast_arrays(amount, *first, *second)
    steps = first.quantile(LADDER.reshape(-1, *[1] * arrays[0].ndim)) + np.zeros(arrays[0].shape)
    cuts = np.nan_to_num(second.cdf(move.undo(steps, amount)))
    pieces = tanhsinh(height, cuts[:-1], cuts[1:], args=tuple(arrays), atol=1e-14, maxlevel=5)
    # A piece that is a few floats wide has no node inside it. Past the last cut the height is 1.
    areas = np.where(np.diff(cuts, axis=0) > 1e-15, pieces.integral, 0.0)
    return np.asarray(np.clip(areas.sum(0) + (1 - cuts[-1]), 0, 1))


def binomial_cdf(y: Array, n: Array, chance: Beta | Point) -> Array:
    """At most k of n succeed if the chance lies below the (k + 1)th of n uniform numbers."""
    k = np.clip(np.floor(y), 0, np.maximum(n - 1, 0))
    within = chance_below(chance, Beta(k + 1, np.maximum(n - k, 1)))
    return np.where(y < 0, 0.0, np.where(y >= n, 1.0, within))


def negative_binomial_cdf(y: Array, r: Array, chance: Beta | Point) -> Array:
    within = chance_below(Beta(r, np.clip(np.floor(y), 0, 1e30) + 1), chance)
    return np.where(y < 0, 0.0, np.where(np.isposinf(y), 1.0, within))
