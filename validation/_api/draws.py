"""`check_draws`: the posterior check, on draws that were made anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.builder import build_model
from validation._api.predictions import SHARE, Predictions, with_predictions
from validation._api.references import (
    find_truth,
    is_a_model,
    own_density,
    truth_if_small,
    without_some,
)
from validation._core import inputs
from validation._core.arrays import Named
from validation._core.contracts import Reference
from validation._core.draw_arrays import select
from validation._core.errors import describe
from validation._core.readings import rivals
from validation._core.results import Basis, Result, Verdict
from validation._core.verdicts import FALSE_ALARM, Reading, conclude
from validation._draws import hygiene
from validation._draws.posterior import TOLERANCE, read_draws
from validation._files.draw_loader import Loader
from validation._files.draw_sources import Weights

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

    Any model may stand for the case. Up to three continuous dimensions it is integrated, and
    beyond that the draws are held against its density where they are. Of a small model, or of
    a case with a `JointPosterior`, `params={"name": None}` leaves a parameter unchecked.

    Posterior predictive draws in an ArviZ object or its file are checked too.
    """
    inputs.require_settings(seed, false_alarm=false_alarm)
    inputs.positive("tolerance", tolerance)
    built = build_model(case, None) if is_a_model(case) else None
    run = _Run(Loader(draws, weights, log_weights, discard), tolerance, seed)
    truth = find_truth(case) if built is None else truth_if_small(built)
    predictions = Predictions(draws, discard)
    level = false_alarm * (1 - SHARE if predictions and built is not None else 1)
    basis: Basis = truth.reference.basis if truth else "own density"
    if truth is None:
        reading = run.against_the_density(built, params, level)
    else:
        (reference, scope), params = without_some(truth, params)
        exact = predictions if built is None else None
        reading = run.against_a_reference(reference, params, level, exact)
        reading = replace(reading, notes=reading.notes + scope)
    if predictions and built is not None and not reading.crash:
        rng = np.random.default_rng([seed, *b"predictions"])
        reading = with_predictions(reading, predictions.against_a_model(built, rng), false_alarm)
    return conclude("posterior", reading, false_alarm, basis=basis)


@dataclass(frozen=True)
class _Run:
    loader: Loader
    tolerance: float
    seed: int

    def against_a_reference(
        self, reference: Reference, params: Any, level: float, predictions: Predictions | None
    ) -> Reading:
        posterior = reference.posteriors[0]
        loaded = self.loader.load(
            {name: parameter.shape for name, parameter in reference.parameters.items()},
            params,
            lambda arrays: hygiene.find_impossible(arrays, posterior) is None,
        )
        (arrays, notes), impossible, predict = self.loader.unweighted(loaded, self.seed), None, None
        if loaded.log_weights is not None:
            has_weight = loaded.log_weights > -np.inf
            counted = {name: values[has_weight][None] for name, values in loaded.arrays.items()}
            impossible = hygiene.find_impossible(counted, posterior)
        if predictions:
            last = predictions.of_the_last_observation(
                reference, next(iter(arrays.values())).shape[:2]
            )
            if isinstance(last, str):
                notes += (last,)
            else:
                predict = last.copy
                notes += ("The predictions of the last observation were checked too.",)
        # The exact side has a stream of its own, in case the user's draws came from the same seed.
        rng = np.random.default_rng([self.seed, *b"exact side"])
        reading = impossible or read_draws(
            arrays, reference, level, rng, self.tolerance, predict=predict
        )
        if loaded.guessed and reading.judge(level)[0] is Verdict.FAIL:
            _require_no_rival(loaded.guessed, arrays, reference, rng)
        if loaded.log_weights is not None and reading.judge(level)[0] is Verdict.INCONCLUSIVE:
            notes += ("If they are independent but sorted, as in nested sampling, shuffle them.",)
        return replace(reading, notes=notes + reading.notes)

    def against_the_density(self, built: Any, params: Any, level: float) -> Reading:
        from validation._draws.own_density import read_own_density

        if isinstance(params, Mapping) and None in params.values():
            problem = "cannot leave out a parameter: the density of a large model needs them all"
            raise InputError("params", problem)
        model, scope = own_density(built)
        loaded = self.loader.of_a_model(model, params)
        (arrays, notes), rng = (
            self.loader.unweighted(loaded, self.seed),
            np.random.default_rng(self.seed),
        )
        try:
            reading = read_own_density(model, arrays, level, rng, self.tolerance)
        except InputError:
            raise
        except Exception as error:  # Any operation of a user's model may refuse.
            return Reading(crash=describe(error))
        if loaded.guessed and reading.judge(level)[0] is Verdict.FAIL:
            raise InputError(
                "params",
                f"is needed: the draws have no names, and fail as {loaded.guessed} itself. Say "
                f"what they are, as in --param '{loaded.guessed}=x' or '{loaded.guessed}=exp(x)'",
            )
        return replace(reading, notes=notes + reading.notes + scope)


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
