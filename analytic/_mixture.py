"""A mixture of conjugate priors, of any family and to any depth."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from analytic import _inputs
from analytic._family import Family, show
from analytic._inputs import Array, InputError, Named, Shape
from analytic._prior import Parameter, Prior


class Mixture(Prior):
    """Σ weights[k] · components[k]. A component may itself be a mixture.

    An update updates each component, and multiplies its weight by its own evidence. The sum
    of those products is the mixture's evidence. Weights are relative, equal by default, and
    run along the last axis.
    """

    components: tuple[Prior, ...]
    # Kept in logs, so that later data can revive a weight that has underflowed.
    log_weights: Array

    def __init__(self, components: Iterable[Prior], weights: ArrayLike | None = None) -> None:
        members = _read_components(components)
        given = _inputs.real("weights", np.ones(len(members)) if weights is None else weights)
        if given.shape[-1:] != (len(members),):
            raise InputError("weights", f"needs one value for each of {len(members)} components")
        _inputs.require("weights", given, given >= 0, "must not be negative")
        _inputs.require("weights", given.sum(-1), given.any(-1), "must have a positive sum")
        with np.errstate(divide="ignore"):
            self._store(members, np.log(given))

    @property
    def weights(self) -> Array:
        return np.exp(self.log_weights)

    @property
    def batch_shape(self) -> Shape:
        return self.log_weights.shape[:-1]

    @property
    def _likelihood(self) -> Family:
        return self.components[0]._likelihood

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return self.components[0]._parameters

    def _update(self, statistics: Any) -> Self:
        posterior = object.__new__(type(self))
        posterior._store(
            tuple(component._update(statistics) for component in self.components),
            np.stack(self._weigh_logs(c._log_evidence(statistics) for c in self.components), -1),
        )
        return posterior

    def _log_evidence(self, statistics: Any) -> Array:
        return self._log_average(c._log_evidence(statistics) for c in self.components)

    def _logpdf(self, point: Named) -> Array:
        return self._log_average(c._logpdf(point) for c in self.components)

    def _mean(self) -> Named:
        return self._average_each([component._mean() for component in self.components])

    def _var(self) -> Named:
        return self._average_each(
            [
                {name: var + offset[name] ** 2 for name, var in component._var().items()}
                for component, offset in self._offsets()
            ]
        )

    def _cov(self) -> Named:
        def about_the_mean(cov: Array, offset: Array, name: str) -> Array:
            if self._parameters[name].shape:
                return cov + offset[..., :, None] * offset[..., None, :]
            return cov + offset**2

        return self._average_each(
            [
                {name: about_the_mean(cov, offset[name], name) for name, cov in c._cov().items()}
                for c, offset in self._offsets()
            ],
            axes_per_dimension=2,
        )

    def _cdf(self, point: Named) -> Named:
        cdf = self._average_each([component._cdf(point) for component in self.components])
        return {name: np.minimum(value, 1.0) for name, value in cdf.items()}

    def _quantile(self, level: Array) -> Named:
        # The quantile lies between the least and the greatest of the components' quantiles.
        level = np.broadcast_to(level, np.broadcast_shapes(level.shape, self.batch_shape))
        each = [component._quantile(level) for component in self.components]
        names = self._parameters
        low = {name: _ordinal(reduce(np.minimum, (q[name] for q in each))) for name in names}
        high = {name: _ordinal(reduce(np.maximum, (q[name] for q in each))) for name in names}
        top = {name: level.reshape(level.shape + (1,) * len(p.shape)) for name, p in names.items()}
        while any(np.any(low[name] < high[name]) for name in names):
            # Halving the count of floats in the bracket takes 64 steps at any scale.
            middle = {n: (low[n] >> 1) + (high[n] >> 1) + (low[n] & high[n] & 1) for n in names}
            cdf = self._cdf({name: _float(middle[name]) for name in names})
            for name in names:
                above = (cdf[name] < top[name]) | (top[name] == 1)
                low[name] = np.where(above, np.minimum(middle[name] + 1, high[name]), low[name])
                high[name] = np.where(above, high[name], middle[name])
        return {name: _float(high[name]) for name in names}

    def _sample(self, shape: Shape, rng: np.random.Generator) -> Named:
        chosen = (rng.gumbel(size=(*shape, len(self.components))) + self.log_weights).argmax(-1)
        draws = {name: np.empty(shape + p.shape) for name, p in self._parameters.items()}
        for index, component in enumerate(self.components):
            for name, values in component._sample(shape, rng).items():
                draws[name][chosen == index] = np.asarray(values)[chosen == index]
        return draws

    def _predictive_moments(self, design: Named) -> tuple[Array, Array]:
        moments = [component._predictive_moments(design) for component in self.components]
        axes = len(self._likelihood._observation_shape)
        mean = self._average([own for own, _ in moments], axes)
        return mean, self._average([var + (own - mean) ** 2 for own, var in moments], axes)

    def _store(self, components: tuple[Prior, ...], log_weights: Array) -> None:
        shapes = {f"components[{k}]": c.batch_shape for k, c in enumerate(components)}
        shape = _inputs.common_shape(shapes | {"weights": log_weights.shape[:-1]})
        normalised = np.broadcast_to(log_softmax(log_weights, axis=-1), (*shape, len(components)))
        vars(self).update(components=components, log_weights=normalised)

    def _offsets(self) -> Iterator[tuple[Prior, Named]]:
        """Each component, and how far its mean lies from the mixture's."""
        mean = self._mean()
        for component in self.components:
            yield component, {name: own - mean[name] for name, own in component._mean().items()}

    def _weigh_logs(self, logs: Iterable[Array]) -> list[Array]:
        # A component of weight 0 adds nothing, even where its density is infinite.
        return [
            np.where(np.isneginf(log_weight), 0.0, log) + log_weight
            for log_weight, log in zip(np.moveaxis(self.log_weights, -1, 0), logs, strict=True)
        ]

    def _log_average(self, logs: Iterable[Array]) -> Array:
        # Subtracting the weights' own rounded sum keeps the evidence of no data exactly 0.
        total = reduce(np.logaddexp, np.moveaxis(self.log_weights, -1, 0))
        return reduce(np.logaddexp, self._weigh_logs(logs)) - total

    def _average(self, values: list[Array], trailing_axes: int) -> Array:
        weights = np.moveaxis(self.weights, -1, 0)
        weights = weights.reshape(weights.shape + (1,) * trailing_axes)
        return reduce(np.add, (w * value for w, value in zip(weights, values, strict=True)))

    def _average_each(self, values: list[Named], axes_per_dimension: int = 1) -> Named:
        return {
            name: self._average([v[name] for v in values], axes_per_dimension * len(p.shape))
            for name, p in self._parameters.items()
        }

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mixture)
            and self.components == other.components
            and self.batch_shape == other.batch_shape
            # Normalising weights that are already normalised moves their last digits.
            and np.allclose(self.log_weights, other.log_weights, rtol=1e-14, atol=1e-14)
        )

    def __hash__(self) -> int:
        return hash(self.components)

    def __repr__(self) -> str:
        return f"Mixture({list(self.components)!r}, weights={show(self.weights, 15)})"

    def __str__(self) -> str:
        return " + ".join(
            f"{show(weight, 3)} " + (f"({c})" if isinstance(c, Mixture) else str(c))
            for weight, c in zip(np.moveaxis(self.weights, -1, 0), self.components, strict=True)
        )


def _read_components(components: Iterable[Prior]) -> tuple[Prior, ...]:
    members = tuple(components) if isinstance(components, Iterable) else ()
    if not members or not all(isinstance(member, Prior) for member in members):
        raise InputError("components", "must be a list of one or more priors")
    first = members[0]
    for member in members[1:]:
        families = first._likelihood._name, member._likelihood._name
        if families[0] != families[1]:
            raise InputError("components", f"mix the families {families[0]} and {families[1]}")
        for name, parameter in first._parameters.items():
            if (other := member._parameters[name].shape) != parameter.shape:
                raise InputError(
                    "components", f"disagree on the shape of {name}: {parameter.shape} and {other}"
                )
    return members


def _ordinal(x: Array) -> Array:
    """Number the floats in their order."""
    magnitude = np.asarray(np.abs(x)).view(np.int64)
    return np.where(x < 0, -magnitude, magnitude)


def _float(ordinal: Array) -> Array:
    return np.copysign(np.asarray(np.abs(ordinal)).view(np.float64), ordinal)
