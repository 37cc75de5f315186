"""Turn weighted draws into plain ones.

Resampling would repeat draws, and hide how few there are. Keeping each draw with a probability
in proportion to its weight repeats none, so the usual statistics and their errors hold.
"""

import zlib

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array, Named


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
        np.atleast_2d(inputs.numbers(field, given)),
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
    # Code often writes −1e300 for the log of nothing.
    return np.where(np.exp(logs - logs.max(1, keepdims=True)) > 0, logs, -np.inf)


def unweighted(draws: Named, log_weights: Array | None, seed: int) -> list[Named]:
    """Each chain's draws that are kept, in their order."""
    chains = [dict(zip(draws, each, strict=True)) for each in zip(*draws.values(), strict=True)]
    if log_weights is None:
        return chains
    kept = [
        _lots(chain, [seed, 0]) < np.exp(logs - logs.max())
        for chain, logs in zip(chains, log_weights, strict=True)
    ]
    counted = np.array(kept) & (log_weights > -np.inf)
    return [_taken(chain, rows) for chain, rows in zip(chains, counted, strict=True)]


def stacked(chains: list[Named], seed: int) -> Named:
    """Longer chains lose draws at random, until all are as long as the shortest."""
    lots = [_lots(chain, [seed, 1]) for chain in chains]
    rows = [np.sort(each.argsort()[: min(map(len, lots))]) for each in lots]
    kept = [_taken(chain, each) for chain, each in zip(chains, rows, strict=True)]
    return {name: np.stack([chain[name] for chain in kept]) for name in chains[0]}


def _lots(chain: Named, seed: list[int]) -> Array:
    """Low for a draw that is to be kept. No fault may be thinned away.

    So a NaN has the lowest, and chains that are copies get the same lots and stay copies.
    """
    values = np.hstack([each.reshape(len(each), -1) for each in chain.values()])
    lots = np.random.default_rng([*seed, zlib.crc32(values.tobytes())]).random(len(values))
    return np.where(np.isfinite(values).all(1), lots, -1.0)


def _taken(chain: Named, rows: Array) -> Named:
    return {name: values[rows] for name, values in chain.items()}
