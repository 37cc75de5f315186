"""Read the draws that a user hands over, and find those that cannot be right at any length."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from analytic import InputError, Prior
from validation import _exact
from validation._checks.sides import FLOAT64, Precision, on_a_spike
from validation._checks.verdicts import Reading
from validation._exact import Array, Named
from validation._expressions import evaluate

_FUNCTIONS = np.exp, np.log, np.sqrt, expit
# Wide enough for draws that were saved with six digits.
_SUPPORT_SLACK = 1e-4
_SIX_DIGITS = 5.1e-6
_HALF_A_SIXTH_DIGIT = 5e-7
# A correct chain that repeats 95% of its draws does not stay put this long (0.95^500 < 1e-11).
_STUCK_FROM = 500
# Resampling copies many draws. A few piles, as clipping leaves, are an error and excuse nothing.
_PILES = 10


class Arrays(Mapping[str, Array]):
    """Draws as plain arrays, with any labelled chain and draw axes first."""

    def __init__(self, source: Mapping[str, Any]) -> None:
        self._source = source

    def __getitem__(self, name: str) -> Array:
        given = self._source[name]
        if "sample" in getattr(given, "dims", ()):  # as ArviZ's extract() stacks them
            apart = given.unstack("sample")
            given = apart if apart.size == given.size else given.transpose("sample", ...)
        if {"chain", "draw"} <= set(getattr(given, "dims", ())):
            given = given.transpose("chain", "draw", ...)
        return _exact.numbers(name, given)

    def __contains__(self, name: object) -> bool:
        return name in set(self._source)

    def __iter__(self) -> Iterator[str]:
        return iter(self._source)

    def __len__(self) -> int:
        return len(self._source)


@np.errstate(all="ignore")
def select(
    source: Mapping[str, Any],
    shapes: Mapping[str, tuple[int, ...]],
    pieces: Mapping[str, list[str]] | None = None,
) -> Named:
    """Arrays of chains × draws × shape."""
    arrays = {}
    for name, shape in shapes.items():
        parts = [
            np.asarray(evaluate(piece, Arrays(source), _FUNCTIONS, "the draws", drawn=True))
            for piece in (pieces[name] if pieces else [name])
        ]
        values = _joined(name, parts, shape) if parts[1:] else parts[0]
        if values.ndim == 3 and values.shape[2] == 1 and not shape:
            values = values[..., 0]
        arrays[name] = values[None] if values.ndim == 1 + len(shape) else values
        if arrays[name].ndim < 2 or arrays[name].shape[2:] != shape or not values.size:
            expected = ", ".join(["chains", "draws", *map(str, shape)])
            raise InputError(name, f"has shape {values.shape}; expected ({expected})")
    if len({values.shape[:2] for values in arrays.values()}) > 1:
        sizes = ", ".join(f"{name} has {v.shape[0]} × {v.shape[1]}" for name, v in arrays.items())
        raise InputError("draws", f"must have as many of each parameter; {sizes}")
    return arrays


def _joined(name: str, parts: list[Array], shape: tuple[int, ...]) -> Array:
    parts = [np.atleast_2d(part) for part in parts]
    if len({part.shape[:2] for part in parts}) > 1:
        raise InputError(
            name, f"is made of unequal parts: {', '.join(str(p.shape) for p in parts)}"
        )
    flat = np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], -1)
    return flat.reshape(flat.shape[:2] + shape) if flat.shape[2] == np.prod(shape) else flat


def as_drawn(draws: Named, posterior: Prior) -> tuple[Named, Precision]:
    """The draws, back on any point mass, and how they were rounded."""
    return _snapped(draws, posterior), _precision(draws, posterior)


@np.errstate(all="ignore")
def _precision(draws: Named, posterior: Prior) -> Precision:
    """Judged by the values, since a file forgets their type."""
    values = np.concatenate([each.ravel() for each in draws.values()])
    relative, absolute = FLOAT64
    if np.all(values.astype(np.float32) == values):
        relative, absolute = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)
    if all(float(f"{value:.6g}") == value for value in values):
        relative = _HALF_A_SIXTH_DIGIT
    if np.all(values.round(6) == values):
        absolute = _HALF_A_SIXTH_DIGIT
    for name, parameter in _exact.parameters(posterior).items():
        # A share that was found as what the others leave is 0 once it is below their last digit.
        if parameter.support == "simplex" and not draws[name].all():
            absolute = max(absolute, relative)
    return Precision(relative, absolute)


def _snapped(draws: Named, posterior: Prior) -> Named:
    """Put draws back on the point mass that they were rounded from, if there is one."""
    for _, spike in _exact.spikes(posterior):
        place = spike.mean()
        for name, values in draws.items():
            # Rounding moves all of a point's draws alike, so a lone one that is near is the slab's.
            flat = values.reshape(-1, *values.shape[2:])
            near = np.isclose(flat, place[name], _SIX_DIGITS, 0).reshape(len(flat), -1).all(1)
            found, counts = np.unique(flat[near], axis=0, return_counts=True)
            if counts.max(initial=0) > max(1, near.sum() / 2) and not (found == place[name]).any():
                same = (flat == found[counts.argmax()]).reshape(len(flat), -1).all(1)
                flat = np.where(same.reshape(-1, *[1] * (flat.ndim - 1)), place[name], flat)
                draws = draws | {name: flat.reshape(values.shape)}
    return draws


def find_impossible(draws: Named, posterior: Prior) -> Reading | None:
    for name, parameter in _exact.parameters(posterior).items():
        values = draws[name].reshape(*draws[name].shape[:2], -1)
        if (broken := ~np.isfinite(values).all(-1)).any():
            return _impossible(broken, f"of {name} are NaN or infinite")
        if (broken := ~_in_support(draws[name], parameter.support)).any():
            return _impossible(broken, f"of {name} are outside its support")
    if not _exact.slabs(posterior) and (broken := ~on_a_spike(posterior, draws)).any():
        return _impossible(broken, "lie on none of the point masses")
    return None


def _impossible(broken: Array, problem: str) -> Reading:
    return Reading(0.0, finding=f"{broken.sum():,} of {broken.size:,} draws {problem}.")


def find_stuck(coordinates: Named, levels: Named, resting: Array) -> Reading | None:
    """A chain that is `resting` on point masses may be right to stay; their weights decide."""
    for label, values in coordinates.items():
        for chain in np.flatnonzero((np.ptp(values, axis=1) == 0) & ~resting):
            finding = f"Chain {chain} is stuck: {label} is {values[chain, 0]:.6g} throughout."
            if np.ptp(levels[label][chain]) > 0.5:
                reason = f"Most of the posterior of {label} rounds to one number, so draws cannot"
                return Reading(1.0, shortfall=f"{reason} show its shape. Use a milder prior.")
            if values.shape[1] >= _STUCK_FROM:
                return Reading(0.0, finding=finding)
            return Reading(1.0, shortfall=f"{finding} Run it for longer, or with smaller steps.")
    return None


def find_repeated_chain(coordinates: Named) -> Reading | None:
    # Chains that hardly leave a point mass can agree by chance.
    chains = [c for c in next(iter(coordinates.values())) if np.count_nonzero(np.diff(c)) > 10]
    if len({chain.tobytes() for chain in chains}) < len(chains):
        return Reading(1.0, shortfall="Some chains are copies of others. Give each its own seed.")
    return None


def size_after_resampling(coordinates: Named, levels: Named) -> float:
    """The effective size, if draws come again far from where they first stood; else infinite.

    Resampling leaves such copies, and no autocorrelation shows them.
    """
    rows = np.stack([values.ravel() for values in coordinates.values()], -1)
    _, which, copies = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    # Equal draws are no copies where much of the posterior rounds to them, or lies on them.
    spreads = np.zeros(len(copies))
    for u in levels.values():
        centres = np.bincount(which, u.ravel()) / copies
        np.maximum.at(spreads, which, np.abs(u.ravel() - centres[which]))
    no_copy = spreads * len(rows) > 0.1
    no_copy[np.argsort(np.where(no_copy, 0, -copies))[:_PILES]] = True
    which = np.where(no_copy[which], len(rows) + np.arange(len(rows)), which)
    runs = np.diff(np.flatnonzero(np.diff(which, prepend=-1, append=-1)))
    everywhere, in_a_row = (float(np.sum(each**2.0)) for each in (np.bincount(which), runs))
    return len(rows) ** 2 / everywhere if everywhere > 1.2 * in_a_row else np.inf


def _in_support(values: Array, support: str) -> Array:
    if support == "covariance":
        return _exact.is_covariance(values, -_SUPPORT_SLACK)
    values = values.reshape(*values.shape[:2], -1)
    inside = ((values >= 0) | (support == "real")).all(-1)
    if support in ("unit", "simplex"):
        inside &= (values <= 1).all(-1)
    if support == "simplex":
        with np.errstate(invalid="ignore"):
            inside &= np.abs(values.sum(-1) - 1) <= _SUPPORT_SLACK * values.shape[-1]
    return inside
