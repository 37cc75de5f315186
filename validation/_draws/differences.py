"""Say how a coordinate's draws differ from the truth, by the quantities that differ most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from validation._core.arrays import Array
from validation._core.wording import apart

# These say what it means when each Legendre polynomial is too low, or too high.
SHAPES = [
    ("lie too low", "lie too high"),
    ("are too narrow", "are too wide"),
    ("have the wrong skew", "have the wrong skew"),
    ("have tails that are too light", "have tails that are too heavy"),
]
_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
_TELLING = 3  # A moment is quoted if it is off by this many errors.


@dataclass(frozen=True)
class ShapeFinding:
    label: str
    draws: Array
    levels: Array  # This is the true CDF at each draw.
    effective_size: float
    truth: str
    quantile: Callable[[float], float]
    mean: float = np.nan
    sd: float = np.inf

    def __call__(self, order: int, is_high: bool) -> str:
        words, quoted = SHAPES[order - 1][is_high], []
        shares = np.mean(self.levels.reshape(-1, 1) < _LEVELS, axis=0)
        worst = int(np.argmax(np.abs(shares - _LEVELS) / np.sqrt(_LEVELS * (1 - _LEVELS))))
        if order <= 2 and np.isfinite(self.sd):
            name, found, expected = [
                ("mean", self.draws.mean(), self.mean),
                ("sd", self.draws.std(), self.sd),
            ][order - 1]
            errors = (found - expected) / self.sd * np.sqrt(order * self.effective_size)
            if errors > _TELLING if is_high else errors < -_TELLING:
                quoted.append(self._quote(name, found, expected))
            else:  # The bulk may be too wide while the sd is right, and the words must fit.
                words = "have the wrong shape"
        elif order == 1 and _LEVELS[worst] != 0.5:
            quoted.append(self._quote_quantile(0.5, shares[3]))
        quoted.append(self._quote_quantile(_LEVELS[worst], shares[worst]))
        return f"The draws of {self.label} {words}: {', and '.join(quoted)}."

    def _quote(self, name: str, found: float, expected: float) -> str:
        ours, theirs = apart(found, expected)
        return f"their {name} is {ours} ({self.truth} {theirs})"

    def _quote_quantile(self, level: float, share: float) -> str:
        name = "median" if level == 0.5 else f"{level:.0%} quantile"
        found, expected = np.quantile(self.draws, level, method="nearest"), self.quantile(level)
        if found == expected:  # Both lie on one point mass, or one whole number.
            return f"{share:.1%} of them rank below the {self.truth} {name}"
        return self._quote(name, found, expected)
