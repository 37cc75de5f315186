"""Normal data whose mean is linear in a vector with a normal prior."""

from typing import NamedTuple, Protocol

import numpy as np

from analytic._inputs import Array, Shape
from analytic._matrices import Inverse, invert, quadratic, quick_inverse, root, times
from analytic._numbers import LOG_2PI, Number, as_exact


class Linear(Protocol):
    @property
    def precision(self) -> Number: ...

    def at(self, vector: Number) -> tuple[Number, Number]:
        """The weighted sum of squared residuals, and minus half its gradient."""


class Solution(NamedTuple):
    mean: Number
    precision: Number
    inverse: Inverse  # of the precision
    misfit: Number  # the least sum of squares, the prior's included


def solve(mu0: Number, prior_precision: Number, data: Linear) -> Solution:
    precision = prior_precision + data.precision
    inverse = invert(precision)
    # A second step from a first guess: the guess's own error then does not count.
    guess = as_exact(mu0 + times(inverse.matrix, data.at(mu0)[1]))
    squares, pull = data.at(guess)
    pull = pull - times(prior_precision, guess - mu0)
    step = times(inverse.matrix, pull)
    misfit = squares + quadratic(prior_precision, guess - mu0) - (pull * step).sum(-1)
    return Solution(guess + step, precision, inverse, misfit)


class Whitened:
    """The same in plain floats, for z in vector = mu0 + R z, where R Rᵀ = cov0.

    It never inverts cov0, which for a Gaussian process is all but singular.
    """

    def __init__(self, mu0: Array, cov0: Array, data: Linear) -> None:
        self._root = R = root(cov0)
        self._inverse = quick_inverse(np.eye(R.shape[-1]) + R.mT @ data.precision @ R)
        z = times(self._inverse.matrix, times(R.mT, data.at(mu0)[1]))
        self.mean = mu0 + times(R, z)
        misfit = data.at(self.mean)[0] + (z**2).sum(-1)
        self.log_fit = -(self._inverse.log_det + misfit) / 2

    def cov(self) -> Array:
        return np.asarray(self._root @ self._inverse.matrix @ self._root.mT)


def normal_logpdf(offset: Array, precision: Array, log_det_cov: Array) -> Array:
    return -(quadratic(precision, offset) + log_det_cov + offset.shape[-1] * LOG_2PI) / 2


def draw_normal(mean: Array, cov: Array, shape: Shape, rng: np.random.Generator) -> Array:
    shape = np.broadcast_shapes(shape, mean.shape[:-1], cov.shape[:-2])
    return mean + times(root(cov), rng.standard_normal((*shape, mean.shape[-1])))
