"""What each parameter of a structured case may be in a model, by its name, shape and range."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import Elemwise

from validation._core.arrays import Array, Shape
from validation._core.expressions import find_name
from validation._core.support import Integers, Interval, Parameter
from validation._languages.pymc.blocks import Block
from validation._languages.pymc.graphs import value_of
from validation._languages.pymc.mapping import fits
from validation._languages.pymc.orders import places_by_name
from validation._languages.pymc.summed import SummedOut
from validation._references.case import Case

_POINTS = 40
_MOST_UNNAMED, _MOST_JOINED, _MOST_COMBINATIONS = 12, 12, 3000


@dataclass(frozen=True)
class Candidate:
    words: str
    variable: Variable
    values: Array  # It has these at the sample's points.
    sources: frozenset[str] = frozenset()  # Two parameters cannot both be one of these.
    is_order_open: bool = False  # It is several variables, whose names do not tell their order.


class Sample:
    """A model's variables and its likelihood, at points near the middle of its space."""

    def __init__(self, whole: Block, variables: Mapping[str, Variable]) -> None:
        """`variables` holds the named ones, and the expressions that a user has given."""
        self._free = {rv.name for rv in whole.model.free_RVs}
        self._unnamed = _unnamed_expressions(whole)
        outputs = {**variables, **self._unnamed}
        self.space = space = SummedOut(replace(whole, outputs=outputs))
        rng = np.random.default_rng(0)
        x = space.with_the_rest(rng.normal(0, 1, (_POINTS, space.size)))
        for column, choices in zip(np.flatnonzero(space.is_indicator), space.choices, strict=True):
            x[:, column] = rng.choice(choices or range(2), _POINTS)
        values, (_, observed, *potentials) = space.whole.constrain(x), space.whole.terms(x)
        self.likelihoods = observed, sum(potentials, observed)
        self.candidates = {
            words: Candidate(words, outputs[words], values[own] + 0.0, frozenset([words]))
            for words, own in space.block.names.items()
        }

    def named(self, name: str, shape: Shape) -> Candidate | None:
        own = self.candidates.get(find_name(name, self.candidates) or "")
        return own if own and fits(own.values.shape[1:], (1, *shape)) else None

    def guesses(self, name: str, parameter: Parameter, case: Case) -> list[Candidate]:
        """The plainest comes first."""
        alike = [own for own in self.candidates.values() if _may_be(own, parameter)]
        if parameter.support == Interval():  # One that is never negative is the less likely.
            alike.sort(key=lambda own: not (own.values < 0).any())
        whole = [own for own in alike if fits(own.values.shape[1:], (1, *parameter.shape))]
        parts = [own for own in alike if own.words in self._free]
        found = [own for own in whole if own.words not in self._unnamed]
        sets = islice(_sets(parts, prod(parameter.shape)), _MOST_JOINED)
        found += [_joined(some, name, case) for some in sets]
        found += [own for own in whole if own.words in self._unnamed and parameter.shape]
        if name == "sigma2":
            found += [
                changed(own, form, function)
                for own in found
                for form, function in [("{}**2", lambda v: v**2), ("1/{}", lambda v: 1 / v)]
            ]
        return [shifted for own in found for shifted in _shifts(own, name, parameter)]


def changed(own: Candidate, form: str, function: Any) -> Candidate:
    """`function` works alike on arrays and on variables."""
    words = form.format(own.words)
    return replace(own, words=words, variable=function(own.variable), values=function(own.values))


def reordered(own: Candidate, order: Array, shape: Shape, how: str) -> Candidate:
    values = own.values.reshape(-1, *shape)[:, order]
    words = f"{own.words} ({how})" if how else own.words
    return Candidate(words, own.variable.reshape(shape)[order], values, own.sources)


def _may_be(own: Candidate, parameter: Parameter) -> bool:
    support = parameter.support
    if ("int" in own.variable.dtype) != isinstance(support, Integers):
        return False
    # A wrong range is for the check to find, so only the sign and the unit interval count.
    is_positive = isinstance(support, Interval) and support.low >= 0
    is_share = is_positive and support == Interval(0, 1)
    return not (is_positive and (own.values < 0).any()) and not (
        is_share and (own.values > 1).any()
    )


def _sets(parts: list[Candidate], size: int) -> Iterator[Sequence[Candidate]]:
    sets = (combinations(parts, n) for n in range(min(len(parts), size), 1, -1))
    for some in islice(chain.from_iterable(sets), _MOST_COMBINATIONS):
        if sum(own.values[0].size for own in some) == size:
            yield some


def _joined(some: Sequence[Candidate], name: str, case: Case) -> Candidate:
    """Free variables side by side, as an intercept and its slopes are."""
    if places := places_by_name([own.words for own in some], name, case):
        some = [some[k] for k in np.argsort(places, kind="stable")]
    return Candidate(
        f"[{', '.join(own.words for own in some)}]",
        pt.concatenate([own.variable.ravel() for own in some]),
        np.hstack([own.values.reshape(_POINTS, -1) for own in some]),
        frozenset(own.words for own in some),
        is_order_open=not places,
    )


def _shifts(own: Candidate, name: str, parameter: Parameter) -> list[Candidate]:
    """A change point may be counted from 0, or as a year."""
    node = own.variable.owner
    if name != "change" or getattr(node.op, "name", "") not in ("discrete_uniform", "categorical"):
        return [own]
    is_uniform = node.op.name == "discrete_uniform"
    first = int(value_of(node.op.dist_params(node)[0])) if is_uniform else 0
    steps = [step for step in dict.fromkeys([1 - first, -first, 1]) if step]
    return [own, *(changed(own, f"{{}}{k:+}", lambda v, k=k: v + k) for k in steps)]


def _unnamed_expressions(whole: Block) -> dict[str, Variable]:
    """A non-centred parameter need not have been given a name."""
    found: dict[str, Variable] = {}
    for rv in whole.model.observed_RVs:
        for variable in ancestors(rv.owner.inputs, blockers=whole.model.basic_RVs):
            is_worked_out = variable.owner and isinstance(variable.owner.op, Elemwise)
            is_an_array = is_worked_out and variable.ndim and "float" in variable.dtype
            if is_an_array and not variable.name and len(whole.free_behind(variable)) > 1:
                found[f"unnamed expression {len(found) + 1} behind {rv.name}"] = variable
    return dict(islice(found.items(), _MOST_UNNAMED))
