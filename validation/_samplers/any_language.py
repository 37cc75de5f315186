"""nutpie's NUTS on any `Model`, through Python functions. It imports no PyMC."""

from typing import Any

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import Model
from validation._core.draws import Draws
from validation._core.errors import users_code
from validation._samplers import TUNE, Effort


def sample_nutpie(model: Model, effort: Effort, rng: np.random.Generator) -> Draws:
    from nutpie.compiled_pyfunc import from_pyfunc

    from validation._numerics.bulk import gradient_of

    gradient = gradient_of(model, np.zeros(model.size))[0]

    @np.errstate(all="ignore")
    def with_gradient(x: Array) -> tuple[float, Array]:
        return float(model.log_density(x[None])[0]), np.array(gradient(x[None])[0])

    def keep_x(*_: Any) -> Any:
        return lambda x: {"x": np.array(x)}

    compiled = from_pyfunc(
        model.size, lambda: with_gradient, keep_x, [np.dtype(float)], [(model.size,)], ["x"]
    )
    trace = run_nutpie(compiled, effort, rng)
    point = model.constrain(np.asarray(trace.posterior["x"]).reshape(-1, model.size))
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
