"""The density check: a model's log density is the reference's log joint at every θ.

The model's is taken where samplers take it: in unconstrained space, with the Jacobian on.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from validation._checks.probing import TOLERANCE, Probe, probe, with_the_models_noise
from validation._core.arrays import Array, count, describe_point, flatten, take
from validation._core.contracts import Model, Reference
from validation._core.verdicts import Reading
from validation._core.wording import digits_between

FEWEST_SHARP_POINTS = 9
_LIKE_ROUNDING = 0.01  # A difference of up to this many nats may come of copying a printout.
_LITERALS = (
    "PyMC holds small literals in 8 or 32 bits, where these overflow or lose their digits. "
    "Pass them as float64, as in np.float64(100)."
)


class Diagnosis(NamedTuple):
    text: str = ""
    cause: str | None = None  # It is set only if it accounts for the whole difference.
    strength: int = 0  # This ranks how much of the model it explains.


@dataclass(frozen=True)
class DensityCheck:
    reading: Reading
    probe: Probe | None = None
    strength: int = 0  # This ranks how much of a failure the diagnosis explains.
    accepted: float = 0.0  # The log evidence is off by this constant, which was let pass.


@np.errstate(all="ignore")
def check_density(
    model: Model,
    reference: Reference,
    rng: np.random.Generator,
    accept_constant: bool = False,
    diagnose: Callable[[Probe], Diagnosis] | None = None,
    tolerance: float = 0.0,
) -> DensityCheck:
    """Raises `NotApplicable` if even a right model need not have the reference's density."""
    found, truth = probe(model, reference, rng), reference.adjective
    ruled_out = found.ruled_out
    if count(ruled_out) and model.holds_32_bit_numbers:  # An edge may have moved past a point.
        ruled_out = take(ruled_out, np.isfinite(reference.error_in_32_bits(ruled_out)))
    if count(ruled_out):
        cause = f"prior rules out {describe_point(ruled_out, 0)}."
        finding = f"The model's posterior differs from the {truth} one: its {cause}"
        return DensityCheck(failed(finding, f"The {cause}"), found)

    if model.holds_32_bit_numbers and offset(found.residual, found.slack) != 0:
        found = replace(found, slack=found.slack + reference.error_in_32_bits(found.point))
    in_the_bulk = offset(found.residual[: found.typical], found.slack[: found.typical])
    if in_the_bulk is not None and offset(found.residual, found.slack) != 0:
        found = with_the_models_noise(found, in_the_bulk)
    constant = offset(found.residual, found.slack)
    if constant == 0 or not np.isfinite(found.slack).any():
        return DensityCheck(_agreement(found, found.slack), found)

    diagnosis = diagnose(found) if diagnose else Diagnosis()
    tolerated = offset(found.residual, found.slack + tolerance * _growth(found))
    may_be_offset = accept_constant or reference.log_evidence is None
    if tolerated is None or (tolerated and not may_be_offset):
        if constant and abs(constant) <= found.slack.min():
            constant = None  # It is rounding, so the fault lies at single points.
        advice = _advice(found, constant, tolerance)
        lines = [_disagreement(found, constant), diagnosis.text, advice]
        reading = failed("\n".join(filter(None, lines)), diagnosis.cause)
        return DensityCheck(reading, found, diagnosis.strength)

    reading, caveats = _agreement(found, found.slack + found.slack.min(), tolerance), []
    if not (constant and tolerated):
        largest = _largest_in_the_bulk(found, tolerated)
        caveats.append(f"It differs by up to {largest:.2g} nats, which is within the tolerance.")
    if tolerated and reference.log_evidence is not None:
        caveats.append(f"Its log evidence is off by {tolerated:+.6g}, which was accepted.")
    assurance = f"{reading.assurance}\n{' '.join([*caveats, diagnosis.text])}".strip()
    return DensityCheck(replace(reading, assurance=assurance), found, diagnosis.strength, tolerated)


def _growth(found: Probe) -> Array:
    """A rounded number matters more in the tails, by as much as the density has dropped there."""
    heights = found.expected + found.log_jacobian
    if not (bulk := heights[: found.typical][np.isfinite(heights[: found.typical])]).size:
        return np.ones(len(heights))
    return 1 + np.where(np.isfinite(heights), np.maximum(0, bulk.min() - heights), 0)


def _largest_in_the_bulk(found: Probe, constant: float = 0.0) -> float:
    usable = np.isfinite(found.slack[: found.typical])
    return float(np.abs(found.residual[: found.typical] - constant)[usable].max(initial=0))


def _advice(found: Probe, constant: float | None, tolerance: float) -> str:
    if constant and abs(constant) > _LIKE_ROUNDING:
        return "If only the posterior matters, pass accept_constant=True (--accept-constant)."
    if tolerance < _LIKE_ROUNDING:
        for enough in _LIKE_ROUNDING * 10.0 ** np.arange(-3, 1):
            if offset(found.residual, found.slack + enough * _growth(found)) == 0:
                return f"If its numbers were rounded, pass tolerance={enough:g} (--tolerance)."
    return ""


def offset(residual: Array, slack: Array) -> float | None:
    """The residual if it is constant, 0 if rounding explains it, and None if it varies."""
    usable = np.isfinite(slack)
    if not usable.any() or not np.isfinite(residual[usable]).all():
        return None
    if np.all(np.abs(residual[usable]) <= slack[usable]):
        return 0.0
    return float(residual[slack.argmin()]) if _drift(residual, slack).max() <= 0 else None


def failed(finding: str, cause: str | None = None) -> Reading:
    return Reading(0.0, finding=finding, fault="model", details={"cause": cause})


def passed(assurance: str, resolution: float, tolerance: float = 0.0) -> Reading:
    """The reading of a model that agrees to within `resolution` nats, which may be too coarse."""
    if resolution <= TOLERANCE:
        assurance += (
            f" An error of {resolution + tolerance:.{1 + bool(tolerance)}g} nats would have failed."
        )
        return Reading(sharp=True, assurance=assurance, would_catch=resolution + tolerance)
    size = f"an error of {resolution:.2g} nats" if np.isfinite(resolution) else "any error"
    advice = "Check the model on smaller numbers."
    return Reading(shortfall=f"At these magnitudes rounding could hide {size}. {advice}")


def as_it_runs(
    model: Model, x: Array, heights: Array, resolution: float, tolerance: float
) -> tuple[Reading | None, float]:
    """A failure if the model's own bits spoil its density; and the resolution that they leave."""
    if not len(x) or (as_run := model.log_density_as_run(x)) is None:
        return None, resolution
    error = float(np.median(np.abs(as_run - heights)))
    if not error <= max(TOLERANCE, resolution, tolerance):
        start = f"The model is right on paper, but its log density is off by {error:.3g}."
        return failed(f"{start}\n{_LITERALS}", _LITERALS), resolution
    return None, max(resolution, min(resolution + error, TOLERANCE))


def _drift(residual: Array, slack: Array) -> Array:
    """By how much more than rounding each point differs from the sharpest one."""
    beyond = np.abs(residual - residual[slack.argmin()]) - slack - slack.min()
    return np.where(np.isfinite(slack), beyond, -np.inf)


def _agreement(found: Probe, slack: Array, tolerance: float = 0.0) -> Reading:
    resolution = float(np.median(slack[: found.typical]))
    if resolution > TOLERANCE:
        # The typical draws may have rounded onto the boundary, where nothing can be compared.
        within_support = np.where(np.isfinite(found.expected), slack, np.inf)
        resolution = float(np.sort(within_support)[FEWEST_SHARP_POINTS - 1])
    usable = np.isfinite(slack) & np.isfinite(found.log_density)
    usable[found.typical :] &= not usable[: found.typical].any()
    x, heights = found.x[usable], found.log_density[usable]
    broken, resolution = as_it_runs(found.model, x, heights, resolution, tolerance)
    if broken:
        return broken
    points = np.isfinite(slack).sum()
    truth = found.reference.adjective
    verb = "is near" if tolerance else "is"
    assurance = f"The model's density {verb} the {truth} one at {points} points."
    return passed(assurance, resolution, tolerance)


def _disagreement(found: Probe, constant: float | None) -> str:
    if constant:
        return (
            "The model's posterior is right, but its evidence is not: the log density is "
            f"{abs(constant):.6g} too {'high' if constant > 0 else 'low'} everywhere."
        )
    start = f"The model's posterior differs from the {found.reference.adjective} one:"
    residual, slack = found.residual, found.slack
    broken = np.isfinite(slack) & ~np.isfinite(residual)
    # A point within the support is preferred, and then one within the posterior's bulk.
    inside = np.where(np.isfinite(found.expected) & ~broken, slack, np.inf)
    drift, no_mass = _drift(residual, inside), broken & np.isfinite(found.expected)
    if no_mass.any() or not drift.max() > 0:
        index = int((no_mass if no_mass.any() else broken).argmax())
        problems = {np.inf: "mass where there should be none", -np.inf: "no mass"}
        problem = problems.get(residual[index], "a NaN density")
        return f"{start} it has {problem} at {describe_point(found.point, index)}."
    within = drift[: found.typical]
    first, second = int(inside.argmin()), int((within if within.max() > 0 else drift).argmax())
    residual = np.where(np.abs(residual) <= slack, 0.0, residual)
    digits = digits_between(residual[first], residual[second], 4)
    rows = flatten(found.point)
    places = digits_between(rows[first], rows[second], 4)
    one, other = (
        f"by {residual[k]:+.{digits}g} at {describe_point(found.point, k, places)}"
        for k in (first, second)
    )
    return f"{start} its log density is off {one}, and {other}."
