"""The evidence check: an interval over independent runs, against a tolerance in nats.

A test for zero error will not do, because SMC is biased low by a few hundredths of a nat on
correct models.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr, ndtri, stdtr, stdtrit

from validation._core.arrays import Array
from validation._core.contracts import Reference
from validation._core.verdicts import DOUBT, Reading, least_of

TOLERANCE = 0.1
_POWER = 0.95
_SAME = 1e-9
_DISAGREEMENT = 2.0
# Noise excuses a low log by at most this many nats. Beyond it, an estimator is of no use.
_MOST_EXCUSED = 10.0
_NORMAL_SCORES = np.linspace(-8, 8, 321)


def read_runs(
    runs: Array, reference: Reference, level: float, tolerance: float = TOLERANCE
) -> Reading:
    """Read the log evidences of independent runs."""
    errors = runs - reference.log_evidence
    listed = [float(run) if np.isfinite(run) else None for run in runs]
    if None in listed:
        finding = f"{listed.count(None)} of {runs.size} log evidences are NaN or infinite."
        return Reading(0.0, finding=finding, details={"log_evidences": listed})
    reading, mean = _read_errors(errors, reference, level, tolerance), float(errors.mean())
    return replace(reading, distance=mean, details={"log_evidences": listed, "error": mean})


def read_with_error(
    value: float, se: float, reference: Reference, level: float, tolerance: float
) -> Reading:
    """The standard error is taken on trust, and the estimate to be normal."""
    if not np.isfinite(value):
        return Reading(0.0, finding="The log evidence is NaN or infinite.")
    error, excused = value - (reference.log_evidence or 0), min(se**2 / 2, _MOST_EXCUSED)
    nearest, farthest = max(error, -error - excused), max(-error, error + excused)
    allowed = tolerance + reference.evidence_error
    return _reading(
        2 * float(ndtr((allowed - nearest) / se)),
        error,
        farthest + reference.evidence_error + ndtri(1 - DOUBT) * se,
        tolerance,
        allowed + excused + float(ndtri(_POWER) - ndtri(level / 2)) * se,
        f"{value:.3f} ± {se:.2g}, as stated; {reference.adjective} {reference.log_evidence:.3f}",
        "Make the estimate more precise.",
    )


def _reading(
    p_value: float,
    error: float,
    bound: float,
    tolerance: float,
    would_catch: float,
    summary: str,
    advice: str,
) -> Reading:
    return Reading(
        p_value=least_of([p_value]),
        sharp=bool(bound <= tolerance),
        finding=f"The log evidence is {abs(error):.3g} nats too {'high' if error > 0 else 'low'} "
        f"({summary}).",
        assurance=f"The log evidence is right to within {bound:.2g} nats ({summary}). "
        f"An error of {would_catch:.2g} nats would have failed.",
        shortfall=f"The error is not shown to be within or beyond {tolerance:g} nats ({summary}). "
        f"{advice}",
        would_catch=would_catch,
        details={"error": error},
    )


def _read_errors(errors: Array, reference: Reference, level: float, tolerance: float) -> Reading:
    mean, truth, runs = float(errors.mean()), reference.log_evidence or 0, errors.size
    if runs < 2:
        advice = "but one run has no error bar. Give its error, or 16 independent runs."
        return Reading(shortfall=f"The log evidence is off by {mean:+.3g} nats, {advice}")
    rounding, allowed = _SAME * max(1.0, abs(truth)), tolerance + reference.evidence_error
    if np.ptp(errors) == 0 and rounding < abs(mean) <= allowed:
        advice = "All runs gave the same value, so they are not independent. Vary the seed."
        return Reading(shortfall=advice)

    freedom = runs - 1
    se = max(float(errors.std(ddof=1) / np.sqrt(runs)), rounding)
    # The log of an unbiased estimate is low on average, so the truth may lie anywhere from the
    # mean of the logs up to the log of the mean.
    log_of_mean = float(logsumexp(errors) - np.log(runs))
    nearest, farthest = max(mean, -log_of_mean), max(-mean, log_of_mean)
    bound = farthest + reference.evidence_error + stdtrit(freedom, 1 - DOUBT) * se
    margin = stdtrit(freedom, _POWER) - stdtrit(freedom, level / 2)
    p_value = 2 * float(stdtr(freedom, (allowed - nearest) / se))
    if mean < 0:
        p_value = max(p_value, 2 * _chance_of_noise(-mean - allowed, se, runs))
    excused = runs * se**2 * freedom / chdtri(freedom, 1 - level / 2) / 2
    would_catch = allowed + max(log_of_mean - mean, float(excused)) + float(margin) * se
    summary = f"{truth + mean:.3f} ± {se:.3f} over {runs} runs; {reference.adjective} {truth:.3f}"
    advice = "Use more runs, and more particles in each."
    if np.ptp(errors) > _DISAGREEMENT:
        spread = f"from {errors.min():+.3g} to {errors.max():+.3g} nats"
        advice = f"The runs disagree, with errors {spread}. {advice}"
    return _reading(p_value, mean, bound, tolerance, would_catch, summary, advice)


def _chance_of_noise(shortfall: float, se: float, runs: int) -> float:
    """The chance that unbiased estimates with normal logs fall this short.

    Their mean log is low by σ²/2. A few runs miss the rare large estimates, so the log of their
    mean is low too. This averages over the σ that their spread allows.
    """
    variances = runs * se**2 * (runs - 1) / chdtri(runs - 1, ndtr(_NORMAL_SCORES))
    chances = ndtr(
        (np.minimum(variances / 2, _MOST_EXCUSED) - shortfall) / np.sqrt(variances / runs)
    )
    return float(np.average(chances, weights=np.exp(-(_NORMAL_SCORES**2) / 2)))
