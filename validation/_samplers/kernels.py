"""PyMC's SMC kernels, with the methods that loop over particles overridden to take them at once.

Independent runs go side by side, and share each call of the density. `has_parity` holds the result
to the stock kernel's, step for step.
"""

from collections.abc import Callable, Generator, Sequence
from copy import copy
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pymc as pm
from pymc.smc import kernels

from validation._core.arrays import Array, log_sum_exp
from validation._languages.pymc.graphs import without_compiler

LogParts = Callable[[Array], Sequence[Array]]  # It gives each row's log prior and log likelihood.
T = TypeVar("T")
Asking = Generator[Array, Sequence[Array], T]  # It yields points, and is sent their log parts.
Run = tuple[Array, float]  # The final particles, and the log evidence.

# Healthy runs take 1 to 30 stages. The stock loop would go on for up to a million.
_MOST_STAGES = 500
_PROBE_PARTICLES = 40


class _InBatches(kernels.SMC_KERNEL):
    """It comes between a stock kernel and its base, so that kernel's own tuning still runs."""

    beta: float

    def set_rng(self, rng: np.random.Generator) -> None:
        self.rng = rng  # The stock method also copies compiled functions, and there are none.

    def _initialize_kernel(self) -> None:
        # With the particles next to each other in memory, sums over them are quick.
        self.tempered_posterior = np.array(self.start, dtype=float, order="F")

    def run(self, start: Array, rng: np.random.Generator) -> Asking[Run]:
        self.draws = len(start)
        self.initialize(start, rng)
        self.prior_logp, self.likelihood_logp = yield self.tempered_posterior
        while self.beta < 1:
            if self.iteration == _MOST_STAGES:
                raise RuntimeError(f"SMC was at beta {self.beta:.3g} after {_MOST_STAGES} stages")
            self.update_beta_and_weights()
            self.resample()
            self.tune()
            yield from self.mutation()
        return self.tempered_posterior, float(self.log_marginal_likelihood)

    def update_beta_and_weights(self) -> None:
        """Bisect for the temperature at which the weights' effective size meets the threshold."""
        self.iteration += 1
        low, high, wanted = self.beta, 2.0, int(self.draws * self.threshold)
        below_the_best = self.likelihood_logp - self.likelihood_logp.max()
        while high - low > 1e-6:
            beta = (low + high) / 2
            weights = np.exp((beta - self.beta) * below_the_best)
            if (size := int(weights.sum() ** 2 / (weights @ weights))) == wanted:
                break
            low, high = (low, beta) if size < wanted else (beta, high)
        total = log_sum_exp(logs := (min(beta, 1) - self.beta) * self.likelihood_logp)
        self.beta, self.weights = min(beta, 1), np.exp(logs - total)
        self.weights /= self.weights.sum()
        self.log_marginal_likelihood += total - np.log(self.draws)

    def resample(self) -> None:
        places = (self.rng.random(1) + np.arange(self.draws)) / self.draws
        self.resampling_indexes = kept = self.weights.cumsum().searchsorted(places)
        self.tempered_posterior = self.tempered_posterior.T.take(kept, axis=1).T
        self.prior_logp, self.likelihood_logp = self.prior_logp[kept], self.likelihood_logp[kept]

    def mutation(self) -> Asking[None]:
        """It takes the place of `mutate`."""
        raise NotImplementedError

    def _metropolis(
        self, propose: Callable[[], tuple[Array, Array | float]], chance: Array | float = 0.0
    ) -> Asking[Array]:
        """Move until the particles stop forgetting their start. Return each one's acceptance rate.

        `propose` gives the new particles, and the log chance of proposing each. `chance` is that
        of the present ones. A symmetric proposal may give 0 for both.
        """
        start, before, moves = kernels.Pearson(self.tempered_posterior), 2, []
        while True:
            thresholds = np.log(self.rng.random(self.draws))
            proposal, its_chance = propose()
            prior, likelihood = yield proposal
            current = self.prior_logp + self.likelihood_logp * self.beta
            gain = prior + likelihood * self.beta - current + (chance - its_chance)
            moves.append(moved := thresholds < gain)
            self.tempered_posterior = np.where(moved, proposal.T, self.tempered_posterior.T).T
            self.prior_logp = np.where(moved, prior, self.prior_logp)
            self.likelihood_logp = np.where(moved, likelihood, self.likelihood_logp)
            chance = np.where(moved, its_chance, chance)
            correlation = start.get(self.tempered_posterior)
            forgetting = np.count_nonzero(before - correlation > self.correlation_threshold)
            if not forgetting / correlation.size > 0.9:
                return np.mean(moves, axis=0)
            before = correlation


class _IMH(kernels.IMH, _InBatches):
    def mutation(self) -> Asking[None]:
        # These are SciPy's draws, but SciPy factors and checks the covariance at every call.
        normal, shape = self.proposal_dist, self.tempered_posterior.shape
        axes, variances, _ = np.linalg.svd(normal.cov)
        mean, sds = normal.mean[:, None], np.sqrt(variances)

        def log_chance(scores: Array) -> Array:
            return np.asarray(-0.5 * np.einsum("ij,ij->j", scores, scores))

        def propose() -> tuple[Array, Array]:
            scores = np.ascontiguousarray(self.rng.standard_normal(shape).T)
            return (mean + np.dot(axes * sds, scores)).T, log_chance(scores)

        present = log_chance(np.dot((axes / sds).T, self.tempered_posterior.T - mean))
        self.acc_rate = (yield from self._metropolis(propose, present)).mean()


class _MH(kernels.MH, _InBatches):
    def mutation(self) -> Asking[None]:
        def propose() -> tuple[Array, float]:
            steps = self.proposal_dist(num_draws=self.draws, rng=self.rng)
            return self.tempered_posterior + steps * self.proposal_scales[:, None], 0.0

        self.chain_acc_rate = yield from self._metropolis(propose)


@np.errstate(all="ignore")
def run_kernels(
    name: str, log_parts: LogParts, starts: Sequence[Array], rngs: Sequence[np.random.Generator]
) -> list[Run]:
    """Make a run from each start, all of one length. Each goes as it would alone."""
    runs = [copy(_batched_kernel(name)).run(*own) for own in zip(starts, rngs, strict=True)]
    asked, finished = {run: next(run) for run in runs}, {}
    while asked:
        points = np.concatenate([rows.T for rows in asked.values()], axis=1).T
        answers = (part.reshape(len(asked), -1) for part in log_parts(points))
        for run, *answer in zip(list(asked), *answers, strict=True):
            try:
                asked[run] = run.send(answer)
            except StopIteration as end:
                finished[run] = end.value
                del asked[run]
    return [finished[run] for run in runs]


@cache
def has_parity(name: str) -> bool:
    """Whether, in this PyMC, the batched kernel takes the stock one's steps on a small model."""
    start = np.random.default_rng(0).normal(size=(_PROBE_PARTICLES, 1))
    try:
        stock = _on_a_small_model(getattr(kernels, name))
        functions = stock.prior_logp_func, stock.likelihood_logp_func
        with without_compiler(), np.errstate(all="ignore"):
            stock.initialize({"mu": start[:, 0]}, np.random.default_rng(1))
            while stock.beta < 1 and stock.iteration < _MOST_STAGES:
                stock.update_beta_and_weights()
                stock.step()
            (found,) = run_kernels(
                name,
                lambda rows: [np.array([f(row) for row in rows]) for f in functions],
                [start],
                [np.random.default_rng(1)],
            )
    except (AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
        return False  # A private part has gone, or takes or gives something else.
    expected = np.append(stock.tempered_posterior, stock.log_marginal_likelihood)
    return np.allclose(np.append(*found), expected, rtol=1e-9)


def _on_a_small_model(kind: type) -> Any:
    with without_compiler(), pm.Model(model=None):
        pm.Normal("y", pm.Normal("mu"), 0.3, observed=1.0)
        return kind(draws=_PROBE_PARTICLES, compile_kwargs={"mode": "FAST_COMPILE"})


@cache
def _batched_kernel(name: str) -> Any:
    """It meets a model only through the points that it asks for, so its copies serve them all."""
    return _on_a_small_model({"IMH": _IMH, "MH": _MH}[name])
