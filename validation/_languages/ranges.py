"""The ranges that a variable may have, each with a map from the real line."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, prod

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from analytic._matrices import is_covariance
from validation._core.arrays import Array, Named, Shape, count, flatten, unflatten


class Range(ABC):
    """Arrays have the points along their first axis. `x` has the shape `layout`."""

    fewest_axes = 0

    def layout(self, shape: Shape) -> Shape:
        return shape

    @abstractmethod
    def constrain(self, x: Array) -> tuple[Array, Array]:
        """The values, and numbers that add up to the log Jacobian at each point."""

    @abstractmethod
    def unconstrain(self, values: Array) -> Array:
        """A value outside the range gives NaN."""


@dataclass(frozen=True)
class Between(Range):
    low: float = -inf
    high: float = inf

    def constrain(self, x: Array) -> tuple[Array, Array]:
        if self.low > -inf and self.high < inf:
            width = self.high - self.low
            return self.low + width * expit(x), np.log(width) + log_expit(x) + log_expit(-x)
        if self.low > -inf:
            return self.low + np.exp(x), x
        return (self.high - np.exp(-x), -x) if self.high < inf else (x, np.zeros(x.shape))

    def unconstrain(self, values: Array) -> Array:
        if self.low == -inf and self.high == inf:
            return values
        above = np.log(values - self.low) if self.low > -inf else 0
        return np.asarray(above - (np.log(self.high - values) if self.high < inf else 0))


@dataclass(frozen=True)
class Ascending(Range):
    first: Between
    fewest_axes = 1

    def constrain(self, x: Array) -> tuple[Array, Array]:
        start, log_slope = self.first.constrain(x[..., :1])
        steps = np.concatenate([start, np.exp(x[..., 1:])], -1)
        return steps.cumsum(-1), np.concatenate([log_slope, x[..., 1:]], -1)

    def unconstrain(self, values: Array) -> Array:
        start = self.first.unconstrain(values[..., :1])
        return np.concatenate([start, np.log(np.diff(values))], -1)


class Shares(Range):
    fewest_axes = 1

    def layout(self, shape: Shape) -> Shape:
        return *shape[:-1], shape[-1] - 1

    def constrain(self, x: Array) -> tuple[Array, Array]:
        logs = log_softmax(np.concatenate([x, np.zeros((*x.shape[:-1], 1))], -1), -1)
        return np.exp(logs), logs

    def unconstrain(self, values: Array) -> Array:
        return np.asarray(np.log(values[..., :-1]) - np.log(values[..., -1:]))


class Covariances(Range):
    """`x` is the Cholesky factor, with the logs of its diagonal."""

    fewest_axes = 2

    def layout(self, shape: Shape) -> Shape:
        return *shape[:-2], shape[-1] * (shape[-1] + 1) // 2

    def constrain(self, x: Array) -> tuple[Array, Array]:
        side = int(np.sqrt(2 * x.shape[-1]))
        rows, columns = np.tril_indices(side)
        factor = np.zeros((*x.shape[:-1], side, side))
        factor[..., rows, columns] = np.where(rows == columns, np.exp(x), x)
        return factor @ factor.mT, np.log(2) + np.arange(side + 1, 1, -1) * x[..., rows == columns]

    def unconstrain(self, values: Array) -> Array:
        side = values.shape[-1]
        is_sound = is_covariance(values, 1e-14)
        factor = np.linalg.cholesky(np.where(is_sound[..., None, None], values, np.eye(side)))
        rows, columns = np.tril_indices(side)
        x = np.where(
            rows == columns, np.log(factor[..., rows, columns]), factor[..., rows, columns]
        )
        return np.where(is_sound[..., None], x, np.nan)


RANGES: dict[str, Range] = {
    "real": Between(),
    "positive": Between(0),
    "unit": Between(0, 1),
    "simplex": Shares(),
    "ordered": Ascending(Between()),
    "positive_ordered": Ascending(Between(0)),
    "covariance": Covariances(),
}


class Space:
    """The variables of a model side by side, each with its range and its shape."""

    def __init__(self, declared: Mapping[str, tuple[Range, Shape]]) -> None:
        self._ranges = {name: own for name, (own, _) in declared.items()}
        self._layout = {name: own.layout(shape) for name, (own, shape) in declared.items()}
        self.shapes = {name: shape for name, (_, shape) in declared.items()}
        self.widths = {name: prod(shape) for name, shape in self._layout.items()}

    @np.errstate(all="ignore")
    def constrain(self, x: Array) -> tuple[Named, Array]:
        """The values, and the log Jacobian."""
        each = {n: self._ranges[n].constrain(v) for n, v in unflatten(x, self._layout).items()}
        log_jacobian = flatten({name: logs for name, (_, logs) in each.items()}).sum(1)
        return {name: values for name, (values, _) in each.items()}, log_jacobian

    @np.errstate(all="ignore")
    def unconstrain(self, point: Named) -> Array:
        each = {n: point[n].reshape(count(point), *shape) for n, shape in self.shapes.items()}
        return flatten({name: self._ranges[name].unconstrain(v) for name, v in each.items()})
