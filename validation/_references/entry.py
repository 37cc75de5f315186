"""What the catalogue records of a family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from importlib import import_module
from typing import Any

import numpy as np

from validation._references import priors
from validation._references.case import Case


class Quantity(Enum):
    """What kind of number a key holds. The strategies know how to draw each."""

    SHAPE = auto()  # This is a pseudo-count.
    SHAPES = auto()  # There is one for each face.
    FREEDOM = auto()  # These are a Wishart matrix's degrees of freedom.
    TRIALS = auto()
    FLAG = auto()
    LOCATION = auto()
    LOCATIONS = auto()
    SCALE = auto()
    VARIANCE = auto()
    COVARIANCE = auto()
    PREDICTORS = auto()  # This is a row with no unit.
    PRECISION = auto()  # This is a matrix with no unit.


class Form(StrEnum):
    SINGLE = "single prior"
    MIXTURE = "mixture"
    SPIKED = "point masses"  # A mixture has one or more of them.
    HIERARCHY = "hierarchy"
    CHANGE_POINT = "change point"
    SELECTION = "variable selection"
    CLUSTERS = "clusters"
    STATES = "hidden Markov"


CONJUGATE_FORMS = Form.SINGLE, Form.MIXTURE, Form.SPIKED
STRUCTURED_FORMS = Form.HIERARCHY, Form.CHANGE_POINT, Form.SELECTION
LABELLED_FORMS = Form.CLUSTERS, Form.STATES


class Spelling(StrEnum):
    """Ways to write the same model."""

    PLAIN = "plain"  # It is centred, and any indicator is summed out.
    INDICATOR = "indicator"
    NON_CENTRED = "non-centred"
    INITVAL = "initval"  # The plain one is told to start at the prior's mean.


@dataclass(frozen=True)
class Example:
    name: str
    prior: Mapping[str, Any]
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    """Pairs a closed form with the twin of the same name in `pp_models`."""

    formula: type[priors.Family]
    prior: Mapping[str, Quantity]
    example: Example
    # What is known of an observation before it is drawn.
    design: Mapping[str, Quantity] = field(default_factory=dict)
    logarithmic: bool = False  # The parameters describe log y, and so have no unit.
    smooth: bool = True  # The density has no cliff, so NUTS can sample it.
    spellings: tuple[Spelling, ...] = (Spelling.PLAIN,)  # A single prior has these.

    @property
    def name(self) -> str:
        return priors.family_name(self.formula)

    @property
    def discrete(self) -> bool:
        return priors.is_discrete(self.formula)

    @property
    def forms(self) -> list[Form]:
        return [form for form in Form if form is not Form.SELECTION or "X" in self.design]

    @property
    def twin_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def twin(self) -> Callable[..., Any]:
        # It is looked up late, because importing PyMC takes seconds.
        return getattr(import_module("pp_models"), self.twin_name)

    def clip(self, key: str, values: Any, **known: Any) -> Any:
        """Move values into the range that the family states for a key of its prior or data."""
        return np.clip(values, *priors.valid_range(self.formula, key, known))

    def case(self) -> Case:
        name = f"{self.name}: {self.example.name}"
        return Case(self.formula(**self.example.prior), name=name, **self.example.data)
