"""The textbook formulas in plain floats, for large batches at ordinary magnitudes.

There one bound on the largest term shows that they keep nine digits, at a tenth of the cost of
following each entry's rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from analytic._inputs import Array
from analytic._rounded import UNIT, Rounded

FEWEST_DATA_SETS = 1000
# A sum of a few terms of this size is right to about 3e-10.
LARGEST_TERM = 2e5


class Plain(NamedTuple):
    """The functions are called only if `largest_term` is small enough."""

    largest_term: float
    state: Callable[[], dict[str, Rounded]]
    log_fit: Callable[[], Array]
    constant: Callable[[], Array | float]  # the part of the log evidence that no prior changes
    is_rough: bool = False  # some entries of the state may need more digits


def log_gamma_bound(*addends: Array) -> float:
    """On the size of log Γ, from the least input up to the sum of these."""
    return max(120.0, float(gammaln(1 + sum(np.max(each) for each in addends))))


def summed(value: Array, roundings: int = 1) -> Rounded:
    """A sum of positive numbers."""
    return Rounded(value, roundings * UNIT * value)


def total(values: Array) -> Array:
    """Over the observations, of which there is often just one."""
    return values[..., 0] if values.shape[-1] == 1 else values.sum(-1)


def compact(values: Array) -> Array:
    """Without the repeats that broadcasting made, but for those along the last axis."""
    return values[tuple(slice(None) if step else slice(1) for step in values.strides[:-1])]
