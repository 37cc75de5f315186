"""The evidence check: an interval over independent runs, against a tolerance in nats.

A test for zero error will not do, because SMC is biased low by a few hundredths of a nat on
correct models.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, logsumexp, ndtr, stdtr, stdtrit

from analytic import InputError
from validation import _exact
from validation._case import Case, require_case
from validation._checks.verdicts import DOUBT, FALSE_ALARM, Reading, decide
from validation._exact import Array
from validation._results import Result

TOLERANCE = 0.1
_POWER = 0.95
_SAME = 1e-9
_DISAGREEMENT = 2.0
# Noise excuses a low log by at most this many nats. Beyond it, an estimator is of no use.
_MOST_EXCUSED = 10.0
_NORMAL_SCORES = np.linspace(-8, 8, 321)


def check_evidence(
    log_evidences: ArrayLike,
    case: Case,
    *,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Judge estimates of the log evidence, one from each independent run.

    The verdict is `pass` if their error is shown to be within `tolerance` nats, `fail` if it is
    shown to be beyond, and otherwise `inconclusive`.
    """
    require_case(case)
    runs = np.atleast_1d(_exact.numbers("log_evidences", log_evidences).squeeze())
    if runs.ndim != 1 or runs.size == 0:
        raise InputError("log_evidences", f"must be one number per run, not shape {runs.shape}")
    _exact.positive("tolerance", tolerance)
    return decide(
        "evidence", lambda _, level: read_evidence(runs, case, level, tolerance), false_alarm
    )


def read_evidence(runs: Array, case: Case, level: float, tolerance: float = TOLERANCE) -> Reading:
    listed = [float(run) if np.isfinite(run) else None for run in runs]
    return replace(
        _read(runs, case.log_evidence, level, tolerance), details={"log_evidences": listed}
    )


def _read(runs: Array, exact: float, level: float, tolerance: float) -> Reading:
    if broken := np.count_nonzero(~np.isfinite(runs)):
        return Reading(0.0, finding=f"{broken} of {runs.size} log evidences are NaN or infinite.")
    errors = runs - exact
    mean = float(errors.mean())
    if runs.size < 2:
        advice = "but one run has no error bar. Give 16 independent runs."
        return Reading(1.0, shortfall=f"The log evidence is off by {mean:+.3g} nats, {advice}")
    rounding = _SAME * max(1.0, abs(exact))
    if np.ptp(runs) == 0 and rounding < abs(mean) <= tolerance:
        advice = "All runs gave the same value, so they are not independent. Vary the seed."
        return Reading(1.0, shortfall=advice)

    freedom = runs.size - 1
    se = max(float(errors.std(ddof=1) / np.sqrt(runs.size)), rounding)
    # The log of an unbiased estimate is low on average, so the truth may lie anywhere from the
    # mean of the logs up to the log of the mean.
    log_of_mean = float(logsumexp(errors) - np.log(runs.size))
    nearest, farthest = max(mean, -log_of_mean), max(-mean, log_of_mean)
    bound = farthest + stdtrit(freedom, 1 - DOUBT) * se
    margin = stdtrit(freedom, _POWER) - stdtrit(freedom, level / 2)
    p_value = 2 * float(stdtr(freedom, (tolerance - nearest) / se))
    if mean < 0:
        p_value = max(p_value, 2 * _chance_of_noise(-mean - tolerance, se, runs.size))
    excused = runs.size * se**2 * freedom / chdtri(freedom, 1 - level / 2) / 2
    would_catch = tolerance + max(log_of_mean - mean, float(excused)) + float(margin) * se
    summary = f"{runs.mean():.3f} ± {se:.3f} over {runs.size} runs; exact {exact:.3f}"
    doubt = f"The error is not shown to be within or beyond {tolerance:g} nats"
    if np.ptp(runs) > _DISAGREEMENT:
        doubt = (
            f"The runs disagree, with errors from {errors.min():+.3g} to {errors.max():+.3g} nats"
        )
    return Reading(
        p_value=min(1.0, p_value),
        sharp=bool(bound <= tolerance),
        finding=f"The log evidence is {abs(mean):.3g} nats too {'high' if mean > 0 else 'low'} "
        f"({summary}).",
        assurance=f"The log evidence is right to within {bound:.2g} nats ({summary}). "
        f"An error of {would_catch:.2g} nats would have failed.",
        shortfall=f"{doubt} ({summary}). Use more runs, and more particles in each.",
        would_catch=would_catch,
    )


def _chance_of_noise(shortfall: float, se: float, runs: int) -> float:
    """That unbiased estimates with normal logs fall this short: their mean log is low by σ²/2.

    A few runs miss the rare large estimates, so the log of their mean is low too. This averages
    over the σ that their spread allows.
    """
    variances = runs * se**2 * (runs - 1) / chdtri(runs - 1, ndtr(_NORMAL_SCORES))
    chances = ndtr(
        (np.minimum(variances / 2, _MOST_EXCUSED) - shortfall) / np.sqrt(variances / runs)
    )
    return float(np.average(chances, weights=np.exp(-(_NORMAL_SCORES**2) / 2)))
