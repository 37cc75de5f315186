"""A prior, or a mixture of priors in either spelling, with or without point masses."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

from pp_models._covariance import InverseWishart, InverseWishartMixture
from pp_models._data import reals


class MixtureOptions(TypedDict, total=False):
    weights: ArrayLike | None
    indicator: bool
    points: Mapping[str, ArrayLike] | None


class PriorBuilder:
    """With no options, a call with `(name, distribution, ...)` is `distribution(name, ...)`."""

    def __init__(
        self,
        weights: ArrayLike | None = None,
        indicator: bool = False,
        points: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self._points = {name: reals(f"{name}_points", at) for name, at in (points or {}).items()}
        self._weights = self._component = None
        self._has_density = True
        self._last: tuple[TensorVariable, TensorVariable] | None = None
        if weights is None:
            if points:
                raise ValueError("points: need weights")
            return
        relative = reals("weights", weights)
        if points:
            count = len(np.asarray(next(iter(points.values()))))
            self._has_density = np.size(weights) > count
            # SMC cannot move a discrete variable, so the choice is a place on a line.
            ends = pt.cumsum(relative[::-1])[:count][::-1] / pt.sum(relative)
            self._passed = pt.sum(pm.Uniform("selector") < ends)
            relative = relative[:-count]
        self._weights = relative / pt.sum(relative)
        if indicator and self._has_density:
            self._component = pm.Categorical("component", p=self._weights)

    def __call__(
        self, name: str, distribution: Any, transform: Any = None, **hyperparameters: Any
    ) -> TensorVariable:
        options = {} if transform is None else {"default_transform": transform}
        if not self._points:
            return self._continuous(name, distribution, options, hyperparameters)
        point = self._points[name][pt.maximum(self._passed - 1, 0)]
        if not self._has_density:
            return pm.Deterministic(name, point)
        slab = self._continuous(f"{name}_slab", distribution, options, hyperparameters)
        return pm.Deterministic(name, pt.where(self._passed > 0, point, slab))

    def _continuous(
        self, name: str, distribution: Any, options: dict[str, Any], hyperparameters: dict[str, Any]
    ) -> TensorVariable:
        if self._weights is None:
            return distribution(name, **hyperparameters, **options)
        if self._component is not None:
            chosen = {key: values[self._component] for key, values in hyperparameters.items()}
            return distribution(name, **chosen, **options)
        if self._last:  # It shares the last one's component, so its weights are those given that.
            parts, value = self._last
            logs = pt.log(self._weights) + pm.logp(parts, pt.expand_dims(value, 0))
            self._weights = pt.exp(logs - pt.logsumexp(logs))
        components = distribution.dist(**hyperparameters)
        if distribution is InverseWishart:
            drawn = InverseWishartMixture(name, w=self._weights, **hyperparameters, **options)
        else:
            drawn = pm.Mixture(name, w=self._weights, comp_dists=components, **options)
        self._last = components, drawn
        return drawn
