"""Put the ranks that a lattice gave into words, and into a picture."""

import numpy as np

from validation._core.arrays import Array
from validation._core.results import Ranks
from validation._numerics.lattice.cells import Cells

_BINS = 20
_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def quote_ranks(cells: Cells, order: int, counted: Array | None, whose: str) -> str:
    """The share that shows this order's error best, as in "41% lie below its median"."""
    below = cells.shares_below(_LEVELS, counted)
    if order == 1:
        options = [(below[2], 0.5, f"below {whose} median")]
    elif order == 3:
        options = [
            (share, level, f"below {whose} {level:.0%} quantile")
            for share, level in zip(below, _LEVELS, strict=True)
        ]
    else:
        options = [
            (below[3] - below[1], 0.5, f"within {whose} central 50%"),
            (1 - below[4] + below[0], 0.1, f"outside {whose} central 90%"),
        ]
    share, due, where = max(options, key=lambda o: abs(o[0] - o[1]) / np.sqrt(o[1] * (1 - o[1])))
    return f"{share:.1%} lie {where}, where {due:.0%} should"


def histogram(label: str, cells: Cells, counted: Array | None = None) -> Ranks:
    """Of the ranks, which should be uniform."""
    edges = np.linspace(0, 1, _BINS + 1)
    below = np.r_[0, cells.shares_below(edges[1:-1], counted), 1]
    heights = (np.diff(below) * _BINS).round(4).tolist()
    return Ranks(label=label, heights=heights)
