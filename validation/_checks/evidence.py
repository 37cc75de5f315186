"""The evidence check: an interval over independent runs, against a tolerance in nats.

A test for zero error will not do, because SMC is biased low by a few hundredths of a nat on
correct models.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr, ndtri, stdtr, stdtrit

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array
from validation._core.results import Result
from validation._core.verdicts import DOUBT, FALSE_ALARM, Reading, decide
from validation._references.case import Case, require_case
from validation._samplers.traces import smc_log_evidences

TOLERANCE = 0.1
_POWER = 0.95
_SAME = 1e-9
_DISAGREEMENT = 2.0
# Noise excuses a low log by at most this many nats. Beyond it, an estimator is of no use.
_MOST_EXCUSED = 10.0
_NORMAL_SCORES = np.linspace(-8, 8, 321)


def check_evidence(
    log_evidences: Any,
    case: Case,
    *,
    error: float | None = None,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Judge estimates of the log evidence, one from each independent run, or one with its `error`.

    The verdict is `pass` if their error is shown to be within `tolerance` nats, `fail` if it is
    shown to be beyond, and otherwise `inconclusive`.
    """
    require_case(case)
    if (
        hasattr(log_evidences, "posterior")
        and (log_evidences := smc_log_evidences(log_evidences)) is None
    ):
        raise InputError("log_evidences", "must be numbers, or the result of pm.sample_smc")
    runs = np.atleast_1d(inputs.numbers("log_evidences", log_evidences).squeeze())
    if runs.ndim != 1 or runs.size == 0:
        raise InputError("log_evidences", f"must be one number per run, not shape {runs.shape}")
    inputs.positive("tolerance", tolerance)
    if error is None:
        read = partial(read_evidence, runs, case.log_evidence)
    elif runs.size > 1 or np.ndim(error):
        raise InputError("error", "goes with a single value; repeated runs show their own")
    else:
        se = float(inputs.positive("error", error))
        read = partial(_read_with_error, float(runs[0]), se, case.log_evidence)
    return decide("evidence", lambda _, level: read(level, tolerance), false_alarm)


def read_evidence(runs: Array, exact: float, level: float, tolerance: float = TOLERANCE) -> Reading:
    listed = [float(run) if np.isfinite(run) else None for run in runs]
    details = {"log_evidences": listed, "error": None if None in listed else runs.mean() - exact}
    return replace(_read(runs, exact, level, tolerance), details=details)


def _read_with_error(
    value: float, se: float, exact: float, level: float, tolerance: float
) -> Reading:
    """The standard error is taken on trust, and the estimate to be normal."""
    if not np.isfinite(value):
        return Reading(0.0, finding="The log evidence is NaN or infinite.")
    error, excused = value - exact, min(se**2 / 2, _MOST_EXCUSED)
    nearest, farthest = max(error, -error - excused), max(-error, error + excused)
    bound = farthest + ndtri(1 - DOUBT) * se
    return _reading(
        2 * float(ndtr((tolerance - nearest) / se)),
        error,
        bound,
        tolerance,
        tolerance + excused + float(ndtri(_POWER) - ndtri(level / 2)) * se,
        f"{value:.3f} ± {se:.2g}, as stated; exact {exact:.3f}",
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
        p_value=min(1.0, p_value),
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


def _read(runs: Array, exact: float, level: float, tolerance: float) -> Reading:
    if broken := np.count_nonzero(~np.isfinite(runs)):
        return Reading(0.0, finding=f"{broken} of {runs.size} log evidences are NaN or infinite.")
    errors = runs - exact
    mean = float(errors.mean())
    if runs.size < 2:
        advice = "but one run has no error bar. Give its error, or 16 independent runs."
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
    advice = "Use more runs, and more particles in each."
    if np.ptp(runs) > _DISAGREEMENT:
        spread = f"from {errors.min():+.3g} to {errors.max():+.3g} nats"
        advice = f"The runs disagree, with errors {spread}. {advice}"
    return _reading(p_value, mean, bound, tolerance, would_catch, summary, advice)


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
