"""See whether a variable's ranks can be foretold from what the model holds still beside it.

A model that ignores a term or some data still gives uniform ranks, but ones that go with what it
ignored. A forecast is fitted to half of the sets, and tried on the other half.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from validation._core.arrays import Array
from validation._numerics.lattice.lines import middle_and_spread
from validation._simulated.probe import Probe

_MOST_FEATURES, _MOST_AMONG_THEMSELVES = 200, 300
_FEWEST_SETS = 50
_FAR = 30  # A feature is clipped this many sds out.

# It takes features and ranks, and gives features × entries of coefficients.
Learner = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Forecast:
    weights: Array  # Each line has one within ±1. It is 0 in the sets that it was fitted to.
    source: str  # This variable has the largest part in it. With none, it is the model's own pull.


def forecasts(probe: Probe, x: Array, owners: Array) -> Iterator[Forecast]:
    if probe.given is None or probe.kind == "point mass" or not probe.counted.any():
        return
    ranks = probe.cells.legendre(1)[0] * probe.counted
    columns = np.flatnonzero(probe.given & (np.ptp(x, axis=0) > 0))
    columns = _spread_out(columns, owners[columns])
    centre, spread = middle_and_spread(x[:, columns]) if columns.size else (0, 1)
    features = ((x[: len(ranks), columns] - centre) / spread).clip(-_FAR, _FAR)
    for learn in (_ridge, _sparse) if columns.size else ():
        weights, parts = np.zeros(ranks.shape), np.zeros(len(columns))
        for rows, is_usable in _alike(probe, columns):
            weights[rows], strengths = _foretell(features[rows] * is_usable, ranks[rows], learn)
            parts += strengths
        if weights.any():
            yield Forecast(_bounded(weights), str(owners[columns[parts.argmax()]]))
    if ranks.shape[1] > 1:
        # An entry is foretold by the earlier ones alone, so that the sum stays a martingale.
        some, weights = ranks[:, :_MOST_AMONG_THEMSELVES], np.zeros(ranks.shape)
        found = _foretell(some, some, lambda *both: np.triu(_sparse(*both), 1))[0]
        if found.any():
            weights[:, :_MOST_AMONG_THEMSELVES] = found
            yield Forecast(_bounded(weights), probe.variable)


def _spread_out(columns: Array, owners: Array) -> Array:
    """As many as are allowed, with some of every variable."""
    each = [columns[owners == name] for name in dict.fromkeys(owners)]
    left, kept = _MOST_FEATURES, [columns[:0]]
    for place, own in enumerate(sorted(each, key=len)):
        count = min(len(own), max(1, left // (len(each) - place)))
        kept.append(own[np.linspace(0, len(own) - 1, count).astype(int)])
        left -= count
    return np.concatenate(kept)


def _alike(probe: Probe, columns: Array) -> Iterator[tuple[Array, Array]]:
    """The sets whose lines move the same column, and the features that they leave still."""
    if probe.moved is None:
        yield np.arange(len(probe.counted)), np.ones(len(columns), bool)
        return
    for column in np.unique(probe.moved):
        if len(rows := np.flatnonzero(probe.moved == column)) >= _FEWEST_SETS:
            yield rows, columns != column


def _foretell(features: Array, ranks: Array, learn: Learner) -> tuple[Array, Array]:
    """The forecast of the later half, and how closely each feature goes with the ranks."""
    half, found = len(ranks) // 2, np.zeros(ranks.shape)
    features = (features - features[:half].mean(0)) / (features[:half].std(0) + 1e-9)
    known = features[:half], ranks[:half] - ranks[:half].mean(0)
    found[half:] = features[half:] @ learn(*known)
    return found, (_sparse(*known) ** 2).sum(1)


def _ridge(features: Array, ranks: Array) -> Array:
    """It finds a contrast between features that go closely together."""
    squares = features.T @ features
    shrinkage = len(features) * (1e-8 if len(features) > 4 * len(squares) else 0.1)
    return np.linalg.solve(squares + shrinkage * np.eye(len(squares)), features.T @ ranks)


def _sparse(features: Array, ranks: Array) -> Array:
    """It finds a few features among many."""
    slopes = features.T @ ranks / len(ranks)
    squares = slopes**2 * len(ranks) / (ranks.var(0) + 1e-9)
    return np.asarray(slopes * (squares / (squares + 6)) ** 2)


def _bounded(weights: Array) -> Array:
    return np.asarray((weights / (2.5 * np.sqrt(np.mean(weights[weights != 0] ** 2)))).clip(-1, 1))
