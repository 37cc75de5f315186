"""PyMC's SMC: the stock call, and the same kernel with its particles evaluated in batches."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
from pymc.smc import kernels

from validation._exact import Array, Named
from validation._samplers import Effort, Sampled
from validation._samplers.graphs import without_compiler
from validation._samplers.model import BatchedModel
from validation._samplers.nuts import from_trace
from validation._samplers.traces import smc_log_evidences

# Healthy runs take 1 to 30 stages. The stock loop would go on for up to a million.
_MOST_STAGES = 500


def sample_stock(
    kernel: str, target: BatchedModel, effort: Effort, rng: np.random.Generator
) -> Sampled:
    trace = pm.sample_smc(
        effort.draws,
        getattr(kernels, kernel),
        model=target.model,
        chains=effort.chains,
        cores=1,
        random_seed=rng,
        progressbar=False,
        compute_convergence_checks=False,
    )
    return replace(from_trace(target, trace), log_evidences=smc_log_evidences(trace))


def sample_batched(
    kernel: str, target: BatchedModel, effort: Effort, rng: np.random.Generator
) -> Sampled:
    if any(initval is not None for initval in target.model.rvs_to_initial_values.values()):
        # PyMC starts such a variable at its initval, not at a prior draw; that must show.
        return sample_stock(kernel, target, effort, rng)
    if kernel not in target.compiled:
        target.compiled[kernel] = {"IMH": BatchedIMH, "MH": BatchedMH}[kernel](target)
    runs = [
        target.compiled[kernel].run(target.unconstrain(target.draw_prior(effort.draws, run)), run)
        for run in rng.spawn(effort.chains)
    ]
    return Sampled(
        {name: np.stack([point[name] for point, _ in runs]) for name in target.reported},
        np.array([log_evidence for _, log_evidence in runs]),
    )


class _Batched(kernels.SMC_KERNEL):
    """Tempering, resampling and mutation are all inherited."""

    def __init__(self, target: BatchedModel) -> None:
        with without_compiler():
            super().__init__(model=target.model, compile_kwargs={"mode": "FAST_COMPILE"})
        self._target = target
        self._shapes: dict[str, tuple[int, ...]] = {}

    def run(self, start: Named, rng: np.random.Generator) -> tuple[Named, float]:
        """The final particles and the log evidence, from unconstrained starting values."""
        model = self._target.model
        by_value = {model.rvs_to_values[model[name]]: name for name in start}
        self._shapes = {by_value[v]: start[by_value[v]].shape[1:] for v in self.variables}
        self.draws = len(next(iter(start.values())))
        self.prior_logp_func, self.likelihood_logp_func = _row_by_row(self._evaluate, self.draws)
        with np.errstate(all="ignore"):
            self.initialize(
                {variable.name: start[name] for variable, name in by_value.items()}, rng
            )
            while self.beta < 1:
                if self.iteration == _MOST_STAGES:
                    raise RuntimeError(
                        f"SMC was at beta {self.beta:.3g} after {_MOST_STAGES} stages"
                    )
                self.update_beta_and_weights()
                self.step()
        final = self._target.constrain(self._unravel(self.tempered_posterior))
        return final, float(self.log_marginal_likelihood)

    def set_rng(self, rng: np.random.Generator) -> None:
        self.rng = rng  # the inherited method also copies compiled functions, and we have none

    def _evaluate(self, particles: Array) -> list[Array]:
        return self._target.log_densities(self._unravel(particles))

    def _unravel(self, particles: Array) -> Named:
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes.values()])
        parts = np.split(particles, ends[:-1], axis=1)
        return {
            name: (part.round() if name in self._target.discrete else part).reshape(-1, *shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }


class BatchedIMH(_Batched, kernels.IMH):
    pass


class BatchedMH(_Batched, kernels.MH):
    pass


def _row_by_row(
    evaluate: Callable[[Array], list[Array]], size: int
) -> list[Callable[[Array], float]]:
    """Serve the kernel's loops, `[f(row) for row in particles]`, from one evaluation.

    The first row leads to the whole array, of which it is a view. Each array is looped over
    once for the prior and once for the likelihood.
    """
    waiting: dict[int, Array] = {}

    def server(which: int) -> Callable[[Array], float]:
        answers: Iterator[float] = iter(())

        def answer(row: Array) -> float:
            nonlocal answers
            if (value := next(answers, None)) is not None:
                return value
            particles = np.reshape(np.asarray(row.base), (size, -1))
            if not np.array_equal(particles[0], row, equal_nan=True):
                raise RuntimeError("this PyMC's SMC cannot be batched; use --sampler smc-stock")
            if which not in waiting:
                waiting.update(enumerate(evaluate(particles)))
            answers = iter(waiting.pop(which).tolist())
            return next(answers)

        return answer

    return [server(0), server(1)]
