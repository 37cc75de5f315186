"""A model with no data of its own to replace, whose parameters a simulator can still give."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from validation._core.arrays import Named
from validation._core.contracts import Generative, Joint, NamedModel
from validation._core.results import Finding
from validation._core.wording import listed


class WithoutData(Generative):
    def __init__(self, model: NamedModel) -> None:
        self._model, self.name, self.shapes = model, model.name, model.variables
        self.derived, self.matrices = list(model.derived), factors_of(model)

    def lacks(self, names: Collection[str]) -> list[str]:
        return [name for name in self._model.shapes if name not in names]

    def join(self, sets: Named) -> Joint:
        return Joint(self._model, {name: sets[name] for name in self._model.shapes})


def factors_of(model: NamedModel) -> dict[str, Literal["factor"]]:
    """A Cholesky factor is 0 above its diagonal, wherever the model stands."""
    square = [n for n, shape in model.shapes.items() if shape[1:] and shape[-1] == shape[-2] > 1]
    values = model.values(np.linspace(0.1, 0.9, model.size)[None], square) if square else {}
    return {name: "factor" for name, each in values.items() if not np.triu(each, 1).any()}


def ignored_in_forward_sampling(constrained: list[str], terms: list[str]) -> list[Finding]:
    ignored = [f"the constraint on {n}" for n in constrained] + [f"the term {n}" for n in terms]
    if not ignored:
        return []
    text = (
        f"Forward sampling ignores {listed(ignored)}, so a prior predictive is not that of this "
        "model. The posterior is not affected."
    )
    names = [*constrained, *terms]
    return [Finding(code="prior-predictive-differs", level="note", variables=names, message=text)]
