"""The part of a conjugate family that is the same for all: storage, equality, input."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs
from analytic._inputs import Array, Named, Shape
from analytic._prior import Prior

Reader = Callable[[str, object], Array]


class Family(Prior):
    """A single conjugate prior. Subclasses hold the mathematics."""

    _name: ClassVar[str]
    _label: ClassVar[str]
    # What is known of each observation beside y, with defaults for the optional keys.
    _known: ClassVar[Mapping[str, Reader]] = {}
    _defaults: ClassVar[Mapping[str, float]] = {}

    _hyperparameters: Named
    _batch_shape: Shape

    @abstractmethod
    def _read_y(self, y: ArrayLike) -> Array:
        """Check the observations, and give them an axis if there is only one."""

    @abstractmethod
    def _statistics(self, *args: Any, **data: Any) -> Any:
        """Reduce each data set to what `_update` and `_log_evidence` need."""

    @abstractmethod
    def _observe(self, point: Named, design: Named, rng: np.random.Generator) -> Array:
        """Draw one observation for each value of the parameters."""

    @abstractmethod
    def _is_possible(self, y: Array, design: Named) -> Array: ...

    @property
    def batch_shape(self) -> Shape:
        return self._batch_shape

    @property
    def _likelihood(self) -> "Family":
        return self

    @property
    def _observation_shape(self) -> Shape:
        return ()

    @property
    def _design_keys(self) -> Mapping[str, Reader]:
        """What must be known to draw an observation."""
        return self._known

    def _cov(self) -> Named:
        return self._var()

    def _store(self, **hyperparameters: Array) -> None:
        shape = _inputs.common_shape({key: v.shape for key, v in hyperparameters.items()})
        # broadcast_to gives a read-only view, and the copy cuts it loose from the caller.
        stored = {key: np.broadcast_to(v.copy(), shape)[()] for key, v in hyperparameters.items()}
        vars(self).update(stored, _hyperparameters=stored)
        event = next(iter(self._parameters.values())).shape
        vars(self)["_batch_shape"] = shape[: len(shape) - len(event)]

    def _with(self, **hyperparameters: Array) -> Self:
        """A posterior. Its values are computed, so the limits on input do not apply."""
        posterior = object.__new__(type(self))
        posterior._store(**hyperparameters)
        return posterior

    def _read_data(self, y: ArrayLike, known: Mapping[str, ArrayLike]) -> Named:
        data = self._read_known(known, self._known, f"{self._name} data")
        observed = self._read_y(y)
        for key, values in data.items():
            observed, data[key] = _inputs.per_observation(key, values, observed)
        return {"y": observed} | data

    def _read_design(self, known: Mapping[str, ArrayLike]) -> Named:
        return self._read_known(known, self._design_keys, f"a {self._name} observation")

    def _read_known(
        self, known: Mapping[str, ArrayLike], readers: Mapping[str, Reader], of: str
    ) -> Named:
        required = ["y", *(key for key in readers if key not in self._defaults)]
        _inputs.require_keys(["y", *known], required, self._defaults, of=of)
        given = {**self._defaults, **known}
        return {key: read(key, given[key]) for key, read in readers.items()}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Family)
            and type(other) is type(self)
            and all(
                np.array_equal(value, other._hyperparameters[key])
                for key, value in self._hyperparameters.items()
            )
        )

    def __hash__(self) -> int:
        return hash((type(self), *((v + 0.0).tobytes() for v in self._hyperparameters.values())))

    def __repr__(self) -> str:
        values = (f"{key}={show(value, 15)}" for key, value in self._hyperparameters.items())
        return f"{type(self).__name__}({', '.join(values)})"

    def __str__(self) -> str:
        return f"{self._label}({', '.join(show(v, 6) for v in self._hyperparameters.values())})"


def show(value: Array, digits: int) -> str:
    return np.array2string(
        np.asarray(value),
        separator=", ",
        threshold=50,
        max_line_width=10**6,
        formatter={"float_kind": lambda number: f"{number:.{digits}g}"},
    )
