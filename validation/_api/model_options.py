"""What `check_model` was asked, whichever kind of model and reference it has."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ModelOptions:
    data: Any
    params: Any
    groups: Any
    sample: bool
    accept_constant: bool
    tolerance: float
    seed: int
    effort: int
    false_alarm: float
