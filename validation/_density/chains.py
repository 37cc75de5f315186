"""Short Hamiltonian chains, to find the mass of a posterior that no normal describes.

They never show a difference that the densities do not. They only say which points are typical.
"""

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._numerics.bulk import (
    Bulk,
    Gradient,
    diagonal_root,
    gradient_of,
    heights_at,
    times,
)

_STAGES, _ITERATIONS, _LEAPS = 6, 25, 8  # The axes are set afresh for each stage but the last two.
_THINNING = 12
_OTHER_STARTS = 8
_MIXED = 0.3  # Each chain must spread over this share of what they all do.
_MOST_WITHOUT_A_GRADIENT = 40


def run_chains(
    model: NamedModel, bulk: Bulk, starts: Array, rng: np.random.Generator
) -> tuple[Bulk, bool]:
    """Give the bulk that the chains found, and whether they mixed."""
    gradient, has_gradient = gradient_of(model, bulk.centre)
    if not has_gradient and model.size > _MOST_WITHOUT_A_GRADIENT:
        return bulk, False
    x = np.vstack([bulk.draws[-16:], rng.permutation(starts)[:_OTHER_STARTS]])
    x = x[np.isfinite(heights_at(model, x))]
    root = (
        diagonal_root(model, bulk.centre, np.ones(model.size), rng)
        if bulk.root is None
        else bulk.root
    )
    steps, visited = np.full(len(x), 0.1), []
    for stage in range(_STAGES):
        for _ in range(_ITERATIONS):
            x, is_accepted = _move(model, gradient, x, root, steps, rng)
            steps = steps * np.where(is_accepted, 1.15, 0.6)
            visited.append(x)
        if stage < _STAGES - 2:
            x, steps = _without_stragglers(model, x, steps, rng)
            root = _rescaled(root, np.vstack(visited[-_ITERATIONS // 2 :]))
    kept = np.array(visited[-2 * _ITERATIONS :])
    shares = np.median(kept.std(0), 0) / _spread(kept.reshape(-1, model.size))
    draws = rng.permutation(kept[::-_THINNING].reshape(-1, model.size))
    # Heights differ widely in a funnel, so the lowest draw marks the edge of the bulk.
    found = Bulk(np.median(draws, 0), draws, draws[:0], heights_at(model, draws).min(), True)
    return found, bool(shares.min() > _MIXED)


def _move(
    model: NamedModel,
    gradient: Gradient,
    x: Array,
    root: Array,
    steps: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    step = (steps * rng.uniform(0.5, 1, len(x)))[:, None]
    momentum = rng.normal(size=x.shape)
    energy, there = (momentum**2).sum(1) / 2 - heights_at(model, x), x
    for leap in range(_LEAPS + 1):
        is_an_end = leap in (0, _LEAPS)
        momentum = momentum + step / (1 + is_an_end) * np.nan_to_num(times(root.T, gradient(there)))
        if leap < _LEAPS:
            there = np.nan_to_num(there + step * times(root, momentum))
    gain = energy - (momentum**2).sum(1) / 2 + heights_at(model, there)
    is_accepted = np.log(rng.random(len(x))) < gain
    return np.where(is_accepted[:, None], there, x), is_accepted


def _without_stragglers(
    model: NamedModel, x: Array, steps: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A chain that is still far below the rest, or all but stuck, takes another's place."""
    heights = heights_at(model, x)
    is_astray = heights < np.median(heights) - 20 - 5 * model.size
    is_astray |= steps < np.median(steps) / 30
    rows = np.arange(len(x))
    rows[is_astray] = rng.choice(rows[~is_astray], is_astray.sum())
    return x[rows], steps[rows]


def _rescaled(root: Array, points: Array) -> Array:
    """Keep the axes' directions, and make each as long as the points are spread along it."""
    along = np.linalg.solve(root, points.T).T if root.ndim == 2 else points / root
    return np.asarray(root * _spread(along).clip(1e-3))


def _spread(points: Array) -> Array:
    return np.asarray(np.subtract(*np.quantile(points, [0.84, 0.16], axis=0)) / 2)
