"""The letter counts of an alignment or a matrix."""

from dataclasses import dataclass

from validation._core.arrays import Array

ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
MOST_COLUMNS = 1_000_000


@dataclass(frozen=True, eq=False)
class MotifCounts:
    """`counts` is columns × the letters of `alphabet`. `notes` say what was left out or assumed.

    `gap_share` is each column's share of sequences with a gap there. A matrix has none.
    """

    name: str
    alphabet: str
    counts: Array
    notes: tuple[str, ...] = ()
    gap_share: Array | None = None
