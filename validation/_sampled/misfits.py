"""Tell at once that a model is not the case's kind of model, where sampling would take minutes."""

from contextlib import suppress

from validation._api import guesses
from validation._checks.density import failed
from validation._core.verdicts import Reading
from validation._languages.pymc.blocks import Block, draws_as_it_is_written, shape_of
from validation._languages.pymc.mapping import IF_NO_CASE_FITS, Correspondence
from validation._languages.pymc.summed import SummedOut
from validation._models.diagnosis.reading import has_the_likelihood, why_not_the_prior
from validation._references.cases import Cases

_LEVEL = 1e-6
_MOST_UNKNOWNS = 3


def find_misfit(taken: Correspondence) -> Reading | None:
    """It looks only at a continuous model that has more variables than the case."""
    block, reference, space = taken.block, taken.reference, SummedOut(taken.block)
    dimension = sum(parameter.dimension for parameter in reference.parameters.values())
    if space.whole.discrete or space.size <= dimension or len(space.whole.names) < 2:
        return None
    sizes = f"it has {space.size:,} free dimensions, and the case {dimension:,}"
    start = f"The model does not fit the case: {sizes}."
    no_answer = Reading(
        shortfall=f"{start} {IF_NO_CASE_FITS} To sample it anyway, pass sample=True (--sample)."
    )
    if not isinstance(reference, Cases):
        return None if taken.has_the_likelihood else no_answer
    has_it = has_the_likelihood(taken, reference)
    objection = None
    model = block.model
    if not model.potentials and all(draws_as_it_is_written(model, rv) for rv in model.free_RVs):
        with suppress(Exception):  # Any operation of a user's graph may refuse to draw.
            objection = why_not_the_prior(taken, reference, _LEVEL)
    if objection and has_it:
        cause = f"The model has the case's likelihood, but draws from its prior differ. {objection}"
        return failed(f"{cause}\n{IF_NO_CASE_FITS}", cause)
    if objection and taken.inferred:
        guesses.ask(taken, taken.words, no_answer.shortfall)
    return no_answer if objection or (not has_it and _has_unknowns(block, reference)) else None


def _has_unknowns(block: Block, reference: Cases) -> bool:
    """Whether all the observations share a scalar, such as a noise's sd, that the case lacks."""
    observed = [rv for rv in block.model.observed_RVs if rv in block.terms]
    if len(observed) != 1 or sum(len(case.data["y"]) for case in reference.cases) <= _MOST_UNKNOWNS:
        return False
    extra = block.free_behind(*observed[0].owner.inputs) - block.free_behind(
        *block.outputs.values()
    )
    return 0 < len(extra) <= _MOST_UNKNOWNS and not any(map(shape_of, extra))
