"""What a user's sampler is given."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array, Named, unflatten
from validation._core.contracts import NamedModel
from validation._core.errors import UserCodeError

if TYPE_CHECKING:
    from validation._languages.pymc.model import PyMCModel

# About this many single points can be evaluated in the time that a compile takes.
_WORTH_A_COMPILE = 5000


class SkipTarget(UserCodeError):
    """A sampler raises this, with its reason, on a target that it does not support."""


class Target:
    """A PyMC `model`, and NumPy functions of its unconstrained space, which has `size` dimensions.

    Each function takes one point `x`, or an array with the points along its first axes. `draws`
    is the length of chain that would serve. For a model in another language, `model` is None.
    """

    def __init__(self, batched: "PyMCModel | NamedModel", draws: int) -> None:
        self._batched, self._single_calls = batched, 0
        self._points: Counter[str] = Counter()
        self.model: Any = None if isinstance(batched, NamedModel) else batched.model
        self.size, self.draws = batched.size, draws

    def log_prior(self, x: ArrayLike) -> Any:
        """It is normalised, and includes the Jacobian of the map to unconstrained space."""
        return self._log_parts(x)[0]

    def log_likelihood(self, x: ArrayLike) -> Any:
        return self._log_parts(x)[1]

    def log_density(self, x: ArrayLike) -> Any:
        """The sum of the log prior and the log likelihood."""
        return np.add(*self._log_parts(x))

    def gradient(self, x: ArrayLike) -> Array:
        """The gradient of `log_density`."""
        rows = self._read(x)
        return self._evaluate("gradient", rows).reshape(rows.shape)

    def draw_prior(self, count: int, seed: int | np.random.Generator) -> Array:
        """The result is an array of count × size."""
        try:
            return self._batched.draw_prior(count, np.random.default_rng(seed))
        except NotImplementedError as reason:
            if self.model is None:
                raise SkipTarget(str(reason)) from None
            raise

    def from_unit_cube(self, u: ArrayLike) -> Array:
        """Map uniform numbers, `size` for each point, to points `x` that follow the prior.

        With `log_likelihood`, that is what a nested sampler needs. If no map is known for one of
        the model's distributions, it raises `SkipTarget`.
        """
        rows, whole = self._read(u), self._batched
        if isinstance(whole, NamedModel):
            raise SkipTarget("only a PyMC model has a map from the unit cube")
        from validation._languages.pymc.cube import cube_function

        if not ((rows >= 0) & (rows <= 1)).all():
            raise InputError("u", "must lie from 0 to 1")
        try:
            function = whole.keep(("cube", *whole.shapes.values()), lambda: cube_function(whole))
        except NotImplementedError as reason:
            raise SkipTarget(str(reason)) from None
        levels = unflatten(rows.reshape(-1, self.size).clip(1e-300, 1 - 2.0**-53), whole.layout)
        point = dict(zip(whole.names, function(*levels.values()), strict=True))
        return whole.unconstrain(point).reshape(rows.shape)

    def constrain(self, x: ArrayLike) -> Named:
        """The model's variables, by name."""
        rows = self._read(x)
        point = self._batched.constrain(rows.reshape(-1, self.size))
        return {name: v.reshape(rows.shape[:-1] + v.shape[1:]) for name, v in point.items()}

    def unconstrain(self, point: Mapping[str, ArrayLike]) -> Array:
        shapes = self._batched.shapes
        inputs.require_keys(point, shapes, self.constrain(np.zeros(self.size)), of="the model")
        name, first = next((name, np.shape(point[name])) for name in shapes)
        x = self._batched.unconstrain(
            {n: np.reshape(point[n], (-1, *s)) for n, s in shapes.items()}
        )
        return x.reshape(*first[: len(first) - len(shapes[name])], self.size)

    def _read(self, x: ArrayLike) -> Array:
        rows = np.atleast_1d(np.asarray(x, dtype=float))
        if rows.shape[-1] != self.size:
            raise InputError("x", f"has shape {rows.shape}; its last axis must have {self.size}")
        return rows

    def _log_parts(self, x: ArrayLike) -> list[Any]:
        rows = self._read(x)
        each = (part.reshape(rows.shape[:-1]) for part in self._evaluate("log_parts", rows))
        # A sampler needs a number to compare, and far out a density can come to inf − inf.
        return [np.where(np.isnan(values), -np.inf, values)[()] for values in each]

    def _evaluate(self, what: str, rows: Array) -> Any:
        self._single_calls += rows.ndim == 1
        self._points[what] += rows.size // self.size
        if rows.ndim == 1 and self._single_calls > _WORTH_A_COMPILE and self.model is not None:
            return self._batched.at_one_point(what, rows)  # type: ignore[union-attr]
        return getattr(self._batched, what)(rows.reshape(-1, self.size))


def evaluations(target: Target) -> dict[str, Any]:
    """How often each function was called. Nothing is known of a sampler that used `model`."""
    points = target._points
    return {"densities": points["log_parts"], "gradients": points["gradient"]} if points else {}
