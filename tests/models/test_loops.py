"""A `scan` that is run for a batch of points gives what PyTensor gives at each."""

import numpy as np
import pytensor
import pytensor.tensor as pt

from validation._languages.pymc import array_forms
from validation._languages.pymc.graphs import BatchedFunction, without_compiler


def test_states_with_a_past_other_outputs_and_their_gradient(monkeypatch):
    def step(shock, before, last, total, rate):
        return rate * last - 0.3 * before + shock, total + last**2, pt.exp(-total)

    shocks, rate = pt.vector(shape=(6,)), pt.scalar()
    starts = [{"initial": shocks[:2], "taps": [-2, -1]}, rate, None]
    outputs = pytensor.scan(step, shocks, starts, rate, return_updates=False)
    outputs += pt.grad(sum(each.sum() for each in outputs), [shocks, rate])
    with without_compiler():
        own = pytensor.function([shocks, rate], outputs)
    points = np.random.default_rng(0).normal(size=(3, 6)), np.array([0.1, -0.5, 0.9])
    one_by_one, fell_back = array_forms._one_by_one, []
    monkeypatch.setattr(
        array_forms, "_one_by_one", lambda n, *x: fell_back.append(str(n.op)) or one_by_one(n, *x)
    )
    found = BatchedFunction([shocks, rate], outputs)(*points)
    for ours, theirs in zip(found, zip(*map(own, *points), strict=True), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-12)
    assert not any("Scan" in name for name in fell_back)
