"""A hierarchy's Jacobian is triangular: a group needs its own coordinate, and a few shared ones.

Its determinant is then the product of its diagonal, and one derivative gives a whole tier of that.
"""

from typing import NamedTuple

import numpy as np

from validation._core.arrays import Array

_MOST_TIERS = 8


class Tier(NamedTuple):
    """Each entry depends on its own column, and otherwise only on those of earlier tiers."""

    entries: Array
    columns: Array


def find_tiers(touches: Array) -> list[Tier] | None:
    """`touches` is square, and marks the columns on which each entry depends."""
    tiers: list[Tier] = []
    is_open = np.ones(len(touches), bool)
    while is_open.any():
        left = touches & is_open
        entries = np.flatnonzero(left.sum(1) == 1)
        columns = left[entries].argmax(1)
        if len(tiers) == _MOST_TIERS or not 0 < len(entries) == len(np.unique(columns)):
            return None
        tiers.append(Tier(entries, columns))
        is_open[columns] = False
    return tiers
