"""Choosing between models by their evidence."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs
from analytic._inputs import Array, InputError
from analytic._mixture import read_log_weights
from analytic._numbers import log_shares, stack
from analytic._prior import Prior, quietly


@quietly
def bayes_factor(first: Prior, second: Prior, y: ArrayLike, **known: ArrayLike) -> Array:
    """p(y | first) / p(y | second). For its log, subtract the two `log_evidence`s."""
    for field, prior in {"first": first, "second": second}.items():
        if not isinstance(prior, Prior):
            raise InputError(
                field,
                f"must be a conjugate prior or a mixture, not {type(prior).__name__}. To compare "
                "models or cases, use validation.choose_model([first, second])",
            )
    if first._likelihood._is_discrete != second._likelihood._is_discrete:
        raise InputError("second", "must be discrete if first is; a probability is not a density")
    log_factor = first.log_evidence(y, **known) - second.log_evidence(y, **known)
    if np.isnan(log_factor).any():
        raise InputError("y", "is impossible under both priors")
    return np.exp(log_factor)


@quietly
def model_probabilities(
    log_evidences: Iterable[ArrayLike], weights: ArrayLike | None = None
) -> Array:
    """Each model's posterior probability, along the last axis, from its log evidence.

    The models may be of any families, as long as each gives the probability of the same data.
    `weights` are their relative prior probabilities, equal by default.
    """
    each = [_inputs.numbers("log_evidences", value) for value in log_evidences]
    if not each:
        raise InputError("log_evidences", "must have a value for each of one or more models")
    _inputs.common_shape({f"log_evidences[{k}]": value.shape for k, value in enumerate(each)})
    logs = stack(each)
    _inputs.require("log_evidences", logs, logs < np.inf, "must be finite, or −inf")
    shares, total = log_shares(logs + read_log_weights(weights, len(each)))
    if np.isneginf(total).any():
        raise InputError("log_evidences", "show that the data are impossible under every model")
    return np.exp(shares)
