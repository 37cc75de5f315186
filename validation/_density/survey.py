"""The points at which two models were compared, and which of them show a real difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation._core.arrays import Array
from validation._density.onset import is_real
from validation._density.residuals import DOUBLE, PLAIN, UNDERFLOW, Region, Residuals
from validation._match.link import Link
from validation._numerics.bulk import Bulk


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

    @property
    def constant(self) -> float:
        return np.nan if self.anchor is None else float(self.found.residual[self.anchor])

    def depth(self, found: Residuals) -> Array:
        """How far each point lies below the bulk, of the model in which it is less deep."""
        below = [bulk.level for bulk in self.bulks] - found.heights
        return np.asarray(np.where(found.has_mass, below, np.inf).min(1).clip(0))

    def allowance(self, found: Residuals) -> Array:
        """Libraries switch to approximations far out, so the tails get a billionth of the depth."""
        own = 0.0 if self.anchor is None else self.found.slack[self.anchor]
        return np.asarray(found.slack + own + 1e-9 * self.depth(found))

    def is_suspect(self, found: Residuals, margin: float = 1.0) -> Array:
        gaps = np.abs(found.residual - self.constant)
        is_off = found.is_compared & (gaps > margin * self.allowance(found))
        is_one_sided = (found.has_mass.sum(1) == 1) & np.isfinite(found.slack)
        is_cut_off = found.is_beyond & found.has_mass.any(1)
        return np.asarray(is_off | is_cut_off | (is_one_sided & (self.depth(found) < UNDERFLOW)))

    @cached_property
    def differs(self) -> Array:
        """Mark the suspect points, from the first whose difference is real. There may be none."""
        found, suspects = self.found, self.is_suspect(self.found)
        gaps = np.abs(found.residual - self.constant)
        is_sound = np.array([bulk.is_sound for bulk in self.bulks])[found.origin]
        is_plain = is_sound & (found.region == Region.BULK) & ~(gaps < PLAIN + 10 * found.slack)
        if self.anchor is None or (suspects & is_plain).any():
            return suspects
        for index in np.flatnonzero(suspects)[np.argsort(self.depth(found)[suspects])]:
            if is_real(self, index):
                break
            suspects[index] = False
        return suspects
