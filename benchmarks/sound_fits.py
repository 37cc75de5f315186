"""How often a sound default fit passes, and how often a refit with the stated shift fails.

Run `python -m benchmarks.sound_fits [FITS] [MODEL]...`. A fit is sound if it has no divergence, and
a bulk effective size of 700 or more. The shift is planted by a `Potential` that tilts one column:
the slowest and a random one in turn.
"""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pymc as pm
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import softmax

from benchmarks import everyday_models
from validation import check_draws
from validation._api.languages import as_named


def tiltable(write: Callable[..., None], size: int) -> Any:
    with everyday_models.build(write) as model:
        each = ((rv, model.rvs_to_transforms[rv]) for rv in model.free_RVs)
        x = [(own.forward(rv, *rv.owner.inputs) if own else rv).ravel() for rv, own in each]
        pm.Potential("tilted", pm.Data("tilt", np.zeros(size)) @ pm.math.concatenate(x))
    return nutpie.compile_pymc_model(model)


def tilt_for(column: np.ndarray, shift: float) -> float:
    z = (column - column.mean()) / column.std()
    return float(brentq(lambda c: softmax(c * z) @ z - shift, -5, 5) / column.std())


def study(write: Callable[..., None], fits: int) -> Counter[str]:
    model = as_named(everyday_models.build(write), ())
    compiled, rng, counts = tiltable(write, model.size), np.random.default_rng(0), Counter[str]()

    def sample(seed: int, tilt: np.ndarray) -> tuple[Any, int]:
        options = {"chains": 4, "cores": 1, "progress_bar": False, "save_warmup": False}
        fit = nutpie.sample(compiled.with_data(tilt=tilt), seed=seed, **options)
        return {n: fit.posterior[n] for n in model.shapes}, int(fit.sample_stats["diverging"].sum())

    for seed in range(fits):
        draws, divergences = sample(100 + seed, np.zeros(model.size))
        x = model.unconstrain({n: np.concatenate(v.values) for n, v in draws.items()})
        sizes = array_stats.ess(x.T.reshape(model.size, 4, -1), method="bulk")
        found = check_draws(draws, model)
        counts[
            f"{'sound' if sizes.min() >= 700 and not divergences else 'other'} {found.verdict}"
        ] += 1
        if not found:
            print(f"  {divergences} divergences, size {sizes.min():.0f}: {found.message}")
        if found.would_catch and found.would_catch < 0.5:
            column = rng.integers(model.size) if seed % 2 else sizes.argmin()
            tilt = tilt_for(x[:, column], rng.choice([-1, 1]) * found.would_catch)
            tilted = sample(200 + seed, tilt * (np.arange(model.size) == column))[0]
            counts[f"tilted {check_draws(tilted, model).verdict}"] += 1
    return counts


if __name__ == "__main__":
    total = Counter[str]()
    for write in everyday_models.FRESH + everyday_models.FIRST:
        if write.__name__ in sys.argv[2:] or not sys.argv[2:]:
            total += (counts := study(write, int(sys.argv[1]) if sys.argv[1:] else 8))
            print(write.__name__, dict(sorted(counts.items())), flush=True)
    print("In all", dict(sorted(total.items())))
