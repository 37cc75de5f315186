"""Statistics of the tails, from the true CDF at each draw."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaincc

from validation._checks.effective import effective_size
from validation._checks.scores import Score, Scorer
from validation._checks.summaries import Summary
from validation._core.arrays import Array, Named
from validation._core.verdicts import least_of

_FAR_TAIL = 0.001
_TAIL = 0.05
# A correct chain may reach its tails this many times less often than its ESS suggests.
_SLOWER_IN_THE_TAILS = 5
# A bound is visited this many times as often as any other value.
_PILE = 6


def tail_scores(scorer: Scorer, label: str, u: Array, values: Array) -> Iterator[Score]:
    far = (np.minimum(u, 1 - u) < _FAR_TAIL / 2).astype(float)
    finding = f"{far.mean():.2%} of the draws of {label} lie in its outer {_FAR_TAIL:.1%}."
    yield scorer.share(far, _FAR_TAIL, finding, excess_only=True)

    # Beyond the outermost of n independent draws lies a mass of about Gamma(2) / n.
    unseen = float(u.min() + 1 - u.max())
    beyond = max(0.0, unseen - _FAR_TAIL)
    finding = f"The tails of {label} are cut off: {unseen:.2%} of its mass lies beyond every draw."
    proof, doubt = float(gammaincc(2, beyond * scorer.slowest / _SLOWER_IN_THE_TAILS)), 1.0
    if beyond * u.size > _PILE:  # Only then could the tails' own effective size raise a doubt.
        in_a_tail = (u < np.quantile(u, _TAIL)) | (u > np.quantile(u, 1 - _TAIL))
        size = np.fmin(effective_size(in_a_tail.astype(float)), 3 * scorer.slowest)
        doubt = float(gammaincc(2, beyond * size))
    if not scorer.particles and (pile := _pile(u, values)):
        proof, finding = 0.0, f"The tails of {label} are clipped: {pile}."
    yield Score(proof, finding, doubt=doubt)


def _pile(u: Array, values: Array) -> str | None:
    """A chain can stay at one value of a continuous parameter, but cannot keep returning to it."""
    flat = values.ravel()
    arrivals = flat[np.diff(flat, prepend=np.nan) != 0]
    for end in flat.min(), flat.max():
        if (visits := np.count_nonzero(arrivals == end)) < _PILE:
            continue
        # Rounding and resampling bring other values back too, and a point mass has mass.
        others = np.unique(arrivals, return_counts=True)[1][1:-1].max(initial=1)
        if visits >= _PILE * others and np.ptp(u[values == end]) * u.size < 0.1:
            return (
                f"{np.count_nonzero(flat == end):,} draws are just {end:.6g}, and none lies beyond"
            )
    return None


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
