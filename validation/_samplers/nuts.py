"""NUTS: nutpie's, compiled once for each model and shape, and PyMC's own."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from validation._core.arrays import Array
from validation._core.draws import Draws
from validation._core.errors import users_code
from validation._languages.pymc.graphs import without_compiler
from validation._languages.pymc.model import PyMCModel
from validation._samplers import TUNE, Effort
from validation._samplers.any_language import run_nutpie


def sample_nutpie(model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    import nutpie
    from numba.core.errors import TypingError

    from validation._samplers.nutpie_cache import CachingCompiler

    def compile_model() -> Any:
        # Only the starting point goes without a compiler; nutpie takes the density to Numba.
        # PyTensor 2's Cholesky refuses nutpie's read-only data, with a TypingError.
        with without_compiler(), users_code(), suppress(TypingError):
            return nutpie.compile_pymc_model(model.model, pipeline_class=CachingCompiler)

    if (compiled := model.keep(("nutpie", *model.shapes.values()), compile_model)) is None:
        note = "PyMC's own NUTS was used, since nutpie cannot compile this model."
        return replace(sample_pymc(model, effort, rng), notes=(note,))
    for name, values in model.data().items():
        with suppress(KeyError):  # The density may not use it.
            compiled = compiled.with_data(**{name: values})
    # An ArviZ object takes as long to make as the draws.
    trace = run_nutpie(compiled, effort, rng, save_warmup=True, return_raw_trace=True)
    chains, stats = trace.get_arrow_trace()
    return Draws(
        {
            name: np.stack([_from_arrow(chain.column(name))[-effort.draws :] for chain in chains])
            for name in model.reported
        },
        densities=0,
        gradients=sum(int(_from_arrow(chain.column("n_steps")).sum()) for chain in stats),
    )


def _from_arrow(column: Any) -> Array:
    import pyarrow

    values = pyarrow.array(column)
    shape = [int(side) for side in column.field.metadata.get(b"shape", b"").split(b",") if side]
    flat = values.flatten() if hasattr(values, "flatten") else values
    return np.asarray(flat).reshape(len(values), *shape)


def sample_pymc(model: PyMCModel, effort: Effort, rng: np.random.Generator) -> Draws:
    steps: list[int] = []

    def count(draw: Any, **_: Any) -> None:
        steps.extend(own["tree_size"] for own in draw.stats if "tree_size" in own)

    with without_compiler(), users_code():
        trace = pm.sample(
            callback=count,
            model=model.model,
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
    densities = None if model.discrete else 0
    return replace(from_trace(model, trace), densities=densities, gradients=int(sum(steps)))


def from_trace(model: PyMCModel, trace: Any) -> Draws:
    return Draws({name: np.asarray(trace.posterior[name]) for name in model.reported})
