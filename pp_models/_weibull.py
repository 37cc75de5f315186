"""The Weibull distribution, by its rate.

It is `pm.Weibull(alpha=k, beta=lam ** (-1 / k))`, but that beta overflows at a small k.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable


class _RateWeibullRV(RandomVariable):
    name = "rate_weibull"
    signature = "(),()->()"
    dtype = "floatX"

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, k: Any, lam: Any, size: Any) -> Any:
        shape = np.broadcast_shapes(np.shape(k), np.shape(lam)) if size is None else size
        return (rng.standard_exponential(shape) / lam) ** (1 / k)


class RateWeibull(pm.Continuous):
    """The density is k lam y^(k − 1) exp(−lam y^k)."""

    rv_op = _RateWeibullRV()

    @classmethod
    def dist(cls, k: Any, lam: Any, **options: Any) -> TensorVariable:
        return super().dist([pt.as_tensor(k), pt.as_tensor(lam)], **options)

    def support_point(rv: Any, size: Any, k: Any, lam: Any) -> TensorVariable:
        return pt.full_like(rv, lam ** (-1 / k))

    def logp(value: Any, k: Any, lam: Any) -> TensorVariable:
        density = pt.where(value > 0, log_hazard(value, k, lam) - lam * value**k, -np.inf)
        return check_parameters(density, k > 0, lam > 0, msg="k > 0, lam > 0")


def log_hazard(y: TensorVariable, k: TensorVariable, lam: TensorVariable) -> TensorVariable:
    return pt.log(k) + pt.log(lam) + (k - 1) * pt.log(y)
