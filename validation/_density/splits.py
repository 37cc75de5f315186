"""The ways to part a model's density into a prior and a likelihood."""

from itertools import compress, product
from typing import NamedTuple

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel

_MOST_APART = 3
_FEWEST_POINTS = 5
_SAME = 1e-4  # This allows for 32 bits. Another reading would be off by far more.


class Split(NamedTuple):
    in_prior: tuple[str, ...]  # These free-standing terms count as part of the prior.
    in_likelihood: tuple[str, ...]
    log_prior: Array
    log_likelihood: Array
    is_assumed: bool = False  # One part was taken to be right.


@np.errstate(all="ignore")
def splits_of(model: NamedModel, x: Array) -> list[Split]:
    """The prior includes the Jacobian. A model that is all one term has no parts."""
    terms = model.log_terms(x)
    loose = [term for term in terms if term.kind == "either"]
    if len(terms) == len(loose) == 1:
        return []
    prior = model.log_parts(x)[0]
    observed = sum((t.total for t in terms if t.kind == "likelihood"), np.zeros(len(x)))
    found = []
    for choice in product([False, True], repeat=min(len(loose), _MOST_APART)):
        marks = [*choice, *choice[-1:] * (len(loose) - len(choice))]  # The rest go together.
        each = [[*compress(loose, marks)], [*compress(loose, [not mark for mark in marks])]]
        names = (tuple(term.variable for term in own if not term.place) for own in each)
        totals = (
            sum((t.total for t in own), s) for own, s in zip(each, (prior, observed), strict=True)
        )
        found.append(Split(*names, *totals))  # type: ignore[arg-type]
    return found


def varies(logs: Array) -> bool:
    finite = np.unique(logs[np.isfinite(logs)])
    return len(finite) >= _FEWEST_POINTS and np.ptp(finite) >= _SAME


def has_the_shape(found: Array, expected: Array) -> bool:
    """Whether most points agree but for a constant. A flat likelihood bears nothing out."""
    usable = np.isfinite(found) & np.isfinite(expected)
    # The draws on a point mass are all one point, and would agree under any reading.
    expected, firsts = np.unique(expected[usable], return_index=True)
    if not varies(expected):
        return False
    found, spreads = found[usable][firsts], np.abs(expected - np.median(expected))
    misses = np.abs(found - expected - np.median(found - expected))
    return bool(np.mean(misses <= _SAME * (spreads + _SAME)) > 0.6 and np.ptp(found) > 0)
