"""`check_evidence`: the evidence check, on estimates that were made anywhere."""

from typing import Any

import numpy as np

from analytic import InputError
from validation._api.references import find_truth
from validation._core import inputs
from validation._core.results import Result
from validation._core.verdicts import FALSE_ALARM
from validation._evidence.check import judge_evidence
from validation._evidence.reading import TOLERANCE
from validation._files.draw_objects import evidence_from_dynesty
from validation._samplers.traces import smc_log_evidences


def check_evidence(
    log_evidences: Any,
    case: Any,
    *,
    error: float | None = None,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Judge estimates of the log evidence, one from each independent run, or one with its `error`.

    The verdict is `pass` if their error is shown to be within `tolerance` nats, `fail` if it is
    shown to be beyond, and otherwise `inconclusive`. A value that is repeated counts once.
    A model with up to three continuous dimensions may stand for the case.
    """
    inputs.require_rate(false_alarm)
    if (
        hasattr(log_evidences, "posterior")
        and (log_evidences := smc_log_evidences(log_evidences)) is None
    ):
        raise InputError("log_evidences", "must be numbers, or the result of pm.sample_smc")
    if hasattr(log_evidences, "run_nested") or hasattr(log_evidences, "logzerr"):
        log_evidences, stated = evidence_from_dynesty(log_evidences)
        error = stated if error is None else error
    runs = np.atleast_1d(inputs.numbers("log_evidences", log_evidences).squeeze())
    if runs.ndim != 1 or runs.size == 0:
        raise InputError("log_evidences", f"must be one number per run, not shape {runs.shape}")
    inputs.positive("tolerance", tolerance)
    if error is not None:
        if runs.size > 1 or np.ndim(error):
            raise InputError("error", "goes with a single value; repeated runs show their own")
        error = float(inputs.positive("error", error))
    return judge_evidence(runs, error, find_truth(case), tolerance, false_alarm)
