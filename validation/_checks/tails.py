"""Statistics of the tails, from the exact CDF at each draw."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaincc

from validation._checks.scores import Score, Scorer
from validation._checks.summaries import Summary
from validation._core.arrays import Array, Named
from validation._core.verdicts import least_of

_FAR_TAIL = 0.001
# A correct chain may reach its tails this many times less often than its ESS suggests.
_SLOWER_IN_THE_TAILS = 5


def tail_scores(scorer: Scorer, label: str, u: Array) -> Iterator[Score]:
    far = (np.minimum(u, 1 - u) < _FAR_TAIL / 2).astype(float)
    finding = f"{far.mean():.2%} of the draws of {label} lie in its outer {_FAR_TAIL:.1%}."
    yield scorer.share(far, _FAR_TAIL, finding, excess_only=True)
    # Beyond the outermost of n independent draws lies a mass of about Gamma(2) / n.
    unseen = float(u.min() + 1 - u.max())
    missed = max(0.0, unseen - _FAR_TAIL) * scorer.slowest / _SLOWER_IN_THE_TAILS
    finding = f"The tails of {label} are cut off: {unseen:.2%} of its mass lies beyond every draw."
    yield Score(float(gammaincc(2, missed)), finding)


def stray_draw(sampled: Summary, levels: Named) -> Score:
    """The most extreme draw. By the union bound this p-value holds at any autocorrelation."""
    tails = {label: np.minimum(u, 1 - u) for label, u in levels.items()}
    label = min(tails, key=lambda label: tails[label].min())
    chain, draw = np.unravel_index(tails[label].argmin(), tails[label].shape)
    value = sampled.coordinates[label][chain, draw]
    return Score(
        least_of([2 * np.min([*tails.values()]) * tails[label].size * len(tails)]),
        f"Draw {draw} of chain {chain} has {label} = {value:.6g}, far beyond the posterior's tail.",
    )
