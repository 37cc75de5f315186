"""Two models that agree on paper must also agree with the guards and the bits that they run with.

Each difference is weighed by the share of the posterior that it changes.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import expit

from validation._core.arrays import Array
from validation._core.contracts import NamedModel, NotApplicable
from validation._core.verdicts import Reading
from validation._density.examples import quote_point
from validation._density.outcomes import failed
from validation._density.residuals import Region, Residuals, compare_at
from validation._density.survey import Survey
from validation._numerics.bulk import Bulk, find_bulk, ordinary_points
from validation._numerics.chains import bulk_by_chains
from validation._numerics.rounding import RESOLUTION

_FAR_OFF = 1e-3  # Even this share matters if it lies elsewhere, since it may lie very far away.
# Rounding is mostly noise, which moves no mean by as much as it moves the density at one point.
_NOISE, _RUIN = 0.05, 0.5
_CENTRES, _NEIGHBOURS = 16, 40
_DEEP = 20  # No posterior has mass this many nats below its bulk.
_INSTEAD = "Write the likelihood in logs, as with logits=, or call numpyro.enable_x64()."

Density = Callable[[NamedModel, Array], Array | None]


@np.errstate(all="ignore")
def with_their_guards(survey: Survey, tolerance: float) -> Reading | None:
    """It gives None if neither the guards nor the bits make a difference to the posterior."""
    models, rng = survey.link.models, np.random.default_rng(0)
    if not any(model.guarded is not model or model.runs_in_32_bits for model in models):
        return None
    found = survey.found
    typical = found[found.is_compared & (found.region == found.region[survey.anchor])]
    is_sure = survey.knows_the_bulk or all(bulk.is_sound for bulk in survey.bulks)
    constant = _constant(survey, typical, _guarded)
    for side in (k for k, model in enumerate(models) if model.guarded is not model):
        for away, share in _other_bulks(survey, side, typical, rng):
            if share * _changed(survey, away, _guarded, constant) > max(_FAR_OFF, tolerance):
                where = quote_point(replace(survey, found=away), 0)
                return _guard_matters(survey, f"It puts {share:.1%} of the mass near {where}.")
    reading = _in_the_bulk(survey, typical, tolerance)
    if reading is None or is_sure:
        return reading
    # The points of a climb need not be typical, so chains have the last word.
    ordinary = ordinary_points(models[0], rng)
    bulk, has_mixed = bulk_by_chains(models[0], survey.bulks[0], ordinary, rng)
    reading = _in_the_bulk(survey, compare_at(survey.link, bulk.draws, 0, Region.BULK), tolerance)
    if reading is None or has_mixed or not reading.finding:
        return reading
    return Reading(shortfall=f"Short chains did not mix, so this is unsure. {reading.finding}")


def _in_the_bulk(survey: Survey, typical: Residuals, tolerance: float) -> Reading | None:
    bent, rounded = (
        _changed(survey, typical, density, _constant(survey, typical, density))
        for density in (_guarded, _rounded)
    )
    if bent > max(RESOLUTION, tolerance):
        return _guard_matters(survey, f"That changes about {bent:.0%} of the posterior.")
    if _NOISE < rounded <= _RUIN:
        rounded = _without_its_noise(survey, typical)
    if rounded <= max(_NOISE, tolerance):
        return None
    roles = [
        r for r, m in zip(survey.link.roles, survey.link.models, strict=True) if m.runs_in_32_bits
    ]
    cause = f"The 32 bits of {' and '.join(roles)} change {rounded:.0%} or more of the posterior."
    text = f"The densities agree in 64 bits. {cause} Call numpyro.enable_x64()."
    is_ruined = rounded > _RUIN or _spreads_out(survey, typical)
    return failed(text, cause, "lost-precision") if is_ruined else Reading(shortfall=text)


def _without_its_noise(survey: Survey, typical: Residuals) -> float:
    """An error that averages out within a tenth of an sd leaves the posterior where it is."""
    rng, every = np.random.default_rng(0), typical.x[:, 0]
    centres = rng.permutation(every)[:_CENTRES]
    groups = np.arange(len(centres)).repeat(_NEIGHBOURS)
    moves = np.subtract(*rng.choice(every, (2, len(groups)))) / np.sqrt(2) / 10
    near = compare_at(survey.link, centres[groups] + moves, 0, Region.BULK)
    kept = np.isfinite(near.log_jacobians).all(1)
    return _changed(survey, near[kept], _rounded, _constant(survey, near, _rounded), groups[kept])


def _spreads_out(survey: Survey, typical: Residuals) -> bool:
    """Whether rounding leaves one density as high as in its bulk, where the other is far lower."""
    ran = _as_run(survey, survey.found[survey.found.region < Region.FAR], _rounded)
    depths = np.median(_as_run(survey, typical, _rounded).heights, 0) - ran.heights
    return bool(((depths.min(1) < 1) & (depths.max(1) > _DEEP)).any())


def _guard_matters(survey: Survey, effect: str) -> Reading:
    pairs = zip(survey.link.roles, survey.link.models, strict=True)
    cause = " ".join(f"For {role}, {m.guarded.guards}." for role, m in pairs if m.guarded.guards)
    start = "The posteriors agree on paper, and differ as they are sampled."
    return failed(f"{start}\n{cause} {effect}\n{_INSTEAD}", cause, "guard-changes-posterior")


def _guarded(model: NamedModel, x: Array) -> Array | None:
    return None if model.guarded is model else model.guarded.log_density(x)


def _rounded(model: NamedModel, x: Array) -> Array | None:
    return model.guarded.log_density_as_run(x) if model.runs_in_32_bits else _guarded(model, x)


def _as_run(survey: Survey, found: Residuals, density: Density) -> Residuals:
    found = found[np.isfinite(found.log_jacobians).all(1)]
    for side, model in enumerate(survey.link.models):
        if len(found) and (heights := density(model, found.x[:, side])) is not None:
            found.heights[:, side] = heights
    return found


def _constant(survey: Survey, typical: Residuals, density: Density) -> float:
    gaps = _as_run(survey, typical, density).residual
    return float(np.median(gaps[np.isfinite(gaps)])) if np.isfinite(gaps).any() else 0.0


def _changed(
    survey: Survey, bulk: Residuals, density: Density, constant: float, groups: Array | None = None
) -> float:
    """The mean gap between the two densities, as a share of the larger. A group shares one gap."""
    ran = _as_run(survey, bulk, density)
    shared = np.nan_to_num(ran.heights - ran.log_jacobians, nan=-np.inf, neginf=-np.inf)
    gaps = shared[:, 0] - shared[:, 1] - constant
    if groups is not None and (finite := np.isfinite(gaps)).any():
        gaps[finite] = _beyond_the_noise(gaps[finite], groups[finite])
    gaps = np.abs(gaps)
    # A draw from a fitted normal may lie far below the others, and then counts for less.
    heights = np.where(ran.has_mass, ran.heights, -np.inf)
    depths = np.nan_to_num(np.median(heights, 0) - heights, nan=np.inf, posinf=np.inf).min(1)
    weights = np.exp(-depths.clip(0))
    shares = -np.expm1(-np.nan_to_num(gaps - np.nan_to_num(ran.slack, posinf=0), nan=0).clip(0))
    return float(weights @ shares / weights.sum()) if weights.any() else 0.0


def _beyond_the_noise(gaps: Array, groups: Array) -> Array:
    """How far each group's mean lies from the usual one, less two standard errors."""
    counts = np.bincount(groups)
    means = (np.bincount(groups, gaps) / counts)[groups]
    errors = (np.sqrt(np.bincount(groups, (gaps - means) ** 2)) / counts)[groups]
    return np.asarray(np.abs(means - np.median(means)) - 2 * errors).clip(0)


def _other_bulks(
    survey: Survey, side: int, typical: Residuals, rng: np.random.Generator
) -> Iterator[tuple[Residuals, float]]:
    """A guard caps what an observation can cost, and so may raise a mode that ignores it."""
    paper, found = survey.link.models[side], survey.found
    guarded = paper.guarded

    def lift(x: Array) -> Array:
        ran, written = guarded.log_density(x), paper.log_density(x)
        return np.where(np.isfinite(ran), np.nan_to_num(ran - written, nan=np.inf), 0)

    found = found[np.isfinite(found.x[:, side]).all(1)]
    x, lifts = found.x[:, side], lift(found.x[:, side])
    most = np.where(found.region < Region.FAR, lifts, 0).argmax()
    for starts in (x[lifts > RESOLUTION], x[[most]][lifts[[most]] > RESOLUTION]):
        with suppress(NotApplicable):
            away = find_bulk(guarded, starts, rng) if len(starts) else None
            if away and lift(away.centre[None])[0] > RESOLUTION:
                home = find_bulk(guarded, typical.x[:, side], rng)
                points = np.vstack([away.centre, away.draws])
                there = compare_at(survey.link, points, side, Region.BULK)
                yield there, _share(guarded, away, home)


def _share(model: NamedModel, away: Bulk, home: Bulk) -> float:
    """How much of the two bulks' mass the first holds, by their heights and their volumes."""

    def log_mass(bulk: Bulk) -> float:
        has_roots = away.root is not None and home.root is not None
        root = np.asarray(bulk.root) if has_roots else bulk.draws.std(0)
        volume = np.linalg.slogdet(root)[1] if root.ndim == 2 else np.log(np.abs(root)).sum()
        return float(model.log_density(bulk.centre[None])[0] + volume)

    return float(expit(log_mass(away) - log_mass(home)))
