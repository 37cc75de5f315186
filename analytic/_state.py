"""A prior's numbers, and the route by which it gets nine digits from them.

A family writes its update, evidence and moments once. They run first on `Rounded` floats, and
again on mpmath numbers for the entries that need it. A posterior remembers the prior and the
data that it came from, so that the second run can start from exact input.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self, TypeVar

import numpy as np

from analytic._accuracy import Pick, at_least_one, refine
from analytic._inputs import Array, Named, Shape
from analytic._numbers import Number
from analytic._plain import FEWEST_DATA_SETS, LARGEST_TERM, Plain, compact
from analytic._rounded import Rounded

# Past either limit, a posterior's floats are taken as exact, and its history is let go.
_MOST_UPDATES_KEPT = 50
_MOST_NUMBERS_KEPT = 1_000_000

K = TypeVar("K")
Numbers = dict[str, Number]


@dataclass(frozen=True, eq=False)
class Data:
    """Checked data sets. Each array is batch × observations × the shape of one value."""

    arrays: Named
    batch_shape: Shape
    summarise: Callable[..., Any]

    @property
    def observations(self) -> int:
        return self.arrays["y"].shape[len(self.batch_shape)]

    def rough(self) -> Any:
        return self.summarise(**{key: Rounded(values) for key, values in self.arrays.items()})

    def precise(self, pick: Pick) -> Any:
        axes = len(self.batch_shape)
        return self.summarise(**{key: pick(v, v.ndim - axes) for key, v in self.arrays.items()})


@dataclass(frozen=True, eq=False)
class _Origin:
    prior: "Stateful"
    data: Data
    errors: Named  # of the posterior's state
    updates: int
    numbers: int


class Stateful(ABC):
    _state: Numbers  # floats of shape batch × event, except in the two views below
    _events: Mapping[str, Shape]
    _batch_shape: Shape
    _origin: _Origin | None = None
    _keeps_to_floats = False  # The nodes of a quadrature are too many to make good with mpmath.

    @abstractmethod
    def _update(self, statistics: Any) -> Numbers:
        """The posterior's state."""

    @abstractmethod
    def _log_fit(self, statistics: Any) -> Number:
        """The log evidence, less `statistics.constant`, which is the same for every prior."""

    @abstractmethod
    def _scales(self) -> Named:
        """The size against which an error in each part of the state counts."""

    def _plain(self, *args: Any, **data: Any) -> Plain | None:
        """A quicker route, if the family has one."""
        return None

    def _plain_for(self, data: Data) -> Plain | None:
        size = math.prod(np.broadcast_shapes(self._batch_shape, data.batch_shape))
        if size < FEWEST_DATA_SETS or not data.observations or self._origin:
            return None
        plain = self._plain(**{key: compact(values) for key, values in data.arrays.items()})
        return plain if plain and plain.largest_term <= LARGEST_TERM else None

    def _with(self, state: Numbers, part: Callable[[Any], Any]) -> Self:
        """A copy with another state, and with `part` applied to any priors within it."""
        copy = object.__new__(type(self))
        vars(copy).update(state, _state=state, _events=self._events, _batch_shape=self._batch_shape)
        if self._keeps_to_floats:
            vars(copy)["_keeps_to_floats"] = True
        return copy

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; update() returns a new one")

    @cached_property
    def _rough(self) -> Self:
        errors = self._origin.errors if self._origin else {}
        state = {key: Rounded(value, errors.get(key, 0.0)) for key, value in self._state.items()}
        return self._with(state, lambda part: part._rough)

    def _precise(self, pick: Pick) -> Any:
        if self._origin:
            return self._origin.prior._precise(pick)._after(self._origin.data.precise(pick))
        state = {key: pick(value, len(self._events[key])) for key, value in self._state.items()}
        return self._with(state, lambda part: part._precise(pick))

    def _after(self, statistics: Any) -> Self:
        return self._with(self._update(statistics), lambda part: part._after(statistics))

    def _without_history(self) -> Self:
        return self._with(self._state, lambda part: part._without_history())

    def _posterior(self, data: Data) -> Self:
        past = self._origin
        if past and (past.updates >= _MOST_UPDATES_KEPT or past.numbers > _MOST_NUMBERS_KEPT):
            return self._without_history()._posterior(data)
        return self._posterior_from(data, cache(data.rough))

    def _posterior_from(self, data: Data, statistics: Callable[[], Any]) -> Self:
        def part_after(part: "Stateful") -> "Stateful":
            return part._posterior_from(data, statistics)

        batch = np.broadcast_shapes(self._batch_shape, data.batch_shape)
        origin, values = self._origin, self._state
        if data.observations:
            plain = self._plain_for(data)
            state = rough = plain.state() if plain else self._rough._update(statistics())
            if not plain or plain.is_rough:
                state = refine(
                    rough,
                    self._with(rough, lambda part: part)._scales(),
                    batch,
                    self._events,
                    lambda pick: self._precise(pick)._update(data.precise(pick)),
                )
            values = {k: x.value for k, x in state.items()}
            errors = {k: x.error for k, x in state.items()}
            updates, numbers = (origin.updates, origin.numbers) if origin else (0, 0)
            origin = _Origin(self, data, errors, updates + 1, numbers + data.arrays["y"].size)
        posterior = self._with(read_only(values, batch, self._events), part_after)
        vars(posterior).update(_origin=origin, _batch_shape=batch)
        return posterior

    def _log_evidence(self, data: Data) -> Array:
        def total(view: Stateful, statistics: Any) -> Numbers:
            return {"": view._log_fit(statistics) + statistics.constant}

        batch = np.broadcast_shapes(self._batch_shape, data.batch_shape)
        if not data.observations:
            return np.zeros(batch)
        if plain := self._plain_for(data):
            return plain.log_fit() + plain.constant() + np.zeros(batch)
        rough = total(self._rough, data.rough())
        scales = {"": at_least_one(rough[""])}
        return refine(
            rough, scales, batch, {"": ()}, lambda p: total(self._precise(p), data.precise(p))
        )[""].value

    def _accurately(
        self,
        compute: Callable[[Self], Mapping[K, Number]],
        scales: Callable[[Mapping[K, Number]], Mapping[K, Array]],
        events: Mapping[K, Shape],
    ) -> dict[K, Array]:
        if self._keeps_to_floats:
            return dict(compute(self))
        rough = compute(self._rough)
        refined = refine(
            rough, scales(rough), self._batch_shape, events, lambda p: compute(self._precise(p))
        )
        return {key: entry.value for key, entry in refined.items()}


def read_only(values: Named, batch: Shape, events: Mapping[str, Shape]) -> Named:
    return {key: np.broadcast_to(v, batch + events[key])[()] for key, v in values.items()}
