"""Hypothesis strategies for hierarchies, change points, variable selection and hidden labels."""

from typing import Any

import numpy as np
from hypothesis import assume, reject
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from analytic import ChangePoint, Clusters, HiddenMarkov, Hierarchy, InputError, VariableSelection
from validation._catalogue import strategies
from validation._catalogue.strategies import MODERATE, WIDE, Reach, Situation
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import CONJUGATE_FORMS, LABELLED_FORMS, Entry, Form, Quantity

_CONCENTRATIONS = np.array([2, 0.7, 5, 1, 12])
_MOST_UNKNOWNS = 2  # A third makes each case take seconds.
_MOST_OBSERVATIONS = 12
_MOST_WITH_LABELS = 9  # A chain of three states then takes a tenth of a second.


def cases(
    entry: Entry, *, form: Form, situation: Situation | None = None, reach: Reach = WIDE
) -> st.SearchStrategy[Case]:
    """Cases of any form. One that is not conjugate keeps to the moderate reach."""
    if form in CONJUGATE_FORMS:
        return strategies.cases(entry, form=form, situation=situation, reach=reach)
    if form not in entry.forms:
        raise InputError("prior", f"{entry.name} has no {form}")
    return (_labelled if form in LABELLED_FORMS else _structured)(entry, form, situation)


@st.composite
def _labelled(draw: st.DrawFn, entry: Entry, form: Form, situation: Situation | None) -> Case:
    """Start from a conjugate case. A component's own prior has seen one more observation."""
    with_data = [each for each in Situation if each is not Situation.EMPTY]
    situation = situation if situation in with_data else draw(st.sampled_from(with_data))
    base = draw(strategies.cases(entry, situation=situation, reach=MODERATE))
    data: dict[str, Any] = {key: values[:_MOST_WITH_LABELS] for key, values in base.data.items()}
    count, each = draw(st.integers(2, 3)), [base.prior]
    has_their_own = draw(st.booleans())
    for _ in range(count - 1):
        after = each[-1].update(**{key: values[:1] for key, values in data.items()})
        each.append(entry.formula(**priors.hyperparameters(after)) if has_their_own else base.prior)
    # The simplest concentration is lopsided, since a symmetric one hides slips.
    shape = draw(st.sampled_from([(count,) * (1 + (form is Form.STATES)), ()]))
    steps = draw(arrays(int, shape, elements=st.integers(0, len(_CONCENTRATIONS) - 1)))
    places = (steps + np.arange(steps.size).reshape(shape)) % len(_CONCENTRATIONS)
    prior = (Clusters if form is Form.CLUSTERS else HiddenMarkov)(
        each, count, _CONCENTRATIONS[places]
    )
    return Case(prior, name=f"{entry.name}, {form}, {situation}", **data)


@st.composite
def _structured(draw: st.DrawFn, entry: Entry, form: Form, situation: Situation | None) -> Case:
    """Start from a conjugate case, and make some of its numbers unknown."""
    with_data = [each for each in Situation if each not in (Situation.EMPTY, Situation.SINGLE)]
    situation = situation if situation in with_data else draw(st.sampled_from(with_data))
    base = draw(strategies.cases(entry, situation=situation, reach=MODERATE))
    data: dict[str, Any] = {key: values[:_MOST_OBSERVATIONS] for key, values in base.data.items()}
    keys, kinds = priors.hyperparameters(base.prior), {**entry.prior, **entry.design}
    numbers = keys | {key: values[0] for key, values in data.items() if key != "y"}
    scalars = [
        key
        for key, value in numbers.items()
        if not value.ndim and kinds[key] not in (Quantity.TRIALS, Quantity.FLAG)
    ]
    least, most = (1, _MOST_UNKNOWNS) if form is Form.HIERARCHY else (0, 1)
    unknown = (
        draw(st.lists(st.sampled_from(scalars), min_size=least, max_size=most, unique=True))
        if scalars
        else []
    )
    hyperprior = {key: draw(_around(float(numbers[key]), key, kinds[key])) for key in unknown}
    known = {key: value for key, value in keys.items() if key not in unknown}
    prior: Any = Hierarchy(entry.formula, hyperprior, **known)
    if form is Form.CHANGE_POINT:
        prior = ChangePoint(prior, draw(st.sampled_from([None, "first", "second", "either"])))
    elif form is Form.SELECTION:
        size = len(keys["mu0"])
        chances = draw(st.lists(st.sampled_from([0.5, 0.2, 0.9, 1]), min_size=size, max_size=size))
        assume(min(chances) < 1)
        prior = VariableSelection(prior, chances)
    else:
        labels = np.arange(len(data["y"])) % draw(st.integers(2, 3))
        data["groups"] = draw(st.sampled_from([True, labels, None] if unknown else [True, labels]))
    data = {key: values for key, values in data.items() if key not in unknown}
    try:
        return Case(prior, name=f"{entry.name}, {form}, {situation}", **data)
    except InputError:  # Quadrature refuses an integral that it cannot vouch for.
        reject()


def _around(value: float, key: str, kind: Quantity) -> st.SearchStrategy[str]:
    """A hyperprior under which this value is likely."""
    size = abs(value)
    if kind is Quantity.LOCATION:
        return st.sampled_from([f"Normal({value}, {size})", f"StudentT(4, {value}, sigma={size})"])
    if kind is Quantity.FREEDOM or key == "k":  # These have a range of their own.
        return st.just(f"Uniform({size}, {2 * size})")
    choices = [f"Gamma(4, {4 / size:.2g})", f"LogNormal({np.log(size):.2f}, 0.5)"]
    if kind is not Quantity.SHAPE:  # A shape near 0 puts draws on the boundary.
        choices += [f"HalfNormal({size})", f"HalfCauchy({size})"]
    return st.sampled_from(choices)
