"""PyMC's samplers that are neither NUTS nor SMC."""

import numpy as np
import pymc as pm

from validation._core.draws import Draws
from validation._models.pymc.graphs import without_compiler
from validation._models.pymc.model import PyMCModel
from validation._samplers import Effort
from validation._samplers.nuts import TUNE, from_trace

_COMPILED = {"mode": "NUMBA"}
_ADVI_STEPS = 30_000


def sample_step(method: str, model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    with without_compiler(), model.model:
        trace = pm.sample(
            step=getattr(pm, method)(compile_kwargs=_COMPILED),
            chains=effort.chains,
            draws=effort.draws,
            tune=TUNE,
            cores=1,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return from_trace(model, trace)


def sample_advi(model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    """One fit, as a user would make. Its independent draws are dealt into chains."""
    first, second = (int(seed) for seed in rng.integers(2**30, size=2))
    with without_compiler(), model.model:
        fit = pm.fit(_ADVI_STEPS, random_seed=first, progressbar=False, compile_kwargs=_COMPILED)
        drawn = from_trace(model, fit.sample(effort.chains * effort.draws, random_seed=second))
    return Draws({n: v.reshape(effort.chains, -1, *v.shape[2:]) for n, v in drawn.arrays.items()})
