"""Find where a reference's support ends, so that a model is tried on both sides of each edge."""

import numpy as np

from validation._checks.change import ChangeOfVariables
from validation._core.arrays import Array

_SECTIONS, _ROUNDS = 8, 12
# These are shares of the way back to the posterior's bulk. The plainest to report comes first.
_DISTANCES = np.array([0.1, 1e-2, 1e-4, 1e-8])
_MOST_SLANTING = 4
_LAST_DIGITS = 1e-12


def beside_the_edges(change: ChangeOfVariables, inside: Array, outside: Array) -> Array:
    """Give points of the model's space, from one `inside` the support and some `outside` it.

    One coordinate moves at a time, or one group's right edge would hide another's wrong one.
    """

    def is_outside(x: Array) -> Array:
        return np.isneginf(change.reference.log_joint(change.point(x)))

    along_axes = [np.diag(end - inside) for end in (outside.min(0), outside.max(0))]
    ways = np.vstack([*along_axes, outside[:_MOST_SLANTING] - inside])
    ways = np.unique(ways[is_outside(inside + ways)], axis=0)
    shares = np.zeros(len(ways))
    for step in float(_SECTIONS) ** -np.arange(1, _ROUNDS + 1):
        tried = shares[:, None] + step * np.arange(1, _SECTIONS)
        beyond = is_outside((inside + tried[..., None] * ways[:, None]).reshape(-1, len(inside)))
        shares += step * (~beyond).reshape(tried.shape).cumprod(1).sum(1)
    edges = inside + shares[:, None] * ways
    # No point may be so near that rounding decides on which side it lies.
    least = _LAST_DIGITS * np.abs(edges).max(1) / np.abs(ways).max(1) + 2 * step
    steps = np.maximum(_DISTANCES[:, None] * shares, least)[..., None] * ways
    return np.concatenate([edges + steps, edges - steps]).reshape(-1, len(inside))
