"""What happens to chains on their way to a user: layouts, rounding, and faults in one part."""

from collections.abc import Callable

import numpy as np

from benchmarks.chains import Rng
from validation._core.arrays import Array

# Each takes chains × draws × shape, and gives what the user would hold.
Habit = Callable[[Array, Rng], Array]


def interleaved(draws: Array, rng: Rng) -> Array:
    """This is the order of emcee's `get_chain(flat=True)`."""
    return draws.swapaxes(0, 1).reshape(1, -1, *draws.shape[2:])


def transposed(draws: Array, rng: Rng) -> Array:
    """This is the order of emcee's `get_chain()`."""
    return draws.swapaxes(0, 1)


def resampled(draws: Array, rng: Rng) -> Array:
    flat = draws.reshape(-1, *draws.shape[2:])
    return flat[rng.integers(len(flat), size=draws.shape[:2])]


def to_digits(digits: int) -> Habit:
    return lambda draws, rng: np.char.mod(f"%.{digits}g", draws).astype(float)


def to_decimals(decimals: int) -> Habit:
    return lambda draws, rng: draws.round(decimals)


def to_bits(dtype: str) -> Habit:
    return lambda draws, rng: draws.astype(dtype).astype(float)


def one_chain(shift: float = 0.0, scale: float = 1.0) -> Habit:
    """The shift is in sds, and the scale is about the mean."""

    def spoil(draws: Array, rng: Rng) -> Array:
        spoilt, chain, mean = draws.copy(), rng.integers(len(draws)), draws.mean()
        spoilt[chain] = mean + scale * (draws[chain] - mean) + shift * draws.std()
        return spoilt

    return spoil


def with_warm_up(draws: Array, rng: Rng) -> Array:
    """Every chain starts 3 sds out, on either side, and settles over its first tenth."""
    decay = np.exp(-np.arange(draws.shape[1]) / (draws.shape[1] / 20))
    starts = 3 * draws.std() * rng.choice([-1, 1], (len(draws), 1))
    return draws + decay * (starts + draws.mean() - draws)


def clipped(draws: Array, rng: Rng) -> Array:
    return draws.clip(*np.quantile(draws, [0.005, 0.995]))


def with_a_copied_coordinate(draws: Array, rng: Rng) -> Array:
    spoilt, (source, copy) = draws.copy(), rng.choice(draws.shape[-1], 2, replace=False)
    spoilt[..., copy] = draws[..., source]
    return spoilt
