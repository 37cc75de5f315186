"""The posterior and evidence checks of a user's model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import logsumexp, softmax

from validation._api.twin import ROUNDS, choose_sampler, guarded
from validation._checks.evidence import read_evidence
from validation._checks.posterior import PosteriorCheck
from validation._core.arrays import Array, Named
from validation._core.results import CheckName, Result, Verdict
from validation._core.verdicts import Reading, decide
from validation._models.pymc.blocks import Block, BlockModel
from validation._models.space import Space
from validation._references.entry import Spelling
from validation._references.groups import Groups
from validation._samplers import SAMPLERS, Effort, Sampled, Sampler
from validation._samplers.hazards import known_cause

_MOST_STRATA = 16
_MANY_DIMENSIONS = 10


@dataclass(frozen=True)
class ModelSampling:
    block: Block
    groups: Groups
    seed: int
    false_alarm: float  # for each check
    effort: int
    log_evidence: float
    suspect: bool  # something in the model itself may mislead SMC
    _runs: dict[tuple[str, int], Sampled] = field(default_factory=dict)

    def posterior(self) -> Result:
        sampler, count = self._posterior_sampler, len(self.groups.cases)

        def read(attempt: int, level: float) -> Reading:
            drawn = self._sample(sampler, attempt).draws
            rng = np.random.default_rng([self.seed, attempt, *b"exact side"])
            draws = {
                name: drawn[own].reshape(*drawn[own].shape[:2], *self.groups.shape(name))
                for name, own in self._target.outputs.items()
            }
            readings = [
                PosteriorCheck(case.posterior, particles=sampler.particles).read(
                    {name: values[:, :, index] for name, values in draws.items()},
                    level / count,
                    rng,
                )
                for index, case in enumerate(self.groups.cases)
            ]
            return _together(readings, draws)

        return self._judge("posterior", read, sampler)

    def evidence(self) -> Result:
        if self._no_smc:
            message = f"SMC cannot give an evidence: {self._no_smc}."
            return Result(check="evidence", verdict=Verdict.INCONCLUSIVE, message=message)

        def read(attempt: int, level: float) -> Reading:
            runs = np.asarray(self._sample(self._smc, attempt).log_evidences)
            return read_evidence(runs, self.log_evidence, level)

        return self._judge("evidence", read, self._smc)

    def hazard(self, particles: bool) -> str | None:
        """A known fault of the sampler, whose conditions the case meets."""
        causes = (known_cause(case, Spelling.PLAIN, particles) for case in self.groups.cases)
        if particles and self._space.size >= _MANY_DIMENSIONS:
            return "SMC's default kernel is biased in many dimensions."
        return next(filter(None, causes), None)

    @cached_property
    def _target(self) -> BlockModel:
        return self.block.build()

    @cached_property
    def _space(self) -> Space:
        return Space(self._target)

    @cached_property
    def _no_smc(self) -> str | None:
        if self._space.assignments(_MOST_STRATA) is None:
            return f"it cannot move {' and '.join(self._target.discrete)}; sum them out"
        try:
            self._target.draw_prior(2, np.random.default_rng(0))
        except (NotImplementedError, TypeError, ValueError):
            return "it starts from the prior, and the model cannot draw from its own"
        return None

    @cached_property
    def _smc(self) -> Sampler:
        if not self._target.discrete:
            return SAMPLERS["smc"]
        return replace(SAMPLERS["smc"], sample=partial(_by_strata, self._strata()))

    @cached_property
    def _posterior_sampler(self) -> Sampler:
        """SMC needs no compiler, so it serves wherever it can be trusted or NUTS cannot."""
        nuts = SAMPLERS["pymc" if self._target.discrete else "nutpie"]
        if self._no_smc:
            return nuts
        needs_smc = any(choose_sampler(case, "auto").particles for case in self.groups.cases)
        if needs_smc or self._target.discrete or not (self.suspect or self.hazard(True)):
            return self._smc
        return nuts

    def _strata(self) -> list[BlockModel]:
        """The model with its indicators observed, at each of their values."""
        space, variables = self._space, self.block.model.named_vars
        assignments = np.asarray(space.assignments(_MOST_STRATA))
        values = space.values(np.zeros((len(assignments), space.size)), assignments)
        each = (
            {variables[name]: values[name][index] for name in self._target.discrete}
            for index in range(len(assignments))
        )
        return [replace(self.block, observed=fixed, initvals=False).build() for fixed in each]

    def _sample(self, sampler: Sampler, attempt: int) -> Sampled:
        if (key := (sampler.name, attempt)) not in self._runs:
            rng = np.random.default_rng([self.seed, attempt, *sampler.name.encode()])
            effort = sampler.effort(attempt, self.effort)
            self._runs[key] = sampler.sample(self._target, effort, rng)
        return self._runs[key]

    def _judge(
        self, check: CheckName, read: Callable[[int, float], Reading], sampler: Sampler
    ) -> Result:
        result = guarded(check, lambda: decide(check, read, self.false_alarm, ROUNDS))
        notes = {run.note for (name, _), run in self._runs.items() if name == sampler.name}
        message = " ".join([result.message, *filter(None, notes)])
        return result.model_copy(update={"sampler": sampler.name, "message": message})


def _together(readings: list[Reading], draws: Named) -> Reading:
    if len(readings) == 1:
        return readings[0]
    worst = min(range(len(readings)), key=lambda index: readings[index].p_value)
    blunt = max(readings, key=lambda reading: (not reading.sharp, reading.would_catch or 0))
    return replace(
        blunt,
        p_value=min(1.0, len(readings) * readings[worst].p_value),
        finding=f"In group {worst}: {readings[worst].finding}",
        assurance=f"In all {len(readings)} groups: {blunt.assurance}",
        details=readings[worst].details,
        draws=draws,
    )


def _by_strata(
    strata: list[BlockModel], _: object, effort: Effort, rng: np.random.Generator
) -> Sampled:
    """SMC cannot move an indicator. So run it once for each value, and weigh the runs."""
    each = [run for stratum in strata if (run := _stratum(stratum, effort, rng))]
    logs = np.array([run.log_evidences for run in each])
    chosen = np.array([rng.choice(len(each), effort.draws, p=softmax(row)) for row in logs.T])
    places = chosen, np.arange(effort.chains)[:, None], np.arange(effort.draws)
    names = strata[0].outputs.values()
    draws = {name: np.stack([run.draws[name] for run in each])[places] for name in names}
    return Sampled(draws, logsumexp(logs, axis=0))


def _stratum(target: BlockModel, effort: Effort, rng: np.random.Generator) -> Sampled | None:
    if target.names:
        start = target.unconstrain(target.draw_prior(effort.draws, rng))
        possible = np.isfinite(target.log_densities(start)[1]).any()
        return SAMPLERS["smc"].sample(target, effort, rng) if possible else None
    log_evidence, point = target.fixed_values()
    draws: Named = {
        name: np.broadcast_to(value, (effort.chains, effort.draws, *value.shape))
        for name, value in point.items()
    }
    runs: Array = np.full(effort.chains, log_evidence)
    return Sampled(draws, runs)
