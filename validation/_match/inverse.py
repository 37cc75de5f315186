"""Work free variables out from derived ones, as `z` from `theta = mu + tau * z`."""

import numpy as np

from validation._core.arrays import Named, flatten
from validation._core.contracts import NamedModel
from validation._match.quantities import Quantity
from validation._match.sides import Side, independent_rows

_ROUNDED = 1e-3  # Draws may have been saved with few digits, each rounded by itself.


@np.errstate(all="ignore")
def solve_free(model: NamedModel, known: Named) -> Named | None:
    """Give every free variable, or None if the `known` ones do not settle the rest."""
    missing = [name for name in model.shapes if name not in known]
    if known.keys() <= model.shapes.keys() or model.discrete:
        return None
    side = Side(model, [Quantity((name,)) for name in known])
    side.rows = independent_rows(side)
    if len(side.rows) != model.size:
        return None
    x = side.reach(flatten(known) + 0.0, _ROUNDED)
    if np.isnan(x).any():
        return None
    return {name: known[name] for name in model.shapes if name in known} | model.values(x, missing)
