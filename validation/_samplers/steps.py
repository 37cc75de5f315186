"""PyMC's samplers that are neither NUTS nor SMC."""

import numpy as np
import pymc as pm

from validation._models.pymc.batched import BatchedModel
from validation._models.pymc.graphs import without_compiler
from validation._samplers import Effort, Sampled
from validation._samplers.nuts import TUNE, from_trace

_COMPILED = {"mode": "NUMBA"}
_ADVI_STEPS = 30_000


def sample_step(
    method: str, target: BatchedModel, effort: Effort, rng: np.random.Generator
) -> Sampled:
    with without_compiler(), target.model:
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
    return from_trace(target, trace)


def sample_advi(target: BatchedModel, effort: Effort, rng: np.random.Generator) -> Sampled:
    """One fit, as a user would make. Its independent draws are dealt into chains."""
    first, second = (int(seed) for seed in rng.integers(2**30, size=2))
    with without_compiler(), target.model:
        fit = pm.fit(_ADVI_STEPS, random_seed=first, progressbar=False, compile_kwargs=_COMPILED)
        drawn = from_trace(target, fit.sample(effort.chains * effort.draws, random_seed=second))
    return Sampled({n: v.reshape(effort.chains, -1, *v.shape[2:]) for n, v in drawn.draws.items()})
