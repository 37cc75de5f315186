"""The ways in which two models' variables may correspond."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, zip_longest

import numpy as np

from analytic import InputError
from validation._checks.density import offset
from validation._core.contracts import NamedModel, NotApplicable
from validation._density.residuals import SINGLE, Region, compare_at
from validation._match import matching
from validation._match.link import ROLES, Link
from validation._match.quantities import Quantity

_MOST_GUESSES = 150
_FEWEST_POINTS = 4

Matches = Mapping[str, tuple[Quantity, Quantity]]
Loose = Sequence[list[str]]  # These are the variables of each model that nothing fixes.


def by_name(models: Sequence[NamedModel], params: object) -> Matches:
    model, reference = models
    found = {}
    for name, ours in matching.by_name(model, reference.variables, params, ROLES[1]).items():
        ordered = matching.by_their_labels(model, ours, reference.labels.get(name, ()))
        found[name] = ordered, Quantity((name,))
    return found


def guessed(models: Sequence[NamedModel], matches: Matches, loose: Loose) -> Iterator[Link]:
    """Make the reference's open variables of the model's, and the other way round, by turns."""

    def making(side: int) -> Iterator[Link]:
        own, other = models[side], models[1 - side]
        shared = [name for pair in matches.values() for name in pair[1 - side].needs(other)]
        spare = [name for name in other.variables if name not in shared]
        kinds = matching.kinds_of(own, loose[side])
        options = {
            name: matching.guesses(other, name, own.variables[name], kind, spare, shared)
            for name, kind in kinds.items()
        }
        for chosen in matching.plainest_first(options, _MOST_GUESSES):
            pairs = {name: (quantity, Quantity((name,))) for name, quantity in chosen.items()}
            if not side:
                pairs = {str(theirs): (ours, theirs) for theirs, ours in pairs.values()}
            with suppress(NotApplicable, InputError):
                yield Link(models, {**matches, **pairs})

    return filter(None, chain.from_iterable(zip_longest(making(1), making(0))))


def may_agree(link: Link, tolerance: float) -> bool:
    """A quick look, which lets through what 32 bits or the tolerance may explain."""
    x = np.random.default_rng(0).uniform(-1, 1, (2 * _FEWEST_POINTS, link.models[0].size))
    found = compare_at(link, x, 0, Region.NEAR, SINGLE)
    slack = np.where(found.is_compared, found.slack + 10 * tolerance, np.inf)
    if found.is_compared.sum() >= _FEWEST_POINTS:
        return offset(found.residual, slack) is not None
    # A bounded density may have no mass at these points, which shows nothing.
    return not found.has_mass.any(1).sum() > found.is_compared.sum()


def in_other_ranges(link: Link, mapped: Collection[str]) -> Loose:
    """The variables that share a name, though only one of the two can be negative."""
    names = [name for name in link.used if name not in mapped and name in link.models[1].shapes]
    own = [link.matches[name][0].pieces[0] for name in names]
    if not names:
        return [[], []]
    ours, theirs = matching.kinds_of(link.models[0], own), matching.kinds_of(link.models[1], names)
    is_other = [
        (ours[a] == "real") != (theirs[b] == "real") for a, b in zip(own, names, strict=True)
    ]
    return [list(compress(each, is_other)) for each in (own, names)]
