"""Planted bugs, each beside its corrected twin. `crosscheck selftest` runs them."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from validation._core.results import Result

KINDS = {"models": "model", "samplers": "sampler", "closed_forms": "closed form"}


@dataclass(frozen=True)
class Specimen:
    name: str
    # From (whether the bug is in, seed, false-alarm rate) to the result of each check.
    check: Callable[[bool, int, float], list[Result]]


def specimens(module: str) -> list[Specimen]:
    return import_module(f"{__name__}.{module}").SPECIMENS
