"""The density check of a user's model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from analytic import InputError
from validation._checks import density
from validation._checks.chart import flatten, join, size, where
from validation._core.arrays import Array, Named
from validation._core.results import Result, Verdict
from validation._models.change import Change
from validation._models.diagnosis import diagnose
from validation._models.probe import Probe
from validation._models.pymc.mapping import Reading
from validation._models.space import NotApplicable, Space
from validation._references import priors, rounding
from validation._references.case import Case
from validation._references.groups import Groups

# This far below the peak, a density that is worked out without logs has underflowed.
_UNDERFLOW = 600
_WHOLE_LINE = np.sinh(np.linspace(-40, 40, 161))[:, None]


@dataclass(frozen=True)
class Identity:
    result: Result
    constant: float = 0.0  # that was accepted
    prior_potentials: tuple[str, ...] = ()
    understood: int = 0  # of a failure: how much of the model the diagnosis explains


@np.errstate(all="ignore")
def check_identity(
    reading: Reading, groups: Groups, accept_constant: bool, rng: np.random.Generator
) -> Identity:
    """Raises `NotApplicable` if a right model need not obey the identity."""
    change = Change(Space(replace(reading.block, widen=True).build()), groups, reading.free)
    _require_a_chart(reading, change)
    typical, near, far = groups.points(rng)
    wanted, spread = join([typical, near, far]), change.space.spread(rng)
    starts = np.vstack([spread, _WHOLE_LINE]) if change.dimension == 1 else spread
    rows, found = change.rows(wanted, _units(typical, wanted), starts)
    exact = groups.log_joint(wanted)
    lost = (
        ~found
        & groups.is_resolved(wanted)
        & (exact > np.nanmedian(exact[: size(typical)]) - _UNDERFLOW * len(groups.cases))
    )
    lost[size(typical) + size(near) :] &= change.is_direct
    if lost.any():
        return Identity(_unreached(change, wanted, lost))
    # A map such as x² shows its other branch in the mirror.
    mirrored = rows[: 0 if change.is_direct else size(typical)]
    probe = _probe(change, np.vstack([rows, spread, -mirrored]), size(typical))

    probe = _with_short_data(probe)
    residual, slack = probe.residual, probe.slack
    constant = density.offset(residual, slack)
    result = density.judge(density.Residuals(_shown(probe.point), residual, slack))
    diagnosis = diagnose(probe) if result.verdict is Verdict.FAIL else None
    if constant and accept_constant:
        widened = slack + slack.min()
        result = density.judge(density.Residuals(probe.point, residual - constant, widened))
        caveat = f"Its log evidence is off by {constant:+.6g}, which was accepted."
        result = _with(result, f"{caveat} {diagnosis.text if diagnosis else ''}".strip())
    elif diagnosis:
        advice = "If only the posterior matters, pass accept_constant=True (--accept-constant)."
        result = _with(result, diagnosis.text, advice if constant else "")
        result = result.model_copy(update={"cause": diagnosis.cause})
    if result:
        result = _as_written(reading, probe, size(typical), result)
    accepted = (constant or 0.0) * accept_constant
    return Identity(
        result, accepted, probe.prior_potentials(), diagnosis.strength if diagnosis else 0
    )


def _with(result: Result, *lines: str) -> Result:
    return result.model_copy(update={"message": "\n".join(filter(None, [result.message, *lines]))})


def _require_a_chart(reading: Reading, change: Change) -> None:
    if any(priors.spikes(case.prior) for case in change.groups.cases):
        raise NotApplicable("the case has a point mass")
    for rv in reading.block.free_behind(*reading.block.outputs.values()):
        if rv.dtype != "float64":
            kind = "discrete" if "int" in rv.dtype else f"in {rv.dtype}"
            raise NotApplicable(f"a parameter depends on {rv.name}, which is {kind}")
    if change.space.size != change.dimension:
        names = ", ".join(change.space.shapes)
        raise NotApplicable(
            f"the model has {change.space.size} free dimensions ({names}), and the case "
            f"{change.dimension}. If the rest are not part of the case, fix them with `given`"
        )


def _units(typical: Named, wanted: Named) -> Named:
    """The posterior's spread, and more for a point that lies far from it."""
    quantiles = {name: np.quantile(v, [0.16, 0.5, 0.84], axis=0) for name, v in typical.items()}
    return {n: high - low + np.abs(wanted[n] - mid) for n, (low, mid, high) in quantiles.items()}


def _shown(point: Named) -> Named:
    return {name: v[:, 0] if v.shape[1] == 1 else v for name, v in point.items()}


def _unreached(change: Change, wanted: Named, lost: Array) -> Result:
    if not change.is_direct and change.dimension == 1:
        # On a line, the ends of the range show whether the search failed, or the model.
        line = np.vstack([_WHOLE_LINE, _WHOLE_LINE**17])
        reach, first = flatten(change.point(line))[:, 0], flatten(wanted)[:, 0]
        lost = lost & ((first < np.nanmin(reach)) | (first > np.nanmax(reach)))
    if not lost.any() or not (change.is_direct or change.dimension == 1):
        raise NotApplicable("the map to the parameters could not be inverted")
    place = where(_shown(wanted), int(lost.argmax()))
    cause = f"its prior rules out {place}"
    result = density.failed(f"The model's posterior differs from the exact one: {cause}.")
    return result.model_copy(update={"cause": f"The{cause.removeprefix('its')}."})


def _probe(change: Change, rows: Array, typical: int) -> Probe:
    groups, point = change.groups, change.point(rows)
    signs, log_jacobian = change.log_jacobian(rows)
    model, exact = change.space.log_density(rows), groups.log_joint(point)
    resolved = groups.is_resolved(point)
    slack = groups.slack(point)
    if not change.is_direct:
        slack = slack + sum(rounding.derived(case, own) for case, own in groups.each(point))
        counted = resolved & np.isfinite(model) & (slack < density.TOLERANCE)
        if len(set(signs[counted & ~np.isnan(signs)])) > 1:
            raise NotApplicable("several values of the model's variables give the same parameters")
    negligible = exact < np.nanmax(exact[:typical]) - _UNDERFLOW
    slack = np.where(negligible, np.where(model > -np.inf, np.maximum(slack, 1), np.inf), slack)
    # Outside the support the exact density is nothing, and the model's must be too.
    slack = np.where(np.isneginf(exact), 1e-7, slack)
    usable = resolved & np.isfinite(log_jacobian) & ~np.isnan(slack)
    return Probe(change, rows, point, log_jacobian, model, np.where(usable, slack, np.inf))


def _with_short_data(probe: Probe) -> Probe:
    """Against the case's data in 32 bits, if that is how the model holds them."""
    error = abs(probe.residual[probe.slack.argmin()])
    if not error < density.TOLERANCE or density.offset(probe.residual, probe.slack) == 0:
        return probe
    keys = list(probe.groups.cases[0].data)
    for short in [keys, *([key] for key in keys)]:
        with suppress(InputError):
            groups = probe.groups.with_data(partial(_in_32_bits, short))
            other = replace(probe, change=replace(probe.change, groups=groups))
            if density.offset(other.residual, other.slack) == 0:
                return other
    return probe


def _in_32_bits(keys: list[str], case: Case) -> Named:
    return {key: case.data[key].astype(np.float32) for key in keys}


def _as_written(reading: Reading, probe: Probe, typical: int, result: Result) -> Result:
    """The model is right in 64 bits. The arithmetic that PyMC really does must not spoil it."""
    written = Space(reading.block.build())
    if not written.target.was_narrow:
        return result
    usable = np.isfinite(probe.slack) & np.isfinite(probe.log_joint)
    usable[typical:] &= not usable[:typical].any()
    error = np.abs(written.log_density(probe.rows[usable]) - probe.log_joint[usable])
    if np.median(error) <= density.TOLERANCE:
        return result
    cause = (
        "PyMC holds small literals in 8 or 32 bits, where these overflow or lose their digits. "
        "Pass them as float64, as in np.float64(100)."
    )
    start = f"The model is right on paper, but its log density is off by {np.median(error):.3g}."
    return density.failed(f"{start}\n{cause}").model_copy(update={"cause": cause})
