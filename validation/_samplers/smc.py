"""PyMC's SMC: the stock call, and the same kernel on any `Model`, with its particles in batches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pymc as pm
from pymc.smc import kernels
from scipy.special import logsumexp, softmax

from validation._core.arrays import Array
from validation._core.contracts import Model
from validation._core.draws import Draws
from validation._core.errors import UserCodeError, users_code
from validation._languages.pymc.model import PyMCModel
from validation._samplers import Effort
from validation._samplers.kernels import has_parity, run_kernels
from validation._samplers.nuts import from_trace
from validation._samplers.traces import smc_log_evidences


def sample_stock(kernel: str, model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    with users_code():
        trace = pm.sample_smc(
            effort.draws,
            getattr(kernels, kernel),
            model=model.model,
            chains=effort.chains,
            cores=1,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return replace(from_trace(model, trace), log_evidences=smc_log_evidences(trace))


def sample_batched(kernel: str, model: Model, effort: Effort, rng: np.random.Generator) -> Draws:
    if isinstance(model, PyMCModel) and (obstacle := _obstacle(kernel, model)):
        note = f"Stock pm.sample_smc was used, since {obstacle}."
        return replace(sample_stock(kernel, model, effort, rng), notes=(note,))
    with users_code():
        start = model.draw_prior(effort.chains * effort.draws, rng)
    sizes = []

    def log_parts(x: Array) -> Sequence[Array]:
        sizes.append(len(x))
        return model.log_parts(x)

    starts = [start[k :: effort.chains] for k in range(effort.chains)]
    with users_code():  # These are PyMC's kernels, and they break down where the stock ones do.
        runs = run_kernels(kernel, log_parts, starts, rng.spawn(effort.chains))
    points = [model.constrain(particles) for particles, _ in runs]
    arrays = {name: np.stack([point[name] for point in points]) for name in points[0]}
    log_evidences = np.array([log_evidence for _, log_evidence in runs])
    return Draws(arrays, log_evidences, densities=sum(sizes), gradients=0)


def sample_by_strata(
    strata: Sequence[PyMCModel], _: Model, effort: Effort, rng: np.random.Generator
) -> Draws:
    """SMC cannot move an indicator, so it runs once for each value and the runs are weighed."""
    each = [run for stratum in strata if (run := _sample_stratum(stratum, effort, rng))]
    logs = np.array([run.log_evidences for run in each])
    chosen = np.array([rng.choice(len(each), effort.draws, p=softmax(row)) for row in logs.T])
    places = chosen, np.arange(effort.chains)[:, None], np.arange(effort.draws)
    arrays = {name: np.stack([run.arrays[name] for run in each])[places] for name in each[0].arrays}
    return Draws(arrays, logsumexp(logs, axis=0))


def _sample_stratum(model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws | None:
    if model.names:
        with users_code():
            possible = np.isfinite(model.log_parts(model.draw_prior(effort.draws, rng))[1]).any()
        return sample_batched("IMH", model, effort, rng) if possible else None
    log_evidence, point = model.without_free_variables()
    arrays = {
        n: np.broadcast_to(v, (effort.chains, effort.draws, *v.shape)) for n, v in point.items()
    }
    return Draws(arrays, np.full(effort.chains, log_evidence))


def _obstacle(kernel: str, model: PyMCModel) -> str | None:
    if any(initval is not None for initval in model.model.rvs_to_initial_values.values()):
        # PyMC starts such a variable at its initval, not at a prior draw, and that must show.
        return "the model has an initval"
    if not has_parity(kernel):
        return f"the kernels of PyMC {pm.__version__} differ from those that can be batched"
    try:
        with users_code():
            model.log_parts(model.draw_prior(2, np.random.default_rng(0)))
    except UserCodeError as error:
        return f"the model cannot be evaluated in batches ({error})"
    return None
