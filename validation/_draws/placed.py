"""Find a model's `x` for each draw, and the draws that cannot be right at any length.

These rules hold for a model of any size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.contracts import NamedModel
from validation._core.support import REAL, SLACK, Parameter
from validation._core.verdicts import Reading
from validation._draws import digits, hygiene, tails
from validation._numerics.lattice.placing import place, why_ruled_out

_MOST_ON_A_BOUNDARY = 0.002
_MOST_BLUR = 0.02  # Rounding may add this much variance to the log density.
# Rounding makes a pile only if the next draw lies a step or two away. On a boundary it may lie
# this many steps away, or this share of the draws' spread.
_STEPS_TO_A_PILE, _SHARE_TO_A_PILE = 100, 1e-12


@dataclass(frozen=True)
class PlacedDraws:
    """The arrays are chains × draws."""

    x: Array
    logs: Array
    is_blurred: bool  # Rounding may upset a test of the density.
    clipped: Reading | None


class Rounded:
    """Points as they were saved, and what they may have been before they were rounded."""

    def __init__(self, model: NamedModel, draws: Named) -> None:
        own = {n: Parameter(REAL, s) for n, s in model.shapes.items() if n not in model.discrete}
        self.points = {n: draws[n].reshape(-1, *shape) for n, shape in model.shapes.items()}
        self.cells = {
            name: rounding.cell(self.points[name]) * (np.ptp(self.points[name], axis=0) > 0)
            for name, rounding in digits.roundings_of(draws, own).items()
        }
        self._ties = _ties(model)

    def tidied(self) -> Named:
        """Restore a sum or a length that a variable must have, where rounding can have upset it."""
        found = dict(self.points)
        for name, tie in self._ties.items():
            gaps, mended = tie(values := self.points[name])
            least = SLACK * (values.std() if tie is _sums_to_zero else 1)
            slack = np.maximum(self.cells[name], least).sum(-1, keepdims=True)
            found[name] = np.where(np.abs(gaps) <= slack, mended, values)
        return found

    def shaken(self, rows: Array | slice = slice(None), turn: int = 1) -> Named:
        """Each value moves within its cell, in another way for each `turn`."""
        found = {name: values[rows] for name, values in self.points.items()}
        rng = np.random.default_rng(turn)
        for name, cells in self.cells.items():
            own, moves = found[name], rng.uniform(-1, 1, found[name].shape)
            if own.ndim > 2 and own.shape[-1] == own.shape[-2] and np.allclose(own, own.mT):
                moves = np.triu(moves) + np.triu(moves, 1).mT  # A symmetric matrix stays one.
            found[name] = own + cells[rows] * moves
        return found | {name: tie(found[name])[1] for name, tie in self._ties.items()}


@np.errstate(all="ignore")
def place_draws(model: NamedModel, draws: Named) -> PlacedDraws | Reading:
    for name, values in draws.items():
        if (broken := ~np.isfinite(values)).any():
            return hygiene.impossible(broken, values, f"of {name} are NaN or infinite", name)
    layout, rounded = next(iter(draws.values())).shape[:2], Rounded(model, draws)
    points, cells = rounded.points, rounded.cells
    steps = (np.median(c) / (points[n].std(0).mean() + 1e-300) for n, c in cells.items())
    coarsest = min(max(steps, default=0.0), 0.2)
    placed = place(
        model, tidy := rounded.tidied(), [1e-12, 1e-8, 1e-5, 0.3 * coarsest, 3 * coarsest]
    )
    if (bad := ~np.isfinite(placed.log_density)).any():
        chain, draw = divmod(row := int(bad.argmax()), layout[1])
        culprit, reason = why_ruled_out(model, tidy, row)
        finding = (
            f"The model has no density at {bad.sum():,} of the {bad.size:,} draws. In draw "
            f"{draw:,} of chain {chain}, {reason}."
        )
        return Reading(0.0, finding=finding, code=hygiene.IMPOSSIBLE, variables=(culprit,))
    moved = model.log_density(model.unconstrain(rounded.shaken()))
    changes = (moved - placed.log_density)[~placed.was_moved]
    noise = np.nan_to_num(changes**2, posinf=0).clip(max=10).mean()
    return PlacedDraws(
        placed.x.reshape(*layout, -1),
        placed.log_density.reshape(layout),
        bool(noise > _MOST_BLUR or placed.was_moved.mean() > _MOST_ON_A_BOUNDARY),
        None if noise > _MOST_BLUR else _clipped(rounded, placed.was_moved),
    )


def _clipped(rounded: Rounded, on_a_boundary: Array) -> Reading | None:
    for name, cells in rounded.cells.items():
        for index in np.ndindex(cells.shape[1:]):
            values, cell = rounded.points[name][:, *index], cells[:, *index]

            def may_be_rounding(at: Array, values: Array = values, cell: Array = cell) -> bool:
                gap = np.abs(values[~at] - values[at][0]).min()
                reach = max(_STEPS_TO_A_PILE * cell[at][0], _SHARE_TO_A_PILE * values.std())
                return bool(gap <= (reach if on_a_boundary[at].all() else 4 * cell[at][0]))

            label = f"{name}{[*index] or ''}"
            if np.ptp(values) and (pile := tails.find_pile(label, values, may_be_rounding)):
                found = Reading(0.0, finding=pile.say(), code=pile.code, variables=(name,))
                return replace(found, p_value=1.0, shortfall=pile.say()) if pile.p_value else found
    return None


_Tie = Callable[[Array], tuple[Array, Array]]  # It gives how far values are off, and mends them.


def _sums_to_one(values: Array) -> tuple[Array, Array]:
    sums = values.sum(-1, keepdims=True)
    return sums - 1, values / sums


def _has_unit_length(values: Array) -> tuple[Array, Array]:
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    return lengths - 1, values / lengths


def _sums_to_zero(values: Array) -> tuple[Array, Array]:
    sums = values.sum(-1, keepdims=True)
    return sums, values - sums / values.shape[-1]


def _ties(model: NamedModel) -> dict[str, _Tie]:
    """What holds along the last axis of each variable that has fewer columns than entries."""
    tied = [name for name, shape in model.shapes.items() if model.widths[name] < np.prod(shape)]
    if not tied:
        return {}
    x = np.random.default_rng(0).uniform(-1, 1, (8, model.size))
    x[:, np.isin(model.owners, list(model.discrete))] = 0
    return {
        name: tie
        for name, values in model.values(x, tied).items()
        for tie in (_sums_to_zero, _has_unit_length, _sums_to_one)
        if (gaps := np.abs(tie(values)[0]))[np.isfinite(gaps)].max(initial=0) < 1e-5
        and np.isfinite(gaps).any()
    }
