"""Columns of an alignment as cases, and the binding sites of phage lambda."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from analytic import conservation_prior, motif_prior
from validation._catalogue.planned import PlannedCase
from validation._core.arrays import Array
from validation._logo.counts import MotifCounts
from validation._logo.sequences import count_letters
from validation._references.case import Case
from validation._references.entry import Spelling

# The six operators to which cI and cro bind, in NC_001416.1.
_OPERATORS = [
    "GTATCACCGCCAGTGGTAT",
    "TCAACACCGCCAGAGATAA",
    "TTATCACCGCAGATGGTTA",
    "CTATCACCGCAAGGGATAA",
    "CTAACACCGTGCGTGTTGA",
    "TTACCTCTGGCGGTGATAA",
]
LAMBDA_START = -9
MODELS = "motif", "conservation"


@dataclass(frozen=True)
class Settings:
    concentration: float = 50
    weights: Sequence[float] | None = None
    p_c: float = 0.5


def lambda_sites() -> MotifCounts:
    other_strand = [site[::-1].translate(str.maketrans("ACGT", "TGCA")) for site in _OPERATORS]
    note = "The 12 sites are both strands of six operators, so they are not independent evidence."
    records = [(site, site) for site in _OPERATORS + other_strand]
    found = count_letters(records, "dna")
    return MotifCounts("Lambda cI and cro binding sites", found.alphabet, found.counts, (note,))


def lambda_items() -> list[PlannedCase]:
    columns = distinct_columns(lambda_sites().counts, range(LAMBDA_START, -LAMBDA_START + 1))
    return [
        item
        for column, positions in columns.items()
        for item in column_items(column, positions, Settings())
    ]


def distinct_columns(counts: Array, positions: range) -> dict[tuple[float, ...], list[int]]:
    found: dict[tuple[float, ...], list[int]] = {}
    for position, column in zip(positions, counts.tolist(), strict=True):
        found.setdefault(tuple(column), []).append(position)
    return found


def column_name(positions: list[int]) -> str:
    more = f" and {len(positions) - 3} more" if positions[3:] else ""
    word = "positions" if positions[1:] else "position"
    return f"{word} {', '.join(map(str, positions[:3]))}{more}"


def column_items(
    column: Sequence[float], positions: list[int], settings: Settings
) -> list[PlannedCase]:
    """Plan one case for each of `MODELS`."""
    shared = settings.concentration, settings.weights
    priors = (
        motif_prior(len(column), *shared),
        conservation_prior(len(column), *shared, settings.p_c),
    )
    return [
        PlannedCase(
            Case(prior, np.array([column]), name=f"{model}, {column_name(positions)}"),
            "smc-mh",  # The default kernel loses the long tail of a letter that was never seen.
            build=partial(_twin, model, options),
        )
        for model, prior, options in zip(
            MODELS, priors, [shared, (*shared, settings.p_c)], strict=True
        )
    ]


def _twin(model: str, options: tuple[Any, ...], case: Case, spelling: Spelling) -> Any:
    import pp_models

    indicator = spelling is Spelling.INDICATOR
    return getattr(pp_models, model)(case.data["y"], *options, indicator=indicator)
