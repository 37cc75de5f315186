"""A user's draws as chains of a model's points, and what can be told without a lattice."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
from scipy.stats import rankdata

from validation._core.arrays import Array, Named
from validation._core.contracts import NamedModel
from validation._core.support import REAL, Parameter
from validation._core.verdicts import Reading
from validation._draws import digits, effective, hygiene
from validation._draws.stretches import stretch_scores
from validation._numerics.lattice.placing import place, why_ruled_out

_MOST_DRAWS, _MOST_NUMBERS = 10_000, 8_000_000  # Longer chains are thinned.
_MOST_ON_A_BOUNDARY = 0.002
_MOST_BLUR = 0.02  # Rounding may add this much variance to the log density.
_R_HAT_OF_FOUR = 0.01  # R-hat may exceed 1 by this much with four chains.
_MOST_IN_STRETCHES = 3
_PILE = 10
_FALSE_DOUBT = 0.001
_MORE_DIGITS = "The draws are rounded too coarsely for the model's density. Save more digits."


@dataclass(frozen=True)
class Chains:
    model: NamedModel
    x: Array  # This is chains × draws × the model's size.
    logs: Array
    notes: tuple[str, ...] = ()
    blur: str = ""  # This says why rounding may upset the check.

    @property
    def points(self) -> Array:
        return self.x.reshape(-1, self.model.size)

    @cached_property
    def is_continuous(self) -> Array:
        return ~np.isin(self.model.owners, list(self.model.discrete))

    def label(self, column: int) -> str:
        name, entry = self._entry(column)
        return f"{name}{[*map(int, np.unravel_index(entry, self.model.shapes[name]))] or ''}"

    def _entry(self, column: int) -> tuple[str, int]:
        """The entry of a variable that moves most closely with this column of `x`."""
        name, some = str(self.model.owners[column]), self.points[:: 1 + self.logs.size // 500]
        values = self.model.values(some, [name])[name]
        ranks = rankdata(np.c_[some[:, column], values.reshape(len(some), -1)], axis=0)
        closeness = np.abs((ranks[:, 0] - ranks.mean()) @ ranks[:, 1:])
        return name, int(closeness.argmax())

    @cached_property
    def levels(self) -> Array:
        """Each column's ranks, and last those of the log density, as shares."""
        series = np.c_[self.points, self.logs.ravel()]
        return np.asarray(
            (rankdata(series, axis=0) - 0.5).T.reshape(-1, *self.logs.shape) / len(series)
        )

    @cached_property
    def sizes(self) -> Array:
        """The effective sizes of each level's place, and of its distance from the middle."""
        each = [[effective.effective_size(v) for v in (u, np.abs(u - 0.5))] for u in self.levels]
        return np.nan_to_num(np.array(each), nan=self.logs.size).T

    @cached_property
    def slowest(self) -> float:
        moving = {str(k): u for k, u in enumerate(self.levels) if np.ptp(u)}
        return effective.size_at_long_range(moving, float(self.sizes.min()))

    @cached_property
    def size_after_resampling(self) -> float:
        return effective.size_after_resampling({"": self.logs}, {"": self.levels[-1]})

    def obstacle(self) -> Reading | None:
        if found := hygiene.find_too_short(self.logs) or hygiene.find_repeated_chain(
            {"": self.x[..., 0]}
        ):
            return found
        length = self.logs.shape[1]
        for column in np.flatnonzero(self.is_continuous).tolist():
            for chain in np.flatnonzero(hygiene.stuck_chains(self.x[..., column])).tolist():
                label, values = self._series(column)
                stuck = hygiene.say_stuck(chain, label, values[chain, 0], length)
                return replace(stuck, excuse=self.blur)
        return None

    def disagreement(self) -> str:
        """Say so if one chain or stretch is unlike the rest, or if R-hat is too high."""
        from arviz_stats.base import array_stats

        if effective.are_short(self.logs):
            return ""
        half = self.logs.shape[1] // 2
        both = np.stack([self.levels, np.abs(self.levels - 0.5)])[..., : 2 * half]
        both = both.reshape(2, len(self.levels), -1, half)
        # The levels are ranks already, and the halves are split here, so that one chain will do.
        r_hats = np.nan_to_num(array_stats.rhat(both, method="identity"), nan=1).max(0)
        worst = np.argsort(-r_hats)[:_MOST_IN_STRETCHES].tolist()
        for column in dict.fromkeys([*worst, self.model.size]):
            if column == self.model.size or self.is_continuous[column]:
                label, values = self._series(column)
                for score in stretch_scores(label, self.levels[column], values):
                    if score.doubt * len(self.levels) < _FALSE_DOUBT:
                        return f"The chains disagree. {score.say()}"
        # Many chains may each be short of effective draws, and still be enough together.
        if r_hats.max() <= 1 + _R_HAT_OF_FOUR * max(1, len(self.logs) / 4):
            return ""
        return (
            f"The chains disagree: R-hat is {r_hats.max():.4g} for {self._series(worst[0])[0]}. "
            "Run them for longer. If they sit in separate modes, use SMC."
        )

    def pile(self) -> str:
        """Say so if the chains come back again and again to a column's least or greatest value."""
        for ends in self.points.min(0), self.points.max(0):
            visits = (np.diff(1 * (self.x == ends), axis=1) > 0).sum((0, 1)) * self.is_continuous
            if visits.max() >= _PILE:
                label = self.label(int(visits.argmax()))
                return f"The draws of {label} pile up on one value at an end. Were they clipped?"
        return ""

    def _series(self, column: int) -> tuple[str, Array]:
        """Its label, and its values on their own scale. The last column is the log density."""
        if column == self.model.size:
            return "the log density", self.logs
        name, entry = self._entry(column)
        values = self.model.values(self.points, [name])[name]
        return self.label(column), values.reshape(*self.logs.shape, -1)[..., entry]


def read_chains(model: NamedModel, draws: Named) -> Chains | Reading:
    """Give a reading in their place if some draws cannot be right at any length."""
    for name, values in draws.items():
        if (broken := ~np.isfinite(values)).any():
            return hygiene.impossible(broken, values, f"of {name} are NaN or infinite")
    layout, notes = next(iter(draws.values())).shape[:2], []
    continuous = {n: Parameter(REAL, s) for n, s in model.shapes.items() if n not in model.discrete}
    roundings = digits.roundings_of(draws, continuous)
    points = {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
    cells = {n: r.cell(points[n]) * (np.ptp(points[n], axis=0) > 0) for n, r in roundings.items()}
    coarsest = max(np.median(c) / (points[n].std(0).mean() + 1e-300) for n, c in cells.items())
    nudges = [1e-12, 1e-8, 1e-5, *(share * min(coarsest, 0.2) for share in (0.3, 3))]
    placed = place(model, tidy := _tidied(model, points), nudges)
    if (bad := ~np.isfinite(placed.log_density)).any():
        chain, draw = divmod(row := int(bad.argmax()), layout[1])
        return Reading(
            0.0,
            finding=f"The model has no density at {bad.sum():,} of the {bad.size:,} draws. In draw "
            f"{draw:,} of chain {chain}, {why_ruled_out(model, tidy, row)[1]}.",
        )
    # Equal values move alike, so that a symmetric matrix stays one.
    shaken = {
        n: points[n] + c * np.sin(12.9898 * points[n] / (c + 1e-300)) for n, c in cells.items()
    }
    moved = model.log_density(model.unconstrain(_tidied(model, points | shaken)))
    noise = np.nan_to_num((moved - placed.log_density) ** 2, posinf=0).clip(max=10).mean()
    is_blurred = noise > _MOST_BLUR or placed.was_moved.mean() > _MOST_ON_A_BOUNDARY
    order = np.arange(prod(layout)).reshape(layout)
    firsts = {
        str(k): rankdata(c).reshape(layout) for k, c in enumerate(placed.x.T[:4]) if np.ptp(c)
    }
    is_plain = not firsts or hygiene.find_repeated_chain(firsts)
    if not is_plain and (untangled := effective.untangle(firsts)) is not None:
        order = untangled
        notes.append(
            f"They depend on each other as {len(order):,} interleaved chains, and were read so."
        )
    most = max(2000, min(_MOST_DRAWS, _MOST_NUMBERS // model.size))
    order = _thinned(order, most)
    blur = _MORE_DIGITS if is_blurred else ""
    return Chains(model, placed.x[order], placed.log_density[order], tuple(notes), blur)


def _thinned(order: Array, most: int) -> Array:
    step, length = -(-order.size // most), order.shape[1]
    if len(order) < effective.MANY_CHAINS:
        step = min(step, max(1, length // effective.SHORTEST_CHAIN))
    return order[:most, ::step]


def _tidied(model: NamedModel, points: Named) -> Named:
    """Restore a sum or a length that a variable must have, and that rounding has upset."""
    found = dict(points)
    for name, values in points.items():
        if model.widths[name] == values[0].size:
            continue
        sums, lengths = (
            values.sum(-1, keepdims=True),
            np.linalg.norm(values, axis=-1, keepdims=True),
        )
        if np.allclose(sums, 1, 0, 0.02):
            found[name] = values / sums
        elif np.allclose(lengths, 1, 0, 0.02):
            found[name] = values / lengths
        elif np.allclose(sums, 0, 0, 0.02 * values.std()):
            found[name] = values - sums / values.shape[-1]
    return found
