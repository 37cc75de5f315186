"""Nine digits, for hyperparameters from 1e-6 to 1e12, counts to 1e12 and offsets of 1e8."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytic import BetaBinomial, InputError, Mixture, PointMass, _accuracy
from tests.analytic import textbook
from tests.analytic.textbook import exact, mp
from validation import Case
from validation._references import priors
from validation._references.entry import Quantity
from validation._references.families import FAMILIES

TOLERANCE = 1e-9
DECADES = [(-6, 12), (-6, -4), (-1, 1), (10, 12)]


class Extremes:
    """Hypothesis picks the regime. A seeded generator fills in every digit."""

    def __init__(self, draw, entry):
        self.draw, self.entry = draw, entry
        self.rng = np.random.default_rng(draw(st.integers(0, 10_000)))
        self.side = draw(st.integers(1, 3))
        self.offset = draw(st.sampled_from([0, 1e8, -1e8]))
        self.noise = self.positive() ** 0.5
        self.nudge = draw(st.sampled_from([None, 1e-3, 1e-6, 1e-12]))

    def positive(self, size=None):
        return 10 ** self.rng.uniform(*self.draw(st.sampled_from(DECADES)), size)

    def of(self, quantity):
        rng, side = self.rng, self.side
        match quantity:
            case Quantity.SHAPES:
                return np.array([self.positive() for _ in range(side + 1)])
            case Quantity.FREEDOM:
                return side - 1 + self.positive()
            case Quantity.TRIALS:
                return np.floor(self.positive())
            case Quantity.FLAG:
                return rng.integers(2)
            case Quantity.LOCATION:
                return rng.normal(self.offset, self.noise)
            case Quantity.LOCATIONS:
                return rng.normal(self.offset, self.noise, side)
            case Quantity.PREDICTORS:
                return np.append(1, rng.normal(rng.choice([0, self.offset]), 1, side - 1))
            case Quantity.COVARIANCE | Quantity.PRECISION:
                rho, sds = rng.choice([0, -0.4, 0.9, 1 - 1e-9]), self.positive(side) ** 0.5
                return np.outer(sds, sds) * np.where(np.eye(side), 1, rho)
        return self.positive()

    def prior(self, near=None):
        """Components that nearly agree leave weights that rest on the evidence's last digits."""
        if near is None or self.nudge is None:
            state = {key: self.of(quantity) for key, quantity in self.entry.prior.items()}
        else:
            state = {k: v * (1 + self.nudge) for k, v in priors.hyperparameters(near).items()}
        return self.entry.formula(**{k: self.entry.clip(k, v) for k, v in state.items()})

    def data(self, prior):
        size = self.draw(st.integers(1, 5))
        known = {
            key: self.entry.clip(key, [self.of(quantity) for _ in range(size)])
            for key, quantity in self.entry.design.items()
        }
        if self.entry.discrete:
            # Data that agree with a firm prior are where large terms cancel.
            truth = (prior if self.draw(st.booleans()) else self.prior()).sample(size, self.rng)
            y = np.nan_to_num(priors.observe(prior, truth, known, self.rng), nan=1).clip(0, 1e12)
        else:
            y = self.rng.normal(self.offset, self.noise, (size, *priors.observation_shape(prior)))
            least = self.entry.clip("y", -np.inf, **known)
            y = self.entry.clip("y", np.where(least >= 0, np.abs(y) + least, y), **known)
        keys = priors.data_axes(self.entry.formula)
        return {"y": y} | {key: values for key, values in known.items() if key in keys}


@st.composite
def extreme_cases(draw, entry):
    extremes = Extremes(draw, entry)
    prior = extremes.prior()
    data = extremes.data(prior)
    others = [extremes.prior(prior) for _ in range(draw(st.integers(0, 2)))]
    if others and draw(st.booleans()):
        point = prior.update(**data).sample(seed=0)
        with suppress(InputError):  # a draw may lie beyond the limits on input
            others[-1] = PointMass(entry.formula, **point)
    if others:
        prior = Mixture([prior, *others], extremes.positive(1 + len(others)))
    return Case(prior, **data)


def expected(case):
    rows = [
        {key: exact(values[index]) for key, values in case.data.items()}
        for index in range(len(case.data["y"]))
    ]
    logs, moments = [], []
    for log_weight, leaf in priors.leaves(case.prior):
        state = {key: exact(value) for key, value in priors.hyperparameters(leaf).items()}
        if isinstance(leaf, PointMass):
            if np.ndim(state.get("theta")):
                state["theta"] = state["theta"] / sum(state["theta"])
            evidence = textbook.log_likelihood(case.family, state, rows)
            own = {name: (value, value * 0) for name, value in exact_place(leaf).items()}
        else:
            evidence, own = textbook.solve(case.family, state, rows)
        logs.append(log_weight + evidence)
        moments.append(own)
    total = mp.log(sum(map(mp.exp, logs)))
    weights = [mp.exp(each - total) for each in logs]
    pooled = {}
    for name in moments[0]:
        parts = [(w, *own[name]) for w, own in zip(weights, moments, strict=True) if w]
        mean = sum(m * w for w, m, _ in parts)
        pooled[name] = mean, sum((v + (m - mean) ** 2) * w for w, m, v in parts)
    return float(total), np.array(weights, float), pooled


def exact_place(spike):
    return {name: exact(value) for name, value in spike.mean().items()}


def assert_accurate(case):
    log_evidence, weights, moments = expected(case)
    assert abs(case.log_evidence - log_evidence) <= TOLERANCE * max(1, abs(log_evidence))
    assert np.all(abs(getattr(case.posterior, "weights", 1) - weights) <= TOLERANCE)
    for name, (mean, variance) in moments.items():
        mean, sd = np.array(mean, float), np.sqrt(np.array(variance, float))
        found_mean, found_sd = case.posterior.mean()[name], case.posterior.sd()[name]
        size = np.fmax(abs(mean), sd)
        near = abs(found_mean - mean) <= TOLERANCE * size
        assert np.all(np.where(np.isnan(mean), ~np.isfinite(found_mean), near))
        # A variance below 1e-300 is beyond a float.
        near = abs(found_sd - sd) <= TOLERANCE * sd + 1e-150
        assert np.all(np.where(np.isnan(sd), np.isinf(found_sd), near))


@pytest.mark.mostly_slow
@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
@settings(max_examples=2 * settings().max_examples)
@given(data=st.data())
def test_nine_digits(entry, data):
    assert_accurate(data.draw(extreme_cases(entry)))


def test_floats_alone_would_miss_the_target(monkeypatch):
    def case():
        prior = Mixture([BetaBinomial(1e12, 1e12), BetaBinomial(1e12 + 0.7, 1e12 + 0.7)])
        return Case(prior, [0], n=3e11)

    assert_accurate(case())
    monkeypatch.setattr(_accuracy, "TOLERANCE", np.inf)
    with pytest.raises(AssertionError):
        assert_accurate(case())
