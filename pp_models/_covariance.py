"""The inverse-Wishart distribution, which PyMC lacks, and a transform for its values."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable


class _InverseWishartRV(RandomVariable):
    name = "inverse_wishart"
    signature = "(),(d,d)->(d,d)"
    dtype = "floatX"

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, df: Any, scale: Any, size: Any) -> Any:
        d = scale.shape[-1]
        batch = np.broadcast_shapes(np.shape(df), scale.shape[:-2]) if size is None else tuple(size)
        # Bartlett: A Aᵀ is Wishart(df, I), so (C A⁻ᵀ)(C A⁻ᵀ)ᵀ is inverse-Wishart(df, C Cᵀ).
        chi = np.sqrt(rng.chisquare(np.expand_dims(df, -1) - np.arange(d)[::-1], (*batch, d)))
        a = np.triu(rng.standard_normal((*batch, d, d)), 1) + chi[..., None] * np.eye(d)
        factor = np.linalg.cholesky(scale) @ np.linalg.inv(a).mT
        return factor @ factor.mT


class InverseWishart(pm.Continuous):
    """With the parameters of `scipy.stats.invwishart`."""

    rv_op = _InverseWishartRV()

    @classmethod
    def dist(cls, df: Any, scale: Any, **options: Any) -> TensorVariable:
        return super().dist([pt.as_tensor(df), pt.as_tensor(scale)], **options)

    def support_point(rv: Any, size: Any, df: Any, scale: Any) -> TensorVariable:
        return pt.full_like(rv, scale / (df + scale.shape[-1] + 1)[..., None, None])

    def logp(value: Any, df: Any, scale: Any) -> TensorVariable:
        d = scale.shape[-1]
        root, scale_root = _cholesky(value), _cholesky(scale)
        trace = (pt.linalg.solve_triangular(root, scale_root, lower=True) ** 2).sum((-2, -1))
        # PyMC's multigammaln would also sum over an array of df.
        gammas = pt.gammaln((df[..., None] - pt.arange(d)) / 2).sum(-1)
        density = (
            df * (_log_diagonal(scale_root) - d * np.log(2) / 2)
            - (gammas + d * (d - 1) / 4 * np.log(np.pi))
            - (df + d + 1) * _log_diagonal(root)
            - trace / 2
        )
        density = pt.where(pt.isnan(_log_diagonal(root)), -np.inf, density)
        return check_parameters(density, df > d - 1, msg="df > d - 1")


class _InverseWishartMixtureRV(RandomVariable):
    name = "inverse_wishart_mixture"
    signature = "(k),(k),(k,d,d)->(d,d)"
    dtype = "floatX"

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, w: Any, df: Any, scale: Any, size: Any) -> Any:
        each = _InverseWishartRV.rng_fn(rng, df, scale, (*(size or ()), w.shape[-1]))
        chosen = rng.multinomial(1, w, each.shape[:-3])
        return each[chosen == 1].reshape(*each.shape[:-3], *each.shape[-2:])


class InverseWishartMixture(pm.Continuous):
    """`pm.Mixture` cannot hold matrices."""

    rv_op = _InverseWishartMixtureRV()

    @classmethod
    def dist(cls, w: Any, df: Any, scale: Any, **options: Any) -> TensorVariable:
        return super().dist([pt.as_tensor(value) for value in (w, df, scale)], **options)

    def support_point(rv: Any, size: Any, w: Any, df: Any, scale: Any) -> TensorVariable:
        modes = scale / (df + scale.shape[-1] + 1)[..., None, None]
        return pt.full_like(rv, (w[..., None, None] * modes).sum(-3))

    def logp(value: Any, w: Any, df: Any, scale: Any) -> TensorVariable:
        each = pm.logp(InverseWishart.dist(df, scale), value[..., None, :, :])
        return pt.logsumexp(pt.log(w) + each, axis=-1)


class Covariance(Transform):
    """The log of the Cholesky factor's diagonal, and the rest of each row in units of it."""

    name = "cholesky"
    ndim_supp = 2

    def __init__(self, side: int) -> None:
        self.side = side

    def forward(self, value: Any, *inputs: Any) -> TensorVariable:
        root = _cholesky(value)
        diagonal = pt.diagonal(root, axis1=-2, axis2=-1)[..., None]
        return pt.where(np.eye(self.side), pt.log(diagonal), root / diagonal)[
            ..., *np.tril_indices(self.side)
        ]

    def backward(self, value: Any, *inputs: Any) -> TensorVariable:
        below = np.tri(self.side, k=-1) * value[..., self._places]
        root = pt.exp(value[..., np.diag(self._places)])[..., None] * (below + np.eye(self.side))
        return root @ root.mT

    def log_jac_det(self, value: Any, *inputs: Any) -> TensorVariable:
        logs = value[..., np.diag(self._places)].sum(-1)
        return self.side * np.log(2) + (self.side + 1) * logs

    @property
    def _places(self) -> Any:
        """Where each entry of the lower triangle lies in the flat value."""
        return np.tril(np.tri(self.side, dtype=int).cumsum().reshape(self.side, -1) - 1)


def _cholesky(matrix: Any) -> TensorVariable:
    return pt.linalg.cholesky(matrix, lower=True)


def _log_diagonal(matrix: Any) -> TensorVariable:
    return pt.log(pt.diagonal(matrix, axis1=-2, axis2=-1)).sum(-1)
