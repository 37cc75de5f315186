"""The ranks that one variable's lines gave."""

from dataclasses import dataclass
from typing import Literal

from validation._core.arrays import Array
from validation._numerics.lattice.cells import Cells

LATTICE = 10  # This many points lie on each line through a simulated set.

Kind = Literal["prior", "likelihood", "point mass", "posterior"]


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
