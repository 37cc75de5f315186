"""Rows of a multivariate observation in which only some cells are missing.

PyMC makes a free variable of those cells, whose whole density it counts with the likelihood.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pytensor.graph import Variable
from pytensor.tensor.random.basic import MvNormalRV

from validation._core.arrays import Array
from validation._languages.pymc.graphs import value_of


def is_part_of_a_row(rv: Variable) -> bool:
    return isinstance(rv.owner.op, PartialObservedRV) and bool(rv.owner.op.ndim_supp)


def can_be_integrated(rv: Variable) -> bool:
    return is_part_of_a_row(rv) and isinstance(rv.owner.inputs[0].owner.op, MvNormalRV)


def without_its_gaps(
    rv: Variable, seen: Array, copy: Callable[[list[Variable]], list[Variable]]
) -> tuple[Variable, Array]:
    """Give a normal, and data for it, whose density is the marginal one of the cells `seen`."""
    whole, mask = rv.owner.inputs[0].owner, value_of(rv.owner.inputs[1])
    mean, cov = copy(list(whole.op.dist_params(whole)))
    data = np.zeros(mask.shape)
    data[~mask] = seen
    # A missing cell becomes independent of the rest, and its density at 0 is just 1.
    alone = np.eye(mask.shape[-1]) / (2 * np.pi)
    cov = pt.where(mask[..., None] | mask[..., None, :], alone, cov)
    return pm.MvNormal.dist(pt.where(mask, 0.0, mean), cov), data
