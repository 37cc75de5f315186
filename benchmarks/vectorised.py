"""A million updates with their evidence, beside the textbook formulas in bare NumPy and SciPy.

python -m benchmarks.vectorised [TEXT IN A ROW'S NAME ...]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import analytic
from analytic import Prior
from benchmarks import textbook
from benchmarks.measure import measure_call
from validation._core.arrays import Array

_ROWS = 1_000_000

Bare = Callable[..., tuple[Array, ...]]
Row = tuple[str, Prior, Bare, Callable[[], dict[str, Any]]]


def ours(prior: Prior, data: dict[str, Any]) -> tuple[Prior, Array]:
    return prior.update(**data), prior.log_evidence(**data)


def rows(rng: np.random.Generator, size: int) -> Iterator[Row]:
    """A family of counts has one observation in each data set, and any other has three."""
    one, three, cov = (size, 1), (size, 3), np.array([[2.0, 0.5], [0.5, 1.0]])
    design = np.array([[1.0, -1.0], [1.0, 0.5], [1.0, 2.0]])

    def trials() -> dict[str, Any]:
        return {"n": (n := rng.integers(1, 200, one)), "y": rng.binomial(n, 0.3)}

    def reals(*event: int, **known: Any) -> Callable[[], dict[str, Any]]:
        return lambda: {"y": rng.normal(1, 1.5, three + event), **known}

    def times(least: float = 0, **known: Any) -> Callable[[], dict[str, Any]]:
        return lambda: {"y": least + rng.gamma(2, 1.5, three), **known}

    def counts(mean: float, *event: int, least: int = 0, **known: Any) -> Any:
        return lambda: {"y": least + rng.poisson(mean, one + event), **known}

    for prior, data in [
        (analytic.BetaBernoulli(2, 5), lambda: {"y": rng.integers(0, 2, one)}),
        (analytic.BetaBinomial(2, 5), trials),
        (analytic.BetaGeometric(2, 5), counts(9, least=1)),
        (analytic.BetaNegativeBinomial(2, 5), counts(20, r=3.5)),
        (analytic.DirichletCategorical([2] * 4), lambda: {"y": rng.integers(0, 4, one)}),
        (analytic.DirichletMultinomial([2] * 4), counts(9, 4)),
        (analytic.GammaPoisson(3, 2), counts(20)),
        (analytic.GammaExponential(3, 2), times()),
        (analytic.GammaGamma(3, 2), times(k=2.5)),
        (analytic.GammaPareto(3, 2), times(1, minimum=1)),
        (analytic.GammaWeibull(3, 2), times(k=1.5)),
        (analytic.UniformPareto(3, 2), times()),
        (analytic.NormalNormal(0, 2), reals(sigma=1.5)),
        (analytic.InverseGammaNormal(3, 2), reals(mu=1)),
        (analytic.NormalInverseGamma(0, 0.5, 3, 2), reals()),
        (analytic.LogNormalInverseGamma(0, 0.5, 3, 2), times()),
        (analytic.MultivariateNormalMean([0, 0], 3 * np.eye(2)), reals(2, cov=cov)),
        (analytic.InverseWishartNormal(5, cov), reals(2, mu=[1, 1])),
        (analytic.NormalInverseWishart([0, 0], 0.5, 5, cov), reals(2)),
        (analytic.LinearGaussian([0, 0], cov), reals(X=design, sigma=1.5)),
        (analytic.LinearRegression([0, 0], cov, 3, 2), reals(X=design)),
    ]:
        yield type(prior).__name__, prior, textbook.FORMULAS[type(prior)], data
    coins = analytic.Mixture([analytic.BetaBinomial(10, 20), analytic.BetaBinomial(20, 10)])
    yield "A mixture of two BetaBinomials", coins, textbook.two_betas, trials
    large = analytic.BetaBinomial(2e6, 5e6)
    yield "BetaBinomial with shapes in the millions", large, textbook.beta_binomial, trials


def _ratios(prior: Prior, bare: Bare, data: dict[str, Any]) -> str:
    np.testing.assert_allclose(ours(prior, data)[1], bare(prior, **data)[-1], atol=1e-6)
    least, least_memory = min(measure_call(partial(bare, prior, **data)) for _ in range(3))
    seconds, memory = min(measure_call(partial(ours, prior, data)) for _ in range(3))
    return f"{seconds / least:.1f} × ({seconds:.2f} s), {memory / least_memory:.1f} × the memory"


def main(*wanted: str) -> None:
    for name, prior, bare, data in rows(np.random.default_rng(0), _ROWS):
        if not wanted or any(text in name for text in wanted):
            first, later = (_ratios(p, bare, data()) for p in (prior, prior.update(**data())))
            print(f"{name}: {first}; a later update {later}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
