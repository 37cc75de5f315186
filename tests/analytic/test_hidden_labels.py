"""Mixture models and hidden Markov models, against a plain list of every labelling."""

from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import special, stats

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    Clusters,
    GammaPoisson,
    HiddenMarkov,
    Hierarchy,
    InputError,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    PointMass,
)
from validation._references.families import FAMILIES

COUNTS = [0, 3, 9, 1, 3, 12]
RATE, RATES = GammaPoisson(2, 0.4), [GammaPoisson(1, 1), GammaPoisson(9, 1), GammaPoisson(4, 2)]


def nine_digits(value):
    return pytest.approx(np.asarray(value), rel=1e-9, abs=1e-11)


class Listed:
    """Every labelling, with its probability and the conjugate posteriors that it gives."""

    def __init__(self, prior, y, **known):
        alpha, count, y = prior.concentration, len(prior.priors), np.asarray(y)
        self.labels = np.array(list(product(range(count), repeat=len(y))), dtype=int)

        @cache
        def fit(own, rows):
            data = {key: np.asarray(v)[list(rows)] for key, v in (known | {"y": y}).items()}
            return own.log_evidence(**data), own.update(**data)

        logs, self.posteriors, self.alphas, self.following = [], [], [], []
        for labels in self.labels:
            # Each label is drawn from an urn, to which it is then added.
            urn, log = alpha.copy(), -np.log(count) * (alpha.ndim == 2)
            for entry in pairwise(labels) if alpha.ndim == 2 else labels[:, None]:
                log += np.log(urn[*entry] / urn[*entry[:-1]].sum())
                urn[*entry] += 1
            fits = [fit(p, tuple(np.flatnonzero(labels == k))) for k, p in enumerate(prior.priors)]
            logs.append(log + sum(own for own, _ in fits))
            self.posteriors.append([posterior for _, posterior in fits])
            self.alphas.append(urn)
            row = urn[labels[-1]] if alpha.ndim == 2 else urn
            self.following.append(row / row.sum())
        self.log_evidence, self.chances = special.logsumexp(logs), special.softmax(logs)

    def average(self, values):
        return np.tensordot(self.chances, np.array(values, dtype=float), 1)

    def each(self, function):
        function = cache(function)
        return np.array([[function(own) for own in row] for row in self.posteriors])


def assert_agrees(prior, y, design=None, **known):
    found, listed = prior.update(y, **known), Listed(prior, y, **known)
    labels, count = listed.labels, len(prior.priors)
    assert found.log_evidence == nine_digits(listed.log_evidence)
    assert found.together() == nine_digits(listed.average(labels[:, None] == labels[..., None]))
    assert found.membership() == nine_digits(listed.average(np.eye(count)[labels]))
    occupied = [len(set(own)) for own in labels]
    assert found.occupied() == nine_digits(listed.average(np.eye(count + 1)[occupied]))
    point = found.sample(seed=0)
    for name in prior.priors[0].mean():
        means, variances = (listed.each(lambda p, f=f, n=name: getattr(p, f)()[n]) for f in MOMENTS)
        mean = listed.average(means)
        assert found.mean()[name] == nine_digits(mean)
        assert found.var()[name] == nine_digits(listed.average(variances + (means - mean) ** 2))
        below = listed.each(lambda p, n=name: p.cdf({n: point[n]})[n])
        below = np.einsum("nkk...->nk...", below)
        assert found.cdf({name: point[name]})[name] == nine_digits(listed.average(below))
    if count > 1:
        name, alphas = "transition" if "transition" in point else "weights", np.array(listed.alphas)
        beta = stats.beta(alphas, alphas.sum(-1, keepdims=True) - alphas)
        mean = listed.average(beta.mean())
        assert found.mean()[name] == nine_digits(mean)
        assert found.var()[name] == nine_digits(listed.average(beta.moment(2)) - mean**2)
        assert found.cdf(point)[name] == nine_digits(listed.average(beta.cdf(point[name])))

    design = {key: v[-1] for key, v in known.items()} if design is None else design
    predictive = found.predictive(**design)

    def predicted(function):
        each = listed.each(lambda posterior: function(posterior.predictive(**design)))
        return listed.average(np.einsum("nk,nk...->n...", listed.following, each))

    assert np.exp(predictive.logpdf(y[-1])) == nine_digits(
        predicted(lambda own: np.exp(own.logpdf(y[-1])))
    )
    assert predictive.cdf(y[-1]) == nine_digits(predicted(lambda own: own.cdf(y[-1])))
    assert predictive.mean() == nine_digits(predicted(lambda own: own.mean()))


MOMENTS = "mean", "var"
PRIORS = {
    "one": Clusters(RATE, 1),
    "two": Clusters(RATE, 2, 0.7),
    "three": Clusters(RATE, 3, 2.5),
    "unequal weights": Clusters(RATE, 3, [0.5, 2, 2]),
    "two of their own": Clusters(RATES[:2], 2, [3, 0.5]),
    "three of their own": Clusters(RATES, 3),
    "a mixture for a prior": Clusters(Mixture(RATES[:2], [1, 3]), 3),
    "one state": HiddenMarkov(RATE, 1),
    "a chain": HiddenMarkov(RATE, 2, 0.6),
    "a lopsided chain": HiddenMarkov(RATES[:2], 2, [[5, 1], [2, 0.5]]),
    "a sticky chain of three": HiddenMarkov(RATE, 3, 1 + 4 * np.eye(3)),
}


@pytest.mark.parametrize("name", PRIORS)
def test_counts_agree_with_the_list(name):
    assert_agrees(PRIORS[name], COUNTS[:5], exposure=[1, 0.5, 2, 1, 0.5])


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_agrees_with_the_list(family):
    case = FAMILIES[family].case()
    rows = np.arange(4) % len(case.data["y"])
    # An update makes a prior under which the moments exist.
    prior = case.prior.update(**{k: np.concatenate([v] * 8) for k, v in case.data.items()})
    prior = type(prior)(**{key: getattr(prior, key) for key in FAMILIES[family].prior})
    known = {key: values[rows] for key, values in case.data.items()}
    y = known.pop("y")
    design = {
        key: known[key][-1] if key in known else y[-1].sum() for key in FAMILIES[family].design
    }
    design.pop("censored", None)
    for labelled in Clusters(prior, 3), HiddenMarkov(prior, 2):
        assert_agrees(labelled, y, design, **known)


@pytest.mark.parametrize(
    ("prior", "y", "known"),
    [
        (Clusters(RATE, 7), [1, 8, 2], {}),  # There are more components than observations.
        (Clusters([*RATES, RATE], 4), [1, 8, 2, 30], {}),
        (Clusters(RATE, 3), [4], {}),
        (HiddenMarkov(RATE, 2), [4], {}),
        (Clusters(RATE, 3), [2] * 6, {}),  # These merge so well that the trellis is quicker.
        (Clusters(BetaBernoulli(2, 3), 2), [0, 1, 1, 0, 1, 1, 1, 0], {}),
        (HiddenMarkov(BetaBernoulli(2, 3), 2), [0, 0, 1, 1, 1, 0, 1, 1], {}),
        (Clusters(BetaBinomial(2, 3), 2), [0, 1, 7, 2, 8], {"n": [3, 9, 9, 5, 8]}),
        (Clusters(RATE, 2), [1, 2, 3, 4], {"exposure": [np.pi, 1 / 3, np.pi, 1]}),
        (Clusters(GammaPoisson(1, 1e-9), 2), [10**9, 10**9 + 40_000, 3 * 10**9, 5], {}),
        (Clusters(RATE, 3, 1e12), COUNTS[:4], {}),
        (Clusters(RATE, 3, 1e-3), COUNTS[:4], {}),
        # No two clusters fit these, and most subsets have an evidence below exp(−10^7).
        (Clusters(NormalNormal(0, 100), 3), [0, 0.01, 90, 200, 330], {"sigma": [0.01] * 5}),
        (Clusters(NormalInverseGamma(1e5, 0.1, 3, 2), 2), 1e5 + np.array([0, 1, 6, 7.5]), {}),
    ],
)
def test_awkward_cases_agree_with_the_list(prior, y, known):
    assert_agrees(prior, y, **known)


def test_a_hundred_counts_agree_with_an_integral_over_the_parameters():
    y = np.random.default_rng(0).poisson(np.repeat([2, 9], [60, 40]))
    x, w = special.roots_legendre(70)
    low, high, share = np.ix_(2.5 * (x + 1), 5 + 6 * (x + 1), 0.1 + 0.445 * (x + 1))
    values, times = np.unique(y, return_counts=True)
    first, second = (
        weight[..., None] * stats.poisson.pmf(values, rate[..., None])
        for weight, rate in [(share, low), (1 - share, high)]
    )
    logs = np.log(first + second) @ times + np.log(2.5 * 6 * 0.445 * np.einsum("i,j,k", w, w, w))
    logs += stats.gamma.logpdf(low, 2, scale=2.5) + stats.gamma.logpdf(high, 2, scale=2.5)
    found = Clusters(RATE, 2).update(y)
    # The grid holds one of the two labellings.
    assert found.log_evidence == nine_digits(special.logsumexp(logs) + np.log(2))
    chance = (first / (first + second)).reshape(-1, len(values))
    mass = special.softmax(logs).reshape(-1, 1)
    shared = chance.T @ (mass * chance) + (1 - chance).T @ (mass * (1 - chance))
    expected = shared[np.ix_(*2 * [values.searchsorted(y)])]
    np.fill_diagonal(expected, 1)
    assert found.together() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("name", ["three", "three of their own", "two", "a lopsided chain"])
def test_draws_follow_the_list(name):
    prior, y = PRIORS[name], COUNTS[:4]
    found, listed = prior.update(y), Listed(prior, y)
    drawn = found.sample(20_000, seed=1, labels=True)
    labels = drawn.pop("labels")
    seen = (labels[:, None] == listed.labels).all(-1).sum(0)
    assert stats.binom.sf(seen - 1, len(labels), listed.chances).min() > 1e-6
    assert stats.binom.cdf(seen, len(labels), listed.chances).min() > 1e-6
    for levels in found.cdf({n: values[:1500] for n, values in drawn.items()}).values():
        assert stats.kstest(levels.reshape(1500, -1), "uniform").pvalue.min() > 1e-4
    # Given its labels, a draw is from that labelling's conjugate posterior.
    shapes = prior.priors[0].shape + (labels == 0) @ y
    levels = stats.gamma.cdf(
        drawn["lam"][:, 0] * (prior.priors[0].rate + (labels == 0).sum(1)), shapes
    )
    assert stats.kstest(levels, "uniform").pvalue > 1e-4
    again = found.sample(20_000, seed=1)
    assert all(np.array_equal(again[name], drawn[name]) for name in again)


@pytest.mark.parametrize("name", ["two of their own", "three", "a lopsided chain"])
def test_the_log_joint_is_the_sum_over_the_list(name):
    prior, y = PRIORS[name], COUNTS[:4]
    found, labels = prior.update(y), Listed(prior, y).labels
    point = found.sample(seed=0)
    lam, shares = point["lam"], point.get("weights", point.get("transition"))
    logs = stats.poisson.logpmf(y, lam[labels]).sum(1)
    if shares.ndim == 1:
        logs += np.log(shares[labels]).sum(1)
    else:
        logs += np.log(shares[labels[:, :-1], labels[:, 1:]]).sum(1) - np.log(len(lam))
    rows = zip(np.atleast_2d(shares), np.atleast_2d(prior.concentration), strict=True)
    logs += sum(stats.dirichlet.logpdf(*row) for row in rows)
    for rate, own in zip(lam, prior.priors, strict=True):
        logs += stats.gamma.logpdf(rate, own.shape, scale=1 / own.rate)
    assert found.log_joint(point) == nine_digits(special.logsumexp(logs))


def test_quantiles_invert_the_cdf():
    for name in "three", "a lopsided chain":
        found = PRIORS[name].update(COUNTS)
        for levels in found.cdf(found.quantile(0.3)).values():
            assert levels == pytest.approx(np.full(levels.shape, 0.3), abs=1e-6)


def test_a_component_that_may_be_empty_keeps_the_priors_missing_variance():
    y = [0.0, 0.01, 0.02, 1e4, 1e4 + 0.01, 1e4 + 0.02] * 2
    found = Clusters(NormalInverseGamma(0, 1e-9, 1.5, 1e-4), 2).update(y)
    assert np.isinf(found.var()["sigma2"]).all()
    assert np.isfinite(found.mean()["sigma2"]).all()


@pytest.mark.parametrize("prior", [Clusters(RATE, 3), HiddenMarkov(RATE, 2)])
def test_no_data_give_the_prior(prior):
    found = prior.update([])
    assert found.log_evidence == 0
    assert found.mean()["lam"] == nine_digits([5] * len(prior.priors))
    assert found.together().shape == (0, 0)
    assert found.occupied()[0] == 1
    assert found.predictive().mean() == nine_digits(5)
    assert found.sample(3, seed=0)["lam"].shape == (3, len(prior.priors))


@pytest.mark.parametrize(
    ("prior", "fits"),
    [
        (Clusters(NormalNormal(0, 1), 2), 20),
        (Clusters(NormalNormal(0, 1), 9), 19),
        (Clusters(NormalNormal([0, 1, 2], 1), 3), 18),
        (HiddenMarkov(NormalNormal(0, 1), 2), 20),
        (HiddenMarkov(NormalNormal(0, 1), 3), 12),
    ],
)
def test_past_the_limit_only_the_sum_is_refused(prior, fits):
    y = np.random.default_rng(0).normal(size=5000)
    found = prior.update(y, sigma=1)
    with pytest.raises(InputError, match=f"5,000 observations.* the first {fits} would fit"):
        found.together()
    count = len(prior.priors)
    shares = {"weights" if isinstance(prior, Clusters) else "transition": 1 / count}
    # With equal means the labels do not matter.
    priors = sum(own.logpdf(0.3) for own in prior.priors)
    priors += special.gammaln(count) * prior.concentration.size / count
    assert found.log_joint(shares, mu=0.3) == nine_digits(stats.norm.logpdf(y, 0.3).sum() + priors)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        *(
            (lambda k=k: Clusters(RATE, k), "clusters: must be a whole")
            for k in (0, 2.5, True, "3")
        ),
        (lambda: HiddenMarkov(RATE, 10**9), "states: must be a whole number from 1 to 20"),
        (lambda: Clusters(RATE, 2, 0), "concentration: must be positive"),
        (lambda: Clusters(RATE, 2, [1, 2, 3]), "concentration: must be one number, or a list of 2"),
        (lambda: Clusters(RATE, 2, np.ones((2, 2))), "concentration: must be one number"),
        (lambda: HiddenMarkov(RATE, 2, np.ones((3, 2))), "or 2 rows of 2"),
        (lambda: Clusters(RATES, 2), "prior: is for 3 components, but clusters is 2"),
        (lambda: Clusters([RATE, BetaBernoulli(1, 1)], 2), "mix the families"),
        (lambda: Clusters(PointMass(GammaPoisson, lam=1), 2), "point mass"),
        (lambda: Clusters(Hierarchy(RATE), 2), "no hyperprior"),
        (lambda: Clusters(RATE, 2).update([1, 2], groups=True), "groups: cannot be combined"),
        (lambda: Clusters(RATE, 2).update([1, -2]), "y: must not be negative"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
