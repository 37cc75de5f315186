"""Hierarchies, change points and selections, against SciPy's densities on a plain grid."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from analytic import (
    BetaBinomial,
    ChangePoint,
    GammaPoisson,
    Hierarchy,
    Hyperprior,
    InputError,
    LinearGaussian,
    LinearRegression,
    NormalNormal,
    VariableSelection,
)
from validation import check_draws
from validation._catalogue import hard, published

Y, ERRORS = published.SCHOOL_EFFECTS, published.SCHOOL_ERRORS


def close(value):
    return pytest.approx(value, rel=1e-6, abs=1e-6)


def grid(*ranges, nodes=200):
    """Gauss-Legendre's nodes on each axis, shaped to broadcast, and the logs of their weights."""
    x, w = np.polynomial.legendre.leggauss(nodes)
    axes = np.meshgrid(*(a + (b - a) * (x + 1) / 2 for a, b in ranges), indexing="ij", sparse=True)
    return *axes, np.log(reduce(np.multiply.outer, [w * (b - a) / 2 for a, b in ranges]))


def average(logs, values):
    return (special.softmax(logs) * values).sum()


def schools_on_a_grid(below=30.0):
    mu, log_tau, logs = grid((-35, 40), (-25, below), nodes=400)
    tau = np.exp(log_tau)
    each = stats.norm.logpdf(Y, mu[..., None], np.hypot(tau[..., None], ERRORS)).sum(-1)
    return (
        mu,
        tau,
        logs + each + stats.norm.logpdf(mu, 0, 5) + stats.halfcauchy.logpdf(tau, 0, 5) + log_tau,
    )


def test_eight_schools_have_their_published_values():
    posterior = hard.eight_schools().posterior
    mean = posterior.mean()
    assert posterior.log_evidence == pytest.approx(-31.311347352, abs=1e-7)
    assert [mean["mu0"], mean["sigma0"], mean["mu"][0]] == close(
        [4.396820714, 3.597705484, 6.211884204]
    )
    assert 0 < posterior.error < 1e-6


def test_eight_schools_have_the_grids_spreads_levels_and_predictive():
    posterior, (mu, tau, logs) = hard.eight_schools().posterior, schools_on_a_grid(12)
    shrunk = tau**2 / (tau**2 + ERRORS[0] ** 2)
    centre, sd = mu + shrunk * (Y[0] - mu), np.sqrt(shrunk) * ERRORS[0]
    variance = average(logs, sd**2 + centre**2) - average(logs, centre) ** 2
    assert posterior.var()["mu"][0] == close(variance)
    level = np.exp(special.logsumexp(schools_on_a_grid(np.log(2))[2]) - special.logsumexp(logs))
    assert posterior.cdf(sigma0=2)["sigma0"] == close(level)
    assert posterior.quantile(level)["sigma0"] == pytest.approx(2, abs=1e-5)
    new = posterior.predictive(sigma=12)
    assert new.logpdf(20) == close(np.log(average(logs, stats.norm.pdf(20, mu, np.hypot(tau, 12)))))
    old = posterior.predictive(sigma=12, group=0)
    assert old.var() == close(variance + 144)


def test_the_joint_density_is_scipys():
    posterior = hard.eight_schools().posterior
    expected = stats.norm.logpdf(1, 0, 5) + stats.halfcauchy.logpdf(3, 0, 5)
    expected += stats.norm.logpdf(Y / 2, 1, 3).sum() + stats.norm.logpdf(Y, Y / 2, ERRORS).sum()
    assert posterior.log_joint(mu0=1, sigma0=3, mu=Y / 2) == close(expected)
    assert posterior.logpdf(mu0=1, sigma0=3, mu=Y / 2) == close(expected + 31.311347352)


def rats_on_a_grid(log_hyperprior):
    ratio, size, logs = grid((-3, -0.6), (0, 13))
    a, b = np.exp(size) * special.expit(ratio), np.exp(size) * special.expit(-ratio)
    pairs, counts = np.unique([published.TUMOURS, published.RATS], axis=1, return_counts=True)
    each = stats.betabinom.logpmf(*pairs, a[..., None], b[..., None]) @ counts
    return a, b, logs + each + log_hyperprior(a, b) + np.log(a * b)


def test_rat_tumours():
    a, b, logs = rats_on_a_grid(lambda a, b: np.log(0.1 * 0.02) - 0.1 * a - 0.02 * b)
    posterior = hard.rat_tumours().posterior
    assert posterior.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert posterior.mean()["theta"][-1] == close(average(logs, (a + 4) / (a + b + 14)))
    level = average(logs, stats.beta.cdf(0.15, a + 4, b + 10))
    assert posterior.cdf(theta=0.15)["theta"][-1] == close(level)


@pytest.mark.slow
def test_an_improper_hyperprior_has_a_posterior_and_no_evidence():
    def log_density(alpha, beta):
        return -2.5 * np.log(alpha + beta)

    a, b, logs = rats_on_a_grid(log_density)
    prior = Hierarchy(BetaBinomial, Hyperprior(log_density, alpha="positive", beta="positive"))
    posterior = prior.update(published.TUMOURS, n=published.RATS, groups=True)
    assert posterior.log_evidence is None
    assert posterior.mean()["theta"][-1] == close(average(logs, (a + 4) / (a + b + 14)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Hierarchy(BetaBinomial, {"alpha": "HalfFlat", "beta": "HalfFlat"}).update(
            published.TUMOURS, n=published.RATS, groups=True
        ),
        lambda: Hierarchy(
            NormalNormal, Hyperprior(lambda sigma0: -np.log(sigma0), sigma0="positive"), mu0=0
        ).update(Y, sigma=ERRORS, groups=True),
        lambda: Hierarchy(NormalNormal, {"mu0": "Flat", "sigma0": "HalfFlat"}).update(
            Y[:2], sigma=ERRORS[:2], groups=True
        ),
    ],
)
def test_an_improper_posterior_is_refused(make):
    with pytest.raises(InputError, match="improper"):
        make()


def test_pump_failures():
    log_shape, log_rate, logs = grid((-7, 4), (-22, 5), nodes=300)
    shape, rate = np.exp(log_shape), np.exp(log_rate)
    chance = rate[..., None] / (rate[..., None] + published.PUMP_HOURS)
    logs = logs + stats.nbinom.logpmf(published.PUMP_FAILURES, shape[..., None], chance).sum(-1)
    logs += -shape + log_shape + stats.gamma.logpdf(rate, 0.1) + log_rate
    posterior = hard.pump_failures().posterior
    assert posterior.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert posterior.mean()["lam"][0] == close(average(logs, (shape + 5) / (rate + 94.3)))


def test_an_autoregression_with_half_normal_noise():
    series = (published.NILE[:30] - 1000) / 100
    y, lags = series[2:], np.column_stack([series[1:-1], series[:-2]])
    sigma, logs = grid((0.3, 8))
    logs = logs + [
        stats.multivariate_normal.logpdf(y, cov=lags @ lags.T + s**2 * np.eye(28)) for s in sigma
    ]
    logs += stats.halfnorm.logpdf(sigma, 0, 2)
    prior = Hierarchy(LinearGaussian([0, 0], np.eye(2)), {"sigma": "HalfNormal(sigma=2)"})
    posterior = prior.update(y, X=lags)
    first = [np.linalg.solve(lags.T @ lags + s**2 * np.eye(2), lags.T @ y)[0] for s in sigma]
    assert posterior.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert posterior.mean()["coef"][0] == close(average(logs, first))


def test_varying_intercepts_with_three_unknowns():
    rng, groups = np.random.default_rng(0), np.arange(8).repeat(4)
    y = rng.normal(1, 1, 8)[groups] + rng.normal(0, 0.5, 32)
    mu, tau, sigma, logs = grid((-6, 7), (0, 6), (0.15, 2), nodes=120)
    means = y.reshape(8, 4).mean(1)
    within = ((y - means[groups]) ** 2).sum()
    logs = logs + sum(stats.norm.logpdf(m, mu, np.hypot(tau, sigma / 2)) for m in means)
    logs += -within / 2 / sigma**2 - 24 * np.log(sigma * np.sqrt(2 * np.pi)) - 4 * np.log(4)
    logs += stats.norm.logpdf(mu, 0, 2) + stats.halfnorm.logpdf(tau) - sigma
    hyperprior = {"mu0": "Normal(0, 2)", "sigma0": "HalfNormal(1)", "sigma": "Exponential(1)"}
    posterior = Hierarchy(NormalNormal, hyperprior).update(y, groups=groups)
    assert posterior.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert posterior.mean()["sigma0"] == close(average(logs, tau))


def test_a_gaussian_process_with_unknown_length_and_noise():
    case = hard.TARGETS["Gaussian process"][0]()
    log_length, sigma, logs = grid((-6, 7), (0, 5), nodes=250)
    gaps = (
        np.sqrt(3) * np.abs(np.subtract.outer(*2 * [np.arange(10)])) / np.exp(log_length)[..., None]
    )
    values, vectors = np.linalg.eigh(4 * (1 + gaps) * np.exp(-gaps) + 1e-6 * np.eye(10))
    sds = np.sqrt(values[:, None] + sigma[..., None] ** 2)
    logs = logs + stats.norm.logpdf((case.data["y"] @ vectors)[:, None], 0, sds).sum(-1)
    logs += stats.norm.logpdf(log_length) + stats.halfnorm.logpdf(sigma)
    assert case.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert case.posterior.mean()["sigma"] == close(average(logs, sigma))


def test_a_local_level_agrees_with_a_kalman_filter():
    case = hard.TARGETS["local level"][0]()
    step, sigma, logs = grid((0, 700), (0, 700), nodes=300)
    level, variance = 1000.0, 1000.0**2 - step**2
    for flow in case.data["y"]:
        variance = variance + step**2
        logs = logs + stats.norm.logpdf(flow, level, np.sqrt(variance + sigma**2))
        gain = variance / (variance + sigma**2)
        level, variance = level + gain * (flow - level), (1 - gain) * variance
    logs += stats.gamma.logpdf(step, 2, scale=50) + stats.gamma.logpdf(sigma, 2, scale=100)
    assert case.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert case.posterior.mean()["coef"][-1] == close(average(logs, level))


def test_a_change_point():
    y, (lam, logs) = published.DISASTERS, grid((0, 30), nodes=1000)
    each = stats.poisson.logpmf(y[:, None], lam)
    first, second = (
        logs + stats.gamma.logpdf(lam, 2) + v
        for v in (each.cumsum(0)[:-1], each[::-1].cumsum(0)[-2::-1])
    )
    places = special.logsumexp(first, 1) + special.logsumexp(second, 1) - np.log(110)
    posterior = ChangePoint(GammaPoisson(2, 1)).update(y)
    late = special.softmax(second, 1)
    assert posterior.log_evidence == pytest.approx(special.logsumexp(places), abs=1e-6)
    assert posterior.mean()["change"] == close(average(places, np.arange(1, 111)))
    assert posterior.cdf(change=39)["change"] == close(special.softmax(places)[:39].sum())
    assert posterior.mean()["lam"][1] == close(average(places, late @ lam))
    assert np.exp(posterior.predictive().logpdf(0)) == close(average(places, late @ np.exp(-lam)))


@pytest.mark.parametrize(
    ("empty", "places"), [("first", range(5)), ("second", range(1, 6)), ("either", range(6))]
)
def test_a_segment_that_may_be_empty(empty, places):
    y, (lam, logs) = np.array([3, 2, 4, 1, 2]), grid((0, 40), nodes=1000)
    logs, each = logs + stats.gamma.logpdf(lam, 2), stats.poisson.logpmf(y[:, None], lam)
    first = np.array([logs + each[:place].sum(0) for place in places])
    second = np.array([logs + each[place:].sum(0) for place in places])
    joint = special.logsumexp(first, 1) + special.logsumexp(second, 1) - np.log(len(places))
    posterior = ChangePoint(GammaPoisson(2, 1), may_be_empty=empty).update(y)
    assert posterior.log_evidence == pytest.approx(special.logsumexp(joint), abs=1e-6)
    assert posterior.mean()["change"] == close(average(joint, np.array(places)))
    rates = [average(joint, special.softmax(own, 1) @ lam) for own in (first, second)]
    assert posterior.mean()["lam"] == close(rates)
    assert set(posterior.sample(2000, 0)["change"]) == set(places)


def test_variable_selection():
    y, x = published.CEMENT_HEAT - 95, published.CEMENT - published.CEMENT.mean(0)
    chances, subsets = np.array([0.5, 0.2, 0.5, 0.9]), np.array([*product([0, 1], repeat=4)])
    shapes = [np.eye(13) + (x * on) @ (x * on).T / 0.1 for on in subsets]
    logs = [stats.multivariate_t.logpdf(y, shape=4 * shape, df=6) for shape in shapes]
    logs += stats.bernoulli.logpmf(subsets, chances).sum(1)
    means = np.array(
        [(x * on).T @ np.linalg.solve(s, y) / 0.1 for on, s in zip(subsets, shapes, strict=True)]
    )
    prior = VariableSelection(LinearRegression(np.zeros(4), 0.1 * np.eye(4), 3, 12), chances)
    posterior, weights = prior.update(y, X=x), special.softmax(logs)
    assert posterior.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert posterior.mean()["included"] == close(weights @ subsets)
    assert posterior.mean()["coef"] == close(weights @ means)
    at_zero = posterior.cdf(coef=0.0)["coef"] - posterior.cdf(coef=-1e-300)["coef"]
    assert at_zero == close(1 - weights @ subsets)


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "make", [hard.eight_schools, hard.pump_failures, hard.coal_disasters, hard.cement]
)
def test_draws_follow_the_cdfs_and_a_slip_in_them_fails(make):
    case = make()
    draws = case.posterior.sample((4, 1000), seed=0)
    assert check_draws(draws, case)
    name = next(name for name in ("mu", "lam", "coef") if name in draws)
    wrong = draws | {name: draws[name] + 0.3 * case.posterior.sd()[name]}
    assert check_draws(wrong, case).verdict == "fail"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Hyperprior(min, a="real", b="real", c="real", d="real"), "limit is 3"),
        (lambda: Hierarchy(NormalNormal, {"sigma0": "Normal(0, 1)"}, mu0=0), "must be positive"),
        (lambda: Hierarchy(NormalNormal, {"tau": "HalfNormal(1)"}, mu0=0, sigma0=1), "is no key"),
        (lambda: Hierarchy(NormalNormal, {"mu0": "__import__('os')"}, sigma0=1), "plain numbers"),
        (lambda: Hierarchy(BetaBinomial(1, 1), {"n": "HalfNormal(1)"}), "whole number"),
        (lambda: ChangePoint(GammaPoisson(1, 1)).update([3]), "from 2 to"),
        (
            lambda: VariableSelection(LinearGaussian(np.zeros(21), np.eye(21)), [0.5] * 21),
            "limit is 20",
        ),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.parametrize("arrange", [ChangePoint, lambda prior: prior])
def test_the_sums_for_a_shared_sigma_give_what_the_observations_do(arrange):
    y, groups = (
        1e6 + published.NILE[20:40] / 100,
        None if arrange is ChangePoint else np.arange(20) % 3,
    )
    conjugate, noise = NormalNormal(1e6, 20), "HalfNormal(2)"
    summed = arrange(Hierarchy(conjugate, {"sigma": noise})).update(y, groups=groups)
    plain = arrange(Hierarchy(conjugate, {"s": noise}, sigma=lambda s: s)).update(y, groups=groups)
    assert summed.log_evidence == pytest.approx(plain.log_evidence, abs=1e-7)
    assert summed.sd()["mu"] == close(plain.sd()["mu"])
