"""The order in which a model holds its groups, segments or coefficients.

Trying every order would pass a model that has them mixed up. So the model's own names and coords
settle it where they can.
"""

import re

import numpy as np
import pymc as pm

from analytic import ChangePoint
from validation._core.arrays import Array
from validation._references import structures
from validation._references.case import Case

_EARLIER = {"early", "earlier", "before", "pre", "first", "old", "initial", "left"}
_LATER = {"late", "later", "after", "post", "second", "new", "final", "right"}
_INTERCEPT = re.compile(r"(?i).*intercept.*|const(ant)?|alpha|a|(b|beta)_?0")


def places_by_name(names: list[str], parameter: str, case: Case) -> list[int] | None:
    """The keys by which to sort variables that together make one parameter, if their names tell."""
    keys = [0] * len(names)
    if isinstance(case.prior, ChangePoint):
        keys = _places_in_time(names)
    elif parameter == "coef" and "X" in case.data:
        is_constant = np.all(np.atleast_2d(case.data["X"]) == 1, axis=0)
        side = -1 if is_constant[0] else int(is_constant[-1])
        keys = [side * bool(_INTERCEPT.fullmatch(name)) for name in names]
    return keys if len(set(keys)) > 1 else None


def _places_in_time(names: list[str]) -> list[int]:
    numbers = [re.findall(r"\d+", name) for name in names]
    if all(numbers) and len({re.sub(r"\d+", "", name) for name in names}) == 1:
        return [int("".join(own)) for own in numbers]
    words = [{word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)} for name in names]
    return [len(own & _LATER) - len(own & _EARLIER) for own in words]


def group_orders(model: pm.Model, case: Case) -> list[tuple[Array, str]]:
    """Each way in which the model may number the groups, with words for it if it is a guess."""
    index = structures.group_index(case.posterior)
    if index is None:
        return []
    firsts = np.unique(index, return_index=True)[1]
    as_sorted = np.arange(len(firsts)), ""
    if case.groups is True:
        return [as_sorted]
    labels = [str(label) for label in np.asarray(case.groups)[firsts]]
    listed = [[*map(str, own)] for own in model.coords.values() if own is not None]
    if own_orders := [own for own in listed if sorted(own) == sorted(labels)]:
        return [(np.argsort(own)[np.argsort(labels).argsort()], "") for own in own_orders]
    is_the_index = labels == [*map(str, range(len(labels)))]
    if is_the_index or (np.diff(firsts) > 0).all():
        return [as_sorted]
    return [as_sorted, (firsts.argsort().argsort(), "with the groups in order of appearance")]
