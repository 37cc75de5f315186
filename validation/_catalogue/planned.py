"""A case, and how it is to be sampled."""

from dataclasses import dataclass

from validation._catalogue.twins import Builder, build_twin, usual_spelling
from validation._references.case import Case
from validation._references.entry import Spelling


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    sampler: str = "auto"
    spelling: Spelling = Spelling.PLAIN  # The samplers get the twin in this spelling.
    alone: bool = False  # The sampler gives its own evidence or none, and SMC does not step in.
    timed: float | None = None  # Its cost is reported, and it has this many seconds.
    build: Builder = build_twin


def as_usual(case: Case) -> PlannedCase:
    return PlannedCase(case, spelling=usual_spelling(case))
