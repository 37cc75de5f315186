"""What only a model's language can tell of how the model is put together.

This is the optional extra `NamedModel.wiring`. The defaults tell nothing, and the check then finds
what it can by moving the variables.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from validation._core.arrays import Array, Shape

if TYPE_CHECKING:
    from validation._core.contracts import NamedModel, Term

# A shorter array in a term is taken for a setting, such as a pair of bounds, and not for data.
FEWEST_DATA = 3


class Part(NamedTuple):
    """What the program says of one term of the density."""

    kind: Literal["prior", "likelihood", "either"]
    holds_data: bool
    observed: Array | None = None
    inputs: Sequence[tuple[str, Array]] = ()  # The name of each array is "" if it has none.
    summed_shape: Shape = ()  # The term is the sum of an array of this shape.


class Index(NamedTuple):
    """An array of whole numbers that picks entries along one axis, as `a[county]` does."""

    name: str
    values: Array
    size: int  # This is the length of the axis.
    variables: Collection[str]  # The array that is indexed is worked out from these.


class Wiring:
    # For each term, and each variable that is left out, the other variables that it reads.
    reads: Mapping[str, Collection[str]] | None = None
    indexes: Sequence[Index] = ()
    unused_data: Sequence[str] = ()
    foreign_data: Sequence[str] = ()  # These containers belong to another model.
    ordered: Sequence[str] = ()  # Forward sampling ignores the order of these variables.
    unstarted: Sequence[str] = ()  # These are ordered, and have been given no starting values.
    draws_forwards = False  # The library offers a prior predictive.

    def __init__(self, model: "NamedModel") -> None:
        self.model = model  # The check evaluates this, at a few dozen points.

    def part(self, term: "Term") -> Part | None:
        """None means that the term is ours, and no part of the user's program."""
        return Part(term.kind, term.kind != "prior")

    def added_terms(self, x: Array) -> list["Term"]:
        """The free-standing terms, and any others that cost nothing more."""
        return self.model.log_terms(x)

    def start(self) -> Array | None:
        """The point `x` at which samplers start, unless they draw one between −2 and 2."""
        return None

    def has_a_sound_gradient(self, x: Array) -> bool:
        """Whether a quick look at this point makes the sampler's own gradient needless."""
        return False

    def misshapen(self) -> Iterable[tuple[str, Shape, Shape]]:
        """If the density cannot be worked out: data, with their shape and their distribution's."""
        return ()

    def outside_support(self, term: "Term", never_finite: Array) -> Array | None:
        """Mark the entries whose data are out of bounds whatever the parameters are."""
        return None

    def refusal_of_the_data(self, x: Array) -> str:
        """What the model says, if it refuses all these points because of an observed value."""
        return ""
