"""The evidence of a million data sets in one call, beside a Python loop and SciPy.

python -m benchmarks.vectorised
"""

from functools import partial

import numpy as np
from scipy import stats

from analytic import BetaBinomial, Mixture, Prior
from benchmarks.measure import measure_call
from validation._exact import Array

_ROWS = 1_000_000
_LOOPED = 500


def loop(prior: Prior, y: Array) -> list[Array]:
    return [prior.log_evidence(row, n=100) for row in y[:_LOOPED]]


def main() -> None:
    y = np.random.default_rng(0).integers(0, 101, (_ROWS, 1))
    scipy_seconds, scipy_peak = measure_call(partial(stats.betabinom.logpmf, y, 100, 2, 5))
    for prior in BetaBinomial(2, 5), Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)]):
        seconds, peak = measure_call(partial(prior.log_evidence, y, n=100))
        looped = measure_call(partial(loop, prior, y))[0] * _ROWS / _LOOPED
        print(
            f"{prior}: {looped / seconds:.0f} × as fast as a loop; "
            f"{seconds / scipy_seconds:.1f} × the time and {peak / scipy_peak:.1f} × the memory "
            f"of one scipy.stats.betabinom ({seconds:.1f} s, {peak:.0f} MB)"
        )


if __name__ == "__main__":
    main()
