"""Twins of one column of an alignment."""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from pp_models._dirichlet import dirichlet_multinomial


def motif(
    y: ArrayLike,
    concentration: float = 50,
    weights: ArrayLike | None = None,
    *,
    indicator: bool = False,
) -> pm.Model:
    """theta ~ Σₖ weights[k] Dirichlet(`concentration` on letter k, 1 on the rest).

    The column's counts y ~ Multinomial(their total, theta).
    """
    alpha, shares = _components(np.shape(y)[-1], concentration, weights)
    return dirichlet_multinomial(alpha, y, weights=shares, indicator=indicator)


def conservation(
    y: ArrayLike,
    concentration: float = 50,
    weights: ArrayLike | None = None,
    p_c: float = 0.5,
    *,
    indicator: bool = False,
) -> pm.Model:
    """With probability `p_c` theta has the motif prior, and otherwise a flat one.

    The flat prior is the last component, so p(conserved) is the weight of all the others.
    """
    alpha, shares = _components(np.shape(y)[-1], concentration, weights)
    with_flat = np.vstack([alpha, np.ones(len(alpha))])
    return dirichlet_multinomial(
        with_flat, y, weights=[*p_c * shares, 1 - p_c], indicator=indicator
    )


def _components(
    letters: int, concentration: float, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    alpha = np.ones((letters, letters))
    np.fill_diagonal(alpha, concentration)
    relative = np.ones(letters) if weights is None else np.asarray(weights, dtype=float)
    return alpha, relative / relative.sum()
