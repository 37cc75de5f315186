"""The plots of a scoreboard: each sampler's error against its cost, for each case."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from validation._core.results import Report, Result
from validation._draws.posterior import TOLERANCE
from validation._report.plots import HEIGHT, WIDTH, Axis, Plot, places, points

_MOST_PLOTS = 40
_ROOM = 0.3  # The frame reaches this many decades past the points.
_TEXT_HEIGHT, _TEXT_WIDTH = 12, 18


def samplers(report: Report) -> list[str]:
    """In a plot, each is marked by its place here, from 1."""
    checks = (check for result in report.cases if result.contest for check in result.checks)
    return list(dict.fromkeys(str(c.sampler) for c in checks if c.check == "posterior"))


def error_against_cost(report: Report) -> list[Plot]:
    entered, names = (result for result in report.cases if result.contest), samplers(report)
    found = []
    for case, results in groupby(entered, lambda result: str(result.contest)):
        checks = [c for result in results for c in result.checks if _evaluations(c) and c.error]
        if checks:
            found.append(_plot(case, checks, names))
    return found[:_MOST_PLOTS]


def _evaluations(check: Result) -> int:
    return (check.cost.densities or 0) + (check.cost.gradients or 0) if check.cost else 0


def _plot(case: str, checks: list[Result], names: list[str]) -> Plot:
    costs = np.log10([float(_evaluations(check)) for check in checks])
    errors, spreads = np.array([(c.error, c.error_uncertainty or 0) for c in checks], float).T
    heights = np.log10(errors)
    left, right = np.floor(costs.min() - _ROOM), np.ceil(costs.max() + _ROOM)
    bottom = np.floor(min(heights.min() - _ROOM, -1.0))
    top = np.ceil(max(heights.max() + _ROOM, 0.0))
    x = (costs - left) / (right - left)

    def height(error: np.ndarray | float) -> np.ndarray:
        return np.clip((np.log10(np.maximum(error, 1e-300)) - bottom) / (top - bottom), 0, 1)

    bars = zip(x, height(errors - spreads), height(errors + spreads), strict=True)
    dots = places(x, height(errors))
    labels: list[tuple[float, float, str]] = []
    leaders = []
    for dot, check in zip(dots, checks, strict=True):
        across, down = dot[0] + 12, dot[1] + 4
        while any(
            abs(across - a) < _TEXT_WIDTH and abs(down - d) < _TEXT_HEIGHT for a, d, _ in labels
        ):
            down -= _TEXT_HEIGHT / 2
        if down < dot[1]:  # The label has made way for another.
            leaders.append(("step", f"{dot[0]:g},{dot[1]:g} {across - 5:g},{down - 2:g}"))
        labels.append((across, down, str(names.index(str(check.sampler)) + 1)))
    return Plot(
        case,
        {"dot": "a sampler, by its number", "sampled": "± error", "prior": f"{TOLERANCE} sds"},
        Axis("evaluations", _powers(left, right, lambda share: WIDTH * share)),
        Axis("error, in sds", _powers(bottom, top, lambda share: HEIGHT * (1 - share))),
        lines=[
            *leaders,
            ("prior", points([0, 1], height(np.full(2, TOLERANCE)))),
            *(("sampled", points([at, at], [low, high])) for at, low, high in bars),
        ],
        dots=dots,
        labels=labels,
    )


def _powers(low: float, high: float, place: Callable[[float], float]) -> list[tuple[float, str]]:
    decades = np.arange(low, high + 1)[:: 1 + int(high - low) // 5]
    return [
        (round(place((k - low) / (high - low)), 1), f"{10.0**k:g}" if abs(k) < 4 else f"1e{k:.0f}")
        for k in decades
    ]
