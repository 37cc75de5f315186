"""Split boxes, and add more around them, until several integrals are known well enough."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._integrals import rule
from analytic._integrals.rule import Boxes
from analytic._integrals.witnesses import Witnesses, missed_mass

_MOST_ROUNDS = 200
_NUMBERS_AT_ONCE = 1_000_000
_MASS_LEFT_OUT = 1e-10
_NARROW = 0.3  # A box this narrow shows where an integrand ends.
_HOPELESS = 1e-3  # An integral that ends with this share of itself still to come is given up.


class Tally(NamedTuple):
    """Each array is boxes × … × integrals."""

    value: Array
    size: Array  # This integrates the absolute value.
    error: Array  # There is one for each axis.
    at_faces: Array  # This integrates the absolute value over both faces of each axis.
    at_the_brink: Array  # The same, beside nodes that cannot be worked out, for each axis.


class Integrals(NamedTuple):
    boxes: Boxes
    values: Array
    errors: Array  # These are relative to each one's size, or to the first one's if that is larger.
    is_cut_off: Array  # The integrand had not fallen off where it could no longer be worked out.


@np.errstate(all="ignore")
def refine(
    boxes: Boxes,
    make: Callable[[Array, Array], Boxes],
    factors: Callable[[Boxes], Array],
    tolerance: float,
    most_boxes: int,
    modes: Witnesses | None = None,
) -> Integrals:
    """Integrate the density times each of the `factors`, which are boxes × nodes… × integrals.

    `make(low, high)` evaluates new boxes. With `modes`, the mass itself is still to be found.
    """
    tally, made = _tally(boxes, factors), 0
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        sizes = np.maximum(tally.size.sum(0), max(tally.size[:, 0].sum(), 1e-300))
        brink = tally.at_the_brink / sizes
        is_open = np.isfinite(sizes) & (brink[boxes.widths < _NARROW].sum(0) < _HOPELESS)
        errors = (tally.error / sizes)[..., is_open].max(-1, initial=0)
        totals = (tally.error / sizes).sum((0, 1))
        if modes is not None:
            missed = missed_mass(boxes, modes) / sizes[0]
            errors, totals = errors + missed, totals + missed.sum()
        is_outer = np.stack([boxes.low == boxes.low.min(0), boxes.high == boxes.high.max(0)], -1)
        beyond = (tally.at_faces * is_outer[..., None]).sum(0) / sizes
        # Mass is followed much further than an average is, so that far draws have a probability.
        allowed = tolerance / 100 if modes is None else _MASS_LEFT_OUT
        must_grow = (beyond[..., is_open] > allowed).any(-1)
        is_rough = (totals[is_open] > tolerance).any()
        if not (rounds_left and made < most_boxes and (is_rough or must_grow.any())):
            break
        if must_grow.any():
            kept, new = np.ones(len(boxes), bool), make(*_grown(boxes, *np.argwhere(must_grow)[0]))
        else:
            kept = ~_worst(errors.sum(1), totals[is_open].max(), tolerance)
            new = make(*_split(boxes[~kept], errors[~kept].argmax(1)))
        boxes, made = boxes[kept] + new, made + len(new)
        pairs = zip(tally, _tally(new, factors), strict=True)
        tally = Tally(*(np.concatenate([old[kept], more]) for old, more in pairs))
    lost = brink.sum((0, 1)) + beyond.sum((0, 1))
    is_cut_off = ~is_open | (lost > np.maximum(tolerance, totals))
    return Integrals(boxes, tally.value.sum(0), totals + lost, is_cut_off)


def cover(boxes: Boxes, make: Callable[[Array, Array], Boxes], places: Array) -> Boxes:
    """Add boxes until the places lie within them."""
    while True:
        outside = np.stack([places.min(0) < boxes.low.min(0), places.max(0) > boxes.high.max(0)], 1)
        if not outside.any():
            return boxes
        boxes += make(*_grown(boxes, *np.argwhere(outside)[0]))


def _worst(errors: Array, total: float, tolerance: float) -> Array:
    order = np.argsort(errors)
    is_needed = np.empty(len(errors), bool)
    # With many integrals, the sum of each box's worst error is far more than any one's total.
    is_needed[order] = errors[order].cumsum() > 0.5 * errors.sum() * tolerance / total
    return is_needed & (errors >= 0.02 * errors.max())


def _split(boxes: Boxes, axes: Array) -> tuple[Array, Array]:
    """Halve each box along its axis, or cut it on both sides of a cliff that runs across it."""
    cuts = np.tile([0, 0.5, 0.5, 1], (len(boxes), 1))
    for axis in np.unique(axes):
        ends = np.diff(rule.lines(boxes.logs[..., None] > -np.inf, axis), axis=1)[..., 0].any(2)
        is_straight = (axes == axis) & (ends.sum(1) == 1)
        cuts[is_straight, 1:3] = rule.NODES[ends[is_straight].argmax(1)[:, None] + [0, 1]]
    is_cut = (np.arange(boxes.low.shape[1]) == axes[:, None])[:, None]
    low, high = boxes.low[:, None], boxes.high[:, None]
    places = low * (1 - cuts[..., None]) + high * cuts[..., None]
    has_room = np.diff(cuts) > 0
    lows, highs = np.where(is_cut, places[:, :-1], low), np.where(is_cut, places[:, 1:], high)
    return lows[has_room], highs[has_room]


def _grown(boxes: Boxes, axis: int, side: int) -> tuple[Array, Array]:
    """Give each box on one outer face a neighbour beyond it."""
    ends = (boxes.low, boxes.high)[side][:, axis]
    end = ends.max() if side else ends.min()
    low, high = boxes.low[ends == end], boxes.high[ends == end]
    low[:, axis], high[:, axis] = sorted([end, 1.5 * end])
    return low, high


def _tally(boxes: Boxes, factors: Callable[[Boxes], Array]) -> Tally:
    parts, start, step = [], 0, 1
    while start < len(boxes):
        some = boxes[start : start + step]
        parts.append(_tally_some(some, factors(some)))
        start += step
        step = max(1, _NUMBERS_AT_ONCE // (boxes.logs[0].size * parts[0].value.shape[1]))
    return Tally(*map(np.concatenate, zip(*parts, strict=True)))


def _tally_some(boxes: Boxes, factors: Array) -> Tally:
    logs, axes = boxes.logs[..., None], boxes.low.shape[1]
    values = np.exp(logs) * factors
    is_unknown = np.isnan(logs)
    if not np.isfinite(values).all():
        # An infinite factor counts wherever there is any density, even one that underflows.
        values = np.where(logs > -np.inf, np.where(np.isfinite(factors), values, np.inf), 0.0)
    volumes, across = boxes.widths.prod(1)[:, None], rule.node_weights(axes - 1)
    errors, at_faces, at_the_brink = [], [], []
    for axis in range(axes):
        along, areas = rule.lines(values, axis), volumes / boxes.widths[:, [axis]]
        errors.append(volumes * (across @ rule.roughness(along)))
        at_faces.append(areas[:, None] * (across @ np.abs(along[:, [0, -1]])))
        at_the_brink.append(np.zeros(errors[-1].shape))
        if is_unknown.any():
            ends = np.diff(rule.lines(is_unknown, axis), axis=1)
            beside = np.where(ends, np.abs(along[:, 1:] + along[:, :-1]), 0.0)
            at_the_brink[-1] = areas * (across @ beside.sum(1))
    flat, weights = values.reshape(len(boxes), -1, values.shape[-1]), rule.node_weights(axes)
    return Tally(
        volumes * (weights @ flat),
        volumes * (weights @ np.abs(flat)),
        *(np.stack(each, 1) for each in (errors, at_faces, at_the_brink)),
    )
