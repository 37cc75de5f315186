"""A prior with all of its mass on one value of the parameters."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs
from analytic._family import Family, read_state, same_state, show
from analytic._inputs import Array, InputError, Named, Shape
from analytic._numbers import Number, floats
from analytic._pairs import Point
from analytic._prior import Prior
from analytic._state import Numbers


class PointMass(Prior):
    """`PointMass(BetaBinomial, theta=0.5)`: a family's likelihood, with every parameter known.

    Its evidence is the likelihood, and no data change it. In a `Mixture` it is a sharp
    hypothesis, or the spike beside a slab.
    """

    _family: Family

    def __init__(self, family: type[Family], /, **point: ArrayLike) -> None:
        if not (isinstance(family, type) and issubclass(family, Family)):
            raise InputError("family", "must be a family's class, such as BetaBinomial")
        _inputs.require_keys(point, family._supports, of=f"a {family._name} point")
        keys = {name: family._blank(1)._point_key(name) for name in family._supports}
        vars(self).update(read_state(point, keys))
        dimension = next((event[0] for event in self._events.values() if event), 1)
        vars(self)["_family"] = family._blank(dimension)

    @property
    def _likelihood(self) -> Family:
        return self._family

    @property
    def _has_point_mass(self) -> bool:
        return True

    def _with(self, state: Numbers, part: Callable[[Any], Any]) -> Self:
        copy = super()._with(state, part)
        vars(copy)["_family"] = self._family
        return copy

    def _update(self, statistics: Any) -> Numbers:
        return self._state

    def _log_fit(self, statistics: Any) -> Number:
        return self._family._log_fit_at(statistics, self._state)

    def _scales(self) -> Named:
        return {name: np.abs(floats(value)) for name, value in self._state.items()}

    def _mean(self) -> Numbers:
        return self._state

    def _var(self) -> Numbers:
        return {name: np.zeros(event) for name, event in self._events.items()}

    def _cov(self) -> Numbers:
        return {name: np.zeros(2 * event) for name, event in self._events.items()}

    def _log_mass(self, point: Named) -> Array:
        hits = (
            np.all(point[name] == self._state[name], tuple(range(-len(event), 0)))
            for name, event in self._events.items()
        )
        return np.where(reduce(np.logical_and, hits), 0.0, -np.inf)

    def _logpdf(self, point: Named) -> Array:
        return np.full_like(self._log_mass(point), -np.inf)

    def _cdf(self, point: Named) -> Named:
        return {name: 1.0 * (values >= self._state[name]) for name, values in point.items()}

    def _quantile(self, level: Array) -> Named:
        return self._filled(np.broadcast_shapes(level.shape, self.batch_shape))

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        return self._filled(shape)

    def _filled(self, shape: Shape) -> Named:
        return {name: np.full(shape + self._events[name], v) for name, v in self._state.items()}

    def _predictive_cdf(self, y: Array, design: Named) -> Array:
        return self._family._observation_cdf(y, self._state, design)

    def _marginals(self) -> dict[str, Point]:
        return {name: Point(place) for name, place in self._state.items()}

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        return self._family._observation_moments(self._state, design)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, PointMass)
            and type(other._family) is type(self._family)
            and same_state(self, other)
        )

    def __hash__(self) -> int:
        return hash(tuple((value + 0.0).tobytes() for value in self._state.values()))

    def __repr__(self) -> str:
        return f"PointMass({type(self._family).__name__}, {self._values(15)})"

    def __str__(self) -> str:
        return f"PointMass({self._values(6)})"

    def _values(self, digits: int) -> str:
        return ", ".join(f"{name}={show(value, digits)}" for name, value in self._state.items())
