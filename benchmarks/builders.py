"""`check_model` of a user's builder on fresh data, as in a property test, beside building it.

python -m benchmarks.builders
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    NormalInverseGamma,
    NormalNormal,
)
from validation import Case, check_model
from validation._api.builder import build_model
from validation._core.arrays import Array

_CASES = 100


def coin(alpha: float, beta: float, y: Array) -> pm.Model:
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", alpha, beta), observed=y)
    return model


def trials(alpha: float, beta: float, y: Array, n: Array) -> pm.Model:
    with pm.Model() as model:
        pm.Binomial("y", n, pm.Beta("theta", alpha, beta), observed=y)
    return model


def events(shape: float, rate: float, y: Array, exposure: Array) -> pm.Model:
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", shape, rate) * exposure, observed=y)
    return model


def mean(mu0: float, sigma0: float, y: Array, sigma: Array) -> pm.Model:
    with pm.Model() as model:
        mu = pm.Deterministic("mu", mu0 + sigma0 * pm.Normal("z"))
        pm.Normal("y", mu, sigma, observed=y)
    return model


def mean_and_sd(mu0: float, kappa0: float, shape: float, scale: float, y: Array) -> pm.Model:
    with pm.Model() as model:
        sd = pm.math.sqrt(pm.InverseGamma("sigma2", shape, scale))
        pm.Normal("y", pm.Normal("mu", mu0, sd / np.sqrt(kappa0)), sd, observed=y)
    return model


def die(alpha: Array, y: Array) -> pm.Model:
    with pm.Model() as model:
        pm.Multinomial("y", y.sum(1), pm.Dirichlet("theta", alpha), observed=y)
    return model


def fresh_cases(rng: np.random.Generator) -> dict[Callable[..., pm.Model], Case]:
    size, (a, b, c) = int(rng.integers(2, 50)), rng.uniform(0.5, 9, 3)
    n, y = rng.integers(1, 30, size), rng.normal(1, 2, size)
    return {
        coin: Case(BetaBernoulli(a, b), y > 1),
        trials: Case(BetaBinomial(a, b), rng.binomial(n, 0.3), n=n),
        events: Case(GammaPoisson(a, b), rng.poisson(n), exposure=n * c),
        mean: Case(NormalNormal(a, b), y, sigma=c),
        mean_and_sd: Case(NormalInverseGamma(0.3, a, b, c), y),
        die: Case(DirichletMultinomial([a, b, c]), rng.multinomial(n, [0.2, 0.3, 0.5])),
    }


def _timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.perf_counter()
    found = call(*arguments)
    return time.perf_counter() - start, found


def main() -> None:
    rng = np.random.default_rng(0)
    rounds = [fresh_cases(rng) for _ in range(_CASES)]
    for builder in rounds[0]:
        check_model(builder, Case(rounds[0][builder].prior, **_first_row(rounds[0][builder])))
        building, checking = [], []
        for cases in rounds:
            building.append(_timed(build_model, builder, cases[builder])[0])
            seconds, found = _timed(check_model, builder, cases[builder])
            assert found, found
            checking.append(seconds)
        build, later, whole = np.mean(building), np.mean(checking[2:]), np.mean(checking)
        print(
            f"{builder.__name__}: {later / build:.1f} × building ({1000 * later:.1f} ms against "
            f"{1000 * build:.1f} ms); {whole / build:.1f} × with the first two, "
            f"which take {1000 * checking[0]:.0f} and {1000 * checking[1]:.0f} ms"
        )


def _first_row(case: Case) -> dict[str, Any]:
    """A check of this fills PyTensor's own caches, and leaves no template for longer data."""
    return {key: values[:1] for key, values in case.data.items()}


if __name__ == "__main__":
    main()
