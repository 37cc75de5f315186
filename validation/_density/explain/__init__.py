"""Say what is wrong with a model.

Every statement is a density that was compared with the model's at all of the points, and agreed to
within rounding. What may have led to it is put as a question. A case can name its own numbers;
where it cannot, or the reference is a model, the terms are searched.
"""

import numpy as np

from validation._core.arrays import describe_point
from validation._density.explain.account import Diagnosis
from validation._density.explain.conjugate import explain_conjugate
from validation._density.explain.layers import explain_layers
from validation._density.explain.parts import Parts
from validation._density.explain.place import Place
from validation._density.explain.slips import jacobian_slips, name_slip
from validation._density.survey import Survey
from validation._references.cases import Cases
from validation._references.structured import Structured

_BY_REFERENCE = [(Cases, explain_conjugate), (Structured, explain_layers)]


@np.errstate(all="ignore")
def explain(survey: Survey) -> Diagnosis:
    known, found = survey.link.known, survey.found
    diagnosis = Diagnosis()
    for kind, by_its_numbers in _BY_REFERENCE if known and survey.anchor is not None else ():
        if known and isinstance(known.known, kind):
            diagnosis = by_its_numbers(Parts(survey))
    if (ruled_out := survey.differs & found.is_beyond & found.is_firm & (found.origin == 1)).any():
        point = survey.link.point(found.shared)
        cause = f"The prior rules out {describe_point(point, int(ruled_out.argmax()))}."
        text = f"{cause} {diagnosis.text}" if diagnosis.cause else cause
        return Diagnosis(text, text, diagnosis.strength, "wrong-support", tuple(point))
    return diagnosis if diagnosis.text or not survey.differs.any() else _by_terms(survey)


def _by_terms(survey: Survey) -> Diagnosis:
    if not (survey.differs & survey.found.is_compared).any():
        text = "Where both models have mass, they agree." if survey.anchor is not None else ""
        cause = f"The supports differ. {text}" if text else None
        return Diagnosis(text, cause, code="wrong-support")
    place = Place(survey)
    if place.is_constant(place.residual):  # It is so near to rounding that anything explains it.
        return Diagnosis()
    jacobian = next(jacobian_slips(place), "")
    code, slip = ("wrong-jacobian", jacobian) if jacobian else name_slip(place)
    text = " ".join(filter(None, [*place.describe(with_terms=not jacobian), slip]))
    cause = text if slip or (place.is_exact and not survey.link.known) else None
    return Diagnosis(text, cause, code=code or place.code, variables=place.variables)
