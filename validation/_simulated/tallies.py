"""How surprising the ranks of independent sets are, by Bernstein's bound, which always holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from validation._core.arrays import Array
from validation._core.results import Ranks
from validation._numerics.lattice.cells import ORDERS
from validation._numerics.lattice.ranks import histogram, quote_ranks
from validation._simulated.dependence import Forecast, forecasts
from validation._simulated.probe import Probe
from validation._simulated.sets import Sets

# A probe's false-alarm rate is shared so.
_FOR_THE_WHOLE, _FOR_SINGLE_ENTRIES, _FOR_FORECASTS = 0.6, 0.2, 0.2
_TELLING = 0.3  # A plainer finding is named if its log p is this share of the strongest.
_SURE = 1.645  # A normal stays below this 95% of the time.
_MARGIN = 1.1  # A rank shows a little less of a shift than the value itself would.
# These say what is wrong with the model when each polynomial is too low, or too high.
_FAULTS = [
    ("lies too high", "lies too low"),
    ("is too wide", "is too narrow"),
    ("has the wrong skew", "has the wrong skew"),
    ("has tails that are too heavy", "has tails that are too light"),
]
_CODES = {
    "prior": "wrong-prior",
    "likelihood": "wrong-likelihood",
    "point mass": "wrong-point-mass",
    "posterior": "wrong-conditional",
}


@dataclass(frozen=True)
class Tally:
    probe: Probe
    order: int
    entry: int | None  # With None, it pools all the entries.
    is_high: bool
    log_p: float  # It allows for all of the probe's tallies.
    forecast: Forecast | None = None  # With one, it is about how well that foretold the ranks.

    @property
    def code(self) -> str:
        return "missed-dependence" if self.forecast else _CODES[self.probe.kind]

    @property
    def variables(self) -> list[str]:
        return [self.probe.variable, *([self.forecast.source] if self.forecast else [])]

    @property
    def fault(self) -> str:
        if self.forecast and self.forecast.source == self.probe.variable:
            return f"The model misses how the entries of {self.probe.variable} go together"
        if self.forecast:
            return f"The model misses how {self.probe.variable} goes with {self.forecast.source}"
        if self.probe.kind == "point mass":
            chance = "small" if self._share_on_the_mass() > self._chance_of_the_mass() else "large"
            return f"The model gives too {chance} a chance to the point mass of {self.label}"
        words = _FAULTS[self.order - 1][self.is_high]
        if self.probe.kind == "posterior":
            return f"Given everything else, the model's distribution of {self.label} {words}"
        return f"The model's {self.probe.kind} of {self.label} {words}"

    def say(self, values: str) -> str:
        if self.probe.kind == "point mass":
            shares = self._share_on_the_mass(), self._chance_of_the_mass()
            quoted = "{:.1%} lie on it, where {:.1%} should".format(*shares)
        else:
            quoted = quote_ranks(self.probe.cells, self.order, self.counted, "its")
        where = f" of {self.probe.variable} that this would put high" if self.forecast else ""
        return f"{self.fault}: of {values}{where}, {quoted}."

    def plot(self) -> Ranks:
        return histogram(self.label, self.probe.cells, self.counted)

    @property
    def label(self) -> str:
        entries = np.unique(self.probe.entries[self.counted])
        is_single = len(entries) == 1 and self.probe.labels
        return self.probe.labels[entries[0]] if is_single else self.probe.variable

    @property
    def counted(self) -> Array:
        if self.forecast:
            return self.probe.counted & (self.forecast.weights >= self.forecast.weights.max() / 3)
        return self.probe.counted & (self.entry is None or self.probe.entries == self.entry)

    def _share_on_the_mass(self) -> float:
        return float(self.probe.cells.is_own[self.counted, 0].mean())

    def _chance_of_the_mass(self) -> float:
        return float(self.probe.cells.weights[self.counted, 0].mean())


def tally(probe: Probe, sets: Sets, owners: Array) -> Iterator[Tally]:
    """The sets that were lost are allowed the worst ranks."""
    lost, each_forecast = sets.lost, [*forecasts(probe, sets.x, owners)]
    for forecast in each_forecast:
        weights = forecast.weights * probe.counted
        means, variances = probe.cells.legendre(1)
        total, variance = (weights * means).sum(), (weights**2 * variances).sum()
        log_p = _log_p(max(total, 0), variance, lost * np.count_nonzero(weights), 1)
        share = _FOR_FORECASTS / len(each_forecast)
        yield Tally(probe, 1, None, True, float(log_p - np.log(share)), forecast)
    entries = probe.entries[probe.counted]
    counts = np.bincount(entries)
    several = np.count_nonzero(counts)
    orders = 1 if probe.kind == "point mass" else ORDERS
    for order in range(1, orders + 1) if several else ():
        means, variances = (each[probe.counted] for each in probe.cells.legendre(order))
        sums, spreads = np.bincount(entries, means), np.bincount(entries, variances)
        pooled = _log_p(sums.sum(), spreads.sum(), lost * counts.sum(), order)
        share = _FOR_THE_WHOLE / ORDERS
        yield Tally(probe, order, None, bool(sums.sum() > 0), float(pooled - np.log(share)))
        if several > 1:
            worst = int((each := _log_p(sums, spreads, lost * counts, order)).argmin())
            share = _FOR_SINGLE_ENTRIES / ORDERS / several
            yield Tally(
                probe, order, worst, bool(sums[worst] > 0), float(each[worst] - np.log(share))
            )


def plainest(found: list[Tally]) -> Tally:
    """Of one variable's findings. A shift or a wrong scale upsets the higher orders too."""
    along = [each for each in found if each.probe.kind != "point mass"] or found
    strongest = min(each.log_p for each in along)
    telling = [each for each in along if each.log_p <= max(strongest, _TELLING * strongest)]
    return min(telling, key=lambda each: (each.order, each.log_p / (1 + bool(each.forecast))))


def would_catch(probe: Probe, lost: float, level: float) -> float:
    """The shift of the whole variable, in sds, that would fail at `level` 95% of the time."""
    variance, count = probe.cells.legendre(1)[1][probe.counted].sum(), probe.counted.sum()
    if not variance > 0:
        return np.inf
    surprise = np.log(2 * ORDERS / _FOR_THE_WHOLE / level)
    linear = surprise / np.sqrt(3)
    needed = linear + np.sqrt(linear**2 + 2 * surprise * variance) + _SURE * np.sqrt(variance)
    # Coarse cells hide a shift along a real line. Those of whole numbers are all that there is.
    slope = np.sqrt(variance * count) if probe.is_whole else variance
    return float(_MARGIN * (needed + 2 * np.sqrt(3) * lost * count) / slope)


def _log_p(total: Any, variance: Any, lost: Any, order: int) -> Array:
    bound = np.sqrt(2 * order + 1)
    excess = np.maximum(np.abs(total) - bound * lost, 1e-9)
    return np.asarray(np.log(2) - excess**2 / (2 * (variance + bound * excess / 3)))
