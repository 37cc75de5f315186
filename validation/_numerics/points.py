"""The points of a model's space at which it is worth comparing with another."""

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._numerics.bulk import Bulk

_SPREAD = np.array([-12.0, -6.0, -2.0, -0.5, 0.3, 1.0, 3.0, 7.0, 12.0])
_WIDENED = 4, 16
# Where a coordinate is a log or a log-odds, the first ones reach the edges. The rest are tails.
_MOVES = np.array([-25, -12, -3, 3, 12, 25, -1e3, 1e3, -1e6, 1e6])
_MOST_MOVED_ALONE = 30
_SECTIONS, _ROUNDS = 8, 12
# These are shares of the way from an edge to the bulk. The plainest to report comes first.
_FROM_THE_EDGE = np.array([0.1, 1e-2, 1e-4, 1e-8])
_MOST_SLANTING = 4
_MOST_NUMBERS = 500_000  # The ways to the edges hold no more, which serves 500 groups.
_LAST_DIGITS = 1e-12


def spread(size: int, rng: np.random.Generator) -> Array:
    """Points from all over a model's space, and from the unit cube in case it has no transform."""
    far = np.multiply.outer(_SPREAD, rng.uniform(0.5, 1, size))
    mixed = far * rng.choice([-1, 1], far.shape)
    return np.vstack([far, mixed if size > 1 else far[:0], rng.uniform(0, 1, (2, size))])


def with_valid_integers(model: NamedModel, x: Array, rng: np.random.Generator) -> Array:
    """A discrete variable may be an index, so it gets values that it can take."""
    x = x.copy()
    for name, choices in model.discrete.items():
        x[:, model.owners == name] = rng.choice(choices or range(2), (len(x), model.widths[name]))
    return x


def near_points(bulk: Bulk, ordinary: Array) -> Array:
    """A right model can take these values without trouble."""
    wider = bulk.centre + _WIDENED[0] * (bulk.draws[:6] - bulk.centre)
    return np.vstack([wider, ordinary])


def far_points(model: NamedModel, bulk: Bulk, rng: np.random.Generator) -> Array:
    """The tails: all the variables together, and each alone while the rest stay in the bulk."""
    names = [name for name, width in model.widths.items() if width]
    groups = np.array_split(names, min(len(names), _MOST_MOVED_ALONE))
    masks = np.array([np.isin(model.owners, group) for group in groups])
    moves = _MOVES[:, None, None] * masks * rng.uniform(0.7, 1, (len(_MOVES), 1, model.size))
    wider = _WIDENED[1] * (bulk.draws[-4:] - bulk.centre)
    far = np.vstack([bulk.centre + wider, bulk.path, bulk.draws[0] + moves.reshape(-1, model.size)])
    return np.vstack([far, spread(model.size, rng)])


def beside_the_edges(model: NamedModel, inside: Array, outside: Array) -> Array:
    """Find where the density ends between one point and others, and take both sides of it.

    One coordinate moves at a time, or one group's right edge would hide another's wrong one.
    """

    def is_outside(x: Array) -> Array:
        return ~np.isfinite(model.log_density(x)) if len(x) else np.zeros(0, bool)

    slanting = outside - inside
    reach = np.concatenate([slanting.min(0), slanting.max(0)])
    chosen = np.flatnonzero(reach)
    chosen = chosen[:: 1 + len(chosen) * model.size // (_MOST_NUMBERS + 1)]
    along_axes = reach[chosen, None] * (chosen[:, None] % model.size == np.arange(model.size))
    ways = np.vstack([along_axes, slanting[:_MOST_SLANTING]])
    ways = np.unique(ways[is_outside(inside + ways)], axis=0)
    shares = np.zeros(len(ways))
    for step in float(_SECTIONS) ** -np.arange(1, _ROUNDS + 1):
        tried = shares[:, None] + step * np.arange(1, _SECTIONS)
        beyond = is_outside((inside + tried[..., None] * ways[:, None]).reshape(-1, model.size))
        shares += step * (~beyond).reshape(tried.shape).cumprod(1).sum(1)
    edges = inside + shares[:, None] * ways
    # No point may be so near that rounding decides on which side it lies.
    least = _LAST_DIGITS * np.abs(edges).max(1) / np.abs(ways).max(1) + 2 * step
    steps = np.maximum(_FROM_THE_EDGE[:, None] * shares, least)[..., None] * ways
    return np.concatenate([edges + steps, edges - steps]).reshape(-1, model.size)
