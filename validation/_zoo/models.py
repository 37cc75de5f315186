"""Wrong PyMC models. Each builder takes `bug`, and then the arguments of its family's twin."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.transforms import LogTransform
from pytensor.tensor import TensorVariable

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    Clusters,
    DirichletCategorical,
    GammaPoisson,
    HiddenMarkov,
    Mixture,
    NormalNormal,
)
from validation._core.arrays import Array
from validation._core.results import Result
from validation._core.verdicts import conclude
from validation._density.attempt import Options
from validation._density.settle import compare
from validation._languages.pymc.named import NamedPyMC
from validation._references.case import Case
from validation._references.cases import reference_of
from validation._references.log_joint import LogJoint
from validation._references.numbers import plain_numbers
from validation._sampled.own_sampling import OwnSampling
from validation._samplers import SAMPLERS
from validation._zoo import Specimen

SPECIMENS: list[Specimen] = []

# No prior here is symmetric and no scale is 1, because those hide bugs.
_COIN = Case(BetaBinomial(2, 5), [4], n=7)
_EVENTS = Case(GammaPoisson(3, 2), [1, 0, 2])
_READINGS = Case(NormalNormal(1, 3), [2.9, 1.1, 4.0], sigma=2)
_COINS = Case(Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)], [0.3, 0.7]), [5], n=10)

Builder = Callable[..., None]


def _planted(name: str, case: Case) -> Callable[[Builder], Builder]:
    def register(build: Builder) -> Builder:
        SPECIMENS.append(Specimen(name, partial(_check, build, case)))
        return build

    return register


def _check(build: Builder, case: Case, bug: bool, seed: int, false_alarm: float) -> list[Result]:
    with pm.Model() as model:
        build(bug, **plain_numbers(case))
    attempt = compare(NamedPyMC(model, ()), LogJoint(reference_of(case)), Options(seed=seed))
    sampling = OwnSampling(attempt).sampling(false_alarm, effort=1)
    return [conclude("density", attempt.reading), *sampling.checks(SAMPLERS["smc"])]


@_planted("variance for sd", _READINGS)
def _variance(bug: bool, mu0: Array, sigma0: Array, y: Array, sigma: Array) -> None:
    pm.Normal("y", pm.Normal("mu", mu0, sigma0), sigma**2 if bug else sigma, observed=y)


@_planted("precision for sd", _READINGS)
def _precision(bug: bool, mu0: Array, sigma0: Array, y: Array, sigma: Array) -> None:
    pm.Normal("y", pm.Normal("mu", mu0, sigma0**-2 if bug else sigma0), sigma, observed=y)


@_planted("scale for rate", _EVENTS)
def _scale(bug: bool, shape: Array, rate: Array, y: Array, exposure: Array) -> None:
    pm.Poisson("y", pm.Gamma("lam", shape, 1 / rate if bug else rate) * exposure, observed=y)


class _LogWithoutJacobian(LogTransform):
    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return pt.zeros_like(value)


@_planted("Jacobian missing", _EVENTS)
def _no_jacobian(bug: bool, shape: Array, rate: Array, y: Array, exposure: Array) -> None:
    transform = _LogWithoutJacobian() if bug else LogTransform()
    lam = pm.Gamma("lam", shape, rate, default_transform=transform)
    pm.Poisson("y", lam * exposure, observed=y)


@_planted("Jacobian counted twice", _EVENTS)
def _two_jacobians(bug: bool, shape: Array, rate: Array, y: Array, exposure: Array) -> None:
    lam = pm.Gamma("lam", shape, rate)
    if bug:
        pm.Potential("jacobian", pt.log(lam))
    pm.Poisson("y", lam * exposure, observed=y)


@_planted("constant dropped", _COIN)
def _no_constant(bug: bool, alpha: Array, beta: Array, y: Array, n: Array) -> None:
    def logp(y: TensorVariable, n: TensorVariable, p: TensorVariable) -> TensorVariable:
        coefficient = pt.gammaln(n + 1) - pt.gammaln(y + 1) - pt.gammaln(n - y + 1)
        return y * pt.log(p) + (n - y) * pt.log1p(-p) + (0 if bug else coefficient)

    def random(n: Array, p: Array, rng: np.random.Generator, size: None) -> Array:
        return rng.binomial(n.astype(int), p, size)

    pm.CustomDist("y", n, pm.Beta("theta", alpha, beta), logp=logp, random=random, observed=y)


@_planted("normaliser of the wrong sign", _READINGS)
def _wrong_sign(bug: bool, mu0: Array, sigma0: Array, y: Array, sigma: Array) -> None:
    def logp(y: TensorVariable, mu: TensorVariable, sd: TensorVariable) -> TensorVariable:
        normaliser = pt.log(sd * np.sqrt(2 * np.pi))
        return -0.5 * ((y - mu) / sd) ** 2 + (normaliser if bug else -normaliser)

    def random(mu: Array, sd: Array, rng: np.random.Generator, size: None) -> Array:
        return rng.normal(mu, sd, size)

    pm.CustomDist("y", pm.Normal("mu", mu0, sigma0), sigma, logp=logp, random=random, observed=y)


@_planted("data counted three times by broadcasting", Case(NormalNormal(1, 3), [2.9], sigma=2))
def _broadcast(bug: bool, mu0: Array, sigma0: Array, y: Array, sigma: Array) -> None:
    mu = pm.Normal("mu", mu0, sigma0)
    pm.Normal("y", mu, sigma[0], observed=y, shape=3 if bug else 1)


@_planted("all-equal data counted once", Case(BetaBernoulli(2, 5), [1, 1, 1, 1]))
def _counted_once(bug: bool, alpha: Array, beta: Array, y: Array) -> None:
    collapse = bug and np.all(y == y[0])
    pm.Bernoulli("y", pm.Beta("theta", alpha, beta), observed=y[:1] if collapse else y)


@_planted("counts truncated from floats", Case(BetaBinomial(2, 5), [29], n=100))
def _truncated(bug: bool, alpha: Array, beta: Array, y: Array, n: Array) -> None:
    counts = y / n * n  # 28.999999999999996
    pm.Binomial("y", n, pm.Beta("theta", alpha, beta), observed=counts if bug else counts.round())


@_planted("prior ignored", _COIN)
def _flat_prior(bug: bool, alpha: Array, beta: Array, y: Array, n: Array) -> None:
    pm.Binomial("y", n, pm.Uniform("theta") if bug else pm.Beta("theta", alpha, beta), observed=y)


@_planted("exposure ignored", Case(GammaPoisson(3, 2), [1, 0, 6], exposure=[0.5, 1, 3]))
def _no_exposure(bug: bool, shape: Array, rate: Array, y: Array, exposure: Array) -> None:
    pm.Poisson("y", pm.Gamma("lam", shape, rate) * (1 if bug else exposure), observed=y)


@_planted("labels counted from 1", Case(DirichletCategorical([2, 3, 4]), [1, 2, 2, 1, 2]))
def _off_by_one(bug: bool, alpha: Array, y: Array) -> None:
    pm.Categorical("y", pm.Dirichlet("theta", alpha), observed=y - 1 if bug else y)


@_planted("mixture weights swapped", _COINS)
def _swapped(bug: bool, alpha: Array, beta: Array, weights: Array, y: Array, n: Array) -> None:
    theta = pm.Mixture("theta", weights[::-1] if bug else weights, pm.Beta.dist(alpha, beta))
    pm.Binomial("y", n, theta, observed=y)


@_planted("mixture weights not normalised", _COINS)
def _unnormalised(bug: bool, alpha: Array, beta: Array, weights: Array, y: Array, n: Array) -> None:
    odds = weights / weights[0]

    def logp(theta: TensorVariable) -> TensorVariable:
        each = pm.logp(pm.Beta.dist(alpha, beta), theta)
        return pt.logsumexp(each + np.log(odds if bug else odds / odds.sum()))

    def random(rng: np.random.Generator, size: tuple[int, ...]) -> Array:
        k = rng.choice(len(weights), size, p=weights)
        return rng.beta(alpha[k], beta[k])

    logodds = pm.distributions.transforms.logodds
    theta = pm.CustomDist("theta", logp=logp, random=random, default_transform=logodds)
    pm.Binomial("y", n, theta, observed=y)


@_planted("shapes swapped in the predictive", _COIN)
def _wrong_predictive(bug: bool, alpha: Array, beta: Array, y: Array, n: Array) -> None:
    def logp(y: TensorVariable, n: TensorVariable, p: TensorVariable) -> TensorVariable:
        return pm.logp(pm.Binomial.dist(n, p), y)

    def random(n: Array, p: Array, rng: np.random.Generator, size: None) -> Array:
        # If theta is Beta(a, b), then 1 − theta is Beta(b, a).
        return rng.binomial(n.astype(int), 1 - p if bug else p, size)

    pm.CustomDist("y", n, pm.Beta("theta", alpha, beta), logp=logp, random=random, observed=y)


@_planted("likelihood clipped in the tail", _EVENTS)
def _clipped(bug: bool, shape: Array, rate: Array, y: Array, exposure: Array) -> None:
    lam = pm.Gamma("lam", shape, rate)
    pm.Poisson("y", (pt.clip(lam, 0, 4) if bug else lam) * exposure, observed=y)


_GROUPS = Case(Clusters(NormalNormal(1, 3), 2, 2), [-2.1, -1.4, 3.3, 4.0, 2.8], sigma=1.5)


@_planted("sd for a mixture's precision", _GROUPS)
def _sd_for_precision(
    bug: bool, mu0: Array, sigma0: Array, concentration: Array, y: Array, sigma: Array
) -> None:
    weights, mu = pm.Dirichlet("weights", concentration), pm.Normal("mu", mu0, sigma0, shape=2)
    pm.NormalMixture("y", weights, mu, tau=sigma[0] if bug else sigma[0] ** -2, observed=y)


@_planted("clusters' weights not normalised", _GROUPS)
def _relative_weights(
    bug: bool, mu0: Array, sigma0: Array, concentration: Array, y: Array, sigma: Array
) -> None:
    weights, mu = pm.Dirichlet("weights", concentration), pm.Normal("mu", mu0, sigma0, shape=2)
    # Taking out the largest log keeps a sum stable, but it must be put back.
    log_weights = pt.log(weights) - (pt.log(weights).max() if bug else 0)
    each = pm.logp(pm.Normal.dist(mu, sigma[:, None]), y[:, None])
    pm.Potential("y", pt.logsumexp(log_weights + each, axis=1).sum())


@_planted(
    "transition matrix transposed",
    Case(HiddenMarkov(GammaPoisson(3, 0.7), 2, [[4, 1], [2, 3]]), [1, 0, 2, 7, 9, 1]),
)
def _transposed(
    bug: bool, shape: Array, rate: Array, concentration: Array, y: Array, exposure: Array
) -> None:
    def step(
        logs: TensorVariable, forward: TensorVariable, moves: TensorVariable
    ) -> TensorVariable:
        return pt.logsumexp(forward[:, None] + moves, axis=0) + logs

    transition, lam = (
        pm.Dirichlet("transition", concentration),
        pm.Gamma("lam", shape, rate, shape=2),
    )
    each = pm.logp(pm.Poisson.dist(lam * exposure[:, None]), y[:, None])
    moves = pt.log(transition.T if bug else transition)
    forward = pytensor.scan(step, [each[1:]], [each[0] - np.log(2)], [moves], return_updates=False)
    pm.Potential("y", pt.logsumexp(forward[-1]))
