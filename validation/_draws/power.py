"""Which shift the draws in hand would show, and where the false-alarm rate buys most.

A shift is planted with no refit. Weights of exp(c x) turn the draws into those of a posterior that
is tilted in x, and so show how far a statistic would move.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr, stdtrit

from validation._core.arrays import Array
from validation._draws.scores import POWER

_EVENLY = 0.3  # This much of the rate is spread evenly, so that quick columns show small shifts.
_TILTS = 3  # Each step brings the planted shift closer to the one that is wanted.


def response(series: Array, column: Array, shift: float) -> float:
    """How far the mean of `series` moves for each sd that `column` is tilted, either way."""
    z, centred, slopes = (column - column.mean()) / column.std(), series - series.mean(), []
    for wanted in -shift, shift:
        tilt = wanted
        for _ in range(_TILTS):
            tilt *= np.clip(wanted / (softmax(tilt * z) @ z), 0.5, 2)
        weights = softmax(tilt * z)
        slopes.append(weights @ centred / (weights @ z))
    return float(np.nan_to_num(min(slopes)).clip(1e-6))


def spend(errors: Array, freedoms: Array, level: float) -> tuple[Array, Array]:
    """Share `level` among columns with these standard errors, so that the slowest get most.

    Give each one's level, and the shift that it then catches.
    """
    least, margins = _EVENLY * level / len(errors), stdtrit(freedoms, POWER)

    def needed(shift: float) -> Array:
        return np.maximum(least, 2 * stdtr(freedoms, margins - shift / errors))

    def caught(levels: Array | float) -> Array:
        return np.asarray(errors * (margins - stdtrit(freedoms, levels / 2)))

    levels = needed(brentq(lambda shift: needed(shift).sum() - level, 0, 2 * caught(least).max()))
    levels *= level / levels.sum()
    return levels, caught(levels)
