"""Whether a sampler can take its first step."""

from collections.abc import Iterator

import numpy as np

from validation._core.errors import UserCodeError
from validation._core.results import Finding
from validation._core.wording import listed
from validation._wiring.findings import finding
from validation._wiring.survey import Survey

_GRADIENTS = 3
_OFTEN = 0.25


def density_at_the_start(survey: Survey, unchecked: list[str]) -> Iterator[Finding]:
    model, start = survey.model, survey.start
    if start is None:
        if survey.is_finite[: len(survey.starts)].any():
            return
        if model.discrete:  # The library sums over their values, and ours may all be ruled out.
            unchecked.append("the density at the start")
            return
        broken = [t for t, term in survey.terms.items() if not np.isfinite(term.total[0])]
        said = model.refusal(survey.starts[0])
    else:
        lost = list(dict.fromkeys(model.owners[~np.isfinite(start)].tolist()))
        if lost and {*lost} <= {*survey.wiring.unstarted}:
            message = f"Sampling needs starting values for {listed(lost)} that are in order."
            yield finding("note", "non-finite-start", lost, message)
            return
        found = survey.entries(np.array([start, start]))
        broken, said = lost or [t for t, v in found.items() if not np.isfinite(v).all()], ""
        if not broken:
            return
        # NUTS jitters its start several times, and so gets past a wall that was put there.
        is_passed = survey.is_finite[: len(survey.starts)].mean() >= _OFTEN and not model.discrete
        if is_passed and {*broken} <= {*survey.extras}:
            return
    elsewhere = (
        "It is finite at other points: give starting values, or look for a parameter that can "
        "leave its range."
        if survey.is_finite.any()
        else "Nor is it at any other point that was tried."
    )
    yield finding(
        "question",
        "non-finite-start",
        []
        if said
        else dict.fromkeys(survey.terms[t].variable if t in survey.terms else t for t in broken),
        f"The density{'' if said or not broken else f' of {listed(broken)}'} is not finite where "
        f"sampling starts{f' ({said})' if said else ''}. {elsewhere}",
    )


def gradient_at_the_start(survey: Survey, unchecked: list[str]) -> Iterator[Finding]:
    """Samplers jitter their start, so a kink at one point does no harm."""
    model, x = survey.model, survey.starts[survey.is_finite[: len(survey.starts)]][:_GRADIENTS]
    if not len(x) or model.discrete or survey.wiring.has_a_sound_gradient(x[0]):
        return
    try:
        is_broken = ~np.isfinite(model.automatic_gradient(x))
    except NotImplementedError:
        return
    except UserCodeError:
        unchecked.append("the gradient")
        return
    if is_broken.any(1).all():
        names = list(dict.fromkeys(model.owners[is_broken.any(0)].tolist()))
        yield finding(
            "question",
            "non-finite-gradient",
            names,
            f"The gradient along {listed(names)} is not finite where sampling starts, so NUTS "
            "cannot move. Look for a root or a power of 0, or a branch that gives NaN where it is "
            "not taken.",
        )
