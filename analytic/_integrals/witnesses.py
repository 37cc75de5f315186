"""Find the boxes whose nodes have missed mass that is known to be there.

A thin ridge can pass between all of a box's nodes. The box that it came from still sees it, on the
face that the two share. That node is a witness, and so is each mode.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._integrals import rule
from analytic._integrals.rule import Boxes

_MISSED = 2  # A box has missed a witness that is this many nats above its best node.
_NEGLIGIBLE = -40  # The best mode has a log density of 0.


class Witnesses(NamedTuple):
    places: Array
    logs: Array
    widths: Array  # A box of this size would see each one.


def missed_mass(boxes: Boxes, modes: Witnesses) -> Array:
    """Estimate it for each box, and put it on the axis along which that box should be split."""
    missed = np.zeros(boxes.low.shape)
    every = np.indices((len(modes.logs), len(boxes))).reshape(2, -1)
    for witnesses, (own, box) in [(modes, every), *_on_the_faces(boxes)]:
        is_higher = witnesses.logs[own] > np.maximum(boxes.tops + _MISSED, _NEGLIGIBLE)[box]
        own, box = own[is_higher], box[is_higher]
        places, widths = witnesses.places[own], witnesses.widths[own]
        is_inside = ((boxes.low[box] <= places) & (places <= boxes.high[box])).all(1)
        ratios = boxes.widths[box] / widths
        hit = is_inside & (ratios.max(1) > 0.5)
        masses = np.exp(witnesses.logs[own]) * widths.prod(1)
        np.maximum.at(missed, (box[hit], ratios.argmax(1)[hit]), masses[hit])
    return missed


def _on_the_faces(boxes: Boxes) -> Iterator[tuple[Witnesses, Array]]:
    """Give each face's best node, and the pairs of a witness and a box that it may touch."""
    axes = boxes.low.shape[1]
    shares = np.stack(np.meshgrid(*[rule.NODES] * axes, indexing="ij"), -1)
    for axis in range(axes):
        for end, own, opposite in (0, boxes.low, boxes.high), (-1, boxes.high, boxes.low):
            logs = boxes.logs.take(end, 1 + axis).reshape(len(boxes), -1)
            logs = np.where(np.isnan(logs), -np.inf, logs)
            best = shares.take(end, axis).reshape(-1, axes)[logs.argmax(1)]
            places = boxes.low * (1 - best) + boxes.high * best
            yield (
                Witnesses(places, logs.max(1), boxes.widths),
                _equal_pairs(own[:, axis], opposite[:, axis]),
            )


def _equal_pairs(first: Array, second: Array) -> Array:
    order = np.argsort(second)
    start, stop = (second[order].searchsorted(first, side) for side in ("left", "right"))
    rows = np.arange(len(first)).repeat(stop - start)
    return np.stack([rows, order[start[rows] + np.arange(len(rows)) - rows.searchsorted(rows)]])
