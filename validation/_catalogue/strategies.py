"""Hypothesis strategies for cases of any family, and of its mixtures.

Only integers below 100 are drawn. Hypothesis mixes larger literals from whichever local modules
are imported into its draws, and the same seed would then give different cases.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import count

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from analytic import Mixture, Prior
from validation import _exact
from validation._case import Case
from validation._catalogue.families import Entry, Quantity
from validation._catalogue.twins import LARGEST_COUNT
from validation._exact import Array, Named


class Situation(StrEnum):
    TYPICAL = "typical"
    EMPTY = "empty"
    SINGLE = "a single point"
    ALIKE = "all alike"
    AT_ODDS = "at odds with the prior"
    LOPSIDED = "lopsided"
    LARGE = "large scale"
    SMALL = "small scale"


Decades = tuple[float, float]


@dataclass(frozen=True)
class Reach:
    """Ranges as powers of ten. Locations and scales are multiples of one unit per case."""

    shape: Decades
    trials: Decades
    unit: Decades
    scale: Decades
    location: Decades
    weight: Decades
    surprise: Decades  # the prior's tail probability of a parameter that is at odds with it
    observations: int
    faces: int


WIDE = Reach((-2, 6), (0, 6), (-6, 6), (-2, 2), (-1, 3), (-6, 0), (-12, -3), 60, 20)
# Clear of the known faults of PyMC's samplers, which the stress suite holds: shapes near zero,
# a posterior narrower than 0.001, a very vague prior, a sharp conflict, many faces.
MODERATE = Reach((-0.3, 2), (0, 2), (-1, 3), (-0.5, 0.5), (-1, 0.7), (-2, 0), (-3, -2), 30, 5)


@st.composite
def cases(
    draw: st.DrawFn,
    entry: Entry,
    *,
    mixture: bool = False,
    situation: Situation | None = None,
    reach: Reach = WIDE,
) -> Case:
    situation = situation or draw(st.sampled_from(Situation))
    numbers = _Numbers(draw, reach, situation)
    prior = _mixture(numbers, entry) if mixture else _single(numbers, entry)
    fixed_size = {Situation.EMPTY: 0, Situation.SINGLE: 1}.get(situation)
    size = draw(st.integers(2, reach.observations)) if fixed_size is None else fixed_size
    # A few conditions, repeated, give unequal n or sigma and still shrink quickly.
    kinds = 1 if situation is Situation.ALIKE else draw(st.integers(1, 3))
    design = {
        key: np.resize([numbers.of(quantity) for _ in range(kinds)], size)
        for key, quantity in entry.design.items()
    }
    rng = np.random.default_rng(draw(st.lists(st.integers(0, 99), min_size=2, max_size=2)))
    truth = _far_out(numbers, prior) if situation is Situation.AT_ODDS else prior.sample(seed=rng)
    repeated = {name: np.broadcast_to(v, (size, *np.shape(v))) for name, v in truth.items()}
    y = _exact.observe(prior, repeated, design, rng)
    if situation is Situation.ALIKE:
        y[:] = y[0]
    assume(not entry.discrete or y.max(initial=0) <= LARGEST_COUNT)
    required, optional = _exact.data_keys(entry.formula)
    known = {key: values for key, values in design.items() if key in required + optional}
    return Case(prior, y, name=f"{entry.name}, {situation}", steps=(), **known)


class _Numbers:
    """Draws each kind of quantity from the part of its range that the situation calls for."""

    def __init__(self, draw: st.DrawFn, reach: Reach, situation: Situation) -> None:
        self.draw, self.reach, self.situation = draw, reach, situation
        self.turn = count(draw(st.integers(0, 1)))
        self.unit = self.magnitude(reach.unit)
        self.faces = draw(st.integers(2, reach.faces))

    def of(self, quantity: Quantity) -> float | list[float]:
        match quantity:
            case Quantity.SHAPE:
                return self.magnitude(self.reach.shape)
            case Quantity.SHAPES:
                return [self.magnitude(self.reach.shape) for _ in range(self.faces)]
            case Quantity.TRIALS:
                return round(self.magnitude(self.reach.trials))
            case Quantity.SCALE:
                return _tidy(self.unit * self.magnitude(self.reach.scale))
            case Quantity.LOCATION:
                sign = self.draw(st.sampled_from([1, -1]))
                return _tidy(sign * self.unit * self.magnitude(self.reach.location))

    def magnitude(self, decades: Decades) -> float:
        low, high = (round(10 * end) for end in decades)
        quarter = (high - low) // 4
        situation = self.situation
        if situation is Situation.LOPSIDED:
            situation = Situation.LARGE if next(self.turn) % 2 else Situation.SMALL
        if situation is Situation.LARGE:
            low = high - quarter
        elif situation is Situation.SMALL:
            high = low + quarter
        return _tidy(10 ** (self.draw(st.integers(low, high)) / 10))


def _single(numbers: _Numbers, entry: Entry) -> Prior:
    return entry.formula(**{key: numbers.of(quantity) for key, quantity in entry.prior.items()})


def _mixture(numbers: _Numbers, entry: Entry, may_nest: bool = True) -> Prior:
    components = [_single(numbers, entry) for _ in range(numbers.draw(st.integers(2, 3)))]
    if may_nest and numbers.draw(st.integers(0, 3)) == 3:
        components[-1] = _mixture(numbers, entry, may_nest=False)
    return Mixture(components, [numbers.magnitude(numbers.reach.weight) for _ in components])


def _far_out(numbers: _Numbers, prior: Prior) -> Named:
    low, high = numbers.reach.surprise
    tail = 10.0 ** numbers.draw(st.integers(round(low), round(high)))
    far = prior.quantile(numbers.draw(st.sampled_from([tail, 1 - tail])))
    for name, parameter in _exact.parameters(prior).items():
        if parameter.support == "simplex":
            far[name] = _with_first(prior.mean()[name], far[name][0])
    return far


def _with_first(simplex: Array, first: float) -> Array:
    return np.concatenate([[first], (1 - first) * simplex[1:] / simplex[1:].sum()])


def _tidy(number: float) -> float:
    return float(f"{number:.2g}")
