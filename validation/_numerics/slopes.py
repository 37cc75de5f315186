"""The Jacobian of a change of variables, by finite differences that use its sparsity.

Most entries depend on one or a few coordinates. Coordinates that share no entry can be moved
together, so a few evaluations give the Jacobian of thousands of parameters.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from validation._core.arrays import Array
from validation._numerics.rounding import FLOOR, signs

_STEP = 2.0**-10
_LARGEST_LOG_BITS = 10  # The log of any float is below 2¹⁰.
_MOST_DENSE = 32
_MOST_NUMBERS = 4_000_000  # One batch of evaluations has no more.

Function = Callable[[Array], Array]


def full_pattern(size: int) -> sparse.csc_array:
    """Every coordinate may move every entry. For a few, that is cheaper than to find out."""
    places = np.tile(np.arange(size), size), np.arange(size + 1) * size
    return sparse.csc_array((np.ones(size * size, bool), *places), (size, size))


def find_pattern(function: Function, owners: Array) -> sparse.csc_array:
    """Mark which entries of the function each coordinate moves."""
    rng = np.random.default_rng(0)
    base = rng.uniform(-1, 1, len(owners)) / np.sqrt(np.log(2 + len(owners)))
    start, shift = function(base[None])[0], rng.uniform(0.1, 0.3, len(owners))

    def moved(masks: Array) -> Array:
        return np.asarray(function(base + shift * masks) != start)

    rows, columns = [], []
    for name in dict.fromkeys(owners):
        own = np.flatnonzero(owners == name)
        # An entry that depends on just one of these coordinates spells out its place in binary.
        digits = 2 ** np.arange(len(own).bit_length())
        masks = np.zeros((2, len(digits), len(owners)), bool)
        masks[0][:, own] = np.arange(len(own)) & digits[:, None] > 0
        masks[1][:, own] = ~masks[0][:, own]
        ones, zeros = moved(masks[0]), moved(masks[1])
        if not (ones & zeros).any():
            rows.append(touched := np.flatnonzero((ones | zeros).any(0)))
            columns.append(own[(digits @ ones[:, touched]).clip(max=len(own) - 1)])
            continue
        for some in _batches(own, len(owners) + len(start)):
            which, touched = np.nonzero(moved(some[:, None] == np.arange(len(owners))))
            rows.append(touched)
            columns.append(some[which])
    places = np.concatenate(rows), np.concatenate(columns)
    return sparse.csc_array((np.ones(len(places[0]), bool), places), (len(start), len(owners)))


class Slopes:
    def __init__(self, function: Function, pattern: sparse.csc_array) -> None:
        self._function, self._pattern = function, pattern
        self._colours = _colour(pattern)
        self._columns = np.repeat(np.arange(pattern.shape[1]), np.diff(pattern.indptr))

    def matrix(self, x: Array) -> sparse.csc_array:
        """The Jacobian at a single point."""
        return self._as_matrix(self._entries(x[None], _units(x[None]))[0][0])

    def at(self, x: Array) -> "Jacobians":
        """The Jacobians at these points. They must be square."""
        return self._as_jacobians(self._entries(x, _units(x))[0])

    def with_error(self, x: Array, blur: Array, matters: Array) -> tuple["Jacobians", Array]:
        """Bound the error of each log determinant too. Rounding leaves each entry this `blur`.

        The function may lose more digits than that, so a slope is also taken in another way.
        """
        entries, jacobians, error = self._with_error(x, _units(x), blur)
        # A coordinate that is no log may be tiny, and then needs a step of its own size.
        if len(rows := np.flatnonzero(matters & ~(error < FLOOR))):
            units = np.minimum(_units(x[rows]), np.ldexp(1.0, np.frexp(x[rows])[1]))
            finer, _, its = self._with_error(x[rows], units, blur[rows])
            is_better = its < np.nan_to_num(error[rows], nan=np.inf)
            entries[rows[is_better]], error[rows[is_better]] = finer[is_better], its[is_better]
            jacobians = self._as_jacobians(entries)
        return jacobians, error

    def _with_error(self, x: Array, units: Array, blur: Array) -> tuple[Array, "Jacobians", Array]:
        direction = signs(x.shape[1])
        entries, slope = self._entries(x, units, 2 * direction)
        jacobians = self._as_jacobians(entries)
        seen = np.abs(jacobians.solve(slope / 2) / units - direction).sum(1)
        least = np.abs(jacobians.solve(blur * direction) / units).sum(1) / _STEP
        return entries, jacobians, 10 * seen + least

    def _as_jacobians(self, entries: Array) -> "Jacobians":
        size = self._pattern.shape[1]
        entries = np.where(np.isfinite(entries).all(1)[:, None], entries, 0)
        if size > _MOST_DENSE:
            return _SparseJacobians([_factorised(self._as_matrix(row)) for row in entries])
        squares = np.zeros((len(entries), size, size))
        squares[:, self._pattern.indices, self._columns] = entries
        return _DenseJacobians(squares)

    def _as_matrix(self, entries: Array) -> sparse.csc_array:
        pattern = self._pattern
        return sparse.csc_array((entries.copy(), pattern.indices, pattern.indptr), pattern.shape)

    def _entries(self, x: Array, units: Array, *more: Array) -> tuple[Array, Array]:
        """Those of each Jacobian; and the slope along one `more` direction, if it is given."""
        directions = np.vstack(
            [np.arange(self._colours.max() + 1)[:, None] == self._colours, *more]
        )
        places = self._colours[self._columns], self._pattern.indices
        parts = _batches(np.arange(len(x)), 4 * len(directions) * max(self._pattern.shape))
        each = (self._along(x[rows], units[rows], directions) for rows in parts)
        entries, last = map(
            np.concatenate, zip(*((s[:, *places], s[:, -1]) for s in each), strict=True)
        )
        return entries / units[:, self._columns], last

    def _along(self, x: Array, units: Array, directions: Array) -> Array:
        moves = _STEP * np.multiply.outer([1, -1, 2, -2], directions) * units[:, None, None]
        values = self._function((x[:, None, None] + moves).reshape(-1, x.shape[1]))
        a, b, c, d = values.reshape(len(x), 4, len(directions), -1).swapaxes(0, 1)
        return np.asarray((8 * (a - b) - (c - d)) / (12 * _STEP))


def _units(x: Array) -> Array:
    """A coordinate that is too large to be a log gets a step that its last digits can hold."""
    return np.ldexp(1.0, np.frexp(x)[1].clip(_LARGEST_LOG_BITS) - _LARGEST_LOG_BITS)


class _DenseJacobians:
    def __init__(self, squares: Array) -> None:
        self.signs, self.logs = np.linalg.slogdet(squares)
        self._is_sound = np.isfinite(self.logs)
        self._squares = np.where(self._is_sound[:, None, None], squares, np.eye(squares.shape[-1]))

    def solve(self, changes: Array) -> Array:
        """The move in `x` that changes the entries so. It is NaN where a Jacobian is singular."""
        moves = np.linalg.solve(self._squares, changes[..., None])[..., 0]
        return np.where(self._is_sound[:, None], moves, np.nan)


@dataclass(frozen=True)
class _SparseJacobians:
    factors: list[sparse.linalg.SuperLU | None]

    @property
    def logs(self) -> Array:
        each = (np.log(np.abs(f.U.diagonal())).sum() if f else -np.inf for f in self.factors)
        return np.fromiter(each, float)

    @property
    def signs(self) -> Array:
        return np.array([_sign(f) if f else 0.0 for f in self.factors])

    def solve(self, changes: Array) -> Array:
        pairs = zip(self.factors, changes, strict=True)
        return np.array([f.solve(row) if f else np.full(len(row), np.nan) for f, row in pairs])


Jacobians = _DenseJacobians | _SparseJacobians


def _factorised(matrix: sparse.csc_array) -> sparse.linalg.SuperLU | None:
    try:
        return splu(matrix)
    except RuntimeError:  # It is singular.
        return None


def _sign(factors: sparse.linalg.SuperLU) -> float:
    order = factors.perm_r[np.argsort(factors.perm_c)]
    size = len(order)
    graph = sparse.csr_array((np.ones(size), order, np.arange(size + 1)), (size, size))
    cycles = sparse.csgraph.connected_components(graph)[0]
    return float(np.sign(factors.U.diagonal()).prod() * (-1) ** (size - cycles))


def _colour(pattern: sparse.csc_array) -> Array:
    """Give each coordinate the first colour that none of its entries has yet."""
    used = [0] * pattern.shape[0]  # Each is a set of colours, as bits.
    colours = []
    for rows in np.split(pattern.indices, pattern.indptr[1:-1]):
        taken = 0
        for row in (rows := rows.tolist()):
            taken |= used[row]
        first_free = ~taken & (taken + 1)
        for row in rows:
            used[row] |= first_free
        colours.append(first_free.bit_length() - 1)
    return np.array(colours)


def _batches(items: Array, numbers_each: int) -> Iterator[Array]:
    size = max(1, _MOST_NUMBERS // numbers_each)
    return (items[start : start + size] for start in range(0, len(items), size))
