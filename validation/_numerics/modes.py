"""A short search for a heavy mode that no draw visits."""

import numpy as np
from scipy.special import expit

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._numerics.bulk import climb, find_bulk, gradient_of, heights_at, ordinary_points
from validation._numerics.lattice.geometry import Normal

_STARTS, _ITERATIONS = 8, 40
_HEAVY = 0.02
_VALLEY = 3  # The density must dip this many nats between a mode and the draws.
_WAY = np.linspace(0, 1, 21)[:, None]
_NEAREST = 5


def find_missed_mode(
    model: NamedModel, x: Array, logs: Array, rng: np.random.Generator
) -> tuple[Array, float] | None:
    """Give the mode, and a rough share of the mass for it."""
    normal, gradient = Normal(x), gradient_of(model, x[0])[0]

    def is_cut_off(point: Array, others: Array) -> bool:
        offsets = others - point
        nearest = offsets[np.argsort((offsets * normal.tighten(offsets)).sum(1))[:_NEAREST]]
        ways = heights_at(model, (point + nearest[:, None] * _WAY).reshape(-1, len(point)))
        ways = ways.reshape(len(nearest), -1)
        return bool((ways.min(1) < np.minimum(ways[:, 0], ways[:, -1]) - _VALLEY).all())

    # A draw's own climb may end far from all the draws, as it does down a funnel.
    home = np.array(climb(model, gradient, x[logs.argmax()], normal.root, 2 * _ITERATIONS))
    known = np.vstack([x[logs >= np.median(logs)][:: 1 + len(x) // 2000], home])
    visited = logs.mean() + x.shape[1] / 2 + _log_volume(normal.root)
    for start in _starts(model, normal.mean, rng):
        end = climb(model, gradient, start, normal.root, _ITERATIONS)[-1]
        if not is_cut_off(end, known):
            continue
        bulk = find_bulk(model, end[None], rng)
        if bulk.root is not None and is_cut_off(bulk.centre, known):
            mass = heights_at(model, bulk.centre[None])[0] + _log_volume(bulk.root)
            if (share := float(expit(mass - visited))) > _HEAVY:
                return bulk.centre, share
        known = np.vstack([known, end])
    return None


def _starts(model: NamedModel, centre: Array, rng: np.random.Generator) -> Array:
    """Mirror images, swapped labels, draws from the prior, and points such as samplers take."""
    swapped = np.concatenate([centre[model.owners == name][::-1] for name in model.widths])
    others = ordinary_points(model, rng)[::-1]
    starts = np.vstack([-centre, swapped, others[: _STARTS - 3], others[-1:]])
    return np.asarray(starts[np.isfinite(heights_at(model, starts))])


def _log_volume(root: Array) -> float:
    return float(np.linalg.slogdet(root)[1] if root.ndim == 2 else np.log(root).sum())
