"""The time and memory of exact answers past conjugacy, and how often NUTS is caught in a funnel.

python -m benchmarks.hierarchies [RUNS OF NUTS]
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from analytic import GammaPoisson, Hierarchy, LinearRegression, NormalNormal, VariableSelection
from benchmarks.measure import measure_call
from validation import Case, check_draws
from validation._catalogue import hard
from validation._catalogue.twins import load_twin
from validation._references.entry import Spelling
from validation._samplers import SAMPLERS, Effort


def makers() -> Iterator[tuple[str, Callable[[], Case]]]:
    rng, groups = np.random.default_rng(0), np.arange(85).repeat(10)
    counts, y = rng.poisson(rng.gamma(2, 3, 1000)), rng.normal(rng.normal(1, 0.3, 85)[groups], 0.8)
    rates = Hierarchy(GammaPoisson, {"shape": "Exponential(1)", "rate": "Exponential(1)"})
    scales = {"mu0": "Normal(0, 10)", "sigma0": "HalfNormal(1)", "sigma": "HalfNormal(1)"}
    x = rng.normal(size=(100, 20))
    subsets = VariableSelection(LinearRegression(np.zeros(20), np.eye(20), 2, 2), [0.5] * 20)
    yield "eight schools", hard.eight_schools
    yield "1,000 groups of counts", lambda: Case(rates, counts, groups=True)
    yield (
        "85 groups, three unknowns",
        lambda: Case(Hierarchy(NormalNormal, scales), y, groups=groups),
    )
    yield "a local level of 20 years", hard.TARGETS["local level"][0]
    yield "20 optional coefficients", lambda: Case(subsets, x[:, 0] + y[:100], X=x)


def main(runs: str = "40") -> None:
    first = None
    for name, make in makers():
        seconds, megabytes = measure_call(lambda make=make: make().posterior.sd())  # type: ignore[misc]
        first = first or seconds
        print(f"{name}: {seconds:.2f} s ({seconds / first:.0f} ×), {megabytes:.0f} MB", flush=True)
    case = hard.eight_schools()
    for spelling in Spelling.PLAIN, Spelling.NON_CENTRED:
        twin, rngs = load_twin(case, spelling), np.random.default_rng(1).spawn(int(runs))
        each = (SAMPLERS["nutpie"].sample(twin, Effort(4, 1000), rng) for rng in rngs)
        print(spelling, dict(Counter(str(check_draws(d.arrays, case).verdict) for d in each)))


if __name__ == "__main__":
    main(*sys.argv[1:])
