"""Marginal densities, drawn with Matplotlib. It is imported only when a plot is asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from analytic._inputs import Array, InputError, Shape

if TYPE_CHECKING:
    from analytic._summary import Summarised

_MOST_PANELS, _PANELS_IN_A_ROW, _BINS = 12, 3, 150
_HEAVIEST_BIN, _MOST_SPLITS = 0.03, 5
_TALLEST_PRIOR = 3  # A prior is cut off at this many times the posterior's height.
_LEVELS = 0.001, 0.05, 0.95, 0.999
_MOST_LABELLED = 8  # Up to this many point masses have their probabilities written out.
_OWN, _PRIOR = {"color": "#174ea6"}, {"color": "#a35200", "linestyle": "--"}


class _Curve(NamedTuple):
    of: "Summarised"
    label: str
    style: dict[str, str]


class _Coordinate(NamedTuple):
    name: str
    place: Shape
    shape: Shape

    @property
    def label(self) -> str:
        return f"{self.name}{list(self.place) or ''}"

    def pick(self, values: Any) -> Array:
        return np.asarray(values[self.name][..., *self.place])

    def cdf(self, of: "Summarised", values: Array) -> Array:
        points = np.multiply.outer(values, np.ones(self.shape))
        return self.pick(of.cdf({self.name: points}))


def plot(
    own: "Summarised", prior: "Summarised | None", names: str | Sequence[str] | None, ax: Any
) -> Any:
    from matplotlib import pyplot

    curves = [_Curve(own, "posterior", _OWN), *([_Curve(prior, "prior", _PRIOR)] if prior else [])]
    quantiles = [curve.of.quantile(_LEVELS) for curve in curves]
    chosen = _choose(quantiles[0], [names] if isinstance(names, str) else names)
    if any(c.name not in q or q[c.name].shape[1:] != c.shape for q in quantiles for c in chosen):
        raise InputError("prior", "must have the parameters that are plotted")
    if ax is None:
        across, down = min(len(chosen), _PANELS_IN_A_ROW), ceil(len(chosen) / _PANELS_IN_A_ROW)
        figure = pyplot.figure(figsize=(0.8 + 3.4 * across, 0.3 + 2.6 * down), layout="constrained")
        ax = [figure.add_subplot(down, across, k + 1) for k in range(len(chosen))]
    if len(panels := np.ravel(ax)) < len(chosen):
        raise InputError("ax", f"needs {len(chosen)} axes, or choose fewer with names")
    for coordinate, axes in zip(chosen, panels, strict=False):
        ends = _ends([coordinate.pick(each) for each in quantiles])
        _draw_panel(axes, coordinate, curves, ends)
    if prior:
        panels[0].legend(frameon=False)
    return panels[0] if len(chosen) == 1 else panels[: len(chosen)]


def _choose(quantiles: dict[str, Array], names: Sequence[str] | None) -> list[_Coordinate]:
    every = [
        _Coordinate(name, index, values.shape[1:])
        for name, values in quantiles.items()
        for index in np.ndindex(values.shape[1:])
        if name != "cov" or index[-1] <= index[-2]  # A covariance is symmetric.
    ]
    if not names:
        return every[:_MOST_PANELS]
    for name in names:
        if not any(name in (each.name, each.label) for each in every):
            raise InputError(
                "names", f"{name!r} is none of {', '.join(quantiles)}, or their entries"
            )
    return [each for name in names for each in every if name in (each.name, each.label)]


def _ends(quantiles: list[Array]) -> tuple[float, float]:
    """A heavy tail or a vague prior is cut, or it would leave the posterior a speck."""
    (least, low, high, most), *others = quantiles
    width = (high - low) or (most - least) or abs(low) or 1.0
    least, most = min([least, *(q[1] for q in others)]), max([most, *(q[2] for q in others)])
    least, most = max(least, low - 1.5 * width), min(most, high + 1.5 * width)
    return (least, most) if least < most else (least - width, most + width)


def _draw_panel(
    axes: Any, coordinate: _Coordinate, curves: list[_Curve], ends: tuple[float, float]
) -> None:
    each = (curve.of._point_masses(coordinate.name, coordinate.place) for curve in curves)
    places = np.unique([place for own in each for place in own])
    masses = [_masses(curve.of, coordinate, places) for curve in curves]
    has_density = any(own.sum() < 1 - 1e-5 for own in masses)
    axes.set(xlabel=coordinate.label, ylabel="density" if has_density else "probability")
    if has_density:
        tops = []
        for curve, own in zip(curves, masses, strict=True):
            x, heights = _density(partial(_smooth_cdf, curve.of, coordinate, places, own), ends)
            axes.plot(x, heights, label=curve.label, **curve.style)
            tops.append(_peak(x, heights, ends))
        top = min(max(tops), _TALLEST_PRIOR * tops[0] or np.inf)
    else:
        top = max(own.max() for own in masses)
        axes.locator_params(axis="x", integer=True)
        axes.margins(x=0.35 if len(places) <= _MOST_LABELLED else 0.05)
    axes.set_ylim(0, 1.15 * top or 1)
    for curve, own in zip(curves, masses, strict=True):
        # Beside a density, a mass of 1 is as tall as the highest curve.
        heights = own * top if has_density else own
        _draw_masses(axes, curve, places, own, heights, None if has_density else curve.label)


def _smooth_cdf(
    own: "Summarised", coordinate: _Coordinate, places: Array, masses: Array, x: Array
) -> Array:
    return coordinate.cdf(own, x) - (x[:, None] >= places) @ masses


def _density(cdf: Callable[[Array], Array], ends: tuple[float, float]) -> tuple[Array, Array]:
    """Average it over bins. Heavy ones are split, so that a narrow peak has its true height."""
    edges = np.linspace(*ends, _BINS + 1)
    shares = np.diff(cdf(edges))
    for _ in range(_MOST_SPLITS):
        if not (heavy := shares > _HEAVIEST_BIN).any():
            break
        edges = np.union1d(edges, np.linspace(edges[:-1][heavy], edges[1:][heavy], 17))
        shares = np.diff(cdf(edges))
    return (edges[1:] + edges[:-1]) / 2, shares / np.diff(edges)


def _peak(x: Array, heights: Array, ends: tuple[float, float]) -> float:
    """Leave out a rise towards an end, since a density that is infinite there flattens the rest."""
    margin = (ends[1] - ends[0]) / _BINS
    inside = heights[(x > ends[0] + margin) & (x < ends[1] - margin)]
    inner = heights[1:-1]
    return float(np.max([*inside, *inner[(inner > heights[:-2]) & (inner > heights[2:])]]))


def _draw_masses(
    axes: Any, curve: _Curve, places: Array, masses: Array, heights: Array, label: str | None
) -> None:
    shown, colour = masses > 1e-9, curve.style["color"]
    axes.vlines(places[shown], 0, heights[shown], **curve.style)
    axes.plot(places[shown], heights[shown], "o", color=colour, markersize=4, label=label)
    if len(places) <= _MOST_LABELLED:
        for place, mass, height in np.column_stack([places, masses, heights])[shown]:
            side = "left" if curve.style is _OWN else "right"
            options = {"color": colour, "ha": side, "va": "bottom", "fontsize": "small"}
            axes.annotate(f" P = {mass:.3g} ", (place, height), **options)


def _masses(own: "Summarised", coordinate: _Coordinate, places: Array) -> Array:
    if not places.size:
        return np.zeros(0)
    just_below = np.minimum(np.nextafter(places, -np.inf), places - 1e-300)
    at, below = coordinate.cdf(own, np.concatenate([places, just_below])).reshape(2, -1)
    return np.asarray(at - below)
