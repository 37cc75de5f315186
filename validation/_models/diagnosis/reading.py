"""Whether a model bears out one way to take its variables as the case's parameters."""

from contextlib import suppress
from itertools import combinations, islice
from typing import TYPE_CHECKING

import numpy as np

from analytic import InputError
from validation._checks.change import spread
from validation._checks.probing import Probe
from validation._core.arrays import Array, Named, flatten, take
from validation._core.readings import has_the_shape
from validation._core.support import COVARIANCE, REAL, UNIT
from validation._density.explain.account import Strength
from validation._density.explain.likelihood import explain_likelihood, is_reordered
from validation._density.explain.parts import Parts
from validation._draws.posterior import read_draws
from validation._references import priors
from validation._references.cases import Cases

if TYPE_CHECKING:
    from validation._languages.pymc.mapping import Correspondence

_POINTS, _PRIOR_DRAWS = 60, 2000
_MOST_SWAPS = 200


@np.errstate(all="ignore")
def is_borne_out(probe: Probe, is_inferred: bool) -> bool:
    """Whether the prior or the likelihood has the case's shape, so that only the other is wrong."""
    parts = Parts(probe)
    if parts.offset(probe.residual, np.zeros(len(probe.x))) is not None:
        return True  # The posterior as a whole is right.
    if not any(len(case.data["y"]) for case in parts.groups.cases):
        return True  # The model is a prior alone, and its variable has no other use.
    for split in parts.splits():
        if split.is_assumed:  # The part that was taken to be right bears nothing out.
            return False
        if has_the_shape(split.log_likelihood, parts.exact_likelihood):
            return True
        if parts.offset(split.log_prior, parts.exact_prior) is None:
            continue
        if not is_inferred:
            return True
        if _fits_a_mirror_image(parts.groups, parts.point, split.log_likelihood):
            return False
        is_explained = explain_likelihood(parts, split).strength >= Strength.SHAPE
        is_in_order = is_explained and not is_reordered(parts)
        return is_in_order or not _has_exchangeable_entries(parts.groups, parts.point)
    return False


@np.errstate(all="ignore")
def has_the_likelihood(taken: "Correspondence", groups: Cases) -> bool:
    """This needs no change of variables, so it serves where the density check cannot."""
    with suppress(Exception):  # Any operation of a user's graph may refuse.
        point, found = _likelihood_at_some_points(taken, groups)
        return has_the_shape(found, _exact_likelihood(groups, point))
    return False


@np.errstate(all="ignore")
def has_the_prior(taken: "Correspondence", groups: Cases) -> bool:
    with suppress(Exception):  # A model need not be able to draw from its prior.
        if not why_not_the_prior(taken, groups, 1e-4):
            point, found = _likelihood_at_some_points(taken, groups)
            return not taken.inferred or not (
                _fits_a_mirror_image(groups, point, found)
                or _has_exchangeable_entries(groups, point)
            )
    return False


@np.errstate(all="ignore")
def why_not_the_prior(taken: "Correspondence", groups: Cases, level: float) -> str | None:
    """Say how the model's forward draws differ from the case's prior, if they are shown to."""
    rng, whole = np.random.default_rng(0), taken.block.as_written
    drawn = whole.constrain(whole.draw_prior(_PRIOR_DRAWS, rng))
    draws = {name: v[None] for name, v in _parameters(taken, groups, drawn).items()}
    before = groups.with_data(lambda case: {key: v[:0] for key, v in case.data.items()})
    reading = read_draws(draws, before, level, rng)
    return reading.finding if reading.p_value < level else None


def _likelihood_at_some_points(taken: "Correspondence", groups: Cases) -> tuple[Named, Array]:
    from validation._languages.pymc.summed import SummedOut  # Other languages need no PyMC.

    space, rng = SummedOut(taken.block), np.random.default_rng(0)
    try:
        x = space.whole.draw_prior(_POINTS, rng)
    except NotImplementedError:
        x = space.with_the_rest(spread(space.size, rng) / 4)
    return _parameters(taken, groups, space.whole.constrain(x)), space.whole.log_parts(x)[1]


def _parameters(taken: "Correspondence", groups: Cases, values: Named) -> Named:
    own = taken.block.names
    return {name: values[own[name]].reshape(-1, *p.shape) for name, p in groups.parameters.items()}


def _exact_likelihood(groups: Cases, point: Named) -> Array:
    """It holds on a point mass too, and is NaN outside the support."""
    found = np.full(len(flatten(point)), np.nan)
    for index in range(len(found)):
        with suppress(InputError):
            each = groups.each(take(point, [index]))
            found[index] = sum(priors.log_likelihood(c.prior, own, c.data)[0] for c, own in each)
    return found


def _has_the_same_prior(groups: Cases, point: Named, image: Named) -> bool:
    return bool(np.allclose(groups.log_prior(point), groups.log_prior(point | image)))


def _fits_a_mirror_image(groups: Cases, point: Named, found: Array) -> bool:
    """A symmetric prior cannot tell p from 1 − p, or an effect from its negative."""
    point, found = take(point, slice(_POINTS)), found[:_POINTS]
    images = (
        {name: float(parameter.support == UNIT) - point[name]}
        for name, parameter in groups.parameters.items()
        if parameter.support in (UNIT, REAL)
    )
    return any(
        _has_the_same_prior(groups, point, image)
        and has_the_shape(found, _exact_likelihood(groups, point | image))
        for image in images
    )


def _has_exchangeable_entries(groups: Cases, point: Named) -> bool:
    """Such a prior cannot tell in which order the model has them."""
    point = take(point, slice(_POINTS))
    for name, (support, shape) in groups.parameters.items():
        for axis in range(1, 1 + len(shape) - 2 * (support == COVARIANCE)):
            for first, second in islice(combinations(range(shape[axis - 1]), 2), _MOST_SWAPS):
                order = np.arange(shape[axis - 1])
                order[[first, second]] = second, first
                if _has_the_same_prior(groups, point, {name: point[name].take(order, axis)}):
                    return True
    return False
