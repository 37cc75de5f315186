"""Small PyMC models whose graphs are easy to evaluate wrongly. PyMC's own density is the truth."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

from validation import check_model
from validation._core.arrays import unflatten
from validation._core.errors import UserCodeError
from validation._languages.pymc import array_forms
from validation._languages.pymc.graphs import without_compiler
from validation._languages.pymc.model import PyMCModel

X, Y = np.linspace(-1, 2, 6), np.array([0.3, 0.2, -0.4, 1.9, 2.2, 1.4])


def model_of(term, check_bounds=True):
    """`term` takes two real numbers and a whole one, and gives a log density."""
    with pm.Model(check_bounds=check_bounds) as model:
        free = pm.Normal("a"), pm.Normal("b", 1), pm.DiscreteUniform("k", 1, 5)
        pm.Potential("term", pt.sum(term(*free)))
    return model


def split(a, b, k):
    before, after = pt.split(Y - a, [k, 6 - k], n_splits=2)
    return -(before**2).sum() - ((after - b) ** 2).sum()


def clipped(a, b, k):
    return -((pt.clip(X, a, b) - Y) ** 2)


def negative_rate(a, b, k):
    return pm.logp(pm.Poisson.dist(a), 0)


HOSTILE = {
    "a split at a free place": split,
    "a clip whose bounds cross": clipped,
    "a rate below zero": negative_rate,
    "a slice of free length": lambda a, b, k: pt.as_tensor(Y)[:k] * a,
    "a range of free length": lambda a, b, k: pt.arange(k) * a,
    "an index from the end": lambda a, b, k: (Y * a)[-k],
    "a mask that moves": lambda a, b, k: (Y * b)[pt.gt(X, a)],
    "an index that repeats": lambda a, b, k: pt.inc_subtensor((Y * a)[[0, 0, 2]], b) ** 2,
    "a write at a free place": lambda a, b, k: pt.set_subtensor((Y * a)[k], b) * X,
    "a sort": lambda a, b, k: pt.sort(Y * a + X * b) * X,
    "the largest entry's place": lambda a, b, k: pt.argmax(Y * a + X * b) * a,
    "remainders below zero": lambda a, b, k: (k - 3) % 2 + (k - 4) // 2 + a % -0.7,
    "a half, rounded": lambda a, b, k: pt.round(k / 2) + a.astype("int64"),
    "a branch that is NaN": lambda a, b, k: pt.switch(a > 0, pt.log(a), b),
    "a matrix that may not be a covariance": lambda a, b, k: pm.logp(
        pm.MvNormal.dist(np.zeros(2), pt.stack([[1, a], [a, 1 + b**2]])), Y[:2]
    ),
    "a sum of forty terms": lambda a, b, k: sum(pt.sin(a * i + b) for i in range(40)),
}


def as_pymc_gives_it(model, x):
    with model, without_compiler(), np.errstate(all="ignore"):
        logp = model.compile_logp(mode="FAST_COMPILE")
        named = unflatten(x, dict.fromkeys("abk", ()))
        return [
            logp({"a": a, "b": b, "k": int(k)}) for a, b, k in zip(*named.values(), strict=True)
        ]


def points(count):
    rng = np.random.default_rng(count)
    return np.c_[rng.normal(0, 2, (count, 2)), rng.integers(1, 6, count)]


@pytest.mark.parametrize("name", HOSTILE)
def test_the_density_is_pymcs_in_a_batch_of_any_size(name):
    model, batches = model_of(HOSTILE[name]), [points(count) for count in (1, 5, 70)]
    ours = PyMCModel(model)
    found = np.concatenate([ours.log_density(x) for x in batches])
    if "forty" in name:  # PyMC needs a compiler for it.
        a, b, _ = np.vstack(batches).T
        prior = as_pymc_gives_it(model_of(lambda a, b, k: 0 * a), np.vstack(batches))
        expected = prior + np.sin(np.outer(np.arange(40), a) + b).sum(0)
    else:
        expected = as_pymc_gives_it(model, np.vstack(batches))
    assert_allclose(*(np.where(np.isfinite(v), v, -np.inf) for v in (found, expected)), 1e-9)


def test_a_wrong_array_form_gives_way_to_pytensors_own(monkeypatch):
    monkeypatch.setitem(array_forms._ELEMENTWISE, ps.Sin, np.cos)
    model, x = model_of(lambda a, b, k: pt.sin(a * X)), points(70)
    assert_allclose(PyMCModel(model).log_density(x), as_pymc_gives_it(model, x))


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("term", "other", "verdict"),
    [
        (clipped, lambda a, b, k: -((pt.minimum(pt.maximum(X, a), b) - Y) ** 2), "fail"),
        (split, lambda a, b, k: -((Y - a - b * (np.arange(6) >= k)) ** 2), "pass"),
        (split, lambda a, b, k: -((Y - a - b * (np.arange(6) >= 1)) ** 2), "fail"),
    ],
)
def test_the_verdict_is_on_what_pymc_runs(term, other, verdict):
    assert check_model(model_of(term), model_of(other)).verdict == verdict


def test_a_model_that_checks_no_bounds_is_another_model():
    unchecked, x = model_of(negative_rate, check_bounds=False), points(5)
    assert_allclose(PyMCModel(unchecked).log_density(x), as_pymc_gives_it(unchecked, x))
    assert check_model(unchecked, model_of(negative_rate)).verdict == "fail"


def test_nor_are_its_bounds_checked_within_a_loop():
    def loop(a, b, k):
        times = [pt.arange(1.0, 4)]
        return pytensor.scan(lambda t, a: negative_rate(a * t, b, k), times, non_sequences=[a])[0]

    x = points(6)
    looped = PyMCModel(model_of(loop, check_bounds=False)).log_density(x)
    assert x[:, 0].min() < 0
    assert_allclose(looped, as_pymc_gives_it(model_of(lambda a, b, k: -6 * a), x), 1e-6)


def test_a_loop_that_captures_a_free_variable_is_refused_as_pymc_refuses_it():
    model = model_of(lambda a, b, k: pytensor.scan(lambda t: a * t, [pt.arange(3.0)])[0])
    with pytest.raises(ValueError, match="RNG"):
        as_pymc_gives_it(model, points(1))
    with pytest.raises(UserCodeError, match="RNG"):
        PyMCModel(model).log_density(points(5))
