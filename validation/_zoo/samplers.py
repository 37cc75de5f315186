"""Wrong samplers, run on the right twins. Each takes `bug`, the model, a size and a generator."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

from analytic import BetaBinomial, GammaPoisson, Mixture, NormalNormal
from validation._core.arrays import Array
from validation._core.draws import Draws
from validation._core.results import Result
from validation._languages.pymc.model import PyMCModel
from validation._references.case import Case
from validation._references.cases import Cases
from validation._sampled.sampling import Sampling
from validation._sampled.twins import twin_subject
from validation._samplers import Effort, Sampler
from validation._zoo import Specimen

SPECIMENS: list[Specimen] = []

_READING = Case(NormalNormal(1, 3), [2.9, 1.1, 4.0], sigma=2)  # the posterior sd is 1.08
_EVENTS = Case(GammaPoisson(3, 2), [1, 0, 2])
_COIN = Case(BetaBinomial(2, 5), [4], n=7)
_COINS = Case(Mixture([BetaBinomial(3, 6), BetaBinomial(6, 3)]), [8], n=10)
_WARM_UP = 300
# These chains are evaluated side by side, so many short ones cost less than a few long ones.
_SIDE_BY_SIDE = 4

Rng = np.random.Generator
Density = Callable[[Array], Array]
Kernel = Callable[[bool, Density, Array, Rng], Iterator[Array]]
Draw = Callable[[bool, PyMCModel, Effort, Rng], Draws]


def _planted(name: str, case: Case, particles: bool = False) -> Callable[[Draw], Draw]:
    def register(draw: Draw) -> Draw:
        def check(bug: bool, seed: int, false_alarm: float) -> list[Result]:
            sampler = Sampler(name, name, partial(draw, bug), particles)
            return Sampling(twin_subject(case), Cases(case), seed, false_alarm).checks(sampler)

        SPECIMENS.append(Specimen(name, check))
        return draw

    return register


def _chains(kernel: Kernel, start: float = 1.0, keeps_warm_up: bool = False) -> Draw:
    """A sampler from a kernel, which yields the state of every chain in unconstrained space."""

    def draw(bug: bool, target: PyMCModel, effort: Effort, rng: Rng) -> Draws:
        (name,) = target.names
        starts = np.full(_SIDE_BY_SIDE * effort.chains, start)
        states = kernel(bug, lambda x: target.log_density(x[:, None]), starts, rng)
        first = 0 if bug and keeps_warm_up else _WARM_UP
        values = np.stack(list(islice(states, first, first + effort.draws)), axis=1)
        return Draws({name: target.constrain(values.reshape(-1, 1))[name].reshape(values.shape)})

    return draw


def _accepted(log_ratio: Array, rng: Rng) -> Array:
    return -rng.standard_exponential(log_ratio.shape) < log_ratio


def _metropolis(stale: bool, logp: Density, x: Array, rng: Rng) -> Iterator[Array]:
    current = logp(x)
    while True:
        yield x
        proposed = logp(proposal := rng.normal(x, 2.5))
        accept = _accepted(proposed - current, rng)
        x = np.where(accept, proposal, x)
        if not stale:
            current = np.where(accept, proposed, current)


def _independent_proposals(bug: bool, logp: Density, x: Array, rng: Rng) -> Iterator[Array]:
    def log_weight(x: Array) -> Array:
        return logp(x) - (0 if bug else -0.5 * (x / 0.7) ** 2)

    while True:
        yield x
        proposal = rng.normal(0, 0.7, x.shape)
        x = np.where(_accepted(log_weight(proposal) - log_weight(x), rng), proposal, x)


def _without_repeats(bug: bool, logp: Density, x: Array, rng: Rng) -> Iterator[Array]:
    while True:
        yield x
        # Each chain's next ten proposals. With the bug, a rejection leaves no draw behind.
        proposals = rng.normal(x, 2.5, (10 if bug else 1, len(x)))
        accept = _accepted(logp(proposals.ravel()).reshape(proposals.shape) - logp(x), rng)
        x = np.where(accept.any(0), proposals[accept.argmax(0), np.arange(len(x))], x)


def _slice(bug: bool, logp: Density, x: Array, rng: Rng) -> Iterator[Array]:
    width = 5.0
    while True:
        yield x
        height = logp(x) - rng.standard_exponential(x.shape)
        left = x - width * rng.random(x.shape)
        right = (x if bug else left) + width
        waiting = np.ones(x.shape, dtype=bool)
        while waiting.any():
            trial = rng.uniform(left, right)
            found = waiting & (logp(trial) > height)
            left, right = np.where(trial < x, trial, left), np.where(trial < x, right, trial)
            x, waiting = np.where(found, trial, x), waiting & ~found


_planted("Metropolis against a stale current point", _READING)(_chains(_metropolis))
_planted("Hastings term missing", _EVENTS)(_chains(_independent_proposals))
_planted("rejected proposals dropped", _READING)(_chains(_without_repeats))
_planted("slice bracket not placed at random", _READING)(_chains(_slice))
_planted("warm-up kept", _READING)(
    _chains(lambda _, *rest: _metropolis(False, *rest), start=30.0, keeps_warm_up=True)
)


@_planted("indicator drawn from its prior", _COINS)
def _gibbs(bug: bool, target: PyMCModel, effort: Effort, rng: Rng) -> Draws:
    data = target.data()
    alpha, beta, heads = data["alpha"], data["beta"], data["y"].sum()
    tails = data["n"].sum() - heads
    states = [np.full(effort.chains, 0.5)]
    for _ in range(_WARM_UP + effort.draws):
        fit = 0 if bug else stats.beta.logpdf(states[-1][:, None], alpha, beta)
        k = (np.log(data["weights"]) + fit + rng.gumbel(size=(effort.chains, 2))).argmax(1)
        states.append(rng.beta(alpha[k] + heads, beta[k] + tails))
    return Draws({"theta": np.stack(states[-effort.draws :], axis=1)})


def _importance(
    target: PyMCModel, effort: Effort, rng: Rng, resample: bool = True, prior: bool = True
) -> Draws:
    proposal = stats.norm(0, 1.5)
    values = proposal.rvs((effort.chains, 10 * effort.draws), random_state=rng)
    log_prior, log_likelihood = target.log_parts(values.reshape(-1, 1))
    ratios = log_likelihood.reshape(values.shape) - proposal.logpdf(values)
    log_weights = ratios + log_prior.reshape(values.shape)
    kept = [
        rng.choice(row, effort.draws, p=softmax(weights) if resample else None)
        for row, weights in zip(values, log_weights, strict=True)
    ]
    theta = target.constrain(np.concatenate(kept)[:, None])["theta"]
    totals = logsumexp(log_weights if prior else ratios, axis=1)
    return Draws({"theta": theta.reshape(effort.chains, -1)}, totals - np.log(values.shape[1]))


@_planted("importance weights ignored", _COIN, particles=True)
def _unweighted(bug: bool, target: PyMCModel, effort: Effort, rng: Rng) -> Draws:
    return _importance(target, effort, rng, resample=not bug)


@_planted("evidence without the prior", _COIN, particles=True)
def _no_prior(bug: bool, target: PyMCModel, effort: Effort, rng: Rng) -> Draws:
    return _importance(target, effort, rng, prior=not bug)
