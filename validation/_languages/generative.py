"""A model with no data of its own to replace, whose parameters a simulator can still give."""

from collections.abc import Collection

from validation._core.arrays import Named
from validation._core.contracts import Generative, Joint, NamedModel


class WithoutData(Generative):
    def __init__(self, model: NamedModel) -> None:
        self._model, self.name, self.shapes = model, model.name, model.variables
        self.derived = list(model.derived)

    def lacks(self, names: Collection[str]) -> list[str]:
        return [name for name in self._model.shapes if name not in names]

    def join(self, sets: Named) -> Joint:
        return Joint(self._model, {name: sets[name] for name in self._model.shapes})
