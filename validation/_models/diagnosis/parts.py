"""A model's prior and likelihood at the points of the density check, beside the cases' own."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from typing import TYPE_CHECKING, cast

import numpy as np

from validation._checks.density import offset
from validation._checks.probing import Probe, difference
from validation._core.arrays import Array
from validation._references.cases import Cases

if TYPE_CHECKING:
    from validation._models.pymc.summed import SummedOut

_MOST_POTENTIALS_APART = 3


@dataclass(frozen=True)
class Split:
    potentials: tuple[str, ...]  # These count as part of the prior.
    log_prior: Array
    log_likelihood: Array


class Parts:
    @np.errstate(all="ignore")
    def __init__(self, probe: Probe) -> None:
        self.probe, self.point = probe, probe.point
        self.model, self.groups = cast("SummedOut", probe.model), cast(Cases, probe.reference)
        self.exact_prior = self.groups.log_prior(probe.point)
        self.exact_likelihood = probe.expected - self.exact_prior
        # Either part may be far larger than their sum, and so be rounded more coarsely.
        size = np.abs(self.exact_prior) + np.nan_to_num(np.abs(self.exact_likelihood), posinf=0)
        self.slack = np.where(np.isfinite(size), 4 * probe.slack + 1e-12 * size, np.inf)

    @np.errstate(all="ignore")
    def offset(self, found: Array, expected: Array) -> float | None:
        """The constant by which two parts differ. It is 0 if they agree, and None if it varies."""
        return offset(difference(found, expected), self.slack)

    def splits(self) -> Iterator[Split]:
        """A potential may belong to either part."""
        model, probe, names = self.model, self.probe, self.model.whole.potentials
        for choice in product([False, True], repeat=min(len(names), _MOST_POTENTIALS_APART)):
            in_prior = [*choice, *choice[-1:] * (len(names) - len(choice))]
            prior = model.log_density(probe.x, [True, False, *in_prior])
            if model.whole.discrete:
                likelihood = probe.log_density - prior
            else:
                likelihood = model.log_density(probe.x, [False, True, *(not p for p in in_prior)])
            yield Split(tuple(compress(names, in_prior)), prior - probe.log_jacobian, likelihood)

    @np.errstate(all="ignore")
    def prior_potentials(self) -> tuple[str, ...]:
        """The potentials without which the prior would not have the case's shape."""
        splits = self.splits() if self.model.whole.potentials else ()
        right = (s for s in splits if self.offset(s.log_prior, self.exact_prior) is not None)
        return min((split.potentials for split in right), key=len, default=())
