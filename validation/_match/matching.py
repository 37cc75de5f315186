"""Which of a model's variables are which of another's: by name, by `params`, or by a guess."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import combinations, islice, product
from math import prod
from typing import Literal

import numpy as np

from analytic import InputError
from validation._checks.change import spread
from validation._core.arrays import Shape
from validation._core.contracts import NamedModel
from validation._core.expressions import read_params
from validation._match.quantities import Quantity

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
_MOST_JOINED, _MOST_CUT = 200, 8
_RESCALED = r"(log|logit|inv)_?{0}|{0}_?(log|logit|2|sq|squared)"


def by_name(
    model: NamedModel, wanted: Mapping[str, Shape], params: object, owner: str
) -> dict[str, Quantity]:
    """The model's quantity for each wanted name that it has, or that `params` gives.

    A name that `params` maps to None is left out.
    """
    skipped = [n for n, v in params.items() if v is None] if isinstance(params, Mapping) else []
    if isinstance(params, Mapping):
        params = {name: given for name, given in params.items() if name not in skipped}
    found = {
        name: _as_given(model, name, pieces, wanted[name])
        for name, pieces in read_params(params, wanted, owner).items()
    }
    taken = {quantity.pieces for quantity in found.values()}
    # Python has no variable called lambda, so a port has lambda_.
    spelled = {own.rstrip("_"): own for own in model.variables if own not in wanted}
    for name, shape in wanted.items():
        own = name if name in model.variables else spelled.get(name.rstrip("_"))
        is_open = name not in [*found, *skipped] and (own,) not in taken
        if own and is_open and _sides(model.variables[own]) in (_sides(shape), _sides(shape)[::-1]):
            found[name] = _laid_out(model, (own,), shape)
    return found


def by_their_labels(
    model: NamedModel, quantity: Quantity, labels: Sequence[Sequence[object]]
) -> Quantity:
    """If the variable has the same labels in another order, take its entries in this one."""
    own = model.labels.get(quantity.pieces[0], ()) if len(quantity.pieces) == 1 else ()
    if quantity.order is not None or not own or [*map(len, own)] != [*map(len, labels)]:
        return quantity
    places = [
        [*map(list(mine).index, theirs)]
        if len({*mine} & {*theirs}) == len(mine)
        else [*range(len(mine))]
        for mine, theirs in zip(own, labels, strict=True)
    ]
    order = np.arange(prod(map(len, own))).reshape([*map(len, own)])[np.ix_(*places)].ravel()
    return (
        quantity
        if (np.diff(order) > 0).all()
        else Quantity(quantity.pieces, order, "by its labels")
    )


def _as_given(model: NamedModel, name: str, pieces: list[object], shape: Shape) -> Quantity:
    if not all(isinstance(piece, str) for piece in pieces):
        raise InputError("params", f"{name} must be a name or an expression, as text")
    quantity = _laid_out(model, tuple(map(str, pieces)), shape)
    # With every variable at hand, an unknown name is told what there is.
    size = quantity.of(model.constrain(np.zeros((1, model.size)))).shape[1]
    if size != prod(shape):
        problem = f"has {size:,} entries, and should have {prod(shape):,}"
        raise InputError(name, f"the model's {quantity} {problem}")
    return quantity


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
    # Where names share a word, as p_treated and treated do, another pairing would hide a swap.
    most = max((len(_words(own) & _words(name)) for own in alike), default=0)
    alike = [own for own in alike if len(_words(own) & _words(name)) == most]
    plain = [own for own in alike if kinds[own] == kind and not _names_another_scale(own, name)]
    found = [_laid_out(model, (own,), shape) for own in plain]
    if len(_sides(shape)) > 1:  # A matrix may have been flattened column by column.
        by_column = np.arange(size).reshape(shape, order="F").ravel()
        found += [Quantity((own,), by_column) for own in plain if len(model.variables[own]) == 1]
    texts = [form.format(own) for own in alike for form in _FORMS.get((kinds[own], kind), [])]
    if kind == "real":
        fitting = sorted(
            (n for n in shared if sizes[n] in (1, size)), key=lambda n: -_likeness(n, name)
        )
        standard = [own for own in spare if sizes[own] == size and kinds[own] == "real"]
        texts += _not_centred(standard, {own: kinds[own] for own in fitting})
    if size == 1:
        vectors = [own for own in spare if model.variables[own] == (sizes[own],)]
        texts += [
            f"{v}[{k}]" for v in vectors if 1 < sizes[v] <= _MOST_CUT for k in range(sizes[v])
        ]
    free = [own for own in model.shapes if own in spare and kinds[own] == kind]
    sets = (some for n in range(min(len(free), size), 1, -1) for some in combinations(free, n))
    joined = [
        some for some in islice(sets, _MOST_JOINED) if sum(map(sizes.__getitem__, some)) == size
    ]
    in_another_range = [
        (own,) for own in alike if kinds[own] != kind and not _names_another_scale(own, name)
    ]
    return found + [Quantity(pieces) for pieces in [*zip(texts), *joined, *in_another_range]]


def _not_centred(variables: list[str], others: Mapping[str, Kind]) -> Iterator[str]:
    scales = [name for name, kind in others.items() if kind != "real"]
    means = [name for name, kind in others.items() if kind == "real"]
    for own, scale in product(variables, scales):
        for mean in means:
            yield from (f"{mean} + {scale}*{own}", f"({own} - {mean})/{scale}")
        yield from (f"{scale}*{own}", f"{own}/{scale}")


def _names_another_scale(one: str, other: str) -> bool:
    """Such as `log_mu` beside `mu`, or `sigma2` beside `sigma`."""
    short, long = sorted([one.lower(), other.lower()], key=len)
    return bool(re.fullmatch(_RESCALED.format(re.escape(short)), long))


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


def _sides(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def _laid_out(model: NamedModel, pieces: tuple[str, ...], shape: Shape) -> Quantity:
    own = _sides(model.variables.get(pieces[0], shape))
    if len(pieces) == 1 and own != _sides(shape) and own[::-1] == _sides(shape):
        return Quantity(pieces, np.arange(prod(own)).reshape(own).T.ravel())
    return Quantity(pieces)


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def _likeness(one: str, other: str) -> float:
    return (
        len(_words(one) & _words(other)) + SequenceMatcher(None, one.lower(), other.lower()).ratio()
    )
