"""The points at which two models were compared, and which of them show a real difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation._checks.two_models.bulk import Bulk
from validation._checks.two_models.link import Link
from validation._checks.two_models.residuals import DOUBLE, Region, Residuals, compare_at
from validation._core.arrays import Array, flatten

# This far below the bulk, a density that is worked out without logs has underflowed.
UNDERFLOW = 600
PLAIN = 1e-3  # In the bulk, no rounding that escaped measurement comes to this.
_CLEAR = 30  # A difference is traced to where it is this many times what rounding can explain.
_SECTIONINGS = 4
# These are shares of the way to that place.
_BEFORE, _AFTER = np.linspace(0.9, 0.995, 64), 1 + np.arange(16) / 3000
_LOG_TINY = -709  # This is about the log of the smallest float that has all its digits.
_STAIR = 0.01
_LAST_DIGIT = 15  # A point is far deeper than this before a probability has lost all its digits.
_JITTER = 1e-4  # This is in posterior sds.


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
        is_off = found.is_compared & (
            np.abs(found.residual - self.constant) > margin * self.allowance(found)
        )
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
            if self.is_real(index):
                break
            suspects[index] = False
        return suspects

    def is_real(self, index: int) -> bool:
        """Trace a difference back to where it sets in, and see whether rounding is behind it.

        A formula such as log(1 - p) loses its digits in steps, which a move of the last digit
        need not show. Where that begins, the residual is jagged. A real one is smooth.
        """
        origin = int(self.found.origin[index])
        start, x = self.found.x[self.anchor, origin], self.found.x[index, origin]

        def at(shares: Array, moves: Array | float = 0.0) -> Residuals:
            along = start + np.multiply.outer(shares, x - start) + moves
            return compare_at(self.link, along, origin, Region.FAR, self.precision)

        low, high = -40.0, 0.0  # These are powers of 2.
        for _ in range(_SECTIONINGS):
            powers = np.linspace(low, high, 17)
            first = np.append(self.is_suspect(at(2 ** powers[1:-1]), _CLEAR), True).argmax()
            low, high = powers[first : first + 2]
        before = at(2**low * _BEFORE)
        # A vast log density is blunt in any case, and that hides no real difference of its size.
        usual = 100 * self.found.slack[self.anchor] + 1e4 * self.precision * np.abs(
            before.heights
        ).max(1)
        is_blunt = not (before.slack <= PLAIN + np.nan_to_num(usual, posinf=0)).all()
        is_deep = self.depth(before).max() > _LAST_DIGIT
        if is_blunt or (is_deep and _is_a_staircase(before)):
            return False  # The digits were gone before the difference began.
        if self.depth(before).max() > UNDERFLOW and self._underflows(at(np.array([2**low]))):
            return False
        shares, bulk = 2**high * _AFTER, self.bulks[origin]
        moves = _JITTER * (bulk.draws[: len(shares)] - bulk.centre)
        after, up, down = (at(shares, sign * moves) for sign in (0, 1, -1))
        gaps = np.abs(after.residual - self.constant)
        bends = np.abs((up.residual + down.residual) / 2 - after.residual)
        # Over so short a move, a smooth residual is far more slope than bend.
        is_bent = (bends > gaps / 10) & (bends > np.abs(up.residual - down.residual) / 20)
        is_jagged = is_bent.mean() > 0.25 or _has_both_signs(after.residual - self.constant)
        return bool(self.is_suspect(after).any() and not is_jagged)

    def _underflows(self, found: Residuals) -> bool:
        """Whether a probability is about to leave the floats, where libraries put a guard."""
        for model, x in zip(self.link.models, found.x.swapaxes(0, 1), strict=True):
            lowest = min(np.min(term.values, initial=0) for term in model.log_terms(x))
            sizes = np.abs(flatten(model.constrain(x)))
            if (
                abs(lowest - _LOG_TINY) < 2
                or ((sizes > 0) & (sizes < np.exp(_LOG_TINY + 10))).any()
            ):
                return True
        return False


def _is_a_staircase(found: Residuals) -> bool:
    """Both models may round alike, so each one's own density is looked at too."""
    own, gaps = (np.abs(np.diff(logs, 3, axis=0)) for logs in (found.heights[:, 0], found.residual))
    is_a_step = (own > max(_STAIR, 100 * np.median(own))) | (gaps > _STAIR + 2 * found.slack[3:])
    return bool(is_a_step.sum() > 3)  # A single jump makes three bumps.


def _has_both_signs(gaps: Array) -> bool:
    gaps = gaps[np.isfinite(gaps)]
    return bool(min(np.sum(gaps > 0), np.sum(gaps < 0)) >= 2)
