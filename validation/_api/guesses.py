"""Settle which of a model's variables are the parameters, where the user has not said.

A guess may lead to a pass. It leads to a failure only if the model bears it out.
"""

from contextlib import suppress
from itertools import combinations, islice, product

import numpy as np

from analytic import InputError
from validation._checks.change import spread
from validation._checks.posterior import read_draws
from validation._checks.probing import Probe
from validation._core.arrays import Array, Named, flatten, take
from validation._core.readings import rivals
from validation._core.results import Result, Verdict
from validation._core.support import COVARIANCE, REAL, UNIT
from validation._models.diagnosis.finding import Strength
from validation._models.diagnosis.likelihood import explain_likelihood, is_reordered
from validation._models.diagnosis.parts import Parts
from validation._models.pymc.blocks import shape_of
from validation._models.pymc.mapping import Correspondence, about_groups, read_model
from validation._models.pymc.summed import SummedOut
from validation._references import priors
from validation._references.cases import Cases

_POINTS, _FEWEST_POINTS, _PRIOR_DRAWS = 24, 5, 2000
_MOST_SWAPS = 200
_SAME = 1e-4  # This allows for 32 bits. Another reading would be off by far more.


def likeliest(candidates: list[Correspondence], groups: Cases) -> Correspondence:
    """Choose among readings for a model that is to be sampled. The plainest comes first."""
    tests = product([_has_the_likelihood, _has_the_prior], candidates if candidates[1:] else [])
    return next((each for test, each in tests if test(each, groups)), candidates[0])


def require_borne_out(
    taken: Correspondence, groups: Cases, probe: Probe | None, checks: list[Result]
) -> None:
    """Ask what is meant, unless the prior or the likelihood is right as the guess has it."""
    if not (taken.inferred or taken.by_name) or (probe and _is_borne_out(probe, taken)):
        return
    if not probe and (_has_the_likelihood(taken, groups) or _has_the_prior(taken, groups)):
        return
    # A variable's name is good evidence, so it takes a rival that fits to put that in doubt.
    if not (meant := taken.words if taken.inferred else _rival_of_the_names(taken, groups)):
        return
    doubted = taken.inferred or taken.by_name
    said = " and ".join(f"the case's {name} the model's {taken.words[name]}" for name in doubted)
    shapes = [shape_of(rv) for rv in taken.block.model.free_RVs]
    finding = next(check.message for check in checks if check.verdict is Verdict.FAIL)
    raise InputError(
        "params",
        f"is {said}? That was a guess, and the model does not bear it out"
        f"{about_groups(groups, shapes)}. Say what is meant with params (--param), as in "
        f"params={meant}. Under the guess, the check would say: {' '.join(finding.split())}",
    )


def _rival_of_the_names(taken: Correspondence, groups: Cases) -> dict[str, str] | None:
    """Find another variable, or another scale, under which the model has the case's likelihood."""
    block, model = taken.block, taken.block.model
    given = {variable.name: value for variable, value in block.given.items()}
    others = [variable.name for variable in [*model.free_RVs, *model.deterministics]]
    for name in taken.by_name:
        own, support = taken.words[name], groups.parameters[name].support
        for words in [*(form.format(own) for form in rivals(name, support)), *others]:
            with suppress(InputError):  # It may have another shape.
                rival = next(read_model(model, groups, taken.words | {name: words}, given))
                if _has_the_likelihood(rival, groups):
                    return rival.words
    # A free variable has no point mass. Beside an indicator, it is likely to be just the slab.
    is_slab = all(block.outputs[name] in model.free_RVs for name in taken.by_name)
    has_spikes = any(priors.spikes(case.prior) for case in groups.cases)
    if is_slab and has_spikes and block.as_written.discrete:
        return dict.fromkeys(taken.by_name, "<a Deterministic that holds the point mass too>")
    return None


@np.errstate(all="ignore")
def _is_borne_out(probe: Probe, taken: Correspondence) -> bool:
    """Whether the prior or the likelihood has the case's shape, so that only the other is wrong."""
    parts = Parts(probe)
    if parts.offset(probe.residual, np.zeros(len(probe.x))) is not None:
        return True  # The posterior as a whole is right.
    if not any(len(case.data["y"]) for case in parts.groups.cases):
        return True  # The model is a prior alone, and its variable has no other use.
    for split in parts.splits():
        if _has_the_shape(split.log_likelihood, parts.exact_likelihood):
            return True
        if parts.offset(split.log_prior, parts.exact_prior) is None:
            continue
        if not taken.inferred:
            return True
        if _fits_a_mirror_image(parts.groups, parts.point, split.log_likelihood):
            return False
        is_explained = explain_likelihood(parts, split).strength >= Strength.SHAPE
        is_in_order = is_explained and not is_reordered(parts)
        return is_in_order or not _has_exchangeable_entries(parts.groups, parts.point)
    return False


@np.errstate(all="ignore")
def _has_the_likelihood(taken: Correspondence, groups: Cases) -> bool:
    """This needs no change of variables, so it serves where the density check cannot."""
    with suppress(Exception):  # Any operation of a user's graph may refuse.
        point, found = _likelihood_at_some_points(taken, groups)
        return _has_the_shape(found, _exact_likelihood(groups, point))
    return False


@np.errstate(all="ignore")
def _has_the_prior(taken: Correspondence, groups: Cases) -> bool:
    with suppress(Exception):  # A model need not be able to draw from its prior.
        rng, whole = np.random.default_rng(0), taken.block.as_written
        drawn = whole.constrain(whole.draw_prior(_PRIOR_DRAWS, rng))
        draws = {name: v[None] for name, v in _parameters(taken, groups, drawn).items()}
        before = groups.with_data(lambda case: {key: v[:0] for key, v in case.data.items()})
        if read_draws(draws, before, 1e-4, rng).judge(1e-4)[0] is not Verdict.FAIL:
            point, found = _likelihood_at_some_points(taken, groups)
            return not taken.inferred or not (
                _fits_a_mirror_image(groups, point, found)
                or _has_exchangeable_entries(groups, point)
            )
    return False


def _likelihood_at_some_points(taken: Correspondence, groups: Cases) -> tuple[Named, Array]:
    space, rng = SummedOut(taken.block), np.random.default_rng(0)
    try:
        x = space.whole.draw_prior(_POINTS, rng)
    except NotImplementedError:
        x = space.with_the_rest(spread(space.size, rng) / 4)
    return _parameters(taken, groups, space.whole.constrain(x)), space.whole.log_parts(x)[1]


def _parameters(taken: Correspondence, groups: Cases, values: Named) -> Named:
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
        and _has_the_shape(found, _exact_likelihood(groups, point | image))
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


def _has_the_shape(found: Array, expected: Array) -> bool:
    """Whether most points agree but for a constant. A flat likelihood bears nothing out."""
    usable = np.isfinite(found) & np.isfinite(expected)
    found, expected = found[usable], expected[usable]
    if usable.sum() < _FEWEST_POINTS or np.ptp(expected) < _SAME:
        return False
    spreads = np.abs(expected - np.median(expected))
    misses = np.abs(found - expected - np.median(found - expected))
    return bool(np.mean(misses <= _SAME * (spreads + _SAME)) > 0.6 and np.ptp(found) > 0)
