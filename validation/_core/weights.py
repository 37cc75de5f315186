"""Turn weighted draws into plain ones, and chains of unequal length into one array.

Resampling would repeat draws, and hide how few there are. Keeping each draw with a probability
in proportion to its weight repeats none, so the usual statistics and their errors hold.
"""

import zlib

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array, Named, count, join, take

# A chain's heaviest draw is always kept, which is a bias unless this many others are.
_FEWEST_KEPT = 50
# A chain is filled up with repeats if it has this share of the longest one's draws.
_NEARLY_AS_LONG = 0.75


def read_weights(
    weights: ArrayLike | None, log_weights: ArrayLike | None, draws: Named
) -> Array | None:
    """Return the logs of the weights, as chains × draws."""
    if weights is None and log_weights is None:
        return None
    if weights is not None and log_weights is not None:
        raise InputError("weights", "give these or log_weights, not both")
    field, given = ("log_weights", log_weights) if weights is None else ("weights", weights)
    values = np.atleast_2d(inputs.numbers(field, given))
    shape = next(iter(draws.values())).shape[:2]
    if values.shape != shape:
        raise InputError(field, f"have shape {values.shape}, but the draws are {shape}")
    with np.errstate(all="ignore"):
        logs = values if weights is None else np.log(values)
    if not (logs < np.inf).all():
        faults = "NaN or infinite" if weights is None else "NaN, infinite or negative"
        raise InputError(field, f"must not be {faults}")
    if np.isneginf(logs).all(1).any():
        raise InputError(field, "give no weight at all to one of the chains")
    # Code often writes −1e300 for the log of nothing.
    return np.where(np.exp(logs - logs.max(1, keepdims=True)) > 0, logs, -np.inf)


def unweighted(draws: Named, log_weights: Array | None, seed: int) -> list[Named]:
    """Each chain's draws that are kept, in their order."""
    chains = [dict(zip(draws, each, strict=True)) for each in zip(*draws.values(), strict=True)]
    if log_weights is None:
        return chains
    lots = np.array([_lots(chain, [seed, 0]) for chain in chains])
    kept = (lots < _chances(log_weights)) & (log_weights > -np.inf)
    return [take(chain, rows) for chain, rows in zip(chains, kept, strict=True)]


def effective_size(log_weights: Array) -> float:
    """Kish's: the number of equal weights that would give a mean the same variance."""
    chances = _chances(log_weights)
    return float(chances.sum() ** 2 / np.sum(chances**2))


def _chances(log_weights: Array) -> Array:
    """Each draw's chance of being kept. Runs may differ by a constant, so each is scaled apart."""
    own = np.exp(log_weights - log_weights.max(1, keepdims=True))
    is_even = own.sum(1, keepdims=True) >= _FEWEST_KEPT
    return np.where(is_even, own, np.exp(log_weights - log_weights.max()))


def stacked(chains: list[Named], seed: int) -> Named:
    """Chains × draws, with every draw in it, so that no fault is lost.

    Chains of about one length stay apart. The shorter ones repeat some draws where they stand, as
    after a rejected step, which their autocorrelation shows. Others are joined end to end.
    """
    lengths = [count(chain) for chain in chains]
    if _are_joined(lengths):
        return {name: values[None] for name, values in join(chains).items()}
    filled = [_filled(chain, max(lengths), seed) for chain in chains]
    return {name: np.stack([chain[name] for chain in filled]) for name in chains[0]}


def stacking_note(chains: list[Named]) -> str:
    """What `stacked` does to these chains. It is empty if they are of one length."""
    lengths = [count(chain) for chain in chains]
    if min(lengths) == max(lengths):
        return ""
    start = f"The {len(chains):,} chains have {min(lengths):,} to {max(lengths):,} draws, so"
    if _are_joined(lengths):
        return f"{start} they were joined end to end as one."
    return f"{start} the shorter ones repeat some of theirs. That adds no effective draws."


def _are_joined(lengths: list[int]) -> bool:
    shortest, longest = min(lengths), max(lengths)
    return shortest < longest and shortest < max(_NEARLY_AS_LONG * longest, _FEWEST_KEPT)


def _filled(chain: Named, length: int, seed: int) -> Named:
    if count(chain) == length:
        return chain
    repeated = np.argsort(-_lots(chain, [seed, 1]))[: length - count(chain)]
    return take(chain, np.sort(np.concatenate([np.arange(count(chain)), repeated])))


def _lots(chain: Named, seed: list[int]) -> Array:
    """A draw with a low lot is kept. No fault may be thinned away.

    So a NaN has the lowest, and chains that are copies get the same lots and stay copies.
    """
    values = np.hstack([each.reshape(len(each), -1) for each in chain.values()])
    lots = np.random.default_rng([*seed, zlib.crc32(values.tobytes())]).random(len(values))
    return np.where(np.isfinite(values).all(1), lots, -1.0)
