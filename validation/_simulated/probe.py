"""The ranks that one variable's lines gave."""

from dataclasses import dataclass
from typing import Literal

from validation._core.arrays import Array
from validation._numerics.lattice.cells import Cells

LATTICE = 10  # This many points lie on each line through a simulated set.

Kind = Literal["prior", "likelihood", "point mass", "posterior"]


@dataclass(frozen=True)
class Pull:
    """How far the rest of each set draws a variable from its prior, as the model has it.

    Under rare events few sets have any, and a test that weights the ranks by it finds those.
    """

    order: int  # With 1 the variable is drawn up or down, and with 2 outwards or inwards.
    weights: Array  # Each line has one within ±1.
    reversal: Array  # Added to the log density on each lattice, this turns the pull round.


@dataclass(frozen=True)
class Probe:
    """The ranks of a variable in its own distribution, or else in its posterior."""

    variable: str
    kind: Kind
    cells: Cells
    entries: Array  # This numbers the entry of the variable that each line moves.
    counted: Array  # A value on a point mass has no rank along a line.
    is_whole: bool
    labels: list[str]  # With none, entries have no names.
    given: Array | None = None  # The ranks are uniform whatever these columns of `x` hold.
    moved: Array | None = None  # If each set has one line, it moves this column.
    # A prior that is shifted by one sd adds this to the log density on each lattice. With None,
    # the lattices hold the variable's own distribution and no more.
    tilts: Array | None = None
    pulls: tuple[Pull, ...] = ()
    moves_every_entry: bool = False
