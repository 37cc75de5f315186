"""PyMC's samplers that are neither NUTS nor SMC."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from validation._core.draws import Draws
from validation._core.errors import users_code
from validation._languages.pymc.graphs import without_compiler
from validation._languages.pymc.model import PyMCModel
from validation._samplers import TUNE, Effort
from validation._samplers.nuts import from_trace

_COMPILED = {"mode": "NUMBA"}
_DENSITIES = {"Metropolis": "delta_logp", "Slice": "logp"}  # Each method calls this function.
_ADVI_STEPS = 30_000


def sample_step(method: str, model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    with without_compiler(), users_code(), model.model:
        step, calls = getattr(pm, method)(compile_kwargs=_COMPILED), Counter[str]()
        for own in getattr(step, "methods", [step]):
            setattr(
                own, _DENSITIES[method], partial(_counted, getattr(own, _DENSITIES[method]), calls)
            )
        trace = pm.sample(
            step=step,
            chains=effort.chains,
            draws=effort.draws,
            tune=TUNE,
            cores=1,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return replace(from_trace(model, trace), densities=calls.total(), gradients=0)


def _counted(function: Callable[..., Any], calls: Counter[str], *arguments: Any) -> Any:
    calls["density"] += 1
    return function(*arguments)


def sample_advi(model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    """One fit, as a user would make. Its independent draws are dealt into chains."""
    first, second = (int(seed) for seed in rng.integers(2**30, size=2))
    with without_compiler(), users_code(), model.model:
        fit = pm.fit(_ADVI_STEPS, random_seed=first, progressbar=False, compile_kwargs=_COMPILED)
        drawn = from_trace(model, fit.sample(effort.chains * effort.draws, random_seed=second))
    arrays = {n: v.reshape(effort.chains, -1, *v.shape[2:]) for n, v in drawn.arrays.items()}
    return Draws(arrays, densities=0, gradients=_ADVI_STEPS)
