"""Lines along which a variable carries the others with it.

A plain function does not tell a prior from the data that swamp it. But if an intercept takes the
data along, or a scale stretches them, the likelihood stays as it is and the prior alone changes.
The lines are fitted to the first sets, and rank the others.
"""

from collections.abc import Iterator

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._numerics.lattice.cells import Lines, find_cells
from validation._numerics.lattice.lines import middle_and_spread, straight, stretching
from validation._simulated.planting import standardised
from validation._simulated.probe import LATTICE, Probe

MOST_CARRIED = 2  # A variable has no more such probes.
_SHARE_TO_FIT = 1 / 3
_SETS_FOR_A_PREDICTOR = 5


def carried_probes(model: NamedModel, x: Array, name: str, may_move: Array) -> Iterator[Probe]:
    """`may_move` marks the columns that can be carried."""
    own, first = model.owners == name, int(len(x) * _SHARE_TO_FIT)
    if not may_move[own].all():
        return
    known, rest = x[:first], x[first:]
    spreads = middle_and_spread(known[:, own])[1]

    def probe(lines: Lines, step: Array) -> Probe:
        """A step of 1 along the lines adds `step` to the variable's own columns."""
        cells, zeros = find_cells(lines, LATTICE), np.zeros((len(rest), 1), int)
        tilts = standardised(cells.places, lines.places, zeros[:, 0])
        tilts *= middle_and_spread(lines.places)[1] * (step / spreads).sum()
        return Probe(name, "posterior", cells, zeros, zeros == 0, False, [], tilts=tilts)

    level = x[:, own].mean(1)
    middle, spread = middle_and_spread(level[:first])
    places = (level - middle) / spread
    direction = _regress(known, places[:first, None])[1] * may_move
    directions = np.broadcast_to(direction, rest.shape)
    yield probe(straight(model.log_density, rest, directions, places[first:]), direction[own])

    others = [n for n in model.shapes if n != name and may_move[model.owners == n].all()]
    block = model.owners == max(others, key=model.widths.__getitem__, default="")
    predictors = x[:, ~(block | own)]
    if not block.any() or predictors.shape[1] * _SETS_FOR_A_PREDICTOR > first:
        return
    noise = np.ones(first)
    for _ in range(2):  # The second fit trusts the sets that the first found quiet.
        fit = _regress(known[:, block], predictors[:first], 1 / noise)
        residuals = x[:, block] - fit[0] - predictors @ fit[1:]
        noise = np.sqrt((residuals[:first] ** 2).mean(1)) + 1e-100
    # The variable is the log of an sd, of a variance or of a precision, or else is no scale.
    if power := np.round(2 * _regress(np.log(noise)[:, None], level[:first, None])[1, 0]) / 2:
        offsets = np.zeros(rest.shape)
        offsets[:, block] = residuals[first:]
        lines = stretching(model.log_density, rest, offsets, power * level[first:], own / power)
        yield probe(lines, np.full(own.sum(), 1 / power))


def _regress(values: Array, predictors: Array, weights: Array | float = 1.0) -> Array:
    """The intercepts, and then a row of slopes for each predictor."""
    design = np.c_[np.ones(len(values)), predictors]
    return np.linalg.lstsq((design.T * weights).T, (values.T * weights).T, rcond=None)[0]
