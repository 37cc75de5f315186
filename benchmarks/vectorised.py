"""A million updates with their evidence, beside the bare SciPy expression and a Python loop.

python -m benchmarks.vectorised
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp

from analytic import BetaBinomial, DirichletMultinomial, GammaPoisson, Mixture, NormalNormal, Prior
from benchmarks.measure import measure_call
from validation._core.arrays import Array

_ROWS = 1_000_000
_LOOPED = 200


def beta_binomial(y: Array, n: Array, alpha: float = 2, beta: float = 5) -> tuple[Array, ...]:
    a, b = alpha + y, beta + n - y
    ways = gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)
    return a, b, ways + betaln(a, b) - betaln(alpha, beta)


def two_betas(y: Array, n: Array) -> tuple[Array, ...]:
    logs = np.log(0.5) + np.stack([beta_binomial(y, n, a, 30 - a)[2] for a in (10, 20)])
    return logs - (evidence := logsumexp(logs, axis=0)), evidence


def gamma_poisson(y: Array) -> tuple[Array, ...]:
    return 3 + y, stats.nbinom.logpmf(y, 3, 2 / 3)


def normal_normal(y: Array, sigma: float) -> tuple[Array, ...]:
    return y * 4 / (4 + sigma**2), stats.norm.logpdf(y, 0, np.hypot(2, sigma))


def dirichlet_multinomial(y: Array) -> tuple[Array, ...]:
    return y + 2, stats.dirichlet_multinomial.logpmf(y, [2.0] * 4, y.sum(-1))


def ours(prior: Prior, data: dict[str, Any]) -> tuple[Prior, Array]:
    return prior.update(**data), prior.log_evidence(**data)


def looped(prior: Prior, data: dict[str, Any]) -> None:
    for row in range(_LOOPED):
        ours(prior, {key: v[row] if np.ndim(v) else v for key, v in data.items()})


def main() -> None:
    rng = np.random.default_rng(0)
    n = rng.integers(1, 200, (_ROWS, 1))
    trials = {"y": rng.binomial(n, 0.3), "n": n}
    rows: list[tuple[Prior, Callable[..., tuple[Array, ...]], dict[str, Any]]] = [
        (BetaBinomial(2, 5), beta_binomial, trials),
        (Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)]), two_betas, trials),
        (GammaPoisson(3, 2), gamma_poisson, {"y": rng.poisson(20, (_ROWS, 1))}),
        (NormalNormal(0, 2), normal_normal, {"y": rng.normal(size=(_ROWS, 1)), "sigma": 1.5}),
        (
            DirichletMultinomial([2] * 4),
            dirichlet_multinomial,
            {"y": rng.poisson(9, (_ROWS, 1, 4))},
        ),
        (BetaBinomial(2e6, 5e6), partial(beta_binomial, alpha=2e6, beta=5e6), trials),
    ]
    for prior, bare, data in rows:
        np.testing.assert_allclose(ours(prior, data)[1], bare(**data)[-1].ravel(), atol=1e-6)
        least, least_memory = min(measure_call(partial(bare, **data)) for _ in range(3))
        seconds, memory = min(measure_call(partial(ours, prior, data)) for _ in range(3))
        loop = measure_call(partial(looped, prior, data))[0] * _ROWS / _LOOPED
        print(
            f"{prior}: {seconds / least:.1f} × the time and {memory / least_memory:.1f} × the "
            f"memory of SciPy ({seconds:.2f} s, {memory:.0f} MB); "
            f"a loop takes {loop / seconds:.0f} × as long"
        )


if __name__ == "__main__":
    main()
