"""Bounded statistics of the draws whose true mean is known, and how surprising each value is.

Moments of skewed posteriors give z-scores of 10 and more from correct samplers. So each draw
is first turned into its exact tail probability, which is uniform whatever the posterior.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, betaincc, eval_sh_legendre, stdtr, stdtrit

from validation._core.arrays import Array
from validation._core.verdicts import least_of

_POWER = 0.95
# How far the mean of the first Legendre polynomial moves when a normal shifts by one sd.
_SLOPE = np.sqrt(3 / np.pi)
# An ESS is itself an estimate, about as certain as a variance from a sixth as many points.
_ESS_PER_DEGREE_OF_FREEDOM = 6


@dataclass(frozen=True)
class Score:
    p_value: float
    finding: str
    # Each way to estimate it gives a standard error in posterior sds, and its degrees of freedom.
    precision: tuple[tuple[float, float], ...] = ()

    def would_catch(self, level: float) -> float:
        """The shift, in posterior sds, that this statistic would have flagged at `level`."""
        margins = (se * (stdtrit(df, _POWER) - stdtrit(df, level / 2)) for se, df in self.precision)
        return float(max(margins, default=0.0))


def effective_size(series: Array, method: str = "mean") -> float:
    """The ESS of chains × draws, never more than their number; NaN if they are constant."""
    from arviz_stats.base import array_stats

    if not (spread := np.ptp(series)) > 0:
        return np.nan
    # ArviZ takes any series with a range below 1e-15 to be constant and fully effective.
    ess = array_stats.ess(
        (series - series.min()) / spread if method == "mean" else series, method=method
    )
    return float(min(ess, series.size))


def legendre(u: Array, order: int) -> Array:
    """It has mean 0 and variance 1 when `u` is uniform."""
    return np.sqrt(2 * order + 1) * eval_sh_legendre(order, u)


@dataclass(frozen=True)
class Scorer:
    # A statistic that looks much faster than the slowest coordinate's ESS is not believed.
    slowest: float
    # Particles are tied by ancestry, which an ESS sees only in part. Their populations are
    # independent, so the spread between them must confirm any finding.
    particles: bool
    truth: str  # Findings call the reference's numbers by this word.

    def uniform(
        self, u: Array, findings: list[tuple[str, str]], reference_size: float = np.inf
    ) -> Iterator[Score]:
        """Score one Legendre polynomial for each pair of findings: if too low, and if too high."""
        for order, pair in enumerate(findings, start=1):
            yield self.centred(legendre(u, order), pair, reference_size)

    def centred(
        self, series: Array, findings: tuple[str, str], reference_size: float, rare: bool = False
    ) -> Score:
        """Score a series with mean 0 and variance 1, as known from `reference_size` exact draws.

        A `rare` one is mostly 0. Its ESS is less sure, and it says nothing of a shift of the whole.
        """
        most = self.slowest if rare else min(2 * self.slowest, series.size)
        ess = float(np.fmin(effective_size(series), most))
        variance = max(1.0, float(series.var())) / ess
        estimates = [(variance, max(1.0, ess / _ESS_PER_DEGREE_OF_FREEDOM))]
        if self.particles:
            estimates.append(_between_chains(series))
        errors = [(np.sqrt(var + 1 / reference_size), df) for var, df in estimates]
        mean = float(series.mean())
        return Score(
            float(np.max([_two_sided(mean, se, df) for se, df in errors])),
            findings[mean > 0],
            () if rare else tuple((se / _SLOPE, df) for se, df in errors),
        )

    def share(
        self, series: Array, exact: float, finding: str, *, excess_only: bool = False
    ) -> Score:
        """Score a series within [0, 1]. A binomial tail stays valid when the share is tiny."""
        ess = float(np.fmin(effective_size(series), self.slowest))
        mean = float(np.clip(series.mean(), 0, 1))
        hits, chance = ess * mean, np.clip(exact, 1e-300, 1 - 1e-15)
        above = betainc(hits, ess - hits + 1, chance) if hits > 0 else 1.0
        below = betaincc(hits + 1, ess - hits, chance) if hits < ess else 1.0
        score = Score(float(above) if excess_only else least_of([above, below]), finding)
        if not self.particles:
            return score
        variance, df = _between_chains(series)
        confirmed = _two_sided(mean - exact, np.sqrt(variance), df)
        return replace(score, p_value=max(score.p_value, confirmed))


def _between_chains(series: Array) -> tuple[float, float]:
    return float(series.mean(1).var(ddof=1)) / len(series), len(series) - 1.0


def _two_sided(error: float, se: float, freedom: float) -> float:
    return 2 * float(stdtr(freedom, -abs(error) / max(se, 1e-300)))
