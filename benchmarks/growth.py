"""The time and memory of each check at a usual size, and at ten times that.

python -m benchmarks.growth [TEXT IN A ROW'S NAME ...]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from threadpoolctl import threadpool_limits

from analytic import GammaPoisson, Hierarchy, NormalNormal
from benchmarks.measure import measure_call
from validation import Case, check_draws, check_model
from validation._core.arrays import Array, Named

_CHAINS = 4, 1000
Job = Callable[[], Any]


def _counts(groups: int) -> Array:
    rng = np.random.default_rng(0)
    return rng.poisson(rng.gamma(2, 3, groups))


def _case(groups: int) -> Case:
    rates = Hierarchy(GammaPoisson, {"shape": "Exponential(1)", "rate": "Exponential(1)"})
    return Case(rates, _counts(groups), groups=True)


def _hierarchy(groups: int, by_mean: bool = False) -> pm.Model:
    with pm.Model() as model:
        shape, rate = pm.Exponential("shape", 1), pm.Exponential("rate", 1)
        usual, moments = {"alpha": shape, "beta": rate}, {"mu": shape / rate}
        moments["sigma"] = shape**0.5 / rate
        lam = pm.Gamma("lam", **moments if by_mean else usual, shape=groups)
        pm.Poisson("y", lam, observed=_counts(groups))
    return model


def exact_answer(groups: int) -> Job:
    return lambda: _case(groups).posterior.sd()


def model_against_a_case(groups: int) -> Job:
    return lambda: check_model(_hierarchy(groups), _case(groups))


def draws_against_a_case(groups: int) -> Job:
    draws = _case(groups).posterior.sample(_CHAINS, 0)
    return lambda: check_draws(draws, _case(groups))


def two_models(groups: int) -> Job:
    return lambda: check_model(_hierarchy(groups), _hierarchy(groups, by_mean=True))


def _means(size: int) -> tuple[Array, Named]:
    """Readings of independent means, and exact draws of those means."""
    rng = np.random.default_rng(0)
    y = rng.normal(0, 2, size)
    return y, {"mu": rng.normal(0.8 * y, 0.8**0.5, (*_CHAINS, size))}


def draws_against_groups(size: int) -> Job:
    y, draws = _means(size)
    return lambda: check_draws(draws, Case(NormalNormal(0, 2), y, sigma=1, groups=True))


def draws_against_their_model(size: int) -> Job:
    y, draws = _means(size)

    def model() -> pm.Model:
        with pm.Model() as built:
            pm.Normal("y", pm.Normal("mu", 0, 2, shape=size), 1, observed=y)
        return built

    return lambda: check_draws(draws, model())


ROWS: dict[str, tuple[Callable[[int], Job], int]] = {
    "groups: the exact answer": (exact_answer, 100),
    "groups: a model against the case": (model_against_a_case, 100),
    "groups: draws against the case": (draws_against_a_case, 100),
    "parameters: two models": (two_models, 100),
    "dimensions: draws against a closed form": (draws_against_groups, 100),
    "dimensions: draws against their own model": (draws_against_their_model, 100),
}


def _keep_verdict(job: Job, verdicts: list[str]) -> None:
    verdicts.append(str(getattr(job(), "verdict", "no verdict")))


def main(*wanted: str) -> None:
    for name, (make, size) in ROWS.items():
        if wanted and not any(text in name for text in wanted):
            continue
        verdicts: list[str] = []
        make(10)()  # This keeps the imports out of the figures.
        (seconds, memory), (longer, more) = (
            measure_call(partial(_keep_verdict, make(n), verdicts)) for n in (size, 10 * size)
        )
        print(
            f"{name}, {size} to {10 * size:,}: {longer / seconds:.1f} × the time ({longer:.1f} s), "
            f"{more / memory:.1f} × the memory ({more:.0f} MB); {verdicts[0]}, {verdicts[-1]}",
            flush=True,
        )


if __name__ == "__main__":
    threadpool_limits(1)
    main(*sys.argv[1:])
