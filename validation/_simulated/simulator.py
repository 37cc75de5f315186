"""Call a user's simulator, and stack the sets that it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._core.contracts import Generative
from validation._core.errors import describe
from validation._core.expressions import evaluate, names_in, read_params
from validation._core.wording import listed

_FUNCTIONS = np.exp, np.log, np.sqrt, expit
_FIRST_TRIES = 20
# Under a wide prior a right simulator may overflow, or ask NumPy for too large a rate.
_NUMERICAL = ArithmeticError, ValueError


@dataclass(frozen=True)
class Simulator:
    function: Callable[[np.random.Generator], Any]
    model: Generative
    params: Any

    def __post_init__(self) -> None:
        if not callable(self.function):
            got = type(self.function).__name__
            raise InputError("simulator", f"must be a function of a NumPy Generator; got {got}")

    @np.errstate(all="ignore")
    def run(self, count: int, rng: np.random.Generator) -> tuple[Named, list[str]]:
        """Give the sets by the model's names, and the names that the model has no use for.

        A set on which the simulator raised is NaN.
        """
        sets: Named = {}
        pieces = read_params(self.params, self.model.shapes, "the model")
        for row in range(count):
            try:
                given = self._call(rng)
            except InputError:
                raise
            except _NUMERICAL as error:
                if not sets and row >= _FIRST_TRIES:
                    raise InputError("simulator", f"raised {describe(error)}") from None
                continue
            if not sets:
                names, spare = self._sort_names(given, pieces)
                sets = {n: np.full((count, *self.model.shapes[n]), np.nan) for n in names}
            for name, values in sets.items():
                values[row] = self._value(name, given, pieces.get(name))
        if not any(np.nan_to_num(np.diff(values, axis=0)).any() for values in sets.values()):
            raise InputError("simulator", "returns the same set every time. Draw from its `rng`")
        return sets, spare

    def _call(self, rng: np.random.Generator) -> Mapping[str, Any]:
        try:
            given = self.function(rng)
        except _NUMERICAL:
            raise
        except (Exception, SystemExit) as error:
            raise InputError("simulator", f"raised {describe(error)}") from None
        if not isinstance(given, Mapping):
            example = '{"mu": mu, "y": y}'
            problem = f"must return a mapping such as {example}; got {type(given).__name__}"
            raise InputError("simulator", problem)
        return given

    def _sort_names(
        self, given: Mapping[str, Any], pieces: Mapping[str, list[Any]]
    ) -> tuple[list[str], list[str]]:
        names = [name for name in self.model.shapes if name in given or name in pieces]
        used = {name for each in pieces.values() for text in each for name in names_in(str(text))}
        spare = [str(name) for name in given if name not in {*names, *used}]
        if missing := self.model.lacks(names):
            raise InputError(
                "simulator",
                f"does not return {listed(missing)}; it returns {listed(list(given)) or 'nothing'}."
                " Return every variable by the model's name, or say what it is with params "
                f'(--param), as in params={{"{missing[0]}": "(a - mu) / tau"}}',
            )
        if spare and self.model.has_free_terms:
            raise InputError(
                "simulator",
                f"returns {listed(spare)}, which the model cannot take. Data that a free-standing "
                "term uses must be an input by that name, such as a pm.Data. Leave out anything "
                "else",
            )
        return names, spare

    def _value(self, name: str, given: Mapping[str, Any], pieces: list[Any] | None) -> Array:
        shape = self.model.shapes[name]
        if pieces is None and name not in given:
            raise InputError("simulator", f"returns {name} in some sets only")
        own = [evaluate(str(t), given, _FUNCTIONS, "the simulator's names") for t in pieces or ()]
        try:
            value = np.asarray(np.hstack(own) if own[1:] else own[0] if own else given[name], float)
        except (TypeError, ValueError):
            raise InputError("simulator", f"must return numbers for {name}") from None
        if value.shape != shape and value.squeeze().shape != np.empty(shape).squeeze().shape:
            problem = f"returns {name} with shape {value.shape}, but the model's has {shape}"
            raise InputError("simulator", problem)
        return value.reshape(shape)
