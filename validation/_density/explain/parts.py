"""A model's prior and likelihood at the points of the density check, beside the cases' own."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from validation._checks.density import offset
from validation._checks.probing import Probe, difference
from validation._core.arrays import Array
from validation._models.splits import Splittable
from validation._references.cases import Cases


@dataclass(frozen=True)
class Split:
    potentials: tuple[str, ...]  # These count as part of the prior.
    log_prior: Array
    log_likelihood: Array
    is_assumed: bool = False  # One part was taken to be right.


class Parts:
    @np.errstate(all="ignore")
    def __init__(self, probe: Probe) -> None:
        self.probe, self.point = probe, probe.point
        self.model, self.groups = cast(Splittable, probe.model), cast(Cases, probe.reference)
        self.exact_prior = self.groups.log_prior(probe.point)
        self.exact_likelihood = probe.expected - self.exact_prior
        # Either part may be far larger than their sum, and so be rounded more coarsely.
        size = np.abs(self.exact_prior) + np.nan_to_num(np.abs(self.exact_likelihood), posinf=0)
        self.slack = np.where(np.isfinite(size), 4 * probe.slack + 1e-12 * size, np.inf)

    @np.errstate(all="ignore")
    def offset(self, found: Array, expected: Array) -> float | None:
        """The constant by which two parts differ. It is 0 if they agree, and None if it varies."""
        return offset(difference(found, expected), self.slack)

    def splits(self) -> list[Split]:
        """If the model has no parts, either of the exact ones is taken off its whole density."""
        probe = self.probe
        own = [
            Split(names, prior - probe.log_jacobian, rest)
            for names, prior, rest in self.model.splits(probe.x)
        ]
        whole = probe.log_density - probe.log_jacobian
        return own or [
            Split((), whole - self.exact_likelihood, self.exact_likelihood, is_assumed=True),
            Split((), self.exact_prior, whole - self.exact_prior, is_assumed=True),
        ]

    @np.errstate(all="ignore")
    def prior_potentials(self) -> tuple[str, ...]:
        """The potentials without which the prior would not have the case's shape."""
        splits = self.splits() if self.model.potentials else ()
        right = (s for s in splits if self.offset(s.log_prior, self.exact_prior) is not None)
        return min((split.potentials for split in right), key=len, default=())
