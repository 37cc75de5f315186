"""The geometry of a marginal's plot. The page's template turns it into SVG."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from validation._exact import Array
from validation._results import Marginal

WIDTH, HEIGHT = 300, 120


@dataclass(frozen=True)
class Plot:
    label: str
    histogram: str  # SVG points
    density: str
    ticks: list[tuple[float, str]]


def plot(marginal: Marginal) -> Plot:
    draws, exact = np.array(marginal.draws), np.array(marginal.exact)
    # A density that is infinite at an edge would flatten everything else.
    top = 1.05 * max(draws.max(), min(exact.max(), 2 * draws.max())) or 1.0
    edges = np.linspace(0, 1, len(draws) + 1).repeat(2)
    centres = (np.arange(len(exact)) + 0.5) / len(exact)
    return Plot(
        marginal.label,
        _points(edges, np.pad(draws.repeat(2), 1) / top),
        _points(centres, np.minimum(exact / top, 1)),
        _ticks(marginal.low, marginal.high),
    )


def _points(x: Array, y: Array) -> str:
    return " ".join(f"{WIDTH * a:.1f},{HEIGHT * (1 - b):.1f}" for a, b in zip(x, y, strict=True))


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    digits = int(np.log10(max(abs(low), abs(high)) / (high - low)) + 4)
    values = MaxNLocator(5 if digits < 6 else 2, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [
        (round(WIDTH * (value - low) / (high - low), 1), f"{value + 0.0:.{max(digits, 5)}g}")
        for value in values
        if low <= value <= high
    ]
