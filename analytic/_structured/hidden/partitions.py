"""Sum over a mixture's labels one component at a time: each takes a subset of what is left.

That has about 3^N terms for a component, where the labellings number K^N. If the components are all
alike, each in turn takes the first observation that is left. Then all of them together have fewer
than 3^N / 4 terms, however many they are. A subset is a number, with a bit for each observation.
"""

from collections.abc import Iterator

import numpy as np

from analytic._inputs import Array
from analytic._structured.conditional import choose
from analytic._structured.hidden.blocks import Keys
from analytic._structured.hidden.layout import LEAST_CHANCE, Components, log_rising

# This keeps the sum to about ten seconds: see benchmarks/labels.py.
MOST_TERMS = 3**18
_TERMS_AT_ONCE = 2**16  # So many stay in the processor's cache.
_LEAST_LOG = np.log(LEAST_CHANCE)  # Below this, exp is slow.
_NEGLIGIBLE = 1e-150  # The largest variance is 1e100, so no moment feels such a chance.


def count_terms(size: int, components: Components) -> int:
    is_alike = len(components.swappable) == 1
    return 3**size // 4 if is_alike else 3**size * (components.count - 2)


class OverPartitions:
    transitions = None

    def __init__(self, keys: Keys, log_evidences: Array, components: Components) -> None:
        alpha, self._count = components.concentration, components.count
        self._size, self._is_alike = len(keys.parents), len(components.swappable) == 1
        self._everything = 2**self._size - 1
        subset_keys = np.zeros(1, np.int64)
        for code in keys.codes.values:
            subset_keys = np.concatenate([subset_keys, subset_keys + code])
        blocks, width = keys.find(subset_keys), 1 if self._is_alike else self._count
        self._sizes = keys.sizes[blocks]
        # The log weight of each subset, for each component.
        self._logs = log_evidences[blocks].T + log_rising(alpha[:width], self._size)[:, self._sizes]
        self._turns = min(self._count, self._size) if self._is_alike else self._count
        self._rests = self._backwards()
        scale = log_rising(alpha.sum(), self._size)[-1]
        self.log_total = float(self._rests[0][self._everything] - scale)
        self._taken, self.occupied = self._forwards()
        each = [np.bincount(blocks, own, len(keys)) for own in self._taken]
        self.chances = np.maximum(np.column_stack(each), LEAST_CHANCE)
        following = (alpha[:width] + keys.sizes[:, None]) / (alpha.sum() + self._size)
        self.next_chances = self.chances * following

    def memberships(self) -> tuple[Array, Array]:
        bits = (np.arange(self._everything + 1)[:, None] >> np.arange(self._size) & 1) + 0.0
        taken = np.broadcast_to(self._taken, (self._count, len(bits)))
        each = np.broadcast_to((self._taken @ bits).T, (self._size, self._count))
        together = bits.T @ (bits * taken.sum(0)[:, None])
        np.fill_diagonal(together, 1.0)
        return each.copy(), (together + together.T) / 2

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        labels, left = np.zeros((count, self._size), np.int16), np.full(count, self._everything)
        for turn in range(self._turns):
            order = np.argsort(left, kind="stable")
            ordered, taken = left[order], np.zeros(count, int)
            for sets, subsets, logs in self._choices(turn, np.unique(left)):
                ends = (ordered.searchsorted(sets, side) for side in ("left", "right"))
                for start, stop, own, weights in zip(*ends, subsets, logs, strict=True):
                    chosen = choose(weights - weights.max(), stop - start, rng)
                    taken[order[start:stop]] = own[chosen]
            labels[taken[:, None] >> np.arange(self._size) & 1 == 1] = turn
            left ^= taken
        if not self._is_alike:
            return labels
        names = np.tile(np.arange(self._count, dtype=np.int16), (count, 1))
        return np.take_along_axis(rng.permuted(names, axis=1), labels, 1)

    def _backwards(self) -> list[Array]:
        """For each turn, the log of the sum over all that can be done with what is left."""
        nothing = np.where(np.arange(self._everything + 1) == 0, 0.0, -np.inf)
        self._rests = [nothing.copy() for _ in range(self._turns + 1)]
        for turn in reversed(range(self._turns)):
            # The first observations have been taken by now, if the components are alike.
            possible = np.arange(0, self._everything + 1, 2**turn if self._is_alike else 1)
            for sets, _, logs in self._choices(turn, possible if turn else possible[-1:]):
                top = logs.max(1)
                self._rests[turn][sets] = top + np.log(_relative(logs, top).sum(1))
            if self._is_alike:  # The subset may go to any component that has none yet.
                self._rests[turn][1:] += np.log(self._count - turn)
        return self._rests

    def _forwards(self) -> tuple[Array, Array]:
        """The chance that a component takes each subset, and that so many take any."""
        taken, occupied = np.zeros(self._logs.shape), np.zeros(self._count + 1)
        # The chance that each set is left, for each number of components that took nothing.
        left = np.zeros((1, self._everything + 1))
        left[0, self._everything] = 1.0
        for turn in range(self._turns):
            if self._is_alike:
                occupied[turn] = left[0, 0]
            after, chances = (
                np.zeros((len(left) + (not self._is_alike), left.shape[1])),
                left.sum(0),
            )
            own = taken[turn % len(taken)]
            for sets, subsets, logs in self._choices(turn, np.flatnonzero(chances > _NEGLIGIBLE)):
                shares = _relative(logs, logs.max(1))
                before = left[:, sets] / shares.sum(1)
                np.add.at(own, subsets.ravel(), (shares * before.sum(0)[:, None]).ravel())
                if not self._is_alike:
                    is_empty = subsets[:, 0] == 0
                    after[1:, sets] += before * (shares[:, 0] * is_empty)
                    shares[is_empty, 0] = 0.0
                rests = (subsets ^ sets[:, None]).ravel()
                for row in np.flatnonzero(before.max(1) > _NEGLIGIBLE):
                    np.add.at(after[row], rests, (shares * before[row, :, None]).ravel())
            left = after
        if not self._is_alike:
            return taken, left[::-1, 0]
        occupied[self._turns] = left[0, 0]
        taken[0, 0] = occupied @ np.arange(self._count, -1, -1)
        return taken / self._count, occupied

    def _choices(self, turn: int, sets: Array) -> Iterator[tuple[Array, Array, Array]]:
        """In batches: sets that are left, the subsets that may be taken, and their log weights."""
        logs, rest = self._logs[turn % len(self._logs)], self._rests[turn + 1]
        sets = sets[sets > 0] if self._is_alike else sets
        if turn == self._turns - 1:
            yield sets, sets[:, None], logs[sets, None]
            return
        for size in np.unique(self._sizes[sets]):
            free = size - self._is_alike
            alike, step = sets[self._sizes[sets] == size], max(1, _TERMS_AT_ONCE >> free)
            for start in range(0, len(alike), step):
                some = alike[start : start + step]
                subsets = _subsets(some, some & -some if self._is_alike else 0 * some, free)
                yield some, subsets, logs.take(subsets) + rest.take(subsets ^ some[:, None])


def _subsets(sets: Array, required: Array, free: int) -> Array:
    """A row for each set, with its subsets that hold what is required. The least is first."""
    subsets = np.empty((len(sets), 2**free), np.int64)
    left: Array = sets ^ required
    subsets[:, 0] = required
    for place in range(free):
        bit = left & -left
        np.add(subsets[:, : 2**place], bit[:, None], out=subsets[:, 2**place : 2 ** (place + 1)])
        left ^= bit
    return subsets


def _relative(logs: Array, top: Array) -> Array:
    """exp(logs − top), in the place of the logs."""
    logs -= top[:, None]
    return np.asarray(np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs))
