"""Find a hierarchy's scales in its draws: columns that go with the spread of a whole variable."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel

_MOST_ORBITS, _MOST_DRAWS = 4, 1000
_MOST_BESIDE = 12  # A centre is an entry of a variable that is no larger.
_TELLING = 0.35  # The log of the spread must correlate with a scale's column this well.


@dataclass(frozen=True)
class Orbit:
    """Along it a scale grows together with the deviations that it governs."""

    variable: str
    block: Array
    centre: int | None  # The block spreads about this column, or else about 0.
    scale: int
    rate: float  # The scale's column moves this far when the spread grows by a factor of e.
    strength: float

    def offsets(self, x: Array) -> Array:
        found = np.zeros(x.shape)
        found[:, self.block] = _deviations(x, self.block, self.centre)
        return found


def find_orbits(model: NamedModel, x: Array) -> list[Orbit]:
    """The strongest, with one for each scale."""
    x = x[:: 1 + len(x) // _MOST_DRAWS]
    moves = (np.ptp(x, axis=0) > 0) & ~np.isin(model.owners, list(model.discrete))
    is_few = np.array([model.widths[name] <= _MOST_BESIDE for name in model.owners])
    found = []
    for name, block in _blocks(model):
        beside = np.flatnonzero(moves & is_few & (model.owners != name))
        if not (beside.size and moves[block].all()):
            continue
        centres = [None, *beside.tolist()]
        logs = np.array([np.log((_deviations(x, block, c) ** 2).mean(1)) / 2 for c in centres])
        slopes = np.nan_to_num(_standardised(logs.T).T @ _standardised(x[:, beside]) / len(x))
        slopes[1:][np.diag_indices(len(beside))] = 0  # No column is both centre and scale.
        centre, scale = np.unravel_index(np.abs(slopes).argmax(), slopes.shape)
        if abs(strength := slopes[centre, scale]) > _TELLING:
            # The column is the log of an sd, of a variance or of a precision.
            ratio = x[:, beside[scale]].std() / logs[centre].std()
            rate = np.sign(strength) * (2 if ratio * abs(strength) > 1.5 else 1)
            found.append(
                Orbit(name, block, centres[centre], int(beside[scale]), rate, abs(strength))
            )
    by_scale = {orbit.scale: orbit for orbit in sorted(found, key=lambda orbit: orbit.strength)}
    return sorted(by_scale.values(), key=lambda orbit: -orbit.strength)[:_MOST_ORBITS]


def _blocks(model: NamedModel) -> Iterator[tuple[str, Array]]:
    """Each variable with several entries, and the rows and columns of a narrow table."""
    for name, shape in model.shapes.items():
        if (own := np.flatnonzero(model.owners == name)).size < 2:
            continue
        yield name, own
        if len(shape) == 2 and len(own) == prod(shape) and 1 < min(shape) <= _MOST_BESIDE:
            table = own.reshape(shape)
            yield from ((name, part) for part in (table if shape[0] < shape[1] else table.T))


def _deviations(x: Array, block: Array, centre: int | None) -> Array:
    return np.asarray(x[:, block] - (0 if centre is None else x[:, [centre]]))


def _standardised(columns: Array) -> Array:
    return np.asarray((columns - columns.mean(0)) / columns.std(0))
