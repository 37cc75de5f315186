"""A model's unconstrained space, as a chart of a case's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from analytic import Prior
from validation._core.arrays import Array, Named
from validation._references import priors

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

_NEWTON_STEPS = 3


@dataclass(frozen=True)
class Chart:
    """A `point` is keyed by the case's parameters, and `values` by the model's free variables."""

    target: "BatchedModel"
    prior: Prior
    # The model's name for a parameter, where it has another.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # Unconstrained values at which other variables are held.
    held: Mapping[str, float] = field(default_factory=dict)
    log_factor: float = 0.0  # turns the density at `held` into one with those integrated out

    @property
    def names(self) -> dict[str, str]:
        return {name: self.renamed.get(name, name) for name in priors.parameters(self.prior)}

    @property
    def free(self) -> list[str]:
        return [name for name in self.target.continuous if name not in self.held]

    def point(self, values: Named) -> Named:
        point = self.target.constrain(self.whole(values))
        return {name: point[own] for name, own in self.names.items()}

    def values(self, point: Named) -> Named:
        """Need only be near, since the check goes back through `point`. NaN where none exist."""
        given = {own: point[name] for name, own in self.names.items()}
        if set(given) == set(self.free):
            values = self.target.unconstrain(self.whole(given))
            return {name: values[name] for name in self.free}
        start = self.target.zeros()
        values = {name: np.zeros((size(point), *start[name].shape[1:])) for name in self.free}
        for _ in range(_NEWTON_STEPS):
            miss = np.nan_to_num(flatten(point) - flatten(self.point(values)))
            step = np.linalg.solve(self._jacobian(values), miss[..., None])[..., 0]
            ends = np.cumsum([v[0].size for v in values.values()])[:-1]
            parts = zip(values.items(), np.split(step, ends, 1), strict=True)
            values = {name: v + part.reshape(v.shape) for (name, v), part in parts}
        return values

    def log_joint(self, values: Named) -> Array:
        """The model's log density, with any explicit indicator summed out."""
        components = range(len(priors.slabs(self.prior)))
        choices = np.array(list(product(components, repeat=len(self.target.discrete))), dtype=int)
        stacked = self.whole(join([values] * len(choices)))
        for index, name in enumerate(self.target.discrete):
            stacked[name] = choices[:, index].repeat(size(values))
        each = np.add(*self.target.log_densities(stacked)).reshape(-1, size(values))
        return logsumexp(each, axis=0) + self.log_factor

    def log_jacobian(self, values: Named) -> Array:
        matrices, keep = self._jacobian(values), []
        for name, value in self.point(values).items():
            support = priors.parameters(self.prior)[name].support
            kept = np.ones(value.shape, dtype=bool)
            if support == "simplex":
                # One coordinate is redundant. The largest is the one whose derivative cancels.
                kept[np.arange(len(kept)), np.nan_to_num(value).argmax(1)] = False
            keep.append((np.triu(kept) if support == "covariance" else kept).reshape(len(kept), -1))
        square = matrices[np.hstack(keep)].reshape(len(matrices), -1, matrices.shape[-1])
        scales = np.abs(square).max(-1, keepdims=True)
        return np.linalg.slogdet(square / scales)[1] + np.log(scales).sum((1, 2))

    def whole(self, named: Named) -> Named:
        """With the held variables, and the first choice of any indicator."""
        rest = {**dict.fromkeys(self.target.discrete, 0), **self.held}
        return named | {name: np.full(size(named), value) for name, value in rest.items()}

    def _jacobian(self, values: Named) -> Array:
        return self.target.jacobian(self.whole(values), list(self.names.values()), self.free)


def size(points: Named) -> int:
    return len(next(iter(points.values())))


def join(parts: list[Named]) -> Named:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def flatten(points: Named) -> Array:
    return np.hstack([values.reshape(len(values), -1) for values in points.values()])


def where(points: Named, index: int) -> str:
    texts = (
        np.array2string(v[index], 999, 4, separator=", ", threshold=6) for v in points.values()
    )
    return ", ".join(f"{n} = {t}" for n, t in zip(points, texts, strict=True)).replace("\n", "")
