"""`check_draws`: the posterior check, on draws that were made anywhere."""

from collections.abc import Mapping
from typing import Any

from validation._api.references import model_or_reference
from validation._core import inputs
from validation._core.results import Result
from validation._core.verdicts import FALSE_ALARM
from validation._draws.posterior import TOLERANCE
from validation._files.draw_loader import Loader
from validation._files.draw_sources import Weights
from validation._fit.check import judge_draws
from validation._fit.posterior import Posterior


def check_draws(
    draws: Any,
    case: Any,
    *,
    params: Mapping[str, Any] | None = None,
    weights: Weights = None,
    log_weights: Weights = None,
    discard: int = 0,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
    seed: int = 0,
) -> Result:
    """Judge an ArviZ object, a mapping from names to chains × draws × shape, or files of draws.

    Correct draws `fail` at a rate of at most `false_alarm`. They `pass` only if they would have
    shown a shift of `tolerance` posterior sds. `params` is as in `check_model`. Importance weights
    are an array, or the name of one among the draws. `discard` drops that many draws from the
    start of each chain. `seed` is for the exact side's draws.

    Any model may stand for the case. Up to three continuous dimensions it is integrated, and
    beyond that the draws are held against its density where they are. Of a small model, or of
    a case with a `JointPosterior`, `params={"name": None}` leaves a parameter unchecked.

    Against a model, the derived variables, the log likelihood and the predictions that are stored
    beside the draws are checked too, on the data that were stored with them.
    """
    inputs.require_settings(seed, false_alarm=false_alarm)
    inputs.positive("tolerance", tolerance)
    posterior = Posterior(Loader(draws, weights, log_weights, discard), params, tolerance, seed)
    return judge_draws(posterior, model_or_reference(case), false_alarm)
