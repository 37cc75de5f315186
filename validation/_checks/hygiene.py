"""Find draws that cannot be right at any length, and how they were rounded."""

import numpy as np

from validation._checks.summaries import on_point_masses
from validation._core.arrays import Array, Named
from validation._core.contracts import Posterior
from validation._core.support import FLOAT64, SIMPLEX, Precision
from validation._core.verdicts import Reading

_SIX_DIGITS = 5.1e-6
_HALF_A_SIXTH_DIGIT = 5e-7
# A correct chain that repeats 95% of its draws does not stay put this long (0.95^500 < 1e-11).
_STUCK_FROM = 500
# Resampling copies many draws. A few piles, as clipping leaves, are an error and excuse nothing.
_PILES = 10


def as_drawn(draws: Named, posterior: Posterior) -> tuple[Named, Precision]:
    """Put the draws back on any point mass, and say how they were rounded."""
    return _snapped(draws, posterior), _precision(draws, posterior)


@np.errstate(all="ignore")
def _precision(draws: Named, posterior: Posterior) -> Precision:
    """The values must tell, since a file forgets their type."""
    values = np.concatenate([each.ravel() for each in draws.values()])
    relative, absolute = FLOAT64
    if np.all(values.astype(np.float32) == values):
        relative, absolute = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)
    if all(float(f"{value:.6g}") == value for value in values):
        relative = _HALF_A_SIXTH_DIGIT
    if np.all(values.round(6) == values):
        absolute = _HALF_A_SIXTH_DIGIT
    for name, parameter in posterior.parameters.items():
        # A share that was found as what the others leave is 0 once it is below their last digit.
        if parameter.support == SIMPLEX and not draws[name].all():
            absolute = max(absolute, relative)
    return Precision(relative, absolute)


def _snapped(draws: Named, posterior: Posterior) -> Named:
    """Put draws back on the point mass that they were rounded from, if there is one."""
    for place in filter(None, (part.place for part in posterior.components)):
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


def find_impossible(draws: Named, posterior: Posterior) -> Reading | None:
    for name, parameter in posterior.parameters.items():
        if (broken := ~np.isfinite(draws[name])).any():
            return _impossible(broken, f"of {name} are NaN or infinite")
        if (broken := ~parameter.support.contains(draws[name])).any():
            return _impossible(broken, f"of {name} are outside its support")
    has_no_density = all(part.place for part in posterior.components)
    if has_no_density and (broken := ~on_point_masses(posterior, draws).any(0)).any():
        return _impossible(broken, "lie on none of the point masses")
    return None


def _impossible(broken: Array, problem: str) -> Reading:
    broken = broken.reshape(*broken.shape[:2], -1).any(-1)
    return Reading(0.0, finding=f"{broken.sum():,} of {broken.size:,} draws {problem}.")


def find_stuck(coordinates: Named, levels: Named, resting: Array) -> Reading | None:
    """A chain that is `resting` on point masses may be right to stay; their weights decide."""
    for label, values in coordinates.items():
        for chain in np.flatnonzero((np.ptp(values, axis=1) == 0) & ~resting):
            finding = f"Chain {chain} is stuck: {label} is {values[chain, 0]:.6g} throughout."
            if np.ptp(levels[label][chain]) > 0.5:
                reason = f"Most of the posterior of {label} rounds to one number, so draws cannot"
                return Reading(shortfall=f"{reason} show its shape. Use a milder prior.")
            if values.shape[1] >= _STUCK_FROM:
                return Reading(0.0, finding=finding)
            return Reading(shortfall=f"{finding} Run it for longer, or with smaller steps.")
    return None


def find_repeated_chain(coordinates: Named) -> Reading | None:
    # Chains that hardly leave a point mass can agree by chance.
    chains = [c for c in next(iter(coordinates.values())) if np.count_nonzero(np.diff(c)) > 10]
    if len({chain.tobytes() for chain in chains}) < len(chains):
        return Reading(shortfall="Some chains are copies of others. Give each its own seed.")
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
