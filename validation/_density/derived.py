"""Compare the derived quantities that both models have, such as an uplift."""

from collections.abc import Callable, Iterator

import numpy as np

from validation._core.arrays import Array
from validation._core.wording import apart
from validation._density.residuals import Region
from validation._density.survey import Survey
from validation._match.link import ROLES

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
    needs = [
        [n for name in names for n in link.matches[name][k].needs(m)]
        for k, m in enumerate(link.models)
    ]
    values = [model.values(x[:, k], dict.fromkeys(needs[k])) for k, model in enumerate(link.models)]
    relative = 1e-4 if any(model.holds_32_bit_numbers for model in link.models) else 1e-6
    for name in names:
        ours, theirs = (
            quantity.of(own) for quantity, own in zip(link.matches[name], values, strict=True)
        )
        yield name, describe_difference(name, ours, theirs, relative)


def describe_difference(name: str, ours: Array, theirs: Array, relative: float) -> str | None:
    if not (usable := np.isfinite(ours) & np.isfinite(theirs)).any():
        has_values = [bool(np.isfinite(values).any()) for values in (ours, theirs)]
        if has_values[0] == has_values[1]:
            return None
        return f"{ROLES[has_values[0]].capitalize()}'s {name} is never a finite number."

    def gaps(expected: Array) -> Array:
        # An entry may be a difference that cancels, so it is held to the size that it usually has.
        sizes = np.where(usable, np.abs(expected), 0)
        scale = sizes + np.median(sizes, 0) + 1e-3 * sizes.max(1, keepdims=True)
        return np.where(usable, ~(np.abs(ours - expected) <= relative * scale + 1e-12), False)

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
