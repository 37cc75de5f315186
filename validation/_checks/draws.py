"""Read the draws that a user hands over, and find those that cannot be right at any length."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from analytic import InputError, Prior
from validation import _exact
from validation._checks.verdicts import Reading
from validation._exact import Array, Named

# Wide enough for draws that were saved with six digits.
_SIMPLEX_SLACK = 1e-4
# A correct chain that repeats 95% of its draws does not stay put this long (0.95^500 < 1e-11).
_STUCK_FROM = 500


def read_draws(draws: Any, posterior: Prior) -> tuple[Named, float]:
    """Arrays of chains × draws × shape, and the relative rounding of their number type."""
    source = getattr(draws, "posterior", draws)
    if not isinstance(source, Mapping):
        raise InputError("draws", "must map each parameter to an array, or be an ArviZ object")
    arrays, epsilon = {}, float(np.finfo(float).eps)
    for name, parameter in _exact.parameters(posterior).items():
        if name not in source:
            raise InputError(name, f"is not among the draws ({', '.join(map(str, source))})")
        given = source[name]
        if {"chain", "draw"} <= set(getattr(given, "dims", ())):
            given = given.transpose("chain", "draw", ...)
        values = _exact.numbers(name, given)
        if np.asarray(given).dtype == np.float32:
            epsilon = float(np.finfo(np.float32).eps)
        arrays[name] = values[None] if values.ndim == 1 + len(parameter.shape) else values
        if arrays[name].ndim < 2 or arrays[name].shape[2:] != parameter.shape or not values.size:
            expected = ", ".join(["chains", "draws", *map(str, parameter.shape)])
            raise InputError(name, f"has shape {values.shape}; expected ({expected})")
    return arrays, epsilon


def find_impossible(draws: Named, posterior: Prior) -> Reading | None:
    for name, parameter in _exact.parameters(posterior).items():
        values = draws[name].reshape(*draws[name].shape[:2], -1)
        for broken, problem in [
            (~np.isfinite(values).all(-1), "NaN or infinite"),
            (~_in_support(values, parameter.support), "outside its support"),
        ]:
            if broken.any():
                share = f"{broken.sum():,} of {broken.size:,}"
                return Reading(0.0, finding=f"{share} draws of {name} are {problem}.")
    return None


def find_stuck(coordinates: Named, levels: Named) -> Reading | None:
    for label, values in coordinates.items():
        for chain in np.flatnonzero(np.ptp(values, axis=1) == 0):
            finding = f"Chain {chain} is stuck: {label} is {values[chain, 0]:.6g} throughout."
            if np.ptp(levels[label][chain]) > 0.5:
                reason = f"Most of the posterior of {label} rounds to one number, so draws cannot"
                return Reading(1.0, shortfall=f"{reason} show its shape. Use a milder prior.")
            if values.shape[1] >= _STUCK_FROM:
                return Reading(0.0, finding=finding)
            return Reading(1.0, shortfall=f"{finding} Run it for longer, or with smaller steps.")
    return None


def find_repeated_chain(coordinates: Named) -> Reading | None:
    chains = next(iter(coordinates.values()))
    if len({chain.tobytes() for chain in chains}) < len(chains):
        return Reading(1.0, shortfall="Some chains are copies of others. Give each its own seed.")
    return None


def _in_support(values: Array, support: str) -> Array:
    inside = ((values >= 0) | (support == "real")).all(-1)
    if support in ("unit", "simplex"):
        inside &= (values <= 1).all(-1)
    if support == "simplex":
        with np.errstate(invalid="ignore"):
            inside &= np.abs(values.sum(-1) - 1) <= _SIMPLEX_SLACK
    return inside
