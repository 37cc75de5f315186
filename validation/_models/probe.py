"""A model's density at a set of points, as a density of the case's parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product

import numpy as np

from validation._checks.density import offset
from validation._core.arrays import Array, Named
from validation._models.change import Change
from validation._references.groups import Groups

_MOST_POTENTIALS_APART = 3


@dataclass(frozen=True)
class Split:
    potentials: tuple[str, ...]  # those that count as part of the prior
    log_prior: Array
    log_likelihood: Array


@dataclass(frozen=True)
class Probe:
    change: Change
    rows: Array
    point: Named
    log_jacobian: Array
    log_joint: Array  # in the model's own space
    slack: Array  # what rounding can explain; infinite where nothing can be compared

    @property
    def groups(self) -> Groups:
        return self.change.groups

    @property
    def residual(self) -> Array:
        return difference(self.log_joint - self.log_jacobian, self.groups.log_joint(self.point))

    @cached_property
    def exact_prior(self) -> Array:
        return self.groups.log_prior(self.point)

    @cached_property
    def exact_likelihood(self) -> Array:
        return self.groups.log_likelihood(self.point)

    @cached_property
    def part_slack(self) -> Array:
        """For the prior or the likelihood alone. Each may be far larger than their sum."""
        size = np.abs(self.exact_prior) + np.nan_to_num(np.abs(self.exact_likelihood), posinf=0)
        return np.where(np.isfinite(size), 4 * self.slack + 1e-12 * size, np.inf)

    def offset(self, found: Array, expected: Array) -> float | None:
        """The constant by which two parts differ; 0 if they agree, and None if it varies."""
        return offset(difference(found, expected), self.part_slack)

    def splits(self) -> Iterator[Split]:
        """A potential may belong to either part."""
        space = self.change.space
        names = space.target.potentials
        each = product([False, True], repeat=min(len(names), _MOST_POTENTIALS_APART))
        for choice in each:
            in_prior = [*choice, *choice[-1:] * (len(names) - len(choice))]
            prior = space.log_density(self.rows, [True, False, *in_prior])
            if space.target.discrete:
                likelihood = self.log_joint - prior
            else:
                likelihood = space.log_density(self.rows, [False, True, *(not p for p in in_prior)])
            yield Split(tuple(compress(names, in_prior)), prior - self.log_jacobian, likelihood)

    def prior_potentials(self) -> tuple[str, ...]:
        """Those without which the prior would not have the case's shape."""
        if not self.change.space.target.potentials:
            return ()
        right = (s for s in self.splits() if self.offset(s.log_prior, self.exact_prior) is not None)
        return min((split.potentials for split in right), key=len, default=())


def difference(found: Array, expected: Array) -> Array:
    return np.where(np.isneginf(found) & np.isneginf(expected), 0.0, found - expected)
