"""Gamma and beta distributions of large shape, where SciPy's CDFs go wrong.

Past a shape of 1e6 SciPy's lower gamma tail is too small, soon by orders of magnitude. Its beta
CDF can be off by 1% near the median at shapes of 1e12, and NaN at 1e18.

Here the CDF is Φ(w + log(u / w) / w), the saddlepoint approximation known as r*. u is the distance
from the centre in sds, and w²/2 the deviance. The error falls as shape^(−3/2).
"""

import numpy as np

from analytic._inputs import Array

# SciPy is sound up to these shapes, and from them on the approximation has about eight digits.
LARGE_GAMMA = 1e5
LARGE_BETA = 1e8

# A fifth of a large shape is more than 50 sds, where no float can hold the tail.
_WIDEST = 0.2
# The series of h(d), where d − log(1 + d) = d²/2 · (1 + d h(d)).
_SERIES = [2 * (-1) ** n / n for n in range(24, 2, -1)]
_NEWTON_STEPS = 2


def normal_score(gap: Array, a: Array, b: Array | float = np.inf) -> Array:
    """Φ⁻¹ of the CDF of Beta(a, b) at x, where gap = (a + b) x − a.

    With no b it is that of Gamma(a, 1), where gap = x − a.
    """
    widest = _WIDEST * np.minimum(a, b)
    gap, sd = np.clip(gap, -widest, widest), 1 / np.sqrt(1 / a + 1 / b)
    # With w² = u² (1 + u · skew), nothing cancels at the centre, where u and w both vanish.
    skew = sd**3 * (np.polyval(_SERIES, gap / a) / a**2 - np.polyval(_SERIES, -gap / b) / b**2)
    u = gap / sd
    excess = u * skew
    log_ratio = np.divide(np.log1p(excess), excess, out=np.ones_like(excess), where=excess != 0)
    stretch = np.sqrt(1 + excess)
    return u * stretch - skew * log_ratio / (2 * stretch)


def gamma_at_score(score: Array, a: Array) -> Array:
    """The value of Gamma(a, 1) that has this finite normal score."""
    # Newton's method starts from Wilson and Hilferty's cube, and uses that cube's slope.
    step = (score - 1 / (3 * np.sqrt(a))) / (3 * np.sqrt(a))
    gap = a * np.expm1(3 * np.log1p(step))
    for _ in range(_NEWTON_STEPS):
        gap = gap - (normal_score(gap, a) - score) * np.sqrt(a) * (1 + step) ** 2
    return a + gap
