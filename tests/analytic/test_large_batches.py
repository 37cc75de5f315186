"""A large batch may take plain formulas. It must give what its rows give one by one."""

from itertools import product

import numpy as np
import pytest

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    Mixture,
    NormalNormal,
    PointMass,
)

ROWS = 1200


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
    ]


@pytest.mark.parametrize(("size", "scale"), [*product([1, 7], [3, 1000, 9000]), (1, 10**9)])
def test_a_batch_gives_what_its_rows_give(size, scale):
    for prior, data in problems(size, scale):
        few = {key: v[:25] if v.ndim > 1 else v for key, v in data.items()}
        evidence = prior.log_evidence(**data)
        assert evidence.shape == (ROWS,)
        np.testing.assert_allclose(evidence[:25], prior.log_evidence(**few), 1e-9, 1e-9)
        batch, rows = prior.update(**data), prior.update(**few)
        for found, expected in [(batch.mean(), rows.mean()), (batch.sd(), rows.sd())]:
            for name, values in expected.items():
                np.testing.assert_allclose(found[name][:25], values, 1e-9)


def test_the_plain_route_is_taken_only_at_ordinary_magnitudes():
    def taken(scale):
        return [
            bool(p._plain_for(p._read(d.pop("y"), d))) for p, d in map(fresh, problems(1, scale))
        ]

    def fresh(problem):
        return problem[0], dict(problem[1])

    assert taken(3) == [True] * 3 + [False] + [True] * 5
    assert not any(taken(10**9))


def test_a_batch_of_priors_on_one_data_set():
    alphas = np.linspace(0.1, 50, ROWS)
    found = BetaBinomial(alphas, 2).log_evidence([3, 4], n=9)
    np.testing.assert_allclose(found[:9], BetaBinomial(alphas[:9], 2).log_evidence([3, 4], n=9))
