"""The Gauss-Lobatto rule on boxes, and the polynomials that pass through its nodes.

Its nodes include the corners, so a cliff anywhere in a box lies between two of them.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.polynomial import legendre

from analytic._inputs import Array

ORDER = 13
_LAST = legendre.Legendre.basis(ORDER - 1)
_SIGNED_NODES = np.r_[-1, np.sort(_LAST.deriv().roots().real), 1]
NODES = (_SIGNED_NODES + 1) / 2
WEIGHTS = 1 / (ORDER * (ORDER - 1) * _LAST(_SIGNED_NODES) ** 2)
_TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(_SIGNED_NODES, ORDER - 1))


@dataclass(frozen=True)
class Boxes:
    """`low` and `high` are boxes × axes. `logs` has the log density at every node of each box."""

    low: Array
    high: Array
    logs: Array

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Array | slice) -> "Boxes":
        return Boxes(self.low[index], self.high[index], self.logs[index])

    def __add__(self, other: "Boxes") -> "Boxes":
        pairs = (self.low, other.low), (self.high, other.high), (self.logs, other.logs)
        return Boxes(*map(np.concatenate, pairs))

    @property
    def widths(self) -> Array:
        return self.high - self.low

    @cached_property
    def tops(self) -> Array:
        return np.fmax.reduce(self.logs.reshape(len(self), -1), axis=1, initial=-np.inf)


def mesh(low: Array, high: Array) -> list[Array]:
    """The nodes along each axis, shaped so that they broadcast to boxes × nodes × nodes × …"""
    axes = low.shape[1]
    along = low[..., None] * (1 - NODES) + high[..., None] * NODES
    return [
        along[:, k].reshape(len(low), *(ORDER if j == k else 1 for j in range(axes)))
        for k in range(axes)
    ]


def node_weights(axes: int) -> Array:
    return np.ravel(reduce(np.multiply.outer, [WEIGHTS] * axes, 1.0))


def lines(values: Array, axis: int) -> Array:
    """Turn boxes × nodes… × columns into boxes × the nodes of one axis × the rest × columns."""
    return np.moveaxis(values, 1 + axis, 1).reshape(len(values), ORDER, -1, values.shape[-1])


def roughness(along: Array) -> Array:
    """Estimate the error of any integral along each of these `lines`, by its last coefficients.

    A quarter of them covers a cliff. Where they fall quickly, the next ones are smaller still.
    """
    sizes = np.abs(_TO_COEFFICIENTS[[-6, -5, -2, -1]] @ along.reshape(len(along), ORDER, -1))
    earlier, last = sizes[:, 0] + sizes[:, 1], sizes[:, 2] + sizes[:, 3]
    share = np.fmin(0.25, np.fmax(0.02, last / earlier))
    return (share * last).reshape(len(along), *along.shape[2:])


def interpolate(values: Array, places: Array) -> Array:
    """Evaluate one box's polynomial at points × axes, each from 0 to 1."""
    bases = legendre.legvander(2 * places.T - 1, ORDER - 1) @ _TO_COEFFICIENTS
    found = bases[0] @ values.reshape(ORDER, -1)
    for basis in bases[1:]:
        found = (basis[:, None] @ found.reshape(len(places), ORDER, -1))[:, 0]
    return found[:, 0]


def integral_up_to(values: Array, places: Array) -> Array:
    """Integrate the polynomial through `values` from 0 to each place."""
    return legendre.legval(2 * places - 1, legendre.legint(_TO_COEFFICIENTS @ values, lbnd=-1)) / 2
