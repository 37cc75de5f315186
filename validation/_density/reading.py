"""What a survey of two models comes to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from validation._checks.density import FEWEST_SHARP_POINTS, Diagnosis, as_it_runs, failed, passed
from validation._checks.probing import TOLERANCE
from validation._core.verdicts import Reading
from validation._density.effect import describe_effect
from validation._density.examples import quote_difference, quote_point
from validation._density.residuals import SINGLE, UNDERFLOW, Region
from validation._density.survey import Survey
from validation._match.link import ROLES

POSTERIORS_AGREE = "The posteriors agree"
_DIFFERS = "The two posteriors differ."
_UNSURE = (
    "That is within the tolerance wherever it was tried, but short chains did not mix, so the "
    "posterior may have mass elsewhere."
)
_MAY_BE_HARMLESS = "With a tolerance (--tolerance), short chains are run to see if it is harmless."
_IN_32_BITS = "Or give it its data in 64 bits, as NumPy arrays."
_TOLERANCES = 10.0 ** np.arange(-6, 0)


@np.errstate(all="ignore")
def read_survey(
    survey: Survey,
    slips: list[str],
    accept_constant: bool,
    tolerance: float,
    diagnose: Callable[[Survey], Diagnosis],
) -> Reading:
    """`slips` says what is wrong with the variables that are no part of the density."""
    reading, wrong = _read_density(survey, accept_constant, tolerance, diagnose), " ".join(slips)
    if wrong and reading.finding:
        return replace(reading, finding=f"{reading.finding}\n{wrong}")
    if wrong:
        start = f"{POSTERIORS_AGREE}, but for this." if reading.sharp else ""
        return failed(f"{start} {wrong}".strip(), wrong)
    return reading


def _read_density(
    survey: Survey, accept_constant: bool, tolerance: float, diagnose: Callable[[Survey], Diagnosis]
) -> Reading:
    if not survey.differs.any():
        return _agreement(survey, accept_constant, tolerance)
    diagnosis, (effect, distance) = diagnose(survey), describe_effect(survey)
    lines = [f"{_DIFFERS} {quote_difference(survey)}", diagnosis.text, effect]
    if not (tolerance and _is_within(survey, tolerance)):
        reading = failed(
            "\n".join(filter(None, [*lines, _advice(survey, tolerance)])), diagnosis.cause
        )
        return replace(reading, details=reading.details | {"error": distance})
    if not survey.knows_the_bulk:
        return Reading(shortfall="\n".join(filter(None, [*lines[:2], _UNSURE])))
    caveat = " ".join(
        filter(None, ["They differ, but within the tolerance.", diagnosis.text, effect])
    )
    return _agreement(survey, accept_constant, tolerance, caveat)


def _agreement(
    survey: Survey, accept_constant: bool, tolerance: float, caveat: str = ""
) -> Reading:
    """A `caveat` says how the two differ, within the tolerance."""
    found, constant = survey.found, survey.constant
    is_lost = found.is_lost & (found.region < Region.FAR) & (survey.depth(found) < UNDERFLOW)
    if is_lost.any():
        index = int(is_lost.argmax())
        return Reading(
            shortfall=f"No point of {ROLES[1 - found.origin[index]]} was found at which "
            f"{quote_point(survey, index)}, so the supports may differ. Give both models the same "
            "free variables, to settle it."
        )
    if survey.anchor is None:
        return Reading(shortfall="The two densities could not be compared at any point.")
    slack, evidence = 2 * found.slack[survey.anchor], ""
    if abs(constant) > slack + (tolerance if caveat else 0):
        gap = f"{abs(constant):.6g} {'above' if constant > 0 else 'below'} the reference's"
        if not accept_constant and abs(constant) > slack + tolerance:
            cause = f"The log density is {gap} everywhere."
            return failed(f"{POSTERIORS_AGREE}, but the evidences do not. {cause}", cause)
        evidence = f"The model's log density, and so its log evidence, is {gap}."
    resolution = _resolution(survey)
    usable = found.is_sharp & (found.region == found.region[survey.anchor])
    for k, model in enumerate(survey.link.models):
        x, heights = found.x[usable, k], found.heights[usable, k]
        broken, resolution = as_it_runs(model, x, heights, resolution, tolerance)
        if broken:
            return broken
    count = np.sum(found.is_compared & (survey.differs | ~survey.is_suspect(found)))
    verb = "are near each other" if caveat else "agree"
    reading = passed(f"The two densities {verb} at {count} points.", resolution, tolerance)
    notes = " ".join(filter(None, [caveat, evidence]))
    advice = (_IN_32_BITS,) if reading.shortfall and survey.precision == SINGLE else ()
    return replace(reading, assurance=f"{reading.assurance}\n{notes}".strip(), notes=advice)


def _resolution(survey: Survey) -> float:
    found = survey.found
    # A gap that was put down to rounding shows how coarse that is.
    excused = np.where(survey.differs, 0, np.abs(found.residual - survey.constant))
    slack = np.where(found.is_compared, np.maximum(survey.allowance(found), excused), np.inf)
    in_the_bulk = slack[(found.region == Region.BULK) & found.has_mass.any(1)]
    resolution = float(np.median(in_the_bulk)) if in_the_bulk.size else np.inf
    if resolution > TOLERANCE and not all(bulk.is_sound for bulk in survey.bulks):
        # The climb may have ended where nothing can be compared, which is no part of the bulk.
        sharpest = np.sort(slack)[:FEWEST_SHARP_POINTS]
        return float(sharpest[-1])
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


def _advice(survey: Survey, tolerance: float) -> str:
    if not (survey.knows_the_bulk or tolerance):
        return _MAY_BE_HARMLESS if _is_within(survey, _TOLERANCES[-1]) else ""
    enough = next((each for each in _TOLERANCES if _is_within(survey, each)), None)
    is_advised = enough and survey.knows_the_bulk
    return f"To accept that, pass tolerance={enough:g} (--tolerance)." if is_advised else ""
