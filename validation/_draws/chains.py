"""A user's draws as chains of a model's points, and what can be told without a lattice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._core.verdicts import Reading
from validation._draws import effective, hygiene
from validation._draws.placed import PlacedDraws
from validation._draws.stretches import stretch_scores

_MOST_DRAWS, _MOST_NUMBERS = 10_000, 8_000_000  # Longer chains are thinned.
_R_HAT_OF_FOUR = 0.01  # R-hat may exceed 1 by this much with four chains.
_MOST_IN_STRETCHES = 3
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

    def _series(self, column: int) -> tuple[str, Array]:
        """Its label, and its values on their own scale. The last column is the log density."""
        if column == self.model.size:
            return "the log density", self.logs
        name, entry = self._entry(column)
        values = self.model.values(self.points, [name])[name]
        return self.label(column), values.reshape(*self.logs.shape, -1)[..., entry]


def read_chains(model: NamedModel, placed: PlacedDraws, is_in_order: bool) -> Chains:
    """Unless they are known to be in order, the chains may be interleaved or transposed."""
    layout, x, notes = placed.logs.shape, placed.x.reshape(-1, model.size), []
    order = np.arange(len(x)).reshape(layout)
    firsts = {str(k): rankdata(c).reshape(layout) for k, c in enumerate(x.T[:4]) if np.ptp(c)}
    is_plain = is_in_order or not firsts or hygiene.find_repeated_chain(firsts)
    if not is_plain and (untangled := effective.untangle(firsts)) is not None:
        order = untangled
        notes.append(
            f"They depend on each other as {len(order):,} interleaved chains, and were read so."
        )
    order = _thinned(order, max(2000, min(_MOST_DRAWS, _MOST_NUMBERS // model.size)))
    blur = _MORE_DIGITS if placed.is_blurred else ""
    return Chains(model, x[order], placed.logs.ravel()[order], tuple(notes), blur)


def _thinned(order: Array, most: int) -> Array:
    step, length = -(-order.size // most), order.shape[1]
    if len(order) < effective.MANY_CHAINS:
        step = min(step, max(1, length // effective.SHORTEST_CHAIN))
    return order[:most, ::step]
