"""`check_draws`: the posterior check, on draws that were made anywhere."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.draw_sources import Weights, load_draws
from validation._api.references import find_truth, without_some
from validation._checks import hygiene
from validation._checks.posterior import TOLERANCE, read_draws
from validation._core import inputs
from validation._core import weights as importance
from validation._core.arrays import Named, count
from validation._core.contracts import Reference
from validation._core.draw_arrays import select
from validation._core.readings import rivals
from validation._core.results import Result, Verdict
from validation._core.verdicts import FALSE_ALARM, conclude

_RIVAL_REFUTED = 1e-6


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

    A model with up to three continuous dimensions may stand for the case. Of such a model,
    or of a case with a `JointPosterior`, `params={"name": None}` leaves a parameter unchecked.
    """
    inputs.require_settings(seed, false_alarm=false_alarm)
    inputs.positive("tolerance", tolerance)
    (reference, scope), params = without_some(find_truth(case), params)
    posterior = reference.posteriors[0]
    loaded = load_draws(
        draws,
        {name: parameter.shape for name, parameter in reference.parameters.items()},
        params,
        weights,
        log_weights,
        discard=discard,
        in_support=lambda arrays: hygiene.find_impossible(arrays, posterior) is None,
    )
    arrays, notes, impossible = loaded.arrays, loaded.notes, None
    if loaded.log_weights is not None:
        counted = {name: v[loaded.log_weights > -np.inf][None] for name, v in arrays.items()}
        impossible = hygiene.find_impossible(counted, posterior)
        kept = importance.unweighted(arrays, loaded.log_weights, seed)
        arrays = importance.stacked(kept, seed)
        notes += (f"Thinning by weight left {sum(map(count, kept)):,} of the draws.",)
    # The exact side has a stream of its own, in case the user's draws came from the same seed.
    rng = np.random.default_rng([seed, *b"exact side"])
    reading = impossible or read_draws(arrays, reference, false_alarm, rng, tolerance)
    if loaded.guessed and reading.judge(false_alarm)[0] is Verdict.FAIL:
        _require_no_rival(loaded.guessed, arrays, reference, rng)
    if loaded.log_weights is not None and reading.judge(false_alarm)[0] is Verdict.INCONCLUSIVE:
        notes += ("If they are independent but sorted, as in nested sampling, shuffle them.",)
    reading = replace(reading, notes=notes + reading.notes + scope)
    return conclude("posterior", reading, false_alarm, basis=reference.basis)


def _require_no_rival(
    name: str, arrays: Named, reference: Reference, rng: np.random.Generator
) -> None:
    """Unnamed draws may fail only if they fail on every other scale that they may be on."""
    support, shape = reference.parameters[name]
    for form in rivals(name, support):
        other = select({"x": arrays[name]}, {name: shape}, {name: [form.format("x")]})
        if read_draws(other, reference, _RIVAL_REFUTED, rng).p_value >= _RIVAL_REFUTED:
            example = form.format(f"x[0:{np.prod(shape)}]" if shape else "x[0]")
            raise InputError(
                "params",
                f"is needed: the draws have no names. They fail as {name} itself, but would not "
                f"if {name} were {form.format('x')}. Say which, as in --param '{name}={example}'",
            )
