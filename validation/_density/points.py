"""The points of one model's space at which the two models are compared."""

import numpy as np

from validation._checks.change import spread
from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._numerics.bulk import Bulk

_WIDENED = 4, 16
# Where a coordinate is a log or a log-odds, the first ones reach the edges. The rest are tails.
_MOVES = np.array([-25, -12, -3, 3, 12, 25, -1e3, 1e3, -1e6, 1e6])
_MOST_MOVED_ALONE = 30
_MOST_EDGES, _HALVINGS = 12, 36
_FROM_THE_EDGE = np.array([-1e-2, -1e-5, 1e-5, 1e-2])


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
    """Find where the density ends between one point and others, and take both sides of it."""
    ways = outside - inside
    # Those that move the fewest coordinates show one edge each.
    ways = ways[np.lexsort([np.abs(ways).max(1), np.count_nonzero(ways, axis=1)])][:_MOST_EDGES]
    shares = np.zeros(len(ways))
    for step in 0.5 ** np.arange(1, _HALVINGS + 1):
        shares += step * np.isfinite(model.log_density(inside + (shares + step)[:, None] * ways))
    along = shares * (1 + _FROM_THE_EDGE[:, None])
    return np.asarray(inside + along[..., None] * ways).reshape(-1, len(inside))
