"""A case, and how it is to be sampled."""

from dataclasses import dataclass

from validation._case import Case
from validation._catalogue.entry import Spelling
from validation._catalogue.twins import Builder, build_twin


@dataclass(frozen=True)
class Item:
    case: Case
    sampler: str = "auto"
    spelling: Spelling = Spelling.PLAIN  # of the twin that the samplers get
    alone: bool = False  # the sampler gives its own evidence or none, and SMC does not step in
    timed: bool = False
    build: Builder = build_twin
