"""Say where two models differ, and name the slip if a known one accounts for all of it."""

from validation._checks.density import Diagnosis
from validation._density.explain.place import Place
from validation._density.explain.slips import jacobian_slips, name_slip
from validation._density.survey import Survey


def diagnose_pair(survey: Survey) -> Diagnosis:
    if not (survey.differs & survey.found.is_compared).any():
        text = "Where both models have mass, they agree."
        return (
            Diagnosis()
            if survey.anchor is None
            else Diagnosis(text, f"The supports differ. {text}")
        )
    place = Place(survey)
    if place.is_constant(
        place.residual
    ):  # It is so near to rounding that anything would explain it.
        return Diagnosis()
    jacobian = next(jacobian_slips(place), "")
    slip = jacobian or name_slip(place)
    text = " ".join(filter(None, [*place.describe(with_terms=not jacobian), slip]))
    return Diagnosis(text, text if slip or place.is_exact else None)
