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
_HALVINGS, _WINDOW = 16, 1 + np.arange(16) / 3000
_TRACED_AT_ONCE = 8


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
        rank = np.lexsort([found.slack, found.region, ~found.is_sharp, ~found.is_compared])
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

    def is_suspect(self, found: Residuals) -> Array:
        is_off = found.is_compared & (
            np.abs(found.residual - self.constant) > self.allowance(found)
        )
        is_one_sided = (found.has_mass.sum(1) == 1) & np.isfinite(found.slack)
        is_cut_off = found.is_beyond & found.has_mass.any(1)
        return np.asarray(is_off | is_cut_off | (is_one_sided & (self.depth(found) < UNDERFLOW)))

    @cached_property
    def differs(self) -> Array:
        """Mark the points that show a real difference. It is empty of marks if none does."""
        found, suspects = self.found, self.is_suspect(self.found)
        gaps = np.abs(found.residual - self.constant)
        is_plain = (found.region == Region.BULK) & ~(gaps < _PLAIN + 10 * found.slack)
        if self.anchor is None or (suspects & is_plain).any():
            return suspects
        order = np.flatnonzero(suspects)[np.argsort(self.depth(found)[suspects])]
        for start in range(0, len(order), _TRACED_AT_ONCE):
            some = order[start : start + _TRACED_AT_ONCE]
            for origin in np.unique(found.origin[some]):
                own = some[found.origin[some] == origin]
                suspects[own] = self._is_real(found.x[own, origin], origin)
            if suspects[some].any():
                break
        return suspects

    def _is_real(self, x: Array, origin: int) -> Array:
        """Trace each difference back to where it sets in.

        A formula such as log(1 - p) loses its digits in steps, which a move of the last digit
        does not show. Where that begins, the residual has either sign. A real one has one sign.
        """
        start = self.found.x[self.anchor, origin]

        def at(way: Array, shares: Array) -> Residuals:
            along = start + np.multiply.outer(shares, way)
            return compare_at(self.link, along, origin, Region.FAR, self.precision)

        verdicts = []
        for way in x - start:
            low, high = -40.0, 0.0  # These are powers of 2.
            for _ in range(_HALVINGS // 4):
                powers = np.linspace(low, high, 17)
                first = np.append(self.is_suspect(at(way, 2 ** powers[1:-1])), True).argmax()
                low, high = powers[first : first + 2]
            before, after = at(way, 2**low * (2 - _WINDOW)), at(way, 2**high * _WINDOW)
            gaps = (after.residual - self.constant)[after.is_compared]
            is_noise = min(np.sum(gaps > 0), np.sum(gaps < 0)) >= 2
            # A density that ends abruptly must have been sharp up to there.
            ends_blurred = not gaps.size and not (before.slack < _PLAIN).any()
            verdicts.append(self.is_suspect(after).any() and not (is_noise or ends_blurred))
        return np.array(verdicts)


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
