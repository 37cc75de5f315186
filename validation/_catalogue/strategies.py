"""Hypothesis strategies for cases of any family, and of its mixtures.

Only integers below 100 are drawn. Hypothesis mixes larger literals from whichever local modules
are imported into its draws, and the same seed would then give different cases.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from typing import Any

import numpy as np
from hypothesis import assume, reject
from hypothesis import strategies as st

from analytic import InputError, Mixture, PointMass, Prior
from validation._catalogue.twins import LARGEST_COUNT
from validation._core.arrays import Array, Named
from validation._core.support import COVARIANCE, SIMPLEX
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import Entry, Form, Quantity

# Heavy tails can throw data beyond what a float, or a prior's input, can hold.
_FARTHEST = 1e30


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
    dimension: int
    correlation: int  # the largest, in hundredths


WIDE = Reach((-2, 6), (0, 6), (-6, 6), (-2, 2), (-1, 3), (-6, 0), (-12, -3), 60, 20, 4, 99)
# Clear of most known faults of PyMC's samplers, which the stress suite holds: shapes near zero,
# a posterior narrower than 0.001, a very vague prior, a sharp conflict, many faces.
MODERATE = Reach(
    (-0.3, 2), (0, 2), (-1, 3), (-0.5, 0.5), (-1, 0.7), (-2, 0), (-3, -2), 30, 5, 3, 80
)


@st.composite
def cases(
    draw: st.DrawFn,
    entry: Entry,
    *,
    form: Form = Form.SINGLE,
    situation: Situation | None = None,
    reach: Reach = WIDE,
) -> Case:
    situation = situation or draw(st.sampled_from(Situation))
    numbers = _Numbers(draw, reach, situation, entry.logarithmic)
    rng = np.random.default_rng(draw(st.lists(st.integers(0, 99), min_size=2, max_size=2)))
    prior = _single(numbers, entry) if form is Form.SINGLE else _mixture(numbers, entry)
    if form is Form.SPIKED:
        prior = _with_spikes(numbers, entry, prior, rng)
    fixed_size = {Situation.EMPTY: 0, Situation.SINGLE: 1}.get(situation)
    size = draw(st.integers(2, reach.observations)) if fixed_size is None else fixed_size
    # A few conditions, repeated, give unequal n or sigma and still shrink quickly.
    kinds = 1 if situation is Situation.ALIKE else draw(st.integers(1, 3))
    design = {
        key: entry.clip(key, [numbers.of(quantity) for _ in range(kinds)])[np.arange(size) % kinds]
        for key, quantity in entry.design.items()
    }
    truth = prior.sample(seed=rng)
    if situation is Situation.AT_ODDS:
        truth = _far_out(numbers, prior, truth)
    assume(all(np.isfinite(values).all() for values in truth.values()))
    repeated = {name: np.broadcast_to(v, (size, *np.shape(v))) for name, v in truth.items()}
    y = np.clip(priors.observe(prior, repeated, design, rng), -_FARTHEST, _FARTHEST)
    if not entry.discrete:
        y = entry.clip("y", np.where(np.abs(y) < 1 / _FARTHEST, 1 / _FARTHEST, y), **design)
    if situation is Situation.ALIKE:
        y[:] = y[0]
    assume(not np.isnan(y).any() and (not entry.discrete or y.max(initial=0) <= LARGEST_COUNT))
    required, optional = priors.data_keys(entry.formula)
    known = {key: values for key, values in design.items() if key in required + optional}
    try:
        return Case(prior, y, name=f"{entry.name}, {situation}", steps=(), **known)
    except InputError:
        assume(not priors.spikes(prior))  # data that every point mass rules out
        raise


class _Numbers:
    """Draws each kind of quantity from the part of its range that the situation calls for."""

    def __init__(self, draw: st.DrawFn, reach: Reach, situation: Situation, no_unit: bool) -> None:
        self.draw, self.reach, self.situation = draw, reach, situation
        self.turn = count(draw(st.integers(0, 1)))
        self.unit = 1.0 if no_unit else self.magnitude(reach.unit)
        self.faces = draw(st.integers(2, reach.faces))
        self.dimension = draw(st.integers(1, reach.dimension))

    def of(self, quantity: Quantity) -> Any:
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
            case Quantity.LOCATIONS:
                return [self.of(Quantity.LOCATION) for _ in range(self.dimension)]
            case Quantity.FREEDOM:
                return self.dimension - 1 + 2 * self.magnitude(self.reach.shape)
            case Quantity.FLAG:
                return self.draw(st.integers(0, 1))
            case Quantity.VARIANCE:
                return _tidy(self.of(Quantity.SCALE) ** 2)
            case Quantity.COVARIANCE:
                return self.matrix(self.unit)
            case Quantity.PRECISION:
                return self.matrix(1.0)
            case Quantity.PREDICTORS:
                return [self.draw(st.integers(-20, 20)) / 10 for _ in range(self.dimension)]

    def matrix(self, unit: float) -> Array:
        sds = [_tidy(unit * self.magnitude(self.reach.scale)) for _ in range(self.dimension)]
        rho = self.draw(st.integers(-self.reach.correlation, self.reach.correlation)) / 100
        lags = np.abs(np.subtract.outer(*2 * [np.arange(self.dimension)]))
        return np.outer(sds, sds) * rho**lags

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
    return entry.formula(**{k: entry.clip(k, numbers.of(q)) for k, q in entry.prior.items()})


def _mixture(numbers: _Numbers, entry: Entry, may_nest: bool = True) -> Prior:
    components = [_single(numbers, entry) for _ in range(numbers.draw(st.integers(2, 3)))]
    if may_nest and numbers.draw(st.integers(0, 3)) == 3:
        components[-1] = _mixture(numbers, entry, may_nest=False)
    return Mixture(components, [numbers.magnitude(numbers.reach.weight) for _ in components])


def _with_spikes(numbers: _Numbers, entry: Entry, mixture: Any, rng: np.random.Generator) -> Prior:
    """Shrink one or more components, perhaps all, to a point that each might have drawn."""
    components = list(mixture.components)
    for index in range(numbers.draw(st.integers(1, len(components)))):
        try:
            components[index] = PointMass(entry.formula, **components[index].sample(seed=rng))
        except InputError:  # a heavy tail has thrown it beyond the limits on input
            reject()
    return Mixture(components, mixture.weights)


def _far_out(numbers: _Numbers, prior: Prior, drawn: Named) -> Named:
    """Move one parameter of a draw, until a coordinate of it lies in the prior's tail."""
    low, high = numbers.reach.surprise
    tail = 10.0 ** numbers.draw(st.integers(round(low), round(high)))
    name, parameter = numbers.draw(st.sampled_from(list(priors.parameters(prior).items())))
    levels = [numbers.draw(st.sampled_from([tail, 1 - tail])), 0.5]
    (far, centre), value = prior.quantile(levels)[name], drawn[name]
    with np.errstate(all="ignore"):
        if parameter.support == SIMPLEX:
            far = _with_first(prior.mean()[name], far[0])
        elif parameter.support == COVARIANCE:
            far = value * (far[0, 0] / value[0, 0])
        elif parameter.shape:
            # Along the draw's own direction, which respects the prior's correlations.
            stretch = np.abs((far - centre) / (value - centre)).min()
            far = centre + np.nan_to_num(stretch) * (value - centre)
    return drawn | {name: far}


def _with_first(simplex: Array, first: float) -> Array:
    return np.concatenate([[first], (1 - first) * simplex[1:] / simplex[1:].sum()])


def _tidy(number: float) -> float:
    return float(f"{number:.2g}")
