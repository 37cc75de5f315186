"""What a survey of two models comes to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from validation._checks.density import FEWEST_SHARP_POINTS, Diagnosis, as_it_runs, failed, passed
from validation._checks.probing import TOLERANCE
from validation._checks.two_models.derived import compare_derived
from validation._checks.two_models.effect import describe_effect
from validation._checks.two_models.examples import quote_difference, quote_point
from validation._checks.two_models.link import ROLES
from validation._checks.two_models.residuals import Region
from validation._checks.two_models.survey import UNDERFLOW, Survey
from validation._core.verdicts import Reading

POSTERIORS_AGREE = "The posteriors agree"
_DIFFERS = "The two posteriors differ."
_TOLERANCES = 10.0 ** np.arange(-6, 0)


@np.errstate(all="ignore")
def read_survey(
    survey: Survey, accept_constant: bool, tolerance: float, diagnose: Callable[[Survey], Diagnosis]
) -> tuple[Reading, list[str]]:
    """Give the reading, and the shared names that could not be compared."""
    derived = dict(compare_derived(survey))
    wrong = " ".join(filter(None, derived.values()))
    reading = _read_density(survey, accept_constant, tolerance, diagnose)
    if wrong and reading.finding:
        reading = replace(reading, finding=f"{reading.finding}\n{wrong}")
    elif wrong:
        start = f"{POSTERIORS_AGREE}, but a derived quantity differs." if reading.sharp else ""
        reading = failed(f"{start}\n{wrong}".strip(), wrong)
    return reading, [name for name, text in derived.items() if text is None]


def _read_density(
    survey: Survey, accept_constant: bool, tolerance: float, diagnose: Callable[[Survey], Diagnosis]
) -> Reading:
    found, caveats = survey.found, []
    if differs := bool(survey.differs.any()):
        diagnosis, (effect, distance) = diagnose(survey), describe_effect(survey)
        if not (tolerance and _is_within(survey, tolerance)):
            lines = [
                f"{_DIFFERS} {quote_difference(survey)}",
                diagnosis.text,
                effect,
                _advice(survey),
            ]
            reading = failed("\n".join(filter(None, lines)), diagnosis.cause)
            return replace(reading, details=reading.details | {"error": distance})
        caveats += ["They differ, but within the tolerance.", diagnosis.text, effect]
    if (
        lost := found.is_lost & (found.region < Region.FAR) & (survey.depth(found) < UNDERFLOW)
    ).any():
        other = ROLES[1 - found.origin[index := int(lost.argmax())]]
        return Reading(
            shortfall=f"No point of {other} was found at which {quote_point(survey, index)}, so "
            "the supports may differ. Give both models the same free variables, to settle it."
        )
    if not found.is_compared.any():
        return Reading(shortfall="The two densities could not be compared at any point.")
    constant, slack = survey.constant, 2 * found.slack[survey.anchor]
    if abs(constant) > slack + tolerance * differs:
        side = "above" if constant > 0 else "below"
        gap = f"{abs(constant):.6g} {side} the reference's"
        if not accept_constant and abs(constant) > slack + tolerance:
            cause = f"The log density is {gap} everywhere."
            return failed(f"{POSTERIORS_AGREE}, but the evidences do not. {cause}", cause)
        caveats.append(f"The model's log density, and so its log evidence, is {gap}.")
    resolution = _resolution(survey)
    usable = found.is_sharp & (found.region == found.region[survey.anchor])
    for k, model in enumerate(survey.link.models):
        x, heights = found.x[usable, k], found.heights[usable, k]
        broken, resolution = as_it_runs(model, x, heights, resolution, tolerance)
        if broken:
            return broken
    count = int(
        (found.is_compared & ~survey.is_suspect(found)).sum()
        if not differs
        else found.is_compared.sum()
    )
    verb = "are near each other" if differs else "agree"
    reading = passed(f"The two densities {verb} at {count} points.", resolution, tolerance)
    assurance = f"{reading.assurance}\n{' '.join(filter(None, caveats))}".strip()
    return replace(reading, assurance=assurance)


def _resolution(survey: Survey) -> float:
    found = survey.found
    # A gap that was put down to rounding shows how coarse that is.
    excused = np.where(survey.differs, 0, np.abs(found.residual - survey.constant))
    slack = np.where(found.is_compared, np.maximum(survey.allowance(found), excused), np.inf)
    in_the_bulk = slack[(found.region == Region.BULK) & found.has_mass.any(1)]
    resolution = float(np.median(in_the_bulk)) if in_the_bulk.size else np.inf
    if resolution > TOLERANCE and not all(bulk.is_sound for bulk in survey.bulks):
        # The climb may have ended where nothing can be compared, which is no part of the bulk.
        return float(
            np.sort(np.append(slack, [np.inf] * FEWEST_SHARP_POINTS))[FEWEST_SHARP_POINTS - 1]
        )
    return resolution


def _is_within(survey: Survey, tolerance: float) -> bool:
    """Outside the bulk, the densities may differ by as much as they may within it."""
    found = survey.found
    bulk = found.is_compared & (found.region == Region.BULK)
    if not bulk.any():
        return False
    depth = np.where(found.region == Region.BULK, 0, survey.depth(found))
    gaps = np.abs(found.residual - np.median(found.residual[bulk])) - found.slack
    # This is the gap between the densities, as a share of the larger.
    shares = np.where(found.is_compared, -np.expm1(-gaps.clip(0)), 1.0)
    return bool((shares * np.exp(-depth) <= -np.expm1(-tolerance))[survey.differs].all())


def _advice(survey: Survey) -> str:
    enough = next((each for each in _TOLERANCES if _is_within(survey, each)), None)
    return f"To accept that, pass tolerance={enough:g} (--tolerance)." if enough else ""
