"""Which of a model's variables are which of another's: by name, by `params`, or by a guess."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import combinations, islice
from math import prod
from typing import Literal

import numpy as np

from analytic import InputError
from validation._checks.change import spread
from validation._checks.two_models.quantities import Quantity
from validation._core.arrays import Array, Shape
from validation._core.contracts import NamedModel
from validation._core.expressions import read_params

Kind = Literal["real", "positive", "unit"]
_LOGIT = "log({0}/(1-{0}))"
# What a variable of the first kind may be turned into, to give one of the second.
_FORMS: dict[tuple[Kind, Kind], list[str]] = {
    ("positive", "positive"): ["{}**2", "sqrt({})", "1/{}", "1/{}**2", "1/sqrt({})"],
    ("unit", "unit"): ["1-{}"],
    ("real", "positive"): ["exp({})", "exp(2*{})"],
    ("real", "unit"): ["expit({})"],
    ("positive", "real"): ["log({})", "log({})/2"],
    ("unit", "real"): [_LOGIT],
}
_MOST_JOINED = 200


def by_name(
    model: NamedModel, wanted: Mapping[str, Shape], params: object, owner: str
) -> dict[str, Quantity]:
    """The model's quantity for each wanted name that it has, or that `params` gives.

    A name that `params` maps to None is left out.
    """
    skipped = [n for n, v in params.items() if v is None] if isinstance(params, Mapping) else []
    given = {n: v for n, v in params.items() if v is not None} if skipped else params  # type: ignore[attr-defined]
    found = {}
    for name, pieces in read_params(given, wanted, owner).items():
        if not all(isinstance(piece, str) for piece in pieces):
            raise InputError("params", f"{name} must be a name or an expression, as text")
        found[name] = quantity = _laid_out(model, tuple(pieces), wanted[name])
        if (size := _entries(model, quantity, np.zeros((1, model.size))).shape[1]) != prod(
            wanted[name]
        ):
            problem = (
                f"the model's {quantity} has {size:,} entries, and should have "
                f"{prod(wanted[name]):,}"
            )
            raise InputError(name, problem)
    taken = {quantity.pieces for quantity in found.values()}
    for name, shape in wanted.items():
        # Python has no variable called lambda, so a port has lambda_.
        alike = [
            own
            for own in model.variables
            if own.rstrip("_") == name.rstrip("_") and own not in wanted
        ]
        own = name if name in model.variables else next(iter(alike), None)
        is_open = own is not None and name not in [*found, *skipped] and (own,) not in taken
        if own and is_open and _sides(model.variables[own]) in (_sides(shape), _sides(shape)[::-1]):
            found[name] = _laid_out(model, (own,), shape)
    return found


def guesses(
    model: NamedModel,
    name: str,
    shape: Shape,
    kind: Kind,
    spare: Sequence[str],
    shared: Sequence[str],
) -> list[Quantity]:
    """What the `spare` variables could make of it, the likeliest first.

    A `shared` variable may be the location or the scale of one that is not centred.
    """
    kinds, size = kinds_of(model, [*spare, *shared]), prod(shape)
    sizes = {own: prod(model.variables[own]) for own in kinds}
    spare = sorted(spare, key=lambda own: -_likeness(own, name))
    alike = [own for own in spare if sizes[own] == size]
    found = [_laid_out(model, (own,), shape) for own in alike if kinds[own] == kind]
    if len(_sides(shape)) > 1:  # A matrix may have been flattened column by column.
        by_column = np.arange(size).reshape(shape, order="F").ravel()
        found += [Quantity((own,), by_column) for own in alike if len(model.variables[own]) == 1]
    texts = [form.format(own) for own in alike for form in _FORMS.get((kinds[own], kind), [])]
    fitting = sorted(
        (n for n in shared if sizes[n] in (1, size)), key=lambda n: -_likeness(n, name)
    )
    for own in (own for own in alike if kinds[own] == kind == "real"):
        for scale in (n for n in fitting if kinds[n] != "real"):
            for mean in [*(n for n in fitting if kinds[n] == "real"), None]:
                texts += (
                    [f"{mean} + {scale}*{own}", f"({own} - {mean})/{scale}"]
                    if mean
                    else [f"{scale}*{own}", f"{own}/{scale}"]
                )
    if size == 1:
        texts += [
            f"{own}[{k}]"
            for own in spare
            if len(model.variables[own]) == 1 and 1 < sizes[own] <= 8
            for k in range(sizes[own])
        ]
    found += [Quantity((text,)) for text in texts]
    free = [own for own in model.shapes if own in spare and kinds[own] == kind]
    sets = (some for n in range(min(len(free), size), 1, -1) for some in combinations(free, n))
    found += [
        Quantity(some) for some in islice(sets, _MOST_JOINED) if sum(sizes[n] for n in some) == size
    ]
    return found + [Quantity((own,)) for own in alike if kinds[own] != kind]


def plainest_first(
    options: Mapping[str, Sequence[Quantity]], most: int
) -> Iterator[dict[str, Quantity]]:
    """Take one option for each name, in the order of the sum of their ranks."""
    first = (0,) * len(options)
    queue, seen = [(0, first)] if all(options.values()) else [], {first}
    while queue and len(seen) - len(queue) < most:
        total, ranks = heapq.heappop(queue)
        chosen = {
            name: each[rank] for (name, each), rank in zip(options.items(), ranks, strict=True)
        }
        if len({quantity.pieces for quantity in chosen.values()}) == len(chosen):
            yield chosen
        for place, each in enumerate(options.values()):
            after = (*ranks[:place], ranks[place] + 1, *ranks[place + 1 :])
            if after[place] < len(each) and after not in seen:
                seen.add(after)
                heapq.heappush(queue, (total + 1, after))


@np.errstate(all="ignore")
def kinds_of(model: NamedModel, names: Sequence[str]) -> dict[str, Kind]:
    values = model.values(spread(model.size, np.random.default_rng(0)), names)
    return {
        n: "real" if (v < 0).any() else "positive" if (v > 1).any() else "unit"
        for n, v in values.items()
    }


def _entries(model: NamedModel, quantity: Quantity, x: Array) -> Array:
    # With every variable at hand, an unknown name is told what there is.
    return quantity.of(model.constrain(x))


def _sides(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def _laid_out(model: NamedModel, pieces: tuple[str, ...], shape: Shape) -> Quantity:
    own = _sides(model.variables.get(pieces[0], shape))
    if len(pieces) == 1 and own != _sides(shape) and own[::-1] == _sides(shape):
        return Quantity(pieces, np.arange(prod(own)).reshape(own).T.ravel())
    return Quantity(pieces)


def _likeness(one: str, other: str) -> float:
    words = [set(re.split("[^a-z0-9]+", name.lower())) for name in (one, other)]
    return len(words[0] & words[1]) + SequenceMatcher(None, one.lower(), other.lower()).ratio()
