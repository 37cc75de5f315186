"""Carry points between two models' spaces, through the quantities that both have."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from validation._core.arrays import Array
from validation._core.contracts import NamedModel, NotApplicable
from validation._match.quantities import Quantity
from validation._numerics.slopes import Slopes, find_pattern

ROLES = "the model", "the reference"
_NEWTON_STEPS, _SHORTENINGS = 60, 14
_SAME = 1e-6  # Two values that differ by less, in relative terms, are one point.


class Side:
    """One model, seen through the shared quantities. `rows` are the entries that fix a point."""

    rows: Array

    def __init__(self, model: NamedModel, quantities: Sequence[Quantity]) -> None:
        self.model, self.quantities = model, quantities
        self._needs = list(dict.fromkeys(n for each in quantities for n in each.needs(model)))
        self.sizes = [values.shape[1] for values in self._each(np.zeros((1, model.size)))]

    def shared(self, x: Array) -> Array:
        return np.hstack(self._each(x))

    def _each(self, x: Array) -> list[Array]:
        values = self.model.values(x, self._needs)
        return [
            q.of({n: values[n] for n in q.needs(self.model)} or values) for q in self.quantities
        ]

    @cached_property
    def pattern(self) -> sparse.csc_array:
        return find_pattern(self.shared, self.model.owners)

    @cached_property
    def slopes(self) -> Slopes:
        return Slopes(lambda x: self.shared(x)[:, self.rows], self.pattern[self.rows].tocsc())

    @cached_property
    def is_direct(self) -> bool:
        """Whether every free variable is a shared quantity, so that no search is needed."""
        given = {each.pieces[0] for each in self.quantities if each.is_free(self.model)}
        return given >= {name for name, width in self.model.widths.items() if width}

    def reach(self, goals: Array) -> Array:
        """The points at which the shared quantities have these values, or NaN."""
        model, x = self.model, np.zeros((len(goals), self.model.size))
        point, is_set = model.values(x, model.shapes), np.zeros(model.size, bool)
        each = np.split(goals, np.cumsum(self.sizes)[:-1], 1)
        for quantity, entries in zip(self.quantities, each, strict=True):
            if quantity.is_free(model):
                name, order = quantity.pieces[0], quantity.order
                entries = entries if order is None else entries[:, np.argsort(order)]
                point[name] = entries.reshape(len(x), *model.shapes[name])
                is_set |= model.owners == name
        x = np.where(is_set, model.unconstrain(point), x)
        if not self.is_direct:
            x = self._search(np.where(np.isfinite(x), x, 0.0), goals[:, self.rows])
        # An entry may be what is left of a sum of its larger neighbours.
        scales = np.hstack([np.abs(e) + 1e-3 * np.abs(e).max(1, keepdims=True) for e in each])
        is_there = np.abs(self.shared(np.nan_to_num(x)) - goals) <= _SAME * scales + 1e-12
        return np.where(is_there.all(1)[:, None], x, np.nan)

    def is_beyond(self, goals: Array) -> Array:
        """Whether a goal that was not reached cannot be, rather than that the search failed."""
        if self.is_direct:
            return np.ones(len(goals), bool)
        signs = np.random.default_rng(0).choice([-1, 1], (16, self.model.size))
        far = np.multiply.outer([0, 1, -1, 30, -30, 700, -700, 1e300, -1e300], signs)
        reach = self.shared(far.reshape(-1, self.model.size))
        return np.asarray(((goals < np.nanmin(reach, 0)) | (goals > np.nanmax(reach, 0))).any(1))

    def _search(self, x: Array, goals: Array) -> Array:
        """Newton's method."""
        active = np.flatnonzero(np.isfinite(goals).all(1))
        for _ in range(_NEWTON_STEPS):
            if not active.size:
                break
            x[active], goes_on = self._step(x[active], goals[active])
            active = active[goes_on]
        return x

    def _step(self, x: Array, goals: Array) -> tuple[Array, Array]:
        """A step is shortened until the next would be shorter still. Say which points go on."""
        jacobians, after = self.slopes.at(x), x.copy()

        def move_from(points: Array) -> Array:
            return jacobians.solve(goals - self.shared(points)[:, self.rows])

        move = move_from(x)
        length, is_stuck = np.abs(move).max(1), np.ones(len(x), bool)
        has_far_to_go = (np.abs(move) > 1e-13 * (1 + np.abs(x))).any(1)
        for fraction in 0.25 ** np.arange(_SHORTENINGS):
            trial = x + fraction * np.nan_to_num(move)
            is_better = is_stuck & (np.abs(move_from(trial)).max(1) < length)
            after[is_better], is_stuck[is_better] = trial[is_better], False
            if not (is_stuck & (length > 1e-6)).any():  # A shorter one is stuck on rounding.
                break
        return after, has_far_to_go & ~is_stuck


class Unlinked(NotApplicable):
    """The shared quantities leave some variables of each model open."""

    def __init__(self, loose: Sequence[list[str]]) -> None:
        super().__init__("the shared variables do not fix all the others")
        self.loose = loose


class Link:
    """`matches` holds, under a name, a quantity of the model and the same one of the reference."""

    @np.errstate(all="ignore")
    def __init__(
        self, models: Sequence[NamedModel], matches: Mapping[str, tuple[Quantity, Quantity]]
    ) -> None:
        self.models, self.matches = models, matches
        self.used = self._enough()
        self.sides = self._sides(self.used) if self.used else []
        loose = [_loose(side) for side in self.sides] or [list(m.shapes) for m in models]
        if any(loose) or models[0].size != models[1].size:
            raise Unlinked(loose)
        self.sides[0].rows = self.sides[1].rows = _independent_rows(self.sides)

    def carry(self, x: Array, origin: int) -> Array:
        """Take points of side `origin` to the other side."""
        return self.sides[1 - origin].reach(self.sides[origin].shared(x))

    def _sides(self, names: Sequence[str]) -> list[Side]:
        return [Side(m, [self.matches[n][k] for n in names]) for k, m in enumerate(self.models)]

    def _enough(self) -> list[str]:
        """Free variables come first. Derived ones are taken while they fix more coordinates."""

        def rank(name: str) -> tuple[int, int]:
            pairs = list(zip(self.matches[name], self.models, strict=True))
            size = sum(prod(m.variables[n]) for q, m in pairs for n in q.needs(m))
            return sum(not quantity.is_free(model) for quantity, model in pairs), size

        used = [name for name in self.matches if not rank(name)[0]]
        open_ones = sum(
            model.size - sum(model.widths[self.matches[name][k].pieces[0]] for name in used)
            for k, model in enumerate(self.models)
        )
        for name in sorted(self.matches.keys() - used, key=lambda name: (rank(name), name)):
            if not open_ones:
                break
            sides = self._sides([*used, name])
            if (fewer := sum(int(_is_loose(side).sum()) for side in sides)) < open_ones:
                used, open_ones = [*used, name], fewer
        return used


def _is_loose(side: Side) -> Array:
    """Mark the coordinates for which no shared entry is left over."""
    return np.asarray(csgraph.maximum_bipartite_matching(side.pattern.tocsr(), "row") < 0)


def _loose(side: Side) -> list[str]:
    """If a shared quantity ties several variables together, those that are not shared are open."""
    model, is_loose = side.model, _is_loose(side)
    if not is_loose.any():
        return []
    given = {each.pieces[0] for each in side.quantities if each.is_free(model)}
    others = ~np.isin(model.owners, list(given))
    rows = np.repeat([not each.is_free(model) for each in side.quantities], side.sizes)
    rest = side.pattern[np.flatnonzero(rows)][:, np.flatnonzero(others)].tocsr()
    is_loose = csgraph.maximum_bipartite_matching(rest, "row") < 0
    return list(dict.fromkeys(model.owners[others][is_loose].tolist()))


def _independent_rows(sides: Sequence[Side]) -> Array:
    """Leave out the entries that follow from the others, such as a simplex's last."""
    side = sides[0]
    total, size = side.pattern.shape
    if total == size:
        return np.arange(size)
    x = np.random.default_rng(1).uniform(-0.5, 0.5, size)
    matrix = Slopes(side.shared, side.pattern).matrix(x).tocsr()
    graph = sparse.block_array([[None, side.pattern], [side.pattern.T, None]])
    groups = csgraph.connected_components(graph, directed=False)[1]
    rows_in, columns_in = (
        np.bincount(g, minlength=groups.max() + 1) for g in np.split(groups, [total])
    )
    keep = (rows_in == columns_in)[groups[:total]]
    for group in np.flatnonzero((rows_in > columns_in) & (columns_in > 0)):
        rows = np.flatnonzero(groups[:total] == group)
        block = np.nan_to_num(matrix[rows][:, np.flatnonzero(groups[total:] == group)].toarray())
        pivots = linalg.qr(block.T, mode="r", pivoting=True)[1]
        keep[rows[pivots[: block.shape[1]]]] = True
    return np.flatnonzero(keep)
