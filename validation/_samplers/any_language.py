"""nutpie's NUTS on any `Model`, through Python functions. It imports no PyMC."""

from typing import Any

import numpy as np

from validation._core.contracts import Model
from validation._core.draws import Draws
from validation._core.errors import users_code
from validation._samplers import TUNE, Effort


def sample_nutpie(model: Model, effort: Effort, rng: np.random.Generator) -> Draws:
    from validation._numerics.chains import run_chains

    x = run_chains(model, rng, chains=effort.chains, draws=effort.draws, tune=TUNE)
    point = model.constrain(x.reshape(-1, model.size))
    return Draws({name: v.reshape(effort.chains, -1, *v.shape[1:]) for name, v in point.items()})


@users_code()
def run_nutpie(compiled: Any, effort: Effort, rng: np.random.Generator, **options: Any) -> Any:
    import nutpie

    return nutpie.sample(
        compiled,
        chains=effort.chains,
        draws=effort.draws,
        tune=TUNE,
        cores=1,
        seed=int(rng.integers(2**62)),
        progress_bar=False,
        **options,
    )
