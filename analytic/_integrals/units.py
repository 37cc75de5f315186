"""Moments as averages of order 1, so that no variance is lost to cancelling."""

from collections.abc import Mapping

import numpy as np

from analytic._inputs import Array, Named, Shape

Moments = dict[str, tuple[Array, Array]]  # Each is a mean and a variance.


class Units:
    """A centre and a spread for each coordinate, from some draws."""

    def __init__(self, draws: Named) -> None:
        self._units = {}
        for name, values in draws.items():
            low, centre, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0, method="nearest")
            spread = np.where(high > low, (high - low) / 3.3, np.ptp(values, axis=0))
            self._units[name] = np.asarray(centre), np.where(spread > 0, spread, 1.0)

    def to_average(self, given: Moments, batch: Shape) -> Array:
        """From the moments at each node of a batch, the entries to average, along a last axis."""
        columns = []
        for name, (centre, spread) in self._units.items():
            mean, var = given[name]
            first = np.broadcast_to((mean - centre) / spread, batch + centre.shape)
            columns += [v.reshape(*batch, -1) for v in (first, first**2 + var / spread**2)]
        return np.concatenate(columns, -1)

    def moments(self, averages: Array, is_bounded_below: Mapping[str, bool]) -> Moments:
        """An average that does not exist is NaN."""
        found = {}
        for name, (centre, spread) in self._units.items():
            both, averages = np.split(averages, [2 * centre.size])
            first, second = both.reshape(2, *centre.shape)
            mean, var = centre + spread * first, spread**2 * np.maximum(second - first**2, 0)
            mean = np.where(np.isnan(mean) & is_bounded_below[name], np.inf, mean)
            found[name] = mean, np.where(np.isnan(var), np.inf, var)
        return found
