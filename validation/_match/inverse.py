"""Work free variables out from derived ones, as `z` from `theta = mu + tau * z`."""

import numpy as np

from validation._core.arrays import Array, Named, count, flatten, take
from validation._core.contracts import NamedModel

MOST_SOLVED = 200
_ITERATIONS, _HALVINGS = 30, 20
_MOST_NUMBERS = 2_000_000


@np.errstate(all="ignore")
def solve_free(model: NamedModel, known: Named) -> Named | None:
    """Give every free variable, or None if the `known` ones do not settle the rest."""
    missing = [name for name in model.shapes if name not in known]
    columns = np.flatnonzero(np.isin(model.owners, missing))
    derived = [name for name in known if name not in model.shapes]
    if not derived or len(columns) > MOST_SOLVED or model.discrete.keys() & missing:
        return None
    start = model.values(np.full((count(known), model.size), 0.1), missing)
    x, goal = np.array(model.unconstrain(start | known)), flatten({n: known[n] for n in derived})
    parts = min(len(x), 1 + goal.size * len(columns) // _MOST_NUMBERS)
    for rows in np.array_split(np.arange(len(x)), parts):
        if (solved := _newton(model, x[rows], columns, take(known, rows), derived)) is None:
            return None
        x[rows] = solved
    return {n: known[n] for n in model.shapes if n in known} | model.values(x, missing)


def _newton(
    model: NamedModel, x: Array, columns: Array, known: Named, derived: list[str]
) -> Array | None:
    goal = flatten({name: known[name] for name in derived})
    unit, steps = goal.std(0) + 1e-9 * np.abs(goal).max(0) + 1e-300, np.eye(model.size)[columns]

    def gaps(points: Array) -> Array:
        """Points × any number × the derived entries."""
        values = flatten(model.values(points.reshape(-1, model.size), derived))
        return np.asarray((values.reshape(*points.shape[:2], -1) - goal[:, None]) / unit)

    gap = gaps(x[:, None])[:, 0]
    for _ in range(_ITERATIONS):
        slopes = np.nan_to_num(gaps(x[:, None] + 1e-6 * steps) - gap[:, None]) / 1e-6
        squares = slopes @ slopes.mT
        if not (np.linalg.slogdet(squares)[0] > 0).all():
            return None
        move = -np.linalg.solve(squares, slopes @ gap[..., None])[..., 0] @ steps
        for _ in range(_HALVINGS):
            after = gaps((x + move)[:, None])[:, 0]
            if not (is_worse := ~((after**2).sum(1) <= (gap**2).sum(1) + 1e-12)).any():
                break
            move[is_worse] /= 2
        x, gap = x + move, after
        if np.abs(move).max() < 1e-6 or np.abs(gap).max() < 1e-8:
            break
    return x if np.abs(gap).max() < 1e-3 and goal.shape[1] >= len(columns) else None
