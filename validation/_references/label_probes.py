"""Points near a mixture's posterior, by Gibbs sweeps, since an exact draw needs the whole sum."""

import numpy as np

from analytic import LabelledPosterior
from validation._core.arrays import Array, Named, count, join, take
from validation._references import structures

_CHAINS, _FIRST_SWEEPS = 3, 12


@np.errstate(all="ignore")
def near_the_posterior(
    posterior: LabelledPosterior, points: int, rng: np.random.Generator
) -> Named:
    model, kept = structures.components(posterior), []
    size, clusters = model.given.size, model.layout.count
    for length in map(len, np.array_split(np.arange(points), _CHAINS)):
        # Components that start from a few observations each part sooner than from a share of all.
        labels = np.full(size, -1)
        seeds = rng.permutation(size)[: 2 * clusters]
        labels[seeds] = np.arange(len(seeds)) % clusters
        for sweep in range(_FIRST_SWEEPS + length):
            point = given_labels(posterior, labels, rng)
            labels = _given_parameters(posterior, point, labels.clip(0), rng)
            kept += [point] * (sweep >= _FIRST_SWEEPS)
    return join(kept)


@np.errstate(all="ignore")
def with_labels(posterior: LabelledPosterior, points: Named, rng: np.random.Generator) -> Named:
    """Give each point labels that are likely there."""
    size = structures.components(posterior).given.size
    each = (take(points, [row]) for row in range(count(points)))
    labels = [_given_parameters(posterior, point, np.zeros(size, int), rng) for point in each]
    return points | {"labels": np.reshape(labels, (-1, size)) + 0.0}


def given_labels(posterior: LabelledPosterior, labels: Array, rng: np.random.Generator) -> Named:
    """One point. An observation whose label is −1 is left out."""
    model = structures.components(posterior)
    layout, alpha = model.layout, model.layout.concentration.copy()
    each = [
        prior.update(**model.given.rows(np.flatnonzero(labels == k))).sample(1, rng)
        for k, prior in enumerate(layout.priors)
    ]
    point = {name: values[None] for name, values in join(each).items()}
    if layout.count == 1:
        return point
    entries = np.array([labels[:-1], labels[1:]] if layout.is_chain else [labels])
    np.add.at(alpha, tuple(entries[:, (entries >= 0).all(0)]), 1)
    shares = np.reshape([rng.dirichlet(row) for row in np.atleast_2d(alpha)], (1, *alpha.shape))
    return {layout.shares: shares} | point


def _given_parameters(
    posterior: LabelledPosterior, point: Named, labels: Array, rng: np.random.Generator
) -> Array:
    model = structures.components(posterior)
    if model.layout.count == 1 or not labels.size:
        return labels
    (logs,), (log_shares,) = model.log_densities(point), np.log(point[model.layout.shares])
    logs = logs + rng.gumbel(size=logs.shape)
    if not model.layout.is_chain:
        return np.asarray((logs + log_shares).argmax(1))
    for start in 0, 1:  # Every other label is independent, given those between.
        own = logs.copy()
        own[1:] += log_shares[labels[:-1]]
        own[:-1] += log_shares.T[labels[1:]]
        labels[start::2] = own[start::2].argmax(1)
    return labels
