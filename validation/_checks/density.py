"""The density check: a model's log density is the reference's log joint at every θ.

The model's is taken where samplers take it: in unconstrained space, with the Jacobian on.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from validation._checks.probing import TOLERANCE, Probe, probe
from validation._core.arrays import Array, count, describe_point, take
from validation._core.contracts import Model, Reference
from validation._core.verdicts import Reading

_FEWEST_SHARP_POINTS = 9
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
    constant = offset(found.residual, found.slack)
    if constant == 0 or not np.isfinite(found.slack).any():
        return DensityCheck(_agreement(found, found.slack), found)

    diagnosis = diagnose(found) if diagnose else Diagnosis()
    if constant and (accept_constant or reference.log_evidence is None):
        reading = _agreement(found, found.slack + found.slack.min())
        caveat = f"Its log evidence is off by {constant:+.6g}, which was accepted."
        assurance = f"{reading.assurance}\n{caveat} {diagnosis.text}".strip()
        return DensityCheck(
            replace(reading, assurance=assurance), found, diagnosis.strength, constant
        )
    lines = [_disagreement(found, constant), diagnosis.text]
    if constant:
        lines.append(
            "If only the posterior matters, pass accept_constant=True (--accept-constant)."
        )
    return DensityCheck(
        failed("\n".join(filter(None, lines)), diagnosis.cause), found, diagnosis.strength
    )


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


def passed(assurance: str, resolution: float) -> Reading:
    """The reading of a model that agrees to within `resolution` nats, which may be too coarse."""
    if resolution <= TOLERANCE:
        assurance += f" An error of {resolution:.1g} nats would have failed."
        return Reading(sharp=True, assurance=assurance, would_catch=resolution)
    size = f"an error of {resolution:.2g} nats" if np.isfinite(resolution) else "any error"
    advice = "Check the model on smaller numbers."
    return Reading(shortfall=f"At these magnitudes rounding could hide {size}. {advice}")


def _drift(residual: Array, slack: Array) -> Array:
    """By how much more than rounding each point differs from the sharpest one."""
    beyond = np.abs(residual - residual[slack.argmin()]) - slack - slack.min()
    return np.where(np.isfinite(slack), beyond, -np.inf)


def _agreement(found: Probe, slack: Array) -> Reading:
    resolution = float(np.median(slack[: found.typical]))
    if resolution > TOLERANCE:
        # The typical draws may have rounded onto the boundary, where nothing can be compared.
        within_support = np.where(np.isfinite(found.expected), slack, np.inf)
        resolution = float(np.sort(within_support)[_FEWEST_SHARP_POINTS - 1])
    usable = np.isfinite(slack) & np.isfinite(found.log_density)
    usable[found.typical :] &= not usable[: found.typical].any()
    if usable.any() and (as_run := found.model.log_density_as_run(found.x[usable])) is not None:
        error = float(np.median(np.abs(as_run - found.log_density[usable])))
        if not error <= max(TOLERANCE, resolution):
            start = f"The model is right on paper, but its log density is off by {error:.3g}."
            return failed(f"{start}\n{_LITERALS}", _LITERALS)
        resolution = max(resolution, min(resolution + error, TOLERANCE))
    points = np.isfinite(slack).sum()
    truth = found.reference.adjective
    return passed(f"The model's density is the {truth} one at {points} points.", resolution)


def _disagreement(found: Probe, constant: float | None) -> str:
    if constant:
        return (
            "The model's posterior is right, but its evidence is not: the log density is "
            f"{abs(constant):.6g} too {'high' if constant > 0 else 'low'} everywhere."
        )
    start = f"The model's posterior differs from the {found.reference.adjective} one:"
    residual, slack = found.residual, found.slack
    if (broken := np.isfinite(slack) & ~np.isfinite(residual)).any():
        index = int(broken.argmax())
        problems = {np.inf: "mass where there should be none", -np.inf: "no mass"}
        problem = problems.get(residual[index], "a NaN density")
        return f"{start} it has {problem} at {describe_point(found.point, index)}."
    drift = _drift(residual, slack)
    # A point within the posterior is preferred, since the error matters most there.
    within = drift[: found.typical]
    first, second = int(slack.argmin()), int((within if within.max() > 0 else drift).argmax())
    residual = np.where(np.abs(residual) <= slack, 0.0, residual)
    return (
        f"{start} its log density is off by {residual[first]:+.4g} at "
        f"{describe_point(found.point, first)}, and by {residual[second]:+.4g} at "
        f"{describe_point(found.point, second)}."
    )
