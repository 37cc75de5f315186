"""The evidence of a million data sets in one call, beside a Python loop and SciPy.

python -m benchmarks.vectorised
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from analytic import BetaBinomial, Mixture, Prior
from validation._exact import Array

_ROWS = 1_000_000
_LOOPED = 500


def measure(call: Callable[[], object]) -> tuple[float, float]:
    """Seconds and peak bytes, from separate calls, since tracing is slow."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def loop(prior: Prior, y: Array) -> list[Array]:
    return [prior.log_evidence(row, n=100) for row in y[:_LOOPED]]


def main() -> None:
    y = np.random.default_rng(0).integers(0, 101, (_ROWS, 1))
    scipy_seconds, scipy_peak = measure(partial(stats.betabinom.logpmf, y, 100, 2, 5))
    for prior in BetaBinomial(2, 5), Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)]):
        seconds, peak = measure(partial(prior.log_evidence, y, n=100))
        looped = measure(partial(loop, prior, y))[0] * _ROWS / _LOOPED
        print(
            f"{prior}: {looped / seconds:.0f} × as fast as a loop; "
            f"{seconds / scipy_seconds:.1f} × the time and {peak / scipy_peak:.1f} × the memory "
            f"of one scipy.stats.betabinom ({seconds:.1f} s, {peak / 1e6:.0f} MB)"
        )


if __name__ == "__main__":
    main()
