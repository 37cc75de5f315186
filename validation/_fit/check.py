"""Decide on draws, and on what is stored beside them."""

from dataclasses import replace

import numpy as np

from validation._core.contracts import NamedModel, Reference
from validation._core.results import Result
from validation._core.verdicts import conclude, together
from validation._fit.posterior import Posterior
from validation._fit.predictions import SHARE, Predictions
from validation._references.truth import say_unchecked


def judge_draws(posterior: Posterior, truth: NamedModel | Reference, false_alarm: float) -> Result:
    predictions = Predictions(posterior.loader.draws, posterior.loader.discard)
    if isinstance(truth, Reference):
        reading, basis = posterior.against_a_case(truth, false_alarm, predictions), truth.basis
    else:
        level = false_alarm * (1 - SHARE * bool(predictions))
        reading, basis = posterior.against_a_model(posterior.with_what_is_held(truth), level)
        if predictions and not reading.crash:
            rng = np.random.default_rng([posterior.seed, *b"predictions"])
            parts = [(predictions.against_a_model(truth, rng), SHARE)]
            reading = together(reading, parts, false_alarm)
    reading = replace(reading, notes=reading.notes + say_unchecked(reading.unchecked))
    return conclude("posterior", reading, false_alarm, basis=basis)
