"""Draws from the sampler and from the exact posterior, each seen through the same functions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from analytic import PointMass, Prior
from validation._core.arrays import Array, Named
from validation._references import priors

# As normal scores. Between knots this close, a CDF is linear to within 1e-4.
_KNOTS = ndtr(np.linspace(-6, 6, 301))
_NEGLIGIBLE = 1e-8


class Precision(NamedTuple):
    """How far a draw may lie from the value that it was rounded from."""

    relative: float
    absolute: float


FLOAT64 = Precision(float(np.finfo(float).eps), float(np.finfo(float).tiny))


@dataclass(frozen=True)
class Side:
    """Every array is chains × draws. The exact side is one long chain."""

    draws: Named
    coordinates: dict[str, Array]
    log_density: Array
    memberships: list[Array]  # p(component | draw), whose mean is the component's weight
    predicted: dict[str, Array]  # one more observation for each draw, if there are any
    resting: Array  # whether each chain lies on point masses throughout


def describe(posterior: Prior, draws: Named, predicted: Array | None, precision: Precision) -> Side:
    inside = {
        name: _off_the_boundary(draws[name], parameter, precision)
        for name, parameter in priors.parameters(posterior).items()
    }
    # A draw that lies on a point mass came from there, and not from a density.
    spiked = on_a_spike(posterior, draws)
    each = np.stack(
        [
            weight + leaf.logpdf(draws)
            if isinstance(leaf, PointMass)
            else np.where(spiked, -np.inf, weight + leaf.logpdf(inside))
            for weight, leaf in priors.leaves(posterior)
        ]
    )
    log_density = _log_total(each)
    return Side(
        draws,
        priors.columns(draws, 2),
        # On a flat density the last digits are rounding, and must not decide the ranks.
        log_density.round(9),
        list(np.nan_to_num(np.exp(each - log_density))) if len(each) > 1 else [],
        {} if predicted is None else priors.columns({"next y": predicted}, 2),
        np.broadcast_to(spiked, log_density.shape).all(1),
    )


def _log_total(logs: Array) -> Array:
    if len(logs) == 1:
        return logs[0]
    top = np.nan_to_num(logs.max(0), nan=0, posinf=0, neginf=0)
    return top + np.log(np.exp(logs - top).sum(0))


def on_a_spike(posterior: Prior, draws: Named) -> Array:
    return np.any([spike.logpdf(draws) == 0 for _, spike in priors.spikes(posterior)], axis=0)


def _off_the_boundary(values: Array, parameter: priors.Parameter, precision: Precision) -> Array:
    """Draws can round onto the boundary, where the density is 0 or infinite."""
    if parameter.support in ("real", "covariance"):
        return values
    top = np.inf if parameter.support == "positive" else 1 - 100 * precision.relative
    clipped = np.clip(values, max(1e-30 if top < 1 else 1e-300, 100 * precision.absolute), top)
    return clipped / clipped.sum(-1, keepdims=True) if parameter.support == "simplex" else clipped


def exact_levels(
    posterior: Prior, draws: Named, precision: Precision, rng: np.random.Generator
) -> Named:
    """The exact CDF at each coordinate, at a random place in the cell that it was rounded from.

    A sixth of Beta(20, 0.05) rounds to exactly 1, and must not count as a far tail.
    """
    cells = {
        name: np.maximum(np.abs(v) * precision.relative, precision.absolute)
        for name, v in draws.items()
    }
    levels = {}
    for name, cell in cells.items():
        low = high = _cdf(posterior, name, draws[name] - cell)
        if not np.all(cell < _NEGLIGIBLE * _finest_scale(posterior, name, draws[name])):
            high = _cdf(posterior, name, draws[name] + cell)
        levels[name] = low + rng.random(low.shape) * (high - low)
    return priors.columns(levels, 2)


def _finest_scale(posterior: Prior, name: str, draws: Array) -> Array:
    """A distance from each draw within which little mass lies; 0 if none is known."""
    sds = np.array([leaf.sd()[name] for _, leaf in priors.leaves(posterior)])
    narrowest = np.where(np.isfinite(sds), sds, 0).min(0)
    return np.minimum(narrowest, np.minimum(np.abs(draws), np.abs(1 - draws)))


def _cdf(posterior: Prior, name: str, draws: Array) -> Array:
    if priors.parameters(posterior)[name].support != "covariance":
        return posterior.cdf({name: draws})[name]
    # Each entry's CDF is an integral, so it is taken at some of the draws and interpolated.
    knots = np.quantile(draws, _KNOTS, axis=(0, 1), method="nearest")
    levels = np.zeros(draws.shape)
    for weight, spike in priors.spikes(posterior):
        levels += np.exp(weight) * spike.cdf({name: draws})[name]
    at_knots = sum(np.exp(w) * slab.cdf({name: knots})[name] for w, slab in priors.slabs(posterior))
    for index in np.ndindex(draws.shape[2:]) if np.ndim(at_knots) else ():
        entry = (..., *index)
        levels[entry] += np.interp(draws[entry], knots[entry], np.asarray(at_knots)[entry])
    return np.minimum(levels, 1)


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
