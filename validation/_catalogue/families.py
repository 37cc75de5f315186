"""The families. An entry pairs a closed form with the twin of the same name in `pp_models`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module
from typing import Any

import analytic
from analytic import InputError
from validation import _exact


class Quantity(Enum):
    """What kind of number a key holds. The strategies know how to draw each."""

    SHAPE = auto()  # a pseudo-count
    SHAPES = auto()  # one for each face
    LOCATION = auto()
    SCALE = auto()
    TRIALS = auto()


@dataclass(frozen=True)
class Entry:
    formula: type[_exact.Family]
    prior: Mapping[str, Quantity]
    # What must be known to draw an observation.
    design: Mapping[str, Quantity] = field(default_factory=dict)
    discrete: bool = True

    @property
    def name(self) -> str:
        return _exact.family_name(self.formula)

    @property
    def twin(self) -> Callable[..., Any]:
        # Looked up late, because importing PyMC takes seconds.
        return getattr(import_module("pp_models"), self.name.replace("-", "_"))


_BETA = {"alpha": Quantity.SHAPE, "beta": Quantity.SHAPE}
_DIRICHLET = {"alpha": Quantity.SHAPES}

FAMILIES = {
    entry.name: entry
    for entry in [
        Entry(analytic.BetaBernoulli, _BETA),
        Entry(analytic.BetaBinomial, _BETA, {"n": Quantity.TRIALS}),
        Entry(analytic.DirichletCategorical, _DIRICHLET),
        Entry(analytic.DirichletMultinomial, _DIRICHLET, {"n": Quantity.TRIALS}),
        Entry(
            analytic.NormalNormal,
            {"mu0": Quantity.LOCATION, "sigma0": Quantity.SCALE},
            {"sigma": Quantity.SCALE},
            discrete=False,
        ),
        Entry(
            analytic.GammaPoisson,
            {"shape": Quantity.SHAPE, "rate": Quantity.SCALE},
            {"exposure": Quantity.SCALE},
        ),
    ]
}


def find_family(name: object) -> Entry:
    if not isinstance(name, str) or name.strip().lower() not in FAMILIES:
        raise InputError("family", f"{name!r} is unknown; choose from {', '.join(FAMILIES)}")
    return FAMILIES[name.strip().lower()]
