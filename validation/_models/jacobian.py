"""The derivatives of a block's outputs, as one small matrix for each independent group."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from pytensor.gradient import DisconnectedInputError, NullTypeGradError

from validation._core.arrays import Array
from validation._models.space import NotApplicable, Space
from validation._references.groups import Groups

_MOST_NUMBERS = 2_000_000  # in one batch of points


@dataclass(frozen=True)
class Jacobian:
    """An `entry` is a place in the flattened outputs, and a `column` one in a row of the space."""

    space: Space
    groups: Groups

    @cached_property
    def layout(self) -> tuple[Array, Array]:
        """The entries and the columns of each part. Unless the groups are apart, there is one."""
        count = len(self.groups.cases)
        sizes = [prod(self.groups.shape(name)) for name in self.groups.parameters]
        every = np.arange(sum(sizes))
        entries = np.hstack([p.reshape(count, -1) for p in np.split(every, np.cumsum(sizes)[:-1])])
        if count > 1:
            samples = self.space.spread(np.random.default_rng(0))[[2, 6, 11, -1]]
            touches = (self._pulled_back(samples, every[None]) != 0).any(0)[entries].any(1)
            if (touches.sum(0) == 1).all() and not np.ptp(touches.sum(1)):
                return entries, np.nonzero(touches)[1].reshape(count, -1)
        return every[None], np.arange(self.space.size)[None]

    def squares(self, rows: Array, keep: Array) -> Array:
        """points × parts × d × d, of the entries to `keep` at each point."""
        entries, columns = self.layout
        parts = self._pulled_back(rows, entries)[:, :, columns].swapaxes(1, 2)
        return parts[keep[:, entries]].reshape(len(rows), *columns.shape, -1)

    def _pulled_back(self, rows: Array, entries: Array) -> Array:
        """The gradient of the sum of each column of `entries`."""
        target, selectors = self.space.target, np.zeros((entries.shape[1], entries.size))
        np.put_along_axis(selectors, entries.T, 1.0, axis=1)
        each, outputs = max(1, _MOST_NUMBERS // selectors.size), list(target.outputs.values())
        try:
            parts = [
                target.jacobian(self.space.values(part), outputs, target.continuous, selectors)
                for part in np.split(rows, range(each, len(rows), each))
            ]
        except (DisconnectedInputError, NullTypeGradError, NotImplementedError):
            raise NotApplicable("the map to the parameters has no derivative") from None
        return np.concatenate(parts)
