"""Turn weighted draws into plain ones.

Resampling would repeat draws, and hide how few there are. Keeping each draw with a probability
in proportion to its weight repeats none, so the usual statistics and their errors hold.
"""

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation import _exact
from validation._exact import Array, Named


def read_weights(
    weights: ArrayLike | None, log_weights: ArrayLike | None, draws: Named
) -> Array | None:
    """Logs, as chains × draws."""
    if weights is None and log_weights is None:
        return None
    if weights is not None and log_weights is not None:
        raise InputError("weights", "give these or log_weights, not both")
    field, given = ("log_weights", log_weights) if weights is None else ("weights", weights)
    values, shape = (
        np.atleast_2d(_exact.numbers(field, given)),
        next(iter(draws.values())).shape[:2],
    )
    if values.shape != shape:
        raise InputError(field, f"have shape {values.shape}, but the draws are {shape}")
    with np.errstate(all="ignore"):
        logs = values if weights is None else np.log(values)
    if not (logs < np.inf).all():
        problem = "must not be NaN or infinite" + ", or negative" * (weights is not None)
        raise InputError(field, problem)
    if np.isneginf(logs).all(1).any():
        raise InputError(field, "give no weight at all to one of the chains")
    return logs


def unweighted(draws: Named, log_weights: Array | None, rng: np.random.Generator) -> list[Named]:
    """Each chain's draws that are kept, in their order."""
    chains, length = next(iter(draws.values())).shape[:2]
    kept = np.ones((chains, length), dtype=bool)
    if log_weights is not None:
        kept = rng.random(kept.shape) < np.exp(log_weights - log_weights.max(1, keepdims=True))
    return [{name: values[c, kept[c]] for name, values in draws.items()} for c in range(chains)]


def stacked(chains: list[Named], rng: np.random.Generator) -> Named:
    """Longer chains lose draws at random, until all are as long as the shortest."""
    lengths = [len(next(iter(chain.values()))) for chain in chains]
    ranks = []
    for chain, length in zip(chains, lengths, strict=True):
        # A NaN must not be lost on the way.
        finite = np.all([np.isfinite(v).reshape(length, -1).all(1) for v in chain.values()], 0)
        ranks.append(np.sort((rng.random(length) + finite).argsort()[: min(lengths)]))
    pairs = list(zip(chains, ranks, strict=True))
    return {name: np.stack([chain[name][kept] for chain, kept in pairs]) for name in chains[0]}
