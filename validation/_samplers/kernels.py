"""PyMC's SMC kernels, with the methods that loop over particles overridden to take them at once.

`has_parity` holds the result to the stock kernel's, step for step.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
from pymc.smc import kernels

from validation._core.arrays import Array, log_sum_exp
from validation._models.pymc.graphs import without_compiler

LogParts = Callable[[Array], Sequence[Array]]  # It gives each row's log prior and log likelihood.

# Healthy runs take 1 to 30 stages. The stock loop would go on for up to a million.
_MOST_STAGES = 500
_PROBE_PARTICLES = 40


class _InBatches(kernels.SMC_KERNEL):
    """It comes between a stock kernel and its base, so that kernel's own tuning still runs."""

    log_parts: LogParts
    beta: float

    def set_rng(self, rng: np.random.Generator) -> None:
        self.rng = rng  # The stock method also copies compiled functions, and there are none.

    def _initialize_kernel(self) -> None:
        self.tempered_posterior = np.array(self.start, dtype=float, order="C")
        self.prior_logp, self.likelihood_logp = self.log_parts(self.tempered_posterior)

    def update_beta_and_weights(self) -> None:
        """Bisect for the temperature at which the weights' effective size meets the threshold."""
        self.iteration += 1
        low, high, wanted = self.beta, 2.0, int(self.draws * self.threshold)
        while high - low > 1e-6:
            beta = (low + high) / 2
            logs = (beta - self.beta) * self.likelihood_logp
            if (size := int(np.exp(-log_sum_exp(2 * (logs - log_sum_exp(logs)))))) == wanted:
                break
            low, high = (low, beta) if size < wanted else (beta, high)
        logs = (min(beta, 1) - self.beta) * self.likelihood_logp
        self.beta, self.weights = min(beta, 1), np.exp(logs - log_sum_exp(logs))
        self.weights /= self.weights.sum()
        self.log_marginal_likelihood += log_sum_exp(logs) - np.log(self.draws)

    def resample(self) -> None:
        places = (self.rng.random(1) + np.arange(self.draws)) / self.draws
        self.resampling_indexes = kept = self.weights.cumsum().searchsorted(places)
        self.tempered_posterior = self.tempered_posterior[kept]
        self.prior_logp, self.likelihood_logp = self.prior_logp[kept], self.likelihood_logp[kept]

    def _metropolis(self, propose: Callable[[], tuple[Array, Array | float]]) -> Array:
        """Move until the particles stop forgetting their start. Return each one's acceptance rate.

        `propose` gives the new particles, and the log of Hastings' correction.
        """
        start, before, moves = kernels.Pearson(self.tempered_posterior), 2, []
        while True:
            thresholds = np.log(self.rng.random(self.draws))
            proposal, correction = propose()
            prior, likelihood = self.log_parts(proposal)
            current = self.prior_logp + self.likelihood_logp * self.beta
            moves.append(
                moved := thresholds < prior + likelihood * self.beta - current + correction
            )
            self.tempered_posterior[moved] = proposal[moved]
            self.prior_logp[moved], self.likelihood_logp[moved] = prior[moved], likelihood[moved]
            correlation = start.get(self.tempered_posterior)
            if not np.mean(before - correlation > self.correlation_threshold) > 0.9:
                return np.mean(moves, axis=0)
            before = correlation


class _IMH(kernels.IMH, _InBatches):
    def mutate(self) -> None:
        # These are SciPy's draws, but SciPy factors and checks the covariance at every call.
        normal, shape = self.proposal_dist, self.tempered_posterior.shape
        axes, variances, _ = np.linalg.svd(normal.cov)

        def propose() -> tuple[Array, Array]:
            new = normal.mean + self.rng.standard_normal(shape) @ (axes * np.sqrt(variances)).T
            return new, normal.logpdf(self.tempered_posterior) - normal.logpdf(new)

        self.acc_rate = self._metropolis(propose).mean()


class _MH(kernels.MH, _InBatches):
    def mutate(self) -> None:
        def propose() -> tuple[Array, float]:
            steps = self.proposal_dist(num_draws=self.draws, rng=self.rng)
            return self.tempered_posterior + steps * self.proposal_scales[:, None], 0.0

        self.chain_acc_rate = self._metropolis(propose)


def run_kernel(
    name: str, log_parts: LogParts, start: Array, rng: np.random.Generator
) -> tuple[Array, float]:
    """Return the final particles and the log evidence."""
    kernel = _batched_kernel(name)
    kernel.log_parts, kernel.draws = log_parts, len(start)
    return _temper(kernel, start, rng)


@cache
def has_parity(name: str) -> bool:
    """Whether, in this PyMC, the batched kernel takes the stock one's steps on a small model."""
    start = np.random.default_rng(0).normal(size=(_PROBE_PARTICLES, 1))
    try:
        stock = _on_a_small_model(getattr(kernels, name))
        functions = stock.prior_logp_func, stock.likelihood_logp_func
        with without_compiler():
            expected = _temper(stock, {"mu": start[:, 0]}, np.random.default_rng(1))
            found = run_kernel(
                name,
                lambda rows: [np.array([f(row) for row in rows]) for f in functions],
                start,
                np.random.default_rng(1),
            )
    except Exception:  # What changes in a private part cannot be foreseen.
        return False
    return np.allclose(np.append(*found), np.append(*expected), rtol=1e-9)


def _temper(kernel: Any, start: Any, rng: np.random.Generator) -> tuple[Array, float]:
    with np.errstate(all="ignore"):
        kernel.initialize(start, rng)
        while kernel.beta < 1:
            if kernel.iteration == _MOST_STAGES:
                raise RuntimeError(f"SMC was at beta {kernel.beta:.3g} after {_MOST_STAGES} stages")
            kernel.update_beta_and_weights()
            kernel.step()
    return kernel.tempered_posterior, float(kernel.log_marginal_likelihood)


def _on_a_small_model(kind: type) -> Any:
    with without_compiler(), pm.Model(model=None):
        pm.Normal("y", pm.Normal("mu"), 0.3, observed=1.0)
        return kind(draws=_PROBE_PARTICLES, compile_kwargs={"mode": "FAST_COMPILE"})


@cache
def _batched_kernel(name: str) -> Any:
    """It meets a model only through `log_parts`, so one serves them all."""
    return _on_a_small_model({"IMH": _IMH, "MH": _MH}[name])
