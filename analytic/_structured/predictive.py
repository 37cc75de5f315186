"""One more observation, with the parameters and the unknowns integrated out."""

from collections.abc import Mapping
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs, _keys
from analytic._inputs import Array, InputError, Named, Shape
from analytic._observation_quantiles import observation_quantiles
from analytic._prior import Seed, quietly, read_size
from analytic._structured import batches, quantiles
from analytic._structured.averages import Averages
from analytic._structured.conditional import Blend, Conditional, Variable, choose
from analytic._structured.joint import Joint

_GLANCE = 400


class JointPredictive:
    """Made by `JointPosterior.predictive`. What follows from the unknowns is as in the last row."""

    def __init__(
        self, joint: Joint, averages: Averages, known: Mapping[str, ArrayLike], group: int | None
    ) -> None:
        self._joint, self._averages, self._group = joint, averages, group
        self._family = family = joint.example.given.prior._likelihood
        name, own = next(iter(family._parameters.items()))
        groups = prod(joint.variables[name].shape) // prod(own.shape)
        if group is not None and group not in range(groups):
            raise InputError("group", f"must be a whole number from 0 to {groups - 1}")
        keys = {
            k: kind
            for k, kind in family._design_keys.items()
            if k in known or k not in joint.unknowns.links
        }
        self._design, shapes = family._read_known(known, keys, f"a {family._name} observation")
        for key in (key for key, shape in shapes.items() if shape):
            raise InputError(key, "must be for one observation")

    @quietly
    def logpdf(self, y: ArrayLike) -> Array:
        """The log density or mass of each value on its own; −inf where it is impossible."""
        values, event = self._read(y), self._family._observation_shape
        found = [self._logpdf(value) for value in values.reshape(-1, *event)]
        return np.reshape(found, values.shape[: values.ndim - len(event)])[()]

    @quietly
    def cdf(self, y: ArrayLike) -> Array:
        """P(one more observation ≤ y). For a row, it is that of each entry on its own."""
        values = self._read(y)
        each = [self._cdf(value) for value in values.reshape(-1, *self._family._observation_shape)]
        return np.reshape(each, values.shape).clip(0, 1)[()]

    @quietly
    def quantile(self, q: ArrayLike) -> Array:
        """The least y at which the CDF reaches `q`. The axes of `q` come first in the result."""
        if self._family._is_discrete:
            return observation_quantiles(self.cdf, q, self._family, self._design, ())
        levels, event = _keys.PROBABILITY.read("q", q), self._family._observation_shape
        variable = Variable("positive" if self._family._y.valid.least >= 0 else "real", event)
        found = quantiles.invert(self.cdf, levels.ravel(), variable, self.sample(_GLANCE, seed=0))
        return found.reshape(levels.shape + event)[()]

    def mean(self) -> Array:
        return self._moments[0].copy()[()]

    def var(self) -> Array:
        return self._moments[1].copy()[()]

    def sd(self) -> Array:
        return np.sqrt(self.var())

    @quietly
    def sample(self, size: int | Shape = (), seed: Seed = None) -> Array:
        shape, rng = read_size(size), np.random.default_rng(seed)
        count = max(1, prod(shape))

        def draw(conditional: Conditional, _: Named) -> Array:
            blend, own = self._blend(conditional), (*conditional.given.batch, count)[0]
            index = np.arange(own), choose(blend.log_weights, own, rng)
            chosen = batches.laid_out(blend.priors, (own, blend.log_weights.shape[-1]), index)
            axes = {key: kind.axes for key, kind in self._family._design_keys.items()}
            design = {k: v[:, 0] if v.ndim > axes[k] else v for k, v in blend.design.items()}
            return np.asarray(chosen._likelihood._observe(chosen._sample((own,), rng), design, rng))

        unknowns = self._averages.unknowns(count, rng)
        drawn = self._joint.each(draw, unknowns, 1) if unknowns else draw(self._joint.example, {})
        return drawn[: prod(shape)].reshape(shape + drawn.shape[1:])[()]

    def _read(self, y: ArrayLike) -> Array:
        values, event = _inputs.real("y", y), self._family._observation_shape
        if values.shape[values.ndim - len(event) :] != event:
            raise InputError("y", f"has shape {values.shape}, which should end in {event}")
        return values

    def _cdf(self, y: Array) -> Array:
        return self._averages.of(
            lambda own, _: self._blend(own).cdf(y).reshape(*own.given.batch, y.size)
        )

    def _blend(self, conditional: Conditional) -> Blend:
        given, design = conditional.given, dict(self._design)
        for key in self._family._design_keys.keys() - design.keys():
            if not given.size:
                raise InputError(key, "must be given, since there is no last observation to follow")
            design[key] = given.rows(np.array([-1]))[key]
        return conditional.before_one_more(design, self._group)

    def _logpdf(self, y: Array) -> float:
        # A first pass finds the size, so that the second is right to six digits of it.
        size = float(np.fmax(self._blend(self._averages.at_the_mode).logpdf(y), -700))

        def relative(own: Conditional, _: Named) -> Array:
            return np.exp(np.minimum(self._blend(own).logpdf(y) - size, 600))[..., None]

        for _ in range(3):
            (ratio,) = self._averages.of(relative)
            size += float(np.log(ratio))
            if not (0 < ratio < 0.5 or ratio > 1e200):
                break
        return size

    @cached_property
    @quietly
    def _moments(self) -> tuple[Array, Array]:
        return self._averages.moments(
            lambda conditional, _: {"y": self._blend(conditional).moments()},
            lambda: {"y": self.sample(_GLANCE, seed=0).astype(float)},
            {"y": self._family._y.valid.least >= 0},
        )["y"]
