"""Draws from the sampler and from the exact posterior, each seen through the same functions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from analytic import Prior
from validation import _exact
from validation._exact import Array, Named


@dataclass(frozen=True)
class Side:
    """Every array is chains × draws. The exact side is one long chain."""

    coordinates: dict[str, Array]
    log_density: Array
    memberships: list[Array]  # p(component | draw), whose mean is the component's weight
    predicted: dict[str, Array]  # one more observation for each draw, if there are any


def describe(posterior: Prior, draws: Named, predicted: Array | None, epsilon: float) -> Side:
    inside = {
        name: _off_the_boundary(draws[name], parameter, epsilon)
        for name, parameter in _exact.parameters(posterior).items()
    }
    each = np.stack([weight + leaf.logpdf(inside) for weight, leaf in _exact.leaves(posterior)])
    log_density = logsumexp(each, axis=0) if len(each) > 1 else each[0]
    return Side(
        _exact.columns(draws, 2),
        # On a flat density the last digits are rounding, and must not decide the ranks.
        log_density.round(9),
        list(np.exp(each - log_density)) if len(each) > 1 else [],
        {} if predicted is None else _exact.columns({"next y": predicted}, 2),
    )


def _off_the_boundary(values: Array, parameter: _exact.Parameter, epsilon: float) -> Array:
    """Draws can round onto the boundary, where the density is 0 or infinite."""
    if parameter.support == "real":
        return values
    top = np.inf if parameter.support == "positive" else 1 - 100 * epsilon
    clipped = np.clip(values, 1e-30, top)
    return clipped / clipped.sum(-1, keepdims=True) if parameter.support == "simplex" else clipped


def exact_levels(posterior: Prior, draws: Named, epsilon: float, rng: np.random.Generator) -> Named:
    """The exact CDF at each coordinate, at a random place in the cell that it was rounded from.

    A sixth of Beta(20, 0.05) rounds to exactly 1, and must not count as a far tail.
    """
    cells = {name: np.abs(v) * epsilon + np.finfo(float).tiny for name, v in draws.items()}
    low = posterior.cdf({name: draws[name] - cell for name, cell in cells.items()})
    high = posterior.cdf({name: draws[name] + cell for name, cell in cells.items()})
    levels = {n: low[n] + rng.random(low[n].shape) * (high[n] - low[n]) for n in low}
    return _exact.columns(levels, 2)


def levels_among(values: Array, reference: Array, rng: np.random.Generator) -> Array:
    """The rank of each value among exact draws, from 0 to 1, with ties broken at random."""
    ordered = np.sort(reference, axis=None)
    below, up_to = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return (below + rng.random(values.shape) * (up_to - below + 1)) / (ordered.size + 1)


def own_levels(values: Array, rng: np.random.Generator) -> Array:
    """The rank of each value among all of them, from 0 to 1, with ties broken at random."""
    shuffled = rng.permutation(values.size)
    levels = np.empty(values.size)
    levels[shuffled[values.ravel()[shuffled].argsort()]] = np.arange(0.5, values.size) / values.size
    return levels.reshape(values.shape)
