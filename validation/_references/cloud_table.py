"""The marginal CDFs of one parameter, from weighted points."""

import numpy as np

from validation._core.arrays import Array

_LEAST_TAIL = 1e-12  # The points were not made to show a tail that is any thinner.


class CloudTable:
    """`values` is points × the parameter's shape.

    `halves` parts the points into two independent clouds, whose difference shows the `error`.
    Without it they are all the values of a discrete parameter, and the CDF has steps.
    """

    def __init__(self, values: Array, weights: Array, halves: Array | None = None) -> None:
        self._shape, self._has_steps, self.error = values.shape[1:], halves is None, 0.0
        self._columns = []
        for column in values.reshape(len(values), -1).T:
            kept = np.isfinite(column) & (weights > 0)
            knots, places = np.unique(column[kept], return_inverse=True)
            masses = np.bincount(places, weights[kept]) / weights[kept].sum()
            self._columns.append((knots, masses.cumsum() - (not self._has_steps) * masses / 2))
            if halves is not None:
                a, b = (
                    np.bincount(places, (weights * h)[kept]).cumsum() for h in (halves, ~halves)
                )
                self.error = max(self.error, float(np.abs(a / a[-1] - b / b[-1]).max() / 2))

    def cdf(self, values: Array) -> Array:
        each = zip(np.reshape(values, (-1, len(self._columns))).T, self._columns, strict=True)
        found = [
            np.r_[0, levels][knots.searchsorted(own, "right")].clip(0, 1)
            if self._has_steps
            else np.interp(own, knots, levels).clip(_LEAST_TAIL, 1 - _LEAST_TAIL)
            for own, (knots, levels) in each
        ]
        return np.column_stack(found).reshape(np.shape(values))

    def quantile(self, wanted: Array) -> Array:
        found = [
            knots[levels[:-1].searchsorted(wanted)]
            if self._has_steps
            else np.interp(wanted, levels, knots)
            for knots, levels in self._columns
        ]
        return np.stack(found, -1).reshape(wanted.shape + self._shape)
