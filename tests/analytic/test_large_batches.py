"""A large batch shares one bound on its rounding. It must give what its rows give one by one."""

import operator
from itertools import product

import mpmath
import numpy as np
import pytest

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    InverseWishartNormal,
    LinearRegression,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    PointMass,
    _matrices,
    _numbers,
    _special,
    _state,
)
from analytic._bounded import Bounded
from benchmarks import vectorised

ROWS = 1200
ORDINARY = {name: row for name, *row in vectorised.rows(np.random.default_rng(0), ROWS)}


def problems(size, scale):
    rng, shape = np.random.default_rng(0), (ROWS, size)
    n = rng.integers(0, 1 + max(2, scale // size), shape)
    trials = {"y": rng.binomial(n, 0.3), "n": n}
    readings = {"y": rng.normal(scale, 1, shape), "sigma": rng.uniform(0.5, 2, size)}
    coins = [BetaBinomial(0.3 * scale, 0.7 * scale), BetaBinomial(1e-6, 2.5)]
    return [
        (BetaBernoulli(scale, 0.1), {"y": rng.integers(0, 2, shape)}),
        (coins[0], trials),
        (Mixture([Mixture(coins, [1, 0]), *coins]), trials),
        (Mixture([PointMass(BetaBinomial, theta=0.3), coins[0]]), trials),
        (GammaPoisson(scale, 0.7), {"y": n, "exposure": rng.uniform(0.1, 2, shape)}),
        (GammaPoisson(0.3, 1 / scale), {"y": n}),
        (DirichletMultinomial([scale, 0.1, 3]), {"y": rng.multinomial(n, [0.8, 0.1, 0.1])}),
        (NormalNormal(scale + 0.1, 3), readings),
        (Mixture([NormalNormal(scale + 0.1, 3), NormalNormal(-scale, 0.2)]), readings),
        (NormalInverseGamma(scale + 0.1, 1, 3, 2), {"y": readings["y"]}),
    ]


def first_rows(data):
    return {key: v[:25] if np.shape(v)[:1] == (ROWS,) else v for key, v in data.items()}


def assert_as_its_rows(batch, rows, data):
    """Twenty-five rows are too few for a shared bound, so they take the other route."""
    few = first_rows(data)
    evidence = batch.log_evidence(**data)
    assert evidence.shape == (ROWS,)
    np.testing.assert_allclose(evidence[:25], rows.log_evidence(**few), 1e-9, 1e-9)
    batch, rows = batch.update(**data), rows.update(**few)
    for name, sd in rows.sd().items():
        np.testing.assert_allclose(batch.sd()[name][:25], sd, 1e-9)
        gap = np.abs(batch.mean()[name][:25] - (mean := rows.mean()[name]))
        assert np.all(gap <= 1e-9 * np.maximum(np.abs(mean), np.nan_to_num(sd, posinf=0)))
    return batch, rows


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("size", "scale"), [*product([1, 7], [3, 1000, 9000]), (1, 10**9)])
def test_a_batch_gives_what_its_rows_give(size, scale):
    for prior, data in problems(size, scale):
        assert_as_its_rows(prior, prior, data)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def refined(monkeypatch):
    """The shapes of the updates and evidences whose entries were followed one by one."""
    shapes, refine = [], _state.refine

    def watched(rough, scales, batch, *rest):
        if all(isinstance(key, str) for key in rough):  # The keys of moments are pairs.
            shapes.append(batch)
        return refine(rough, scales, batch, *rest)

    monkeypatch.setattr(_state, "refine", watched)
    return shapes


@pytest.mark.parametrize("name", ORDINARY)
def test_every_family_keeps_to_the_shared_bound_through_three_updates(name, refined):
    batch, textbook, fresh = ORDINARY[name]
    rows = batch
    for data in (fresh() for _ in range(3)):
        expected = textbook(batch, **data)[-1]
        np.testing.assert_allclose(batch.log_evidence(**data), expected, atol=1e-6)
        batch, rows = assert_as_its_rows(batch, rows, data)
    assert set(refined) == {(25,)}


def test_designs_that_differ_between_the_data_sets(rng):
    prior = LinearRegression([0, 0, 0], 2 * np.eye(3), 3, 2)
    data = {"y": rng.normal(size=(ROWS, 4)), "X": rng.uniform(-1, 1, (ROWS, 4, 3))}
    assert_as_its_rows(prior, prior, data)


def test_numbers_that_lose_their_digits_are_followed_one_by_one(refined, rng):
    line = np.multiply.outer(rng.normal(0, 1e4, (ROWS, 2)), [1, 1])
    prior = InverseWishartNormal(4, 1e-4 * np.eye(2))
    found = prior.log_evidence(line, mu=[0, 0])
    assert refined == [(ROWS,)]
    np.testing.assert_allclose(found[:9], prior.log_evidence(line[:9], mu=[0, 0]), 1e-9)


def test_a_long_chain_outgrows_the_shared_bound_and_needs_no_mpmath(refined, monkeypatch):
    posterior, _, fresh = ORDINARY["MultivariateNormalMean"]
    monkeypatch.setattr(_numbers, "precise", None)
    for _ in range(6):
        posterior = posterior.update(**fresh())
    assert (ROWS,) in refined


def test_a_batch_of_priors_on_one_data_set():
    alphas = np.linspace(0.1, 50, ROWS)
    found = BetaBinomial(alphas, 2).log_evidence([3, 4], n=9)
    np.testing.assert_allclose(found[:9], BetaBinomial(alphas[:9], 2).log_evidence([3, 4], n=9))


def _log_gamma(x):
    exact = np.frompyfunc(mpmath.loggamma, 1, 1)
    return exact(x) if _numbers.is_precise(x) else _special.log_gamma(x)


def _inverse(a, b):
    square = _numbers.stack([_numbers.stack([a + 3, b / 9]), _numbers.stack([b / 9, b + 3])])
    matrix, log_det = _matrices.invert(square)
    return matrix.sum(-1).sum(-1) + log_det


FORMULAS = {
    **{f.__name__: f for f in (operator.add, operator.sub, operator.mul, operator.truediv)},
    "a sum of both signs": lambda a, b: _numbers.stack([a, -b, a]).sum(-1),
    "a sum of one sign": lambda a, b: _numbers.stack([a, b, a]).sum(-1),
    "a product of matrices": lambda a, b: a[:, None, None] @ b[:, None, None],
    "a power": operator.pow,
    "log": lambda a, _: _numbers.log(a),
    "log1p": lambda a, _: _numbers.log1p(a),
    "log1p below 0": lambda a, _: _numbers.log1p(-a / 7),
    "sqrt": lambda a, _: _numbers.sqrt(a),
    "exp": lambda a, _: _numbers.exp(a),
    "xlogy": _numbers.xlogy,
    "a choice": lambda a, b: _numbers.where(np.arange(ROWS) % 2 > 0, a, b),
    "log Γ": lambda a, _: _log_gamma(a),
    "its remainder": lambda a, _: _special.log_gamma_remainder(10 * a),
    "a deviance": _special.deviance,
    "an inverse": _inverse,
}


@pytest.mark.mostly_slow
@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("errors", [(0, 0), (1e-6, 0), (0, 1e-6)], ids=str)
@np.errstate(all="ignore")
def test_the_bound_holds_for_inputs_at_the_ends_of_theirs(name, errors, rng):
    given = [Bounded(rng.uniform(0.05, 6, ROWS), *errors), Bounded(rng.uniform(0.05, 6, ROWS))]
    for a, b in given, given[::-1], (given[0], Bounded(given[1].value, *errors)):
        true = [
            _numbers.precise(x.value + 0.999 * x.error * rng.choice([-1, 1], ROWS)) for x in (a, b)
        ]
        found = FORMULAS[name](a, b)
        with mpmath.workprec(100):
            gaps = _numbers.floats(abs(FORMULAS[name](*true) - found.value))
        assert np.all(gaps <= found.error)
        # A bound that is far too wide would send every batch the slow way.
        assert np.max(found.error) <= 1e4 * max(gaps.max(), 1e-15)
