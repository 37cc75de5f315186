import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    BetaGeometric,
    DirichletCategorical,
    DirichletMultinomial,
    GammaPareto,
    GammaPoisson,
    GammaWeibull,
    InputError,
    InverseWishartNormal,
    LinearGaussian,
    Mixture,
    NormalNormal,
    PointMass,
    bayes_factor,
)

COIN, COUNTS, DIE = BetaBernoulli(2, 5), BetaBinomial(2, 5), DirichletCategorical([1, 2, 3])
PLANE = LinearGaussian([0, 0], np.eye(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaBernoulli(0, 1), "alpha: must be positive"),
        (lambda: BetaBernoulli(1, np.nan), "beta: must be finite; found NaN"),
        (lambda: BetaBernoulli("2", 1), "alpha: must be numbers"),
        (lambda: BetaBernoulli([1, 2], [1, 2, 3]), "beta: has shape"),
        (lambda: NormalNormal(0, -1), "sigma0: must be positive"),
        (lambda: NormalNormal(1e60, 1), "mu0: must lie within"),
        (lambda: DirichletCategorical(2), "alpha: must be a list"),
        (lambda: COIN.update([0, 2]), "y: must be 0 or 1; found 2 at index 1"),
        (lambda: COIN.update(np.ma.array([0, 1], mask=[0, 1])), "y: has masked values"),
        (lambda: COIN.update([1], n=3), "n: unknown key"),
        (lambda: COUNTS.update([1]), "n: missing"),
        (lambda: COUNTS.update([4], n=3), "y: successes must not exceed"),
        (lambda: COUNTS.update([0.29 * 100], n=100), "y: must be a whole number"),
        (lambda: COUNTS.update([-1], n=3), "y: must not be negative"),
        (lambda: COUNTS.update([1], n=[3, 4]), "n: has 2 values but y has 1"),
        (lambda: DIE.update([3]), "y: must be a label from 0 to 2"),
        (lambda: DirichletMultinomial([1, 1]).update([[1, 2], [3]]), "y: has rows of unequal"),
        (lambda: DirichletMultinomial([1, 1]).update([[1, 2, 3]]), "y: has rows of 3 values"),
        (lambda: GammaPoisson(1, 1).update([1], exposure=0), "exposure: must be positive"),
        (lambda: COUNTS.update([1], n=1e16), "n: must"),
        (lambda: BetaGeometric(1, 1).update([0]), "y: counts the successful trial too"),
        (lambda: GammaPareto(1, 1).update([2], minimum=3), "y: must not lie below the minimum"),
        (lambda: GammaWeibull(1, 1).update([2], k=2000), "k: must lie between 0.01 and 1000"),
        (lambda: GammaWeibull(1, 1).predictive(k=0.001), "k: must lie between 0.01 and 1000"),
        (lambda: GammaWeibull(1, 1).update([0], k=2), "y: must be positive"),
        (lambda: GammaWeibull(1, 1).update([1, 1e6], k=9), "y: must keep y^k between 1e-50 and"),
        (lambda: GammaWeibull(1, 1).update([1e-6], k=9), "y: must keep y^k between 1e-50 and"),
        (lambda: LinearGaussian([0, 0], [[1, 2], [2, 1]]), "cov0: is not positive definite"),
        (lambda: LinearGaussian([0, 0], [[1, 1], [1, 1]]), "cov0: is not positive definite"),
        (lambda: LinearGaussian([0, 0], [[1, 0.5], [0, 1]]), "cov0: must be symmetric"),
        (lambda: LinearGaussian([0], np.eye(2)), "cov0: has 2 rows, but mu0 has 1"),
        (lambda: LinearGaussian(np.zeros(101), np.eye(101)), "cov0: has 101 rows; the limit"),
        (lambda: PLANE.update([1], X=[[1, 2, 3]], sigma=1), "X: has rows of 3 values"),
        (lambda: InverseWishartNormal(1, np.eye(2)), "df: must exceed 1"),
        (lambda: PointMass(BetaBinomial, theta=1.5), "theta: must lie between 0 and 1"),
        (lambda: PointMass(BetaBernoulli, theta=1).update([0]), "y: is impossible"),
        (lambda: bayes_factor(COIN, object(), [1]), "second: must be a conjugate prior"),
        (lambda: bayes_factor(COIN, GammaPareto(1, 1), [1]), "second: must be discrete"),
        (lambda: bayes_factor(*[PointMass(BetaBernoulli, theta=1)] * 2, [0]), "y: is impossible"),
        (lambda: Mixture([]), "components: must be a list"),
        (lambda: Mixture([COIN, COUNTS]), "components: mix the families"),
        (lambda: Mixture([DIE, DirichletCategorical([1, 1])]), "components: disagree on the shape"),
        (lambda: Mixture([COIN, COIN], [1]), "weights: needs one value for each"),
        (lambda: Mixture([COIN, COIN], [1, -1]), "weights: must not be negative"),
        (lambda: Mixture([COIN, COIN], [0, 0]), "weights: must have a positive sum"),
        (lambda: COIN.intervals(95), "mass: must lie between 0 and 1"),
        (lambda: COIN.logpdf(p=0.5), "p: unknown key"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(InputError) as refusal:
        call()
    assert str(refusal.value).startswith(message)


def test_the_offending_value_is_shown_with_all_its_digits():
    with pytest.raises(InputError, match=r"found 28\.999999999999996"):
        COUNTS.update([0.29 * 100], n=100)


def test_priors_are_immutable():
    alpha = np.array([1.0, 2.0])
    prior = DirichletCategorical(alpha)
    alpha[0] = 9
    assert prior == DirichletCategorical([1, 2])
    with pytest.raises(AttributeError, match="immutable"):
        prior.alpha = alpha
    with pytest.raises(ValueError, match="read-only"):
        prior.alpha[0] = 9


def test_an_array_of_priors_meets_an_array_of_data_sets():
    priors = Mixture([BetaBinomial([[1], [20]], 2), BetaBinomial(5, 1)], [0.2, 0.8])
    posterior = priors.update([[0], [3], [9]], n=9)
    one = Mixture([BetaBinomial(20, 2), BetaBinomial(5, 1)], [0.2, 0.8]).update([3], n=9)
    assert posterior.batch_shape == (2, 3)
    assert posterior.sample(4, seed=0)["theta"].shape == (4, 2, 3)
    assert_allclose(posterior.weights[1, 1], one.weights)
    assert_allclose(np.array(posterior.intervals()["theta"])[:, 1, 1], one.intervals()["theta"])
    assert_allclose(posterior.predictive(n=4).logpdf(2)[1, 1], one.predictive(n=4).logpdf(2))


def test_a_million_data_sets_in_one_call():
    y = np.random.default_rng(0).integers(0, 11, (1_000_000, 1))
    # Under a flat prior, each of the 11 counts is as likely as any other.
    assert_allclose(BetaBinomial(1, 1).log_evidence(y, n=10), -np.log(11))


def test_later_data_revive_a_weight_that_underflowed():
    prior = Mixture([NormalNormal(-50, 0.01), NormalNormal(50, 0.01)])
    buried = prior.update([50] * 5, sigma=1)
    assert buried.weights[0] == 0
    assert_allclose(buried.update([-50] * 5, sigma=1).weights, [0.5, 0.5])


def test_simulated_data_share_one_draw_of_the_parameters():
    prior = Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)])
    parameters, y = prior.simulate(5000, seed=3, n=100)
    assert y.mean() / 100 == pytest.approx(parameters["theta"], abs=0.004)
    assert_array_equal(y, prior.simulate(5000, seed=3, n=100).y)
    assert DirichletMultinomial([1, 2, 3]).simulate(2, n=[4, 9]).y.sum(-1).tolist() == [4, 9]


def test_densities_vanish_outside_the_support():
    assert COIN.logpdf([-0.1, 1.1]).tolist() == [-np.inf, -np.inf]
    assert DIE.logpdf([0.5, 0.4, 0.3]) == -np.inf
    assert GammaPoisson(2, 1).logpdf(-1) == -np.inf


@pytest.mark.parametrize("shapes", [(1000, 1e9), (1e12, 1000)])
def test_quantiles_where_scipys_inverse_fails(shapes):
    prior = BetaBinomial(*shapes)
    scores = (prior.quantile([0.025, 0.5, 0.975])["theta"] - prior.mean()["theta"]) / prior.sd()[
        "theta"
    ]
    assert_allclose(scores, [-1.96, 0, 1.96], atol=0.04)  # nearly normal
