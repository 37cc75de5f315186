"""The points at which two models were compared, and which of them show a real difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation._core.arrays import Array
from validation._density.onset import is_real
from validation._density.residuals import Region, Residuals
from validation._match.link import Link
from validation._numerics import rounding
from validation._numerics.bulk import Bulk
from validation._numerics.rounding import DOUBLE, PLAIN, UNDERFLOW


@dataclass(frozen=True)
class Survey:
    link: Link
    bulks: list[Bulk]
    found: Residuals
    precision: float = DOUBLE
    # The points of the bulk have been shown to stand for both posteriors.
    knows_the_bulk: bool = False

    @cached_property
    def anchor(self) -> int | None:
        """The sharpest point of the bulk, from which the residual's constant is taken."""
        found = self.found
        # Among points that are about as sharp, the highest is the least likely to have lost digits.
        bluntness, height = np.round(np.log10(found.slack)), found.heights.sum(1)
        rank = np.lexsort([-height, bluntness, found.region, ~found.is_sharp, ~found.is_compared])
        return int(rank[0]) if found.is_compared.any() else None

    @cached_property
    def constant(self) -> float:
        """It is just 0 if a known error covers it, and then carries no error of its own."""
        if (anchor := self.anchor) is None:
            return np.nan
        found = self.found
        rows = found.is_compared & found.is_firm & (found.region == found.region[anchor])
        is_nought = rows.any() and (np.abs(found.residual) <= found.slack)[rows].all()
        return 0.0 if is_nought else float(found.residual[anchor])

    @property
    def error_of_the_constant(self) -> float:
        is_exact = self.anchor is None or (self.link.known and not self.constant)
        return 0.0 if is_exact else float(self.found.slack[self.anchor])

    def depth(self, found: Residuals) -> Array:
        """How far each point lies below the bulk, of the model in which it is less deep."""
        below = [bulk.level for bulk in self.bulks] - found.heights
        return np.asarray(np.where(found.has_mass, below, np.inf).min(1).clip(0))

    def allowance(self, found: Residuals) -> Array:
        in_the_tails = rounding.in_the_tails(self.depth(found), found.is_firm)
        return np.asarray(found.slack + self.error_of_the_constant + in_the_tails)

    def is_suspect(self, found: Residuals, margin: float = 1.0) -> Array:
        gaps = np.abs(found.residual - self.constant)
        is_off = found.is_compared & (gaps > margin * self.allowance(found))
        is_one_sided = (found.has_mass.sum(1) == 1) & np.isfinite(found.slack)
        # An exact density does not underflow, so where it ends the support does.
        is_one_sided &= (self.depth(found) < UNDERFLOW) | (found.is_firm & found.has_mass[:, 0])
        return np.asarray(is_off | is_one_sided | (found.is_beyond & found.has_mass.any(1)))

    @cached_property
    def differs(self) -> Array:
        """Mark the suspect points, from the first whose difference is real. There may be none."""
        found, suspects = self.found, self.is_suspect(self.found)
        gaps = np.abs(found.residual - self.constant)
        is_sound = np.array([bulk.is_sound for bulk in self.bulks])[found.origin]
        is_plain = is_sound & (found.region == Region.BULK) & ~(gaps < PLAIN + 10 * found.slack)
        if self.anchor is None or (suspects & (is_plain | found.is_firm)).any():
            return suspects
        for index in np.flatnonzero(suspects)[np.argsort(self.depth(found)[suspects])]:
            if is_real(self, index):
                break
            suspects[index] = False
        return suspects

    @cached_property
    def lost(self) -> Array:
        """Mark the points that matter, and that the search for them in the other space missed."""
        found = self.found
        return found.is_lost & (found.region < Region.FAR) & (self.depth(found) < UNDERFLOW)

    def is_within(self, tolerance: float) -> bool:
        """Outside the bulk, the densities may differ by as much as they may within it."""
        found = self.found
        if not (bulk := found.is_compared & (found.region == Region.BULK)).any():
            return False
        depth = np.where(found.region == Region.BULK, 0, self.depth(found))
        gaps = np.abs(found.residual - np.median(found.residual[bulk])) - found.slack
        # This is the gap between the densities, as a share of the larger.
        shares = np.where(found.is_compared, -np.expm1(-gaps.clip(0)), 1.0)
        return bool((shares * np.exp(-depth) <= -np.expm1(-tolerance))[self.differs].all())
