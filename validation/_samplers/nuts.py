"""NUTS: nutpie's, compiled once for each model and shape, and PyMC's own."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from validation._core.arrays import Array
from validation._models.pymc.batched import BatchedModel
from validation._models.pymc.graphs import without_compiler
from validation._samplers import Effort, Sampled

TUNE = 1000


def sample_nutpie(target: BatchedModel, effort: Effort, rng: np.random.Generator) -> Sampled:
    import nutpie
    from numba.core.errors import TypingError

    key = "nutpie", *target.shapes().values()
    if key not in target.compiled:
        # Only the starting point goes without a compiler; nutpie takes the density to Numba.
        with without_compiler():
            try:
                target.compiled[key] = nutpie.compile_pymc_model(target.model)
            except TypingError:  # PyTensor 2's Cholesky refuses nutpie's read-only data
                target.compiled[key] = None
    if (compiled := target.compiled[key]) is None:
        note = "PyMC's own NUTS was used, since nutpie cannot compile this model."
        return replace(sample_pymc(target, effort, rng), note=note)
    for name, values in target.data().items():
        with suppress(KeyError):  # data that the density does not use
            compiled = compiled.with_data(**{name: values})
    trace = nutpie.sample(
        compiled,
        chains=effort.chains,
        draws=effort.draws,
        tune=TUNE,
        cores=1,
        seed=int(rng.integers(2**62)),
        save_warmup=False,
        progress_bar=False,
        return_raw_trace=True,  # an ArviZ object takes as long to make as the draws
    )
    chains = trace.get_arrow_trace()[0]
    return Sampled(
        {
            name: np.stack([_from_arrow(chain.column(name))[-effort.draws :] for chain in chains])
            for name in target.reported
        }
    )


def _from_arrow(column: Any) -> Array:
    import pyarrow

    values = pyarrow.array(column)
    shape = [int(side) for side in column.field.metadata.get(b"shape", b"").split(b",") if side]
    flat = values.flatten() if hasattr(values, "flatten") else values
    return np.asarray(flat).reshape(len(values), *shape)


def sample_pymc(target: BatchedModel, effort: Effort, rng: np.random.Generator) -> Sampled:
    with without_compiler():
        trace = pm.sample(
            model=target.model,
            nuts_sampler="pymc",
            chains=effort.chains,
            draws=effort.draws,
            tune=TUNE,
            cores=1,
            random_seed=rng,
            compile_kwargs={"mode": "NUMBA"},
            progressbar=False,
            compute_convergence_checks=False,
        )
    return from_trace(target, trace)


def from_trace(target: BatchedModel, trace: Any) -> Sampled:
    return Sampled({name: np.asarray(trace.posterior[name]) for name in target.reported})
