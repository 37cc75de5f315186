"""Directions for the lines through some draws.

A direction that is fitted to the draws that it tests gives false alarms. So the draws are cut into
folds, and each takes its directions from the next two. No two folds take from each other, which
keeps their errors uncorrelated.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from validation._core.arrays import Array

_FOLDS = 5
_MOST_CORRELATED = 600  # With more dimensions, every direction is an axis.


class Normal:
    """A normal that fits these points. Scores, the density's slopes there, make it far closer."""

    def __init__(self, x: Array, scores: Array | None = None) -> None:
        self.mean, self.sd = x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), 1.0)
        self._x, self._scores = x, scores
        self.is_full = x.shape[1] <= min(_MOST_CORRELATED, len(x) // 3)
        if not self.is_full:
            return
        z = (x - self.mean) / self.sd
        self._shape = z.T @ z / len(z) + 1e-10 * np.eye(x.shape[1])
        if scores is not None:
            # This matrix mean is exact for a normal posterior, however wrong the draws are.
            root = _applied(lambda v: v.clip(1e-2) ** 0.5, np.cov((scores * self.sd).T))
            middle = _applied(lambda v: v.clip(1e-10) ** 0.5, root @ self._shape @ root)
            self._shape = np.linalg.solve(root, np.linalg.solve(root, middle).T)

    def spread(self, rows: Array) -> Array:
        """Multiply by the covariance."""
        return np.asarray(
            self._times(self._shape if self.is_full else None, rows * self.sd) * self.sd
        )

    def tighten(self, rows: Array) -> Array:
        """Multiply by its inverse."""
        return np.asarray(self._times(self._inverse, rows / self.sd) / self.sd)

    @cached_property
    def variances(self) -> Array:
        return np.asarray(self.sd**2 * (np.diag(self._shape) if self.is_full else 1))

    @cached_property
    def precisions(self) -> Array:
        return np.asarray((1 if self._inverse is None else np.diag(self._inverse)) / self.sd**2)

    @cached_property
    def root(self) -> Array:
        """A root of the covariance, or the diagonal of one."""
        if not self.is_full:
            return self.sd
        return np.asarray(self.sd[:, None] * _applied(lambda v: v.clip(1e-12) ** 0.5, self._shape))

    @cached_property
    def misfits(self) -> Array:
        """The directions in which the points are widest, and narrowest, for the density."""
        slopes = np.zeros(self._x.shape) if self._scores is None else self._scores @ self.root
        errors = (self.tighten(self._x - self.mean) @ self.root).T @ slopes
        errors -= len(slopes) * np.diag(np.ptp(self._x, axis=0) == 0)  # A still column fits.
        return np.asarray((self.root @ np.linalg.eigh(errors + errors.T)[1][:, [0, -1]]).T)

    @cached_property
    def _inverse(self) -> Array | None:
        return _applied(lambda v: 1 / v.clip(1e-12), self._shape) if self.is_full else None

    @staticmethod
    def _times(matrix: Array | None, rows: Array) -> Array:
        return rows if matrix is None else rows @ matrix


class Folds:
    """The points are in the order of their chains, so that folds are all but independent."""

    def __init__(self, x: Array, scores: Array | None = None) -> None:
        self.x, self._rows = x, np.array_split(np.arange(len(x)), _FOLDS)
        nexts = [np.r_[self._rows[k - 4], self._rows[k - 3]] for k in range(_FOLDS)]
        self._normals = [
            Normal(x[rows], None if scores is None else scores[rows]) for rows in nexts
        ]

    def each(self, work: Callable[[Normal, Array], Array]) -> Array:
        """`work` gets each fold's normal and rows. What it gives is stacked, row by row."""
        parts = zip(self._normals, self._rows, strict=True)
        return np.concatenate([work(normal, rows) for normal, rows in parts])

    @cached_property
    def offsets(self) -> Array:
        return self.each(lambda normal, rows: self.x[rows] - normal.mean)

    @cached_property
    def pulls(self) -> Array:
        """The scores that the points would have under the normals, with the other sign."""
        return self.each(lambda normal, rows: normal.tighten(self.offsets[rows]))

    @cached_property
    def sds(self) -> Array:
        return self.each(lambda normal, rows: np.tile(normal.variances**0.5, (len(rows), 1)))

    @cached_property
    def narrow_sds(self) -> Array:
        """The sd of each column when the others are held still."""
        return self.each(lambda normal, rows: np.tile(normal.precisions**-0.5, (len(rows), 1)))

    def with_the_others(self, column: int) -> tuple[Array, Array]:
        """Directions in which the other columns follow this one, and the points' places on them."""
        unit = 1.0 * (np.arange(self.x.shape[1]) == column)
        directions = self.each(lambda normal, rows: np.tile(normal.spread(unit), (len(rows), 1)))
        return directions / self.sds[:, [column]], self.offsets[:, column] / self.sds[:, column]

    @property
    def are_full(self) -> bool:
        return all(normal.is_full for normal in self._normals)

    def misfit(self, which: int) -> tuple[Array, Array]:
        directions = self.each(lambda normal, rows: np.tile(normal.misfits[which], (len(rows), 1)))
        return directions, (directions * self.pulls).sum(1)

    def alone(self, column: int) -> tuple[Array, Array]:
        sds = self.narrow_sds[:, column]
        return np.outer(sds, np.arange(self.x.shape[1]) == column), self.pulls[:, column] * sds


def _applied(function: Callable[[Array], Array], matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(np.atleast_2d(matrix))
    return np.asarray(vectors * function(values) @ vectors.T)
