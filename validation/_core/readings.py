"""What else a variable may be, when it has been taken for a parameter without bearing its name."""

import numpy as np

from validation._core.arrays import Array
from validation._core.support import POSITIVE, UNIT, Support

# These have the parameter's own support: an sd or a precision, a scale, a precision matrix.
IN_THE_SAME_SUPPORT = {"sigma2": ["{}**2", "1/{}"], "lam": ["1/{}"], "cov": ["inverse({})"]}
FROM_THE_REAL_LINE: dict[Support, list[str]] = {
    POSITIVE: ["exp({})", "exp(2*{})"],
    UNIT: ["expit({})"],
}
_FEWEST_POINTS = 5
_SAME = 1e-4  # This allows for 32 bits. Another reading would be off by far more.


def rivals(name: str, support: Support) -> list[str]:
    """Every other reading of a plain number."""
    same = [form for form in IN_THE_SAME_SUPPORT.get(name, []) if "inverse" not in form]
    complement = ["1-{}"] if support == UNIT else []
    return [*same, *FROM_THE_REAL_LINE.get(support, []), *complement]


def has_the_shape(found: Array, expected: Array) -> bool:
    """Whether most points agree but for a constant. A flat likelihood bears nothing out."""
    usable = np.isfinite(found) & np.isfinite(expected)
    # The draws on a point mass are all one point, and would agree under any reading.
    expected, firsts = np.unique(expected[usable], return_index=True)
    found = found[usable][firsts]
    if len(found) < _FEWEST_POINTS or np.ptp(expected) < _SAME:
        return False
    spreads = np.abs(expected - np.median(expected))
    misses = np.abs(found - expected - np.median(found - expected))
    return bool(np.mean(misses <= _SAME * (spreads + _SAME)) > 0.6 and np.ptp(found) > 0)
