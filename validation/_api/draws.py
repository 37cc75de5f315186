"""`check_draws`: the posterior check, on draws that were made anywhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from validation._api.draw_sources import Weights, load_draws
from validation._checks import draws as hygiene
from validation._checks.posterior import TOLERANCE, PosteriorCheck
from validation._core import inputs
from validation._core import weights as importance
from validation._core.results import Result, Verdict
from validation._core.verdicts import FALSE_ALARM, decide, require_seed
from validation._references import priors
from validation._references.case import Case, require_case


def check_draws(
    draws: Any,
    case: Case,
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
    are an array, or the name of one among the draws. `seed` is for the exact side's draws.
    """
    require_case(case)
    require_seed(seed)
    inputs.positive("tolerance", tolerance)
    shapes = {name: p.shape for name, p in priors.parameters(case.posterior).items()}
    loaded = load_draws(
        draws,
        shapes,
        params,
        weights,
        log_weights,
        discard=discard,
        in_support=lambda arrays: hygiene.find_impossible(arrays, case.posterior) is None,
    )

    # A stream of its own, in case the user's draws came from the same seed.
    rng = np.random.default_rng([seed, *b"exact side"])
    arrays, precision = hygiene.as_drawn(loaded.arrays, case.posterior)
    check = PosteriorCheck(case.posterior, tolerance, precision)
    if loaded.log_weights is None:
        return decide("posterior", lambda _, level: check.read(arrays, level, rng), false_alarm)

    counted = {name: v[loaded.log_weights > -np.inf][None] for name, v in arrays.items()}
    impossible = hygiene.find_impossible(counted, case.posterior)
    kept = importance.stacked(importance.unweighted(arrays, loaded.log_weights, seed), seed)
    result = decide(
        "posterior", lambda _, level: impossible or check.read(kept, level, rng), false_alarm
    )
    chains, length = next(iter(kept.values())).shape[:2]
    note = " ".join([*loaded.notes, f"Thinning by weight left {chains * length:,} of the draws."])
    if result.verdict is Verdict.INCONCLUSIVE:
        note += " If they are independent but sorted, as in nested sampling, shuffle them."
    return result.model_copy(update={"message": f"{result.message} {note}"})
