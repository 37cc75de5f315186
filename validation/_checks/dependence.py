"""Statistics of the joint distribution, about which right marginals say nothing."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from validation._checks import summaries
from validation._checks.scores import Score, Scorer, legendre
from validation._checks.summaries import Summary
from validation._core.arrays import Array, Named

# All pairs among this many coordinates are tested, and neighbours beyond.
_COORDINATES_IN_PAIRS = 20


def rank_correlations(
    scorer: Scorer, exact: Summary, levels: Named, rng: np.random.Generator
) -> Iterator[Score]:
    if len(levels) < 2:
        return
    size = exact.log_density.size
    ours = {label: legendre(u, 1) for label, u in levels.items()}
    theirs = {
        label: legendre(summaries.own_levels(v, rng), 1) for label, v in exact.coordinates.items()
    }
    for (i, a), (j, b) in combinations(enumerate(levels), 2):
        if j < _COORDINATES_IN_PAIRS or j == i + 1:
            product, reference = ours[a] * ours[b], theirs[a] * theirs[b]
            finding = (
                f"The rank correlation of {a} and {b} is {product.mean():.2f}; "
                f"{scorer.truth} {reference.mean():.2f}."
            )
            standard = (product - reference.mean()) / reference.std()
            yield scorer.centred(standard, (finding, finding), size)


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
    for number, axis in enumerate(_axes(theirs[:, 0]), start=1):
        # The last digits of a matrix product could part the draws on one point mass.
        along, reference = (
            sum(w * x for w, x in zip(axis, v, strict=True)) for v in (ours, theirs)
        )
        place = f"along principal axis {number} of {len(labels)}"
        shifted = f"The draws of {name} are shifted {place}."
        spread = [f"The draws of {name} are too {word} {place}." for word in ("narrow", "wide")]
        u = summaries.levels_among(np.asarray(along), np.asarray(reference), rng)
        yield from scorer.uniform(u, [(shifted, shifted), (spread[0], spread[1])], theirs[0].size)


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
