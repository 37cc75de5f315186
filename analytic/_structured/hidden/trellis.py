"""Sum over the labels one observation at a time, merging labellings that the future cannot tell.

A node holds each component's key and, for a chain, the count of each transition and the last label.
All the labellings that end in one node are equally probable, so the forward pass only counts them.
"""

from typing import NamedTuple

import numpy as np

from analytic._inputs import Array
from analytic._numbers import log_shares
from analytic._structured.conditional import choose
from analytic._structured.hidden.blocks import Keys
from analytic._structured.hidden.layout import LEAST_CHANCE, Budget, Components, TooMany, log_rising

# This keeps the sum within a few hundred megabytes: see benchmarks/labels.py.
_MOST_NUMBERS_IN_A_STEP = 10_000_000
_NEGLIGIBLE = 1e-22  # All the edges with less chance than this have less than 1e-14 together.


class Trellis:
    def __init__(self, codes: Array, components: Components, budget: Budget) -> None:
        count = components.count
        # There is a row for each of a node's numbers. Before the start, the last label is K.
        self.nodes = np.zeros((count + components.is_chain * (count**2 + 1), 1), np.int64)
        self.nodes[count + count**2 :] = count
        self.children: list[Array] = []  # Each is labels × nodes.
        self.paths = [np.ones(1)]  # This many labellings lead to each node.
        for place, code in enumerate(codes):
            is_affordable = budget.allows(place, count * self.nodes.shape[1])
            if count * self.nodes.size > _MOST_NUMBERS_IN_A_STEP or not is_affordable:
                raise TooMany(place)
            following = np.repeat(self.nodes[:, None], count, 1)
            for label in range(count):
                following[label, label] += code
                if components.is_chain:
                    following[count + label : -1 : count, label] += (
                        self.nodes[-1] == np.arange(count)[:, None]
                    )
                    following[-1, label] = label
            following = following.reshape(len(following), -1)
            # The first key follows from the others.
            first, children = _distinct(following[1:])
            self.nodes = following.take(first, 1)
            self.children.append(children.astype(np.int32).reshape(count, -1))
            self.paths.append(np.bincount(children, np.tile(self.paths[-1], count)))


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The place of one of each distinct column, and which of those each column is."""
    packed, radix = np.zeros(rows.shape[1], np.int64), 1
    for row in rows:
        if radix * (width := int(row.max()) + 1) >= 2**63:
            packed, row = (np.unique(each, return_inverse=True)[1] for each in (packed, row))
            radix, width = int(packed.max()) + 1, int(row.max()) + 1
        packed, radix = packed * width + row, radix * width
    return np.unique(packed, return_index=True, return_inverse=True)[1:]


class _Step(NamedTuple):
    """Both are nodes × labels, for the nodes whose chance is not negligible."""

    children: Array
    flows: Array  # The chance of passing through that node, and then taking that label.


class OverTrellis:
    def __init__(self, trellis: Trellis, keys: Keys, log_evidences: Array, own: Components) -> None:
        count, self._codes, self._components = own.count, keys.codes.values, own
        blocks = keys.find(trellis.nodes[:count])
        sizes, labels = keys.sizes[blocks], np.arange(count)[:, None]
        # A mixture's sizes are like the transitions from a single state.
        tallies = trellis.nodes[count:-1].reshape(count, count, -1) if own.is_chain else sizes[None]
        alpha = np.atleast_2d(own.concentration)
        logs = np.log(trellis.paths[-1]) + _log_dirichlet(alpha, tallies, len(self._codes))
        logs += np.broadcast_to(log_evidences, (len(keys), count))[blocks, labels].sum(0)
        log_chances, total = log_shares(logs)
        self.log_total = float(total) - (np.log(count) if own.is_chain and keys.parents else 0)
        chances = np.maximum(np.exp(log_chances), LEAST_CHANCE)

        following = np.full(blocks.shape, 1 / count)
        for state, row in enumerate(tallies):
            weights = alpha[state, :, None] + row
            is_last = trellis.nodes[-1] == state if own.is_chain else True
            following = np.where(is_last, weights / weights.sum(0), following)
        self.chances, self.next_chances = (
            np.column_stack(
                [np.bincount(b, p, len(keys)) for b, p in zip(blocks, each, strict=True)]
            )
            for each in ([chances] * count, chances * following)
        )
        if len(own.swappable) == 1:
            self.chances, self.next_chances = self.chances[:, :1], self.next_chances[:, :1]
        self.occupied = np.bincount((sizes > 0).sum(0), np.exp(log_chances), count + 1)
        self.transitions = None
        if own.is_chain:
            first, which = _distinct(trellis.nodes[count:-1])
            self.transitions = np.moveaxis(tallies[..., first], -1, 0), np.bincount(which, chances)
        self._steps, self._ends = _likely_steps(trellis, chances)

    def memberships(self) -> tuple[Array, Array]:
        size, count = len(self._codes), self._components.count
        # In a mixture, observations with one code are alike, so the last of them stands for all.
        kinds = np.arange(size) if self._components.is_chain else self._codes
        last = np.array([np.flatnonzero(kinds == kind)[-1] for kind in kinds], dtype=int)
        pairs: Array = np.zeros((size, size))
        followed: list[int] = []
        later = np.zeros((self._ends, 0, count))  # The chance of each later label, given the node.
        for place, (children, flows) in reversed(list(enumerate(self._steps))):
            given_node = flows / flows.sum(1, keepdims=True)
            earlier = np.zeros((len(flows), *later.shape[1:]))
            for label in range(count):
                after = later[children[:, label]]
                pairs[place][followed] += flows[:, label] @ after[..., label]
                after *= given_node[:, label, None, None]
                earlier += after
            later = earlier
            if last[place] == place:
                later = np.concatenate([later, given_node[:, None]], 1)
                followed.append(place)
        upper = np.triu(pairs[:, last], 1)
        each = np.reshape([step.flows.sum(0) for step in self._steps], (size, count))
        return each, upper + upper.T + np.eye(size)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        labels, nodes = np.zeros((len(self._steps), count), np.int16), np.zeros(count, int)
        for place, (children, flows) in enumerate(self._steps):
            labels[place] = choose(np.log(flows)[nodes], count, rng)
            nodes = children[nodes, labels[place]]
        return labels.T


def _log_dirichlet(alpha: Array, tallies: Array, most: int) -> Array:
    """The log chance of one sequence of labels with these tallies: rows × labels × sequences."""
    total = np.zeros(tallies.shape[-1])
    for own, row in zip(alpha, tallies, strict=True):
        total += np.take_along_axis(log_rising(own, most), row, 1).sum(0)
        total -= log_rising(own.sum(), most)[row.sum(0)]
    return total


def _likely_steps(trellis: Trellis, chances: Array) -> tuple[list[_Step], int]:
    """Pass the last nodes' chances back. Also give the number of those that are kept."""
    steps, kept = [], np.flatnonzero(chances > _NEGLIGIBLE)
    ends, chances = len(kept), chances[kept]
    for place in reversed(range(len(trellis.children))):
        paths, children = trellis.paths[place + 1], trellis.children[place]
        shares, places = np.zeros(len(paths)), np.zeros(len(paths), np.int32)
        shares[kept], places[kept] = chances / chances.sum(), np.arange(len(kept))
        flows = shares[children] * (trellis.paths[place] / paths[children])
        kept = np.flatnonzero((chances := flows.sum(0)) > _NEGLIGIBLE)
        steps.append(_Step(places[children[:, kept].T], flows[:, kept].T))
        chances = chances[kept]
    return steps[::-1], ends
