"""What every prior promises, be it one family or a mixture.

The public methods check their input and hand plain arrays to the private ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs
from analytic._inputs import Array, InputError, Named, Shape

if TYPE_CHECKING:
    from analytic._family import Family

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
Support: TypeAlias = Literal["real", "positive", "unit", "simplex"]


class Parameter(NamedTuple):
    support: Support
    shape: Shape = ()


class Simulation(NamedTuple):
    parameters: Named
    y: Array


class Prior(ABC):
    """A distribution over a model's parameters, together with the model's likelihood.

    It is immutable, and a posterior is the next prior. The last axis of `y` runs over
    observations (the last but one where an observation is a row of counts). Axes before it
    are separate data sets, and broadcast against `batch_shape`, the shape of an array of priors.
    """

    def update(self, y: ArrayLike, **known: ArrayLike) -> Self:
        """The posterior after observing `y`."""
        return self._update(self._statistics_of(y, known))

    def log_evidence(self, y: ArrayLike, **known: ArrayLike) -> Array:
        """log p(y): the probability of the data as given, constants included."""
        return self._log_evidence(self._statistics_of(y, known))[()]

    def mean(self) -> Named:
        return _scalars(self._mean())

    def var(self) -> Named:
        return _scalars(self._var())

    def sd(self) -> Named:
        return {name: np.sqrt(var) for name, var in self.var().items()}

    def cov(self) -> Named:
        """Each parameter's covariance: a matrix for a vector, the variance for a scalar."""
        return _scalars(self._cov())

    def logpdf(
        self, point: ArrayLike | Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike
    ) -> Array:
        """The joint log density, at `logpdf(0.3)`, `logpdf(theta=0.3)` or a mapping."""
        return self._logpdf(self._read_point(point, named))[()]

    def cdf(
        self, point: ArrayLike | Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike
    ) -> Named:
        """The marginal CDF of each coordinate of each parameter."""
        return _scalars(self._cdf(self._read_point(point, named)))

    def quantile(self, q: ArrayLike) -> Named:
        """Marginal quantiles. The axes of `q` come first in the result."""
        level = _probability("q", q)
        return _scalars(self._quantile(level.reshape(level.shape + (1,) * len(self.batch_shape))))

    def intervals(self, mass: float = 0.95) -> dict[str, tuple[Array, Array]]:
        """The lower and upper end of each marginal's equal-tailed interval."""
        tail = (1 - _probability("mass", mass)) / 2
        ends = self.quantile([tail, 1 - tail])
        return {name: (low, high) for name, (low, high) in ends.items()}

    def sample(self, size: int | Shape = (), seed: Seed = None) -> Named:
        """Exact independent draws. The axes of `size` come first in the result."""
        shape = _read_size(size) + self.batch_shape
        return _scalars(self._sample(shape, np.random.default_rng(seed)))

    def simulate(self, size: int, seed: Seed = None, **known: ArrayLike) -> Simulation:
        """Draw the parameters once, then a data set of `size` observations given them."""
        design = self._likelihood._read_design(known)
        rng = np.random.default_rng(seed)
        shapes = {"size": _read_size(size), "the prior": (*self.batch_shape, 1)}
        shape = _inputs.common_shape(shapes | {key: v.shape for key, v in design.items()})
        drawn = self._sample(shape[:-1], rng)
        repeated = {
            name: np.broadcast_to(np.expand_dims(drawn[name], len(shape) - 1), shape + p.shape)
            for name, p in self._parameters.items()
        }
        return Simulation(_scalars(drawn), self._likelihood._observe(repeated, design, rng))

    def predictive(self, **known: ArrayLike) -> "Predictive":
        """The distribution of one more observation, given its `n`, `sigma` or `exposure`."""
        design = self._likelihood._read_design(known)
        shapes = {"the prior": self.batch_shape} | {key: v.shape for key, v in design.items()}
        return Predictive(self, design, _inputs.common_shape(shapes))

    @property
    @abstractmethod
    def batch_shape(self) -> Shape:
        """The shape of an array of priors; () for a single one."""

    @property
    @abstractmethod
    def _likelihood(self) -> "Family":
        """A member of the family, for whatever does not depend on hyperparameters."""

    @property
    @abstractmethod
    def _parameters(self) -> dict[str, Parameter]: ...

    @abstractmethod
    def _update(self, statistics: Any) -> Self: ...

    @abstractmethod
    def _log_evidence(self, statistics: Any) -> Array: ...

    @abstractmethod
    def _mean(self) -> Named: ...

    @abstractmethod
    def _var(self) -> Named: ...

    @abstractmethod
    def _cov(self) -> Named: ...

    @abstractmethod
    def _logpdf(self, point: Named) -> Array: ...

    @abstractmethod
    def _cdf(self, point: Named) -> Named: ...

    @abstractmethod
    def _quantile(self, level: Array) -> Named: ...

    @abstractmethod
    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        """Draws of the given shape, to which `batch_shape` broadcasts."""

    @abstractmethod
    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        """The mean and variance of one more observation."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; update() returns a new one")

    def _statistics_of(self, y: ArrayLike, known: Mapping[str, ArrayLike]) -> Any:
        likelihood = self._likelihood
        data = likelihood._read_data(y, known)
        data_sets = data["y"].shape[: -1 - len(likelihood._observation_shape)]
        _inputs.common_shape({"the prior": self.batch_shape, "y": data_sets})
        return likelihood._statistics(**data)

    def _read_point(self, point: object, named: Mapping[str, ArrayLike]) -> Named:
        given: dict[str, object] = dict(named)
        if isinstance(point, Mapping):
            given |= point
        elif point is not None:
            given[next(iter(self._parameters))] = point
        _inputs.require_keys(given, self._parameters, of=f"a {self._likelihood._name} point")
        return {
            name: self._read_events(name, given[name], parameter.shape)
            for name, parameter in self._parameters.items()
        }

    def _read_events(self, field: str, value: object, event: Shape) -> Array:
        array = _inputs.numbers(field, value)
        _inputs.require(field, array, ~np.isnan(array), "must be a number")
        batch = array.shape[: array.ndim - len(event)]
        if batch + event != array.shape:
            raise InputError(field, f"has shape {array.shape}, which should end in {event}")
        _inputs.common_shape({"the prior": self.batch_shape, field: batch})
        return array


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """One more observation, with the parameters integrated out. Made by `Prior.predictive`."""

    _prior: Prior
    _design: Named
    _shape: Shape

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density or mass of each value on its own; −inf where it is impossible."""
        likelihood = self._prior._likelihood
        event = likelihood._observation_shape
        values = self._prior._read_events("y", y, event)
        batch = values.shape[: values.ndim - len(event)]
        shape = _inputs.common_shape({"the predictive": self._shape, "y": batch})
        values = np.broadcast_to(values, shape + event)
        possible = likelihood._is_possible(values, self._design)
        # Zero is a valid observation in every family, and stands in for impossible ones.
        values = np.where(possible.reshape(shape + (1,) * len(event)), values, 0.0)
        known = {k: v[..., None] for k, v in self._design.items() if k in likelihood._known}
        log_density = self._prior.log_evidence(np.expand_dims(values, len(shape)), **known)
        return np.where(possible, log_density, -np.inf)[()]

    def mean(self) -> Array:
        return self._moment(0)

    def var(self) -> Array:
        return self._moment(1)

    def sd(self) -> Array:
        return np.sqrt(self.var())

    def sample(self, size: int | Shape = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        drawn = self._prior._sample(_read_size(size) + self._shape, rng)
        return np.asarray(self._prior._likelihood._observe(drawn, self._design, rng))[()]

    def __repr__(self) -> str:
        known = "".join(f", {key}={value}" for key, value in self._design.items())
        return f"Predictive({self._prior!r}{known})"

    def _moment(self, which: int) -> Array:
        shape = self._shape + self._prior._likelihood._observation_shape
        return np.array(
            np.broadcast_to(self._prior._predictive_moments(self._design)[which], shape)
        )[()]


def _scalars(named: Named) -> Named:
    return {name: np.asarray(value)[()] for name, value in named.items()}


def _probability(field: str, value: ArrayLike) -> Array:
    level = _inputs.real(field, value)
    _inputs.require(field, level, (level >= 0) & (level <= 1), "must lie between 0 and 1")
    return level


def _read_size(size: int | Shape) -> Shape:
    return tuple(int(length) for length in np.atleast_1d(_inputs.counts("size", size)))
