"""A prior's numbers, and the route by which it gets nine digits from them.

A family writes its update, evidence and moments once. They run on `Rounded` floats, and again on
mpmath numbers for the entries that need it. A posterior remembers the prior and the data that it
came from, so that the second run can start from exact input. A large batch is first tried on
`Bounded` floats, which are quicker, and serve at ordinary magnitudes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self, TypeVar

import numpy as np

from analytic._accuracy import Pick, are_sound, at_least_one, refine
from analytic._bounded import FEWEST_DATA_SETS, bounded, from_batch
from analytic._inputs import Array, Named, Shape
from analytic._numbers import Number, floats, is_bounded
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

    def bounded(self) -> Any:
        axes = len(self.batch_shape)
        return self.summarise(**{key: from_batch(v, axes) for key, v in self.arrays.items()})

    def rough(self) -> Any:
        return self.summarise(**{key: Rounded(values) for key, values in self.arrays.items()})

    def precise(self, pick: Pick) -> Any:
        axes = len(self.batch_shape)
        return self.summarise(**{key: pick(v, v.ndim - axes) for key, v in self.arrays.items()})


@dataclass(frozen=True, eq=False)
class _Origin:
    prior: "Stateful"
    data: Data
    state: Numbers  # the posterior's, with its errors
    updates: int
    numbers: int


class Stateful(ABC):
    _state: Numbers  # floats of shape batch × event, except in the three views below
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
    def _bounded(self) -> Self:
        axes = len(self._batch_shape)
        state = {key: from_batch(value, axes) for key, value in self._state.items()}
        if self._origin:
            state |= {key: bounded(x) for key, x in self._origin.state.items()}
        return self._with(state, lambda part: part._bounded)

    @cached_property
    def _rough(self) -> Self:
        past = self._origin
        if past and is_bounded(*past.state.values()):
            # A shared bound is too wide for most entries, and would send them all to mpmath.
            state = past.prior._rough._update(past.data.rough())
            return self._with(state, lambda part: part._rough)
        errors = {key: x.error for key, x in past.state.items()} if past else {}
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
        return self._posterior_from(data, cache(data.bounded), cache(data.rough))

    def _posterior_from(self, data: Data, *statistics: Callable[[], Any]) -> Self:
        """`statistics` give the data's bounded and rough ones, which a mixture's parts share."""
        batch = np.broadcast_shapes(self._batch_shape, data.batch_shape)
        origin, values = self._origin, self._state
        if data.observations:
            state = self._updated_state(data, batch, *statistics)
            values = {key: x.value for key, x in state.items()}
            updates, numbers = (origin.updates, origin.numbers) if origin else (0, 0)
            origin = _Origin(self, data, state, updates + 1, numbers + data.arrays["y"].size)
        state = read_only(values, batch, self._events)
        posterior = self._with(state, lambda part: part._posterior_from(data, *statistics))
        vars(posterior).update(_origin=origin, _batch_shape=batch)
        return posterior

    def _updated_state(
        self, data: Data, batch: Shape, quickly: Callable[[], Any], roughly: Callable[[], Any]
    ) -> Numbers:
        def scales(state: Numbers) -> Named:
            return self._with(state, lambda part: part)._scales()

        if _is_large(batch):
            quick = {key: bounded(x) for key, x in self._bounded._update(quickly()).items()}
            if are_sound(quick, lambda: scales(quick)):
                return quick
        rough = self._rough._update(roughly())
        return refine(
            rough,
            scales(rough),
            batch,
            self._events,
            lambda pick: self._precise(pick)._update(data.precise(pick)),
        )

    def _log_evidence(self, data: Data) -> Array:
        def total(view: Stateful, statistics: Any) -> Numbers:
            return {"": view._log_fit(statistics) + statistics.constant}

        batch = np.broadcast_shapes(self._batch_shape, data.batch_shape)
        if not data.observations:
            return np.zeros(batch)
        if _is_large(batch):
            quick = total(self._bounded, data.bounded())
            if are_sound(quick, lambda: {"": at_least_one(quick[""])}):
                return floats(quick[""]) + np.zeros(batch)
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
        batch = self._batch_shape
        if _is_large(batch) and are_sound(quick := compute(self._bounded), lambda: scales(quick)):
            return {key: floats(x) + np.zeros(batch + events[key]) for key, x in quick.items()}
        rough = compute(self._rough)
        refined = refine(rough, scales(rough), batch, events, lambda p: compute(self._precise(p)))
        return {key: entry.value for key, entry in refined.items()}


def _is_large(batch: Shape) -> bool:
    return math.prod(batch) >= FEWEST_DATA_SETS


def read_only(values: Named, batch: Shape, events: Mapping[str, Shape]) -> Named:
    return {key: np.broadcast_to(v, batch + events[key])[()] for key, v in values.items()}
