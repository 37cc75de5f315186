"""nutpie's NUTS on any `Model`, through Python functions. It imports no PyMC."""

from itertools import cycle
from typing import Any

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import Model, NamedModel
from validation._numerics.bulk import Bulk
from validation._numerics.modes import gradient_of, heights_at

_CHAINS, _TUNE, _DRAWS, _DEPTH = 4, 60, 36, 4
_THINNING = 2
_MIXED = 0.3  # Each chain must spread over this share of what they all do.
_MOST_WITHOUT_A_GRADIENT = 40


def run_chains(
    model: Model, rng: np.random.Generator, starts: Array | None = None, **options: Any
) -> Array:
    """Give chains × draws × the model's size. The `options` are those of `nutpie.sample`."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    gradient = gradient_of(model, np.zeros(model.size) if starts is None else starts[0])[0]
    turns = cycle(() if starts is None else starts)

    @np.errstate(all="ignore")
    def with_gradient(x: Array) -> tuple[float, Array]:
        return float(model.log_density(x[None])[0]), np.array(gradient(x[None])[0])

    compiled = from_pyfunc(
        model.size,
        lambda: with_gradient,
        lambda *_: lambda x: {"x": np.array(x)},
        [np.dtype(float)],
        [(model.size,)],
        ["x"],
        make_initial_point_fn=None if starts is None else lambda _: np.array(next(turns)),
    )
    seed = int(rng.integers(2**62))
    trace = nutpie.sample(compiled, cores=1, seed=seed, progress_bar=False, **options)
    return np.asarray(trace.posterior["x"])


def bulk_by_chains(
    model: NamedModel, bulk: Bulk, others: Array, rng: np.random.Generator
) -> tuple[Bulk, bool]:
    """Find the mass of a posterior that no normal describes, and say whether the chains mixed.

    They start in `bulk` and at `others`, and only say which points are typical.
    """
    if not gradient_of(model, bulk.centre)[1] and model.size > _MOST_WITHOUT_A_GRADIENT:
        return bulk, False
    # A climb that went down a funnel would leave a chain stuck in its neck.
    every = np.vstack([bulk.draws[: _CHAINS // 2 * bulk.is_sound], rng.permutation(others)])
    if not len(starts := every[np.isfinite(heights_at(model, every))][:_CHAINS]):
        return bulk, False
    try:
        x = run_chains(
            model, rng, starts, chains=_CHAINS, tune=_TUNE, draws=_DRAWS, maxdepth=_DEPTH
        )
    except RuntimeError:  # nutpie found no start with a finite gradient.
        return bulk, False
    shares = np.median(x.std(1), 0) / x.reshape(-1, model.size).std(0)
    draws = rng.permutation(x[:, ::-_THINNING].reshape(-1, model.size))
    # Heights differ widely in a funnel, so the lowest draw marks the edge of the bulk.
    found = Bulk(np.median(draws, 0), draws, draws[:0], heights_at(model, draws).min(), True)
    return found, bool(shares.min() > _MIXED)
