"""A block's continuous variables as rows of unconstrained numbers, its indicators summed out."""

from functools import cached_property
from itertools import product
from math import prod

import numpy as np
from scipy.special import logsumexp

from validation._core.arrays import Array, Named
from validation._models.pymc.blocks import BlockModel, Shape

_MOST_ENUMERATED = 256
_MOST_ONE_BY_ONE = 1000
_SPREAD = np.array([-12.0, -6.0, -2.0, -0.5, 0.3, 1.0, 3.0, 7.0, 12.0])


class NotApplicable(Exception):
    """Why the density identity says nothing of a model, which may well be right."""


class Space:
    def __init__(self, target: BlockModel) -> None:
        self.target = target

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Of the unconstrained values."""
        zeros = self.target.zeros()
        return {name: zeros[name].shape[1:] for name in self.target.continuous}

    @property
    def size(self) -> int:
        return sum(map(prod, self.shapes.values()))

    def spread(self, rng: np.random.Generator) -> Array:
        """Rows from all over the space, and from the unit interval in case it has no transform."""
        far = np.multiply.outer(_SPREAD, rng.uniform(0.5, 1, self.size))
        mixed = far * rng.choice([-1, 1], far.shape)
        return np.vstack([far, mixed[: 9 * (self.size > 1)], rng.uniform(0, 1, (2, self.size))])

    def allowed_outputs(self) -> Named:
        rows = self.spread(np.random.default_rng(0))
        allowed = np.isfinite(self.target.terms(self.values(rows))[0])
        return self.outputs(rows[allowed] if allowed.any() else rows)

    def values(self, rows: Array, indicators: Array | None = None) -> Named:
        target = self.target
        if indicators is None:
            indicators = np.tile([each[0] if each else 0 for each in self.choices], (len(rows), 1))
        discrete = {name: target.shapes()[name] for name in target.discrete}
        return _unravel(rows, self.shapes) | _unravel(indicators, discrete)

    def rows(self, values: Named) -> Array:
        return np.hstack([values[name].reshape(len(values[name]), -1) for name in self.shapes])

    def outputs(self, rows: Array) -> Named:
        point = self.target.constrain(self.values(rows))
        return {name: point[own] for name, own in self.target.outputs.items()}

    @cached_property
    def choices(self) -> list[range | None]:
        """For each element of each discrete variable."""
        target = self.target
        each = ([target.choices(name)] * prod(target.shapes()[name]) for name in target.discrete)
        return [choice for choices in each for choice in choices]

    def assignments(self, most: int) -> Array | None:
        """Every value that the indicators can take together, if there are that few."""
        known = [each for each in self.choices if each]
        if len(known) < len(self.choices) or prod(map(len, known)) > most:
            return None
        return np.array(list(product(*known)), dtype=int)

    def log_density(self, rows: Array, terms: list[bool] | None = None) -> Array:
        """The sum of the chosen terms, or of all."""

        def at(indicators: Array) -> Array:
            values = self.values(
                np.tile(rows, (len(indicators), 1)), indicators.repeat(len(rows), axis=0)
            )
            each = np.array(self.target.terms(values), dtype=float)
            return each[terms or slice(None)].sum(0).reshape(len(indicators), len(rows))

        if (assignments := self.assignments(_MOST_ENUMERATED)) is not None:
            return logsumexp(at(assignments), axis=0)
        names = " and ".join(self.target.discrete)
        choices = [each for each in self.choices if each]
        if len(choices) < len(self.choices) or sum(map(len, choices)) > _MOST_ONE_BY_ONE:
            raise NotApplicable(f"there are too many values of {names} to sum over")
        # Independent groups' indicators can be summed one by one.
        first = np.array([each[0] for each in choices])
        base, gains = at(first[None])[0], []
        for index, each in enumerate(choices):
            one_changed = np.tile(first, (len(each), 1))
            one_changed[:, index] = each
            gains.append(at(one_changed) - base)
        rng = np.random.default_rng(0)
        trials = np.column_stack([rng.integers(len(each), size=16) for each in choices])
        added = base + sum(gain[column] for gain, column in zip(gains, trials.T, strict=True))
        usable = np.isfinite(base)
        direct = at(first + trials)
        if not usable.any() or not np.allclose(added[:, usable], direct[:, usable], 1e-11, 1e-8):
            raise NotApplicable(f"the values of {names} are too many, and depend on each other")
        return np.where(usable, base + sum(logsumexp(gain, axis=0) for gain in gains), base)


def _unravel(rows: Array, shapes: dict[str, Shape]) -> Named:
    parts = np.split(rows, np.cumsum([prod(shape) for shape in shapes.values()], dtype=int), 1)
    return {n: p.reshape(len(rows), *s) for (n, s), p in zip(shapes.items(), parts, strict=False)}
