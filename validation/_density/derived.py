"""Compare the derived quantities that both models have, such as an uplift."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.contracts import NamedModel
from validation._core.wording import apart
from validation._density.residuals import Region
from validation._density.survey import Survey
from validation._match.link import ROLES
from validation._match.quantities import Quantity
from validation._numerics.rounding import LAST_DIGITS

_MOST_POINTS = 60
_RELATIONS: list[tuple[str, Callable[[Array], Array]]] = [
    ("its negative: is a difference the wrong way round?", np.negative),
    ("its reciprocal: is a ratio upside down?", np.reciprocal),
    ("1 less it: are success and failure swapped?", lambda v: 1 - v),
    ("its inverse as a relative change: is a ratio upside down?", lambda v: 1 / (1 + v) - 1),
    ("its square: a variance for an sd?", np.square),
    ("its square root: an sd for a variance?", np.sqrt),
    ("its log.", np.log),
    ("its exponential.", np.exp),
]


@np.errstate(all="ignore")
def compare_derived(survey: Survey) -> Iterator[tuple[str, str | None]]:
    """For each name: what is wrong, or "" if nothing is, or None if it could not be compared."""
    link, found = survey.link, survey.found
    names = [name for name in link.matches if name not in link.used]
    x = found.x[found.is_sharp & (found.region < Region.FAR)]
    x = x[np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))] if len(x) else x
    if not (names and len(x)):
        yield from ((name, None) for name in names)
        return
    relative = 1e-4 if any(model.holds_32_bit_numbers for model in link.models) else 1e-6
    pairs = {name: link.matches[name] for name in names}
    yield from compare_values(pairs, link.models, x.swapaxes(0, 1), relative)


def compare_values(
    pairs: Mapping[str, Sequence[Quantity]],
    models: Sequence[NamedModel],
    x: Iterable[Array],
    relative: float,
) -> Iterator[tuple[str, str | None]]:
    """`x` holds the same points in each model's space."""
    points = list(x)

    def values_of(names: Iterable[str], k: int, at: Array) -> Named:
        own = {name: pairs[name][k] for name in names}
        needs = dict.fromkeys(n for quantity in own.values() for n in quantity.needs(models[k]))
        values = models[k].values(at, needs)
        return {name: quantity.of(values) for name, quantity in own.items()}

    def dust(name: str, k: int) -> Array:
        """What is left of a difference that cancels moves with the last digits of the point."""
        moved = np.multiply.outer(1 + LAST_DIGITS, points[k]).reshape(-1, models[k].size)
        each = values_of([name], k, moved)[name].reshape(len(LAST_DIGITS), *found[k][name].shape)
        return np.asarray(np.nan_to_num(np.abs(each - found[k][name]), posinf=0).max((0, 1)))

    found = [values_of(pairs, k, points[k]) for k in (0, 1)]
    for name in pairs:
        ours, theirs = found[0][name], found[1][name]
        if ours.shape != theirs.shape:
            yield name, None
        elif slip := describe_difference(name, ours, theirs, relative):
            yield (
                name,
                describe_difference(name, ours, theirs, relative, dust(name, 0) + dust(name, 1)),
            )
        else:
            yield name, slip


def describe_difference(
    name: str, ours: Array, theirs: Array, relative: float, dust: Array | float = 0.0
) -> str | None:
    if not (usable := np.isfinite(ours) & np.isfinite(theirs)).any():
        has_values = [bool(np.isfinite(values).any()) for values in (ours, theirs)]
        if has_values[0] == has_values[1]:
            return None
        return f"{ROLES[has_values[0]].capitalize()}'s {name} is never a finite number."

    def gaps(expected: Array) -> Array:
        # An entry may be a difference that cancels, so it is held to the size that it usually has.
        sizes = np.where(usable, np.abs(expected), 0)
        scale = sizes + np.median(sizes, 0) + 1e-3 * sizes.max(1, keepdims=True)
        return np.where(usable, ~(np.abs(ours - expected) <= relative * scale + 4 * dust), False)

    if not (wrong := gaps(theirs)).any():
        return ""
    row, entry = np.argwhere(wrong)[0]
    label = name if ours.shape[1] == 1 else f"entry {entry} of {name}"
    has, should = apart(ours[row, entry], theirs[row, entry], 4)
    text = f"The model's {label} is {has} where the reference's is {should}."
    for words, relation in _RELATIONS:
        if np.isfinite(relation(theirs)[usable]).any() and not gaps(relation(theirs)).any():
            return f"{text} It is {words}"
    factor = ours[row, entry] / theirs[row, entry]
    return text if gaps(factor * theirs).any() else f"{text} It is {factor:.6g} times as large."
