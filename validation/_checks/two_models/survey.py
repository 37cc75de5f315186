"""Compare two models all over both their spaces, and find the differences that are real."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from validation._checks.two_models import points
from validation._checks.two_models.bulk import Bulk, find_bulk, ordinary_points
from validation._checks.two_models.link import Link
from validation._checks.two_models.residuals import DOUBLE, SINGLE, Region, Residuals, compare_at
from validation._core.arrays import Array
from validation._core.contracts import NotApplicable

# This far below the bulk, a density that is worked out without logs has underflowed.
UNDERFLOW = 600
_MOST_SEARCHED_TWICE = 50
_PLAIN = 1e-3  # In the bulk, no rounding that escaped measurement comes to this.
_CLEAR = 30  # A difference is traced to where it is this many times what rounding can explain.
_SECTIONINGS = 4
# These are shares of the way to that place.
_BEFORE, _AFTER = np.linspace(0.9, 0.995, 64), 1 + np.arange(16) / 3000
_STAIR = 0.01
_LAST_DIGIT = 15  # A point is far deeper than this before a probability has lost all its digits.
_JITTER = 1e-4  # This is in posterior sds.


@dataclass(frozen=True)
class Survey:
    link: Link
    bulks: list[Bulk]
    found: Residuals
    precision: float = DOUBLE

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
        """Mark the points that show a real difference. It is empty of marks if none does."""
        found, suspects = self.found, self.is_suspect(self.found)
        gaps = np.abs(found.residual - self.constant)
        is_typical = (found.region == Region.BULK) & np.array([b.is_sound for b in self.bulks])[
            found.origin
        ]
        is_plain = is_typical & ~(gaps < _PLAIN + 10 * found.slack)
        if self.anchor is None or (suspects & is_plain).any():
            return suspects
        for index in np.flatnonzero(suspects)[np.argsort(self.depth(found)[suspects])]:
            if self._is_real(found.x[index, found.origin[index]], found.origin[index]):
                break
            suspects[index] = False
        return suspects

    def _is_real(self, x: Array, origin: int) -> bool:
        """Trace a difference back to where it sets in, and see whether rounding is behind it.

        A formula such as log(1 - p) loses its digits in steps, which a move of the last digit
        need not show. Where that begins, the residual is jagged. A real one is smooth.
        """
        start = self.found.x[self.anchor, origin]

        def at(shares: Array, moves: Array | float = 0.0) -> Residuals:
            along = start + np.multiply.outer(shares, x - start) + moves
            return compare_at(self.link, along, origin, Region.FAR, self.precision)

        low, high = -40.0, 0.0  # These are powers of 2.
        for _ in range(_SECTIONINGS):
            powers = np.linspace(low, high, 17)
            first = np.append(self.is_suspect(at(2 ** powers[1:-1]), _CLEAR), True).argmax()
            low, high = powers[first : first + 2]
        before = at(2**low * _BEFORE)
        is_blunt = (before.slack > _PLAIN + 100 * self.found.slack[self.anchor]).any()
        is_deep = self.depth(before).max() > _LAST_DIGIT
        if is_blunt or (is_deep and _is_a_staircase(before.heights[:, origin])):
            return False  # The digits were gone before the difference began.
        shares, bulk = 2**high * _AFTER, self.bulks[origin]
        moves = _JITTER * (bulk.draws[: len(shares)] - bulk.centre)
        after, up, down = (at(shares, sign * moves) for sign in (0, 1, -1))
        gaps = np.abs(after.residual - self.constant)
        bends = np.abs((up.residual + down.residual) / 2 - after.residual)
        # Over so short a move, a smooth residual is far more slope than bend.
        is_bent = (bends > gaps / 10) & (bends > np.abs(up.residual - down.residual) / 20)
        is_jagged = is_bent.mean() > 0.25 or _has_both_signs(after.residual - self.constant)
        return bool(self.is_suspect(after).any() and not is_jagged)


def _is_a_staircase(heights: Array) -> bool:
    """Both models may round alike, and so agree, until a probability's last digit is gone."""
    bumps = np.abs(np.diff(heights, 3))
    return bool(np.sum(bumps > max(_STAIR, 100 * np.median(bumps))) > 3)  # One jump makes three.


def _has_both_signs(gaps: Array) -> bool:
    gaps = gaps[np.isfinite(gaps)]
    return bool(min(np.sum(gaps > 0), np.sum(gaps < 0)) >= 2)


@np.errstate(all="ignore")
def survey(link: Link, rng: np.random.Generator) -> Survey:
    """Raises `NotApplicable` if even equal models need not have equal densities."""
    ordinary = [ordinary_points(model, rng) for model in link.models]
    bulks = _bulks(link, ordinary, rng)
    chosen = [
        (x, origin, region)
        for origin, (model, bulk) in enumerate(zip(link.models, bulks, strict=True))
        for x, region in [
            (bulk.draws, Region.BULK),
            (points.near_points(bulk, ordinary[origin]), Region.NEAR),
            (points.far_points(model, bulk, rng), Region.FAR),
        ]
    ]
    found = Survey(link, bulks, _compare_all(link, chosen, DOUBLE))
    if edges := _edges(found):
        found = replace(found, found=found.found + _compare_all(link, edges, DOUBLE))
    signs = found.found.orientation[found.found.is_sharp & (found.found.region < Region.FAR)]
    if len(set(signs)) > 1:
        raise NotApplicable(
            "several values of one model's variables give the same point of the other"
        )
    if found.is_suspect(found.found).any() and any(m.holds_32_bit_numbers for m in link.models):
        coarse = _compare_all(link, chosen + edges, SINGLE)
        # At one point the slopes may happen to cancel, and the data's rounding does not.
        usual = coarse.slack[coarse.is_compared & (coarse.region == Region.BULK)]
        slack = coarse.slack + (np.median(usual) if usual.size else 0)
        return Survey(link, bulks, replace(coarse, slack=slack), SINGLE)
    return found


Chosen = list[tuple[Array, int, Region]]


def _compare_all(link: Link, chosen: Chosen, precision: float) -> Residuals:
    first, *rest = (compare_at(link, *each, precision) for each in chosen)
    return sum(rest, first)


def _bulks(link: Link, ordinary: list[Array], rng: np.random.Generator) -> list[Bulk]:
    """Each model is searched, unless they are large and agree in the first one's bulk."""
    first = int(link.models[1].has_gradient or not link.models[0].has_gradient)
    starts = [np.vstack([ordinary[k], link.carry(ordinary[1 - k], 1 - k)]) for k in (0, 1)]
    starts = [each[np.isfinite(each).all(1)] for each in starts]
    bulks = {first: (bulk := find_bulk(link.models[first], starts[first], rng))}
    other, second = link.models[1 - first], starts[1 - first]
    if other.size > _MOST_SEARCHED_TWICE:
        found = compare_at(link, np.vstack([bulk.centre, bulk.draws]), first, Region.BULK)
        carried = found.x[:, 1 - first]
        if found.is_compared.all() and np.ptp(found.residual) < _PLAIN:
            level = bulk.level + np.median(found.heights[:, 1 - first] - found.heights[:, first])
            draws = carried[0] + (carried[1:] - carried[0]) * 1.1
            bulks[1 - first] = Bulk(carried[0], draws, carried[:0], level, bulk.is_sound)
        second = np.vstack([second, carried[np.isfinite(carried).all(1)]])
    if len(bulks) == 1:
        bulks[1 - first] = find_bulk(other, second, rng)
    return [bulks[0], bulks[1]]


def _edges(so_far: Survey) -> Chosen:
    """A density may end inside its model's space, as it does under a `Potential`."""
    found, edges = so_far.found, []
    for origin, model in enumerate(so_far.link.models):
        own = found[found.origin == origin]
        inside = own.x[own.has_mass[:, origin], origin]
        # If the other model goes on there, that is a difference already.
        outside = own.x[~own.has_mass.any(1) & np.isfinite(own.x[:, origin]).all(1), origin]
        if len(inside) and len(outside):
            edges.append((points.beside_the_edges(model, inside[0], outside), origin, Region.FAR))
    return edges
