"""What reaches the data, and what the prior predictive leaves out."""

import re
from collections.abc import Iterable, Iterator
from math import prod

import numpy as np

from validation._core.results import Finding
from validation._core.wording import listed
from validation._wiring.findings import finding
from validation._wiring.survey import Survey

# Such a word in a name says that the variable is drawn for its own sake.
_ON_PURPOSE = re.compile(
    r"prior|forecast|future|(?<![a-z])(new|pred|predicted|predictions?|predictive|rep|sim)(?![a-z])"
    r"|(?<=[a-z])(New|Prior|Pred|Rep)(?![a-z])"
)


def no_data(survey: Survey) -> Iterator[Finding]:
    if survey.terms and not survey.with_data:
        yield finding(
            "question" if len(survey.terms) > 1 else "note",  # That is one distribution alone.
            "no-data",
            [],
            "The model observes nothing, so its posterior is its prior. Was the likelihood given "
            "its data?",
        )


def unused_variables(survey: Survey) -> Iterator[Finding]:
    """A variable that hangs from a used one is a prediction, so only the others are asked about."""
    if not survey.with_data or (survey.wiring.reads is None and not survey.is_finite.any()):
        return
    names = [n for n, width in survey.model.widths.items() if width]
    names += [n for n in survey.model.left_out if n in survey.reads]
    used = _behind(survey, survey.with_data)
    # A term with no data ties its variables together, as a soft constraint does.
    ties = [_behind(survey, [label]) for label in survey.extras]
    while more := {name for tie in ties if tie & used for name in tie} - used:
        used |= more
    above = {n: _behind(survey, [survey.own.get(n, n)]) for n in names if n not in used}
    meant = {m for n, parents in above.items() if _ON_PURPOSE.search(n) for m in (n, *parents)}
    for name, parents in above.items():
        is_held_still = survey.model.discrete.get(name, ()) is None and not survey.wiring.reads
        if name in meant or parents & used or is_held_still:
            continue
        why = (
            "changes no term but its own prior, as when its predictor is 0 in every row"
            if name in survey.idle
            else "is not connected to the data"
        )
        yield finding(
            "question", "unused-variable", [name], f"{name} {why}. Its posterior is its prior."
        )


def _behind(survey: Survey, labels: Iterable[str]) -> set[str]:
    found: set[str] = set()
    while new := {name for label in labels for name in survey.reads.get(label, ())} - found:
        found |= new
        labels = [survey.own.get(name, name) for name in new]
    return found


def containers(survey: Survey) -> Iterator[Finding]:
    for name in survey.wiring.foreign_data:
        yield finding(
            "question",
            "foreign-data",
            [name],
            f"The model reads a container {name} that belongs to another model. New data that are "
            "set on this model will not reach it.",
        )
    for name in survey.wiring.unused_data:
        yield finding(
            "question",
            "unused-data",
            [name],
            f"Nothing in the model reads the container {name}, so setting it changes nothing.",
        )


def unused_levels(survey: Survey) -> Iterator[Finding]:
    """An index shows which levels to suspect, and moving them shows that nothing reads them."""
    model = survey.model
    for name in survey.continuous if survey.is_finite.any() else ():
        shape = model.shapes[name]
        own = [i for i in survey.wiring.indexes if name in i.variables and (i.size,) == shape[:1]]
        if not own or model.widths[name] != prod(shape):
            continue
        picked = np.concatenate([index.values.ravel() % index.size for index in own])
        if not (spare := np.setdiff1d(np.arange(shape[0]), picked)).size:
            continue
        columns = survey.columns([name])
        columns[columns] = np.repeat(np.isin(np.arange(shape[0]), spare), prod(shape[1:]))
        if survey.terms_moved_by(columns) <= {survey.own.get(name)}:
            labels = next(iter(model.labels.get(name, ())), range(shape[0]))
            levels = listed([f"{name}[{labels[level]}]" for level in spare])
            message = f"No row of the data uses {levels}, which the prior alone then decides."
            yield finding("note", "unused-level", [name], message)


def prior_predictive(survey: Survey) -> Iterator[Finding]:
    terms = [label for label in survey.extras if survey.reads.get(label)]
    ignored = {name: f"the order of {name}" for name in survey.wiring.ordered}
    ignored |= {label: f"the term {label}" for label in terms if survey.wiring.draws_forwards}
    if ignored:
        yield finding(
            "note",
            "prior-predictive-differs",
            ignored,
            f"Forward sampling ignores {listed(list(ignored.values()))}, so a prior predictive "
            "is not that of this model. The posterior is not affected.",
        )
