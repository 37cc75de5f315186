"""Hold two spellings of each censored and truncated family against each other.

One is `pm.Censored` or `pm.Truncated`. The other is a plain function of SciPy's densities and
tails, or a Stan program. Each pair must pass, and must fail once a bound is moved.

python -m benchmarks.censoring [SEED] [FAMILY ...]
"""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import expit

from validation import Assessment, check_model, from_function, from_stan

Spellings = tuple[Callable[..., Any], Any, Callable[..., tuple[Any, ...]]]
# Each takes a real m and a positive s, and gives PyMC's distribution or SciPy's arguments.
FAMILIES: dict[str, Spellings] = {
    "Normal": (pm.Normal.dist, stats.norm, lambda m, s: (m, s)),
    "Logistic": (pm.Logistic.dist, stats.logistic, lambda m, s: (m, s)),
    "Laplace": (pm.Laplace.dist, stats.laplace, lambda m, s: (m, s)),
    "Cauchy": (pm.Cauchy.dist, stats.cauchy, lambda m, s: (m, s)),
    "Gumbel": (pm.Gumbel.dist, stats.gumbel_r, lambda m, s: (m, s)),
    "Moyal": (pm.Moyal.dist, stats.moyal, lambda m, s: (m, s)),
    "StudentT": (
        lambda m, s: pm.StudentT.dist(4.0, mu=m, sigma=s),
        stats.t,
        lambda m, s: (4, m, s),
    ),
    "LogNormal": (pm.LogNormal.dist, stats.lognorm, lambda m, s: (s, 0, np.exp(m))),
    "Exponential": (lambda m, s: pm.Exponential.dist(s), stats.expon, lambda m, s: (0, 1 / s)),
    "HalfNormal": (lambda m, s: pm.HalfNormal.dist(s), stats.halfnorm, lambda m, s: (0, s)),
    "HalfCauchy": (lambda m, s: pm.HalfCauchy.dist(s), stats.halfcauchy, lambda m, s: (0, s)),
    "Pareto": (lambda m, s: pm.Pareto.dist(s, 1.0), stats.pareto, lambda m, s: (s,)),
    "Weibull": (
        lambda m, s: pm.Weibull.dist(s, np.exp(m)),
        stats.weibull_min,
        lambda m, s: (s, 0, np.exp(m)),
    ),
    "Gamma": (
        lambda m, s: pm.Gamma.dist(s, np.exp(m)),
        stats.gamma,
        lambda m, s: (s, 0, np.exp(-m)),
    ),
    "InverseGamma": (
        lambda m, s: pm.InverseGamma.dist(s, np.exp(m)),
        stats.invgamma,
        lambda m, s: (s, 0, np.exp(m)),
    ),
    "Wald": (
        lambda m, s: pm.Wald.dist(np.exp(m), s),
        stats.invgauss,
        lambda m, s: (np.exp(m) / s, 0, s),
    ),
    "Beta": (lambda m, s: pm.Beta.dist(np.exp(m), s), stats.beta, lambda m, s: (np.exp(m), s)),
    "Poisson": (lambda m, s: pm.Poisson.dist(4 * s), stats.poisson, lambda m, s: (4 * s,)),
    "Binomial": (
        lambda m, s: pm.Binomial.dist(20, logit_p=m),
        stats.binom,
        lambda m, s: (20, expit(m)),
    ),
    "Geometric": (
        lambda m, s: pm.Geometric.dist(pm.math.sigmoid(m - 2)),
        stats.geom,
        lambda m, s: (expit(m - 2),),
    ),
    "NegativeBinomial": (
        lambda m, s: pm.NegativeBinomial.dist(mu=5 * np.exp(m), alpha=s),
        stats.nbinom,
        lambda m, s: (s, s / (s + 5 * np.exp(m))),
    ),
}
IN_STAN = ["Normal", "Weibull", "Gamma", "Poisson"]
KINDS = "censored above", "censored at both ends", "truncated below", "truncated at both ends"


def compare(
    family: str, kind: str, seed: int = 0, slip: bool = False, in_stan: bool = False
) -> Assessment:
    """With `slip`, the second spelling has a bound in the wrong place."""
    in_pymc, scipys, arguments = FAMILIES[family]
    step = int(hasattr(scipys, "pmf"))  # A count at a bound lies within it.
    y = scipys.rvs(*arguments(0.3, 1.3), size=40, random_state=np.random.default_rng(seed))
    bounds: Any = np.quantile(y, [0.3, 0.75], method="nearest")
    low: Any = None if kind.endswith("above") else bounds[0]
    high: Any = None if kind.endswith("below") else bounds[1]
    is_censored = kind.startswith("censored")
    y = y.clip(low, high) if is_censored else y[y == y.clip(low, high)]
    with pm.Model() as model:
        own = in_pymc(pm.Normal("m", 0, 2), pm.LogNormal("s", 0, 0.5))
        (pm.Censored if is_censored else pm.Truncated)("y", own, low, high, observed=y)
        pm.Potential("both", 0 * model["m"] + 0 * model["s"])
    is_low, is_high = y == low, y == high
    seen = y[~is_low & ~is_high] if is_censored else y
    if slip:
        low, high = (low, high + (step or 0.01)) if low is None else (low + (step or 0.01), high)

    if in_stan:
        data = {"family": IN_STAN.index(family) + 1, "N": len(seen), "y": seen + 0.0}
        data |= {"low": low or 0.0, "high": high or 0.0, "is_censored": int(is_censored)}
        data |= {"has_low": int(low is not None), "has_high": int(high is not None)}
        data |= {"below": is_low.sum(), "above": is_high.sum()}
        return check_model(from_stan(Path(__file__).with_name("truncated.stan"), data), model)

    def by_hand(m: float, s: float) -> float:
        own = arguments(m, s)
        total = -(m**2) / 8 - 2 * np.log(s) ** 2 - np.log(s)
        total += (scipys.logpmf if step else scipys.logpdf)(seen, *own).sum()
        if is_censored:
            below = 0 if low is None else is_low.sum() * scipys.logcdf(low, *own)
            return float(total + below + is_high.sum() * scipys.logsf(high - step, *own))
        if high is None:
            return float(total - len(y) * scipys.logsf(low - step, *own))
        upper, lower = scipys.logcdf([high, low - step], *own)
        return float(total - len(y) * (upper + np.log(-np.expm1(lower - upper))))

    return check_model(from_function(by_hand, m="real", s="positive"), model)


def main(seed: str = "0", *families: str) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for family in families or FAMILIES:
        for kind, in_stan in product(KINDS, [False, True] if family in IN_STAN else [False]):
            found = compare(family, kind, int(seed), in_stan=in_stan)
            counts["right", found.verdict] += 1
            if not found:
                print(
                    f"{family}{' in Stan' * in_stan}, {kind}: {found.message.splitlines()[0]}",
                    flush=True,
                )
        counts["with a slip", compare(family, KINDS[len(family) % 4], int(seed), True).verdict] += 1
    for (what, verdict), count in sorted(counts.items()):
        print(f"{what}: {count} {verdict}")


if __name__ == "__main__":
    main(*sys.argv[1:])
