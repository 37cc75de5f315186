"""PyMC's SMC: the stock call, and the same kernel with its particles evaluated in batches."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pymc as pm
from pymc.smc import kernels

from validation._core.arrays import Array, Named
from validation._models.pymc.batched import BatchedModel
from validation._samplers import Effort, Sampled
from validation._samplers.kernels import has_parity, run_kernel
from validation._samplers.nuts import from_trace
from validation._samplers.traces import smc_log_evidences


def sample_stock(
    kernel: str, target: BatchedModel, effort: Effort, rng: np.random.Generator
) -> Sampled:
    trace = pm.sample_smc(
        effort.draws,
        getattr(kernels, kernel),
        model=target.model,
        chains=effort.chains,
        cores=1,
        random_seed=rng,
        progressbar=False,
        compute_convergence_checks=False,
    )
    return replace(from_trace(target, trace), log_evidences=smc_log_evidences(trace))


def sample_batched(
    kernel: str, target: BatchedModel, effort: Effort, rng: np.random.Generator
) -> Sampled:
    if obstacle := _obstacle(kernel, target):
        note = f"Stock pm.sample_smc was used, since {obstacle}."
        return replace(sample_stock(kernel, target, effort, rng), note=note)
    start = target.unconstrain(target.draw_prior(effort.chains * effort.draws, rng))
    runs = [
        run_batched(kernel, target, {n: v[k :: effort.chains] for n, v in start.items()}, run)
        for k, run in enumerate(rng.spawn(effort.chains))
    ]
    return Sampled(
        {name: np.stack([point[name] for point, _ in runs]) for name in target.reported},
        np.array([log_evidence for _, log_evidence in runs]),
    )


def run_batched(
    kernel: str, target: BatchedModel, start: Named, rng: np.random.Generator
) -> tuple[Named, float]:
    """The final particles and the log evidence, from unconstrained starting values."""
    parts = [values.reshape(len(values), -1) for values in start.values()]
    ends = np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()

    def unravel(particles: Array) -> Named:
        pieces = (particles[:, a:b] for a, b in pairwise(ends))
        return {
            name: (piece.round() if name in target.discrete else piece).reshape(values.shape)
            for (name, values), piece in zip(start.items(), pieces, strict=True)
        }

    final, log_evidence = run_kernel(
        kernel, lambda particles: target.log_densities(unravel(particles)), np.hstack(parts), rng
    )
    return target.constrain(unravel(final)), log_evidence


def _obstacle(kernel: str, target: BatchedModel) -> str | None:
    if any(initval is not None for initval in target.model.rvs_to_initial_values.values()):
        # PyMC starts such a variable at its initval, not at a prior draw; that must show.
        return "the model has an initval"
    if not has_parity(kernel):
        return f"the kernels of PyMC {pm.__version__} differ from those that can be batched"
    try:
        target.log_densities(target.unconstrain(target.draw_prior(2, np.random.default_rng(0))))
    except Exception as error:  # any operation of a user's graph may refuse
        return f"the model cannot be evaluated in batches ({type(error).__name__})"
    return None
