"""Statistics of the joint distribution, about which right marginals say nothing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.wording import apart
from validation._draws import summaries
from validation._draws.scores import Score, Scorer, legendre
from validation._draws.summaries import Summary

# Only the pairs that stray most can be significant, so only those have their errors worked out.
_PAIRS_SCORED = 6
_MOST_AXES = 40  # Of more than this, the widest and the narrowest are scored.
# Draws look wider than they are along the widest of many axes that were fitted to them.
_MOST_AXES_FITTED_IN_PLACE = 3


def rank_correlations(
    scorer: Scorer, exact: Summary, levels: Named, rng: np.random.Generator
) -> Iterator[Score]:
    if len(labels := list(levels)) < 2:
        return
    ours = np.stack([legendre(u, 1) for u in levels.values()])
    theirs = np.stack(
        [legendre(summaries.own_levels(v, rng)[0], 1) for v in exact.coordinates.values()]
    )
    found, expected = (v @ v.T / v.shape[1] for v in (ours.reshape(len(ours), -1), theirs))
    firsts, seconds = np.triu_indices(len(labels), 1)
    worst = np.argsort(-np.abs(found - expected)[firsts, seconds])[:_PAIRS_SCORED]
    for i, j in zip(firsts[worst], seconds[worst], strict=True):
        has, should = apart(found[i, j], expected[i, j], 2)
        pair = f"{labels[i]} and {labels[j]}"
        finding = f"The rank correlation of {pair} is {has}; {scorer.truth} {should}."
        standard = (ours[i] * ours[j] - expected[i, j]) / np.std(theirs[i] * theirs[j])
        score = scorer.centred(standard, finding, theirs.shape[1]).about(labels[i], labels[j])
        # Each stands for its share of all the pairs from which it was picked.
        yield replace(score, p_value=score.p_value * len(firsts) / len(worst))


def principal_axes(
    scorer: Scorer,
    name: str,
    labels: list[str],
    sampled: Summary,
    exact: Summary,
    rng: np.random.Generator,
) -> Iterator[Score]:
    """A shift across a narrow ridge hardly shows in any one coordinate of a vector."""
    ours, theirs = (np.stack([side.coordinates[k] for k in labels]) for side in (sampled, exact))
    centre = np.median(theirs, axis=(1, 2), keepdims=True)
    ours, theirs = ours - centre, theirs - centre
    fitted = theirs
    if len(labels) > _MOST_AXES_FITTED_IN_PLACE:
        fitted, theirs = np.array_split(theirs, [theirs.shape[2] // 4], axis=2)
    for number, axis in enumerate(_axes(fitted[:, 0]), start=1):
        if _MOST_AXES / 2 < number <= len(labels) - _MOST_AXES / 2:
            continue
        # The last digits of a matrix product could part the draws on one point mass.
        along, reference = (
            sum(w * x for w, x in zip(axis, v, strict=True)) for v in (ours, theirs)
        )
        u = summaries.levels_among(np.asarray(along), np.asarray(reference), rng)
        say = partial(_say, f"The draws of {name}", f"principal axis {number} of {len(labels)}", u)
        yield from scorer.uniform(u, 2, say, theirs[0].size, is_location=True)


def _say(subject: str, axis: str, u: Array, order: int, is_high: bool) -> str:
    if order == 1:
        return f"{subject} are shifted along {axis}: {np.mean(u < 0.5):.1%} lie below its median."
    outside = f"{np.mean(np.abs(u - 0.5) > 0.25):.1%} lie outside its quartiles, and not 50%"
    return f"{subject} are too {'wide' if is_high else 'narrow'} along {axis}: {outside}."


def _axes(centred: Array) -> Array:
    """The widest comes first. The outermost tenth is left out, since it may have no variance."""
    units = np.quantile(np.abs(centred), 0.9, axis=1, method="lower", keepdims=True)
    if not np.all((units > 0) & np.isfinite(units)):
        return np.empty((0, len(centred)))
    reach = np.abs(centred / units).max(0)
    inner = (centred / units)[:, np.argsort(reach)[: len(reach) * 9 // 10]]
    if not np.isfinite(inner).all():
        return np.empty((0, len(centred)))
    return np.linalg.svd(inner.T, full_matrices=False)[2] / units.T
