"""The evidence and the posterior of every block: a set of observations that share a label.

Each observation has a whole number, its code, and a block's key is the sum of its codes. Blocks
with one key have the same sufficient statistics, so they are worked out once. With all observations
different the codes are 1, 2, 4, …, and there are 2^N keys. Counts have far fewer.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._structured import batches
from analytic._structured.conditional import Given
from analytic._structured.hidden.layout import Budget, Components, TooMany

# These keep the table within a few seconds and a few hundred megabytes: see benchmarks/labels.py.
_MOST_BLOCKS = 2**20
_MOST_NUMBERS = 2**24
_NUMBERS_AT_ONCE = 2**18
_LARGEST_KEY = 2**62
_LARGEST_FACTORS = 1e5  # Logs of this size cancel to within about 1e-10.
_MOST_DECIMALS = 3


class Codes(NamedTuple):
    """Blocks with one key have the same evidence, once each observation's factor is taken out."""

    values: Array
    log_factors: Array


def read_codes(given: Given, components: Components, size: int) -> Codes | None:
    """Those of the first `size` observations, or None if a key would overflow."""
    if components.count == 1 or not size:
        return Codes(np.ones(size, np.int64), np.zeros(size))
    rows = np.column_stack([v.reshape(size, -1) for v in given.rows(np.arange(size)).values()])
    by_row = _packed(_one_hot(rows))
    if given.prior._likelihood._is_discrete:
        columns, log_factors = _tallies(given, size)
        keeps_digits = np.abs(log_factors).sum() <= _LARGEST_FACTORS
        is_needed = by_row is None or by_row.sum() >= _MOST_BLOCKS
        if (keeps_digits or is_needed) and (by_tally := _packed(columns)) is not None:
            return Codes(by_tally, log_factors)
    return None if by_row is None else Codes(by_row, np.zeros(size))


def _tallies(given: Given, size: int) -> tuple[list[Array], Array]:
    """Each discrete family's statistics are sums, and the likelihood at any one point will do."""
    each = np.arange(size)[:, None]
    *sums, _ = given.statistics(each)
    columns = [np.ones(size)]
    for column in np.column_stack(sums).T:
        columns += _as_whole_numbers(column)
    pooled = given.prior.update(**given.rows(each[:, 0])).mean()
    return columns, given.log_likelihood(each, {n: np.asarray(v)[None] for n, v in pooled.items()})


def _as_whole_numbers(column: Array) -> list[Array]:
    """Columns whose sums, with the size of the block, settle the sum of this one."""
    choices = [_one_hot(column[:, None])]
    for scale in 10.0 ** np.arange(_MOST_DECIMALS + 1):
        whole = np.round(column * scale)
        if np.array_equal(whole / scale, column) and whole.max() < 2**53:
            steps = (whole - whole.min()).astype(np.int64)
            choices.append([steps // max(1, np.gcd.reduce(steps))])
    return min(choices, key=lambda columns: prod(_radices(columns)))


def _one_hot(rows: Array) -> list[Array]:
    kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    return [kinds == kind for kind in range(kinds.max() + 1)]


def _radices(columns: Sequence[Array]) -> list[int]:
    return [int(column.sum(dtype=float)) + 1 for column in columns]


def _packed(columns: Sequence[Array]) -> Array | None:
    """One number for each row, such that a sum of them tells the sum of every column."""
    radices = _radices(columns)
    if prod(radices) > _LARGEST_KEY or max(radices) > 2**53:
        return None
    places = np.cumprod([1, *radices[:-1]])
    return np.asarray(places @ np.array(columns, dtype=np.int64))


class Keys:
    """Every key that a block can have. Each is an earlier one with one observation added."""

    def __init__(self, codes: Codes, components: Components, budget: Budget) -> None:
        self.codes, self.parents = codes, []
        self.numbers = sum(map(_numbers_in, components.distinct_priors))
        most = min(_MOST_BLOCKS, _MOST_NUMBERS // self.numbers)
        keys, self.sizes = np.zeros(1, np.int64), np.zeros(1, np.int64)
        for place, code in enumerate(codes.values):
            parents = np.flatnonzero(~np.isin(keys + code, keys, assume_unique=True))
            if len(keys) + len(parents) > most or not budget.allows(place, 2 * len(keys)):
                raise TooMany(place)
            keys = np.concatenate([keys, keys[parents] + code])
            self.sizes = np.concatenate([self.sizes, self.sizes[parents] + 1])
            self.parents.append(parents)
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]

    def __len__(self) -> int:
        return len(self.sizes)

    def find(self, keys: Array) -> Array:
        """The place of each among the blocks."""
        return self._order[self._sorted.searchsorted(keys)]

    def of_labels(self, labels: Array, count: int) -> Array:
        """Each of `count` components' block, for each row of labels."""
        keys, rows = np.zeros((len(labels), count), np.int64), np.arange(len(labels))
        for code, column in zip(self.codes.values, labels.T, strict=True):
            keys[rows, column] += code
        return self.find(keys)


def _numbers_in(prior: Any) -> int:
    own = sum(np.size(values) for values in prior._state.values())
    return int(own + sum(map(_numbers_in, getattr(prior, "components", ()))))


class Table(NamedTuple):
    """Both have the batch blocks × distinct priors. The evidences lack the codes' factors."""

    log_evidences: Array
    posteriors: Any


def tabulate(given: Given, components: Components, keys: Keys) -> Table:
    width = len(components.distinct_priors)
    logs = np.zeros((1, width))
    posteriors = batches.combine(components.distinct_priors, lambda each, _: np.stack(each)[None])
    step = max(1, _NUMBERS_AT_ONCE // keys.numbers)
    for place, parents in enumerate(keys.parents):
        statistics = given.statistics(np.array([[place]]))
        constant = statistics.constant - keys.codes.log_factors[place]
        new_logs, new_posteriors = [logs], [posteriors]
        for start in range(0, len(parents), step):
            some = parents[start : start + step]
            before = batches.laid_out(posteriors, logs.shape, some)
            new_logs.append(logs[some] + (before._log_fit(statistics) + constant))
            new_posteriors.append(before._after(statistics))
        posteriors = batches.joined(new_posteriors, [each.shape for each in new_logs], -2)
        logs = np.concatenate(new_logs)
    return Table(logs, posteriors)
