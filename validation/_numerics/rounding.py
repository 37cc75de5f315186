"""The one account of rounding: how far it can part two log densities that are equal on paper.

A reference that knows its own error builds that bound from the same pieces.
"""

from functools import lru_cache

import numpy as np

from validation._core.arrays import Array

DOUBLE, SINGLE = 2.0**-52, 2.0**-24  # These are the relative sizes of a last digit.
FLOOR = 1e-7  # No smaller gap counts, in nats. Special functions are good to about this.
ROUNDINGS = 200  # A log density takes up to this many steps, of which each may lose a last digit.
PLAIN = 1e-3  # In the bulk, no rounding that escaped measurement comes to this.
RESOLUTION = 0.01  # A pass needs rounding to leave this resolution over most of the posterior.
# This far below the bulk, a density that is worked out without logs is about to leave the floats.
UNDERFLOW = 600
LAST_DIGITS = DOUBLE * np.array([-9, -7, -5, -3, 3, 5, 7, 9])


def measured(heights: Array, moved: Array, precision: float) -> Array:
    """The rounding of a log density, from its values with the last digits of each point `moved`."""
    noise = np.abs(moved - heights).max(0)
    arithmetic = (ROUNDINGS * DOUBLE + 4 * precision) * np.abs(heights)
    # A model that has no mass there has no digits to lose, unless it lies right at its edge.
    return np.where(np.isfinite([heights, *moved]).any(0), 8 * noise + arithmetic, 0)


def in_the_tails(depth: Array, is_firm: Array) -> Array:
    """What a density may be off by, at this many nats below its bulk.

    A probability that has gone subnormal is off by up to a nat, and each such adds `UNDERFLOW` to
    the depth. Libraries also switch to approximations far out, for which a known error allows.
    """
    subnormal = np.where(depth > UNDERFLOW, depth / UNDERFLOW, 0)
    return np.nan_to_num(subnormal + np.where(is_firm, 0, 1e-9 * depth), posinf=0)


def of_a_part(slack: Array, size: Array) -> Array:
    """The slack of one term of a density, where the terms' sizes add up to `size`.

    A term is found by subtraction, and may be far larger than the sum that it is taken from.
    """
    return np.asarray(4 * slack + 20 * ROUNDINGS * DOUBLE * size)


def difference(found: Array, expected: Array) -> Array:
    """Outside the support, a NaN is as good as no mass, since samplers reject both."""
    return np.where(np.isneginf(expected) & ~(found > -np.inf), 0.0, found - expected)


def offset(residual: Array, slack: Array) -> float | None:
    """The residual if it is constant, 0 if rounding explains it, and None if it varies."""
    usable = np.isfinite(slack)
    residual, slack = residual[usable], slack[usable]
    if not usable.any() or not np.isfinite(residual).all():
        return None
    if np.all(np.abs(residual) <= slack):
        return 0.0
    sharpest = residual[slack.argmin()]
    return float(sharpest) if np.all(np.abs(residual - sharpest) <= slack + slack.min()) else None


@lru_cache(maxsize=16)
def signs(shape: int | tuple[int, ...]) -> Array:
    """They follow no pattern, and are the same each time."""
    return np.random.default_rng(0).choice([-1.0, 1.0], shape)


def last_digits(shape: tuple[int, ...], precision: float = DOUBLE) -> Array:
    """Relative moves of a few last digits, each up or down."""
    return 4 * precision * signs(shape)
