"""One case through all three checks."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from validation._catalogue.item import Item
from validation._catalogue.twins import (
    Builder,
    build_twin,
    is_single,
    load_twin,
    next_design,
    spellings,
    twin_arguments,
    twin_points,
)
from validation._checks.density import check_density
from validation._checks.draws import as_drawn
from validation._checks.evidence import read_evidence
from validation._checks.posterior import TOLERANCE, PosteriorCheck, Predicted
from validation._checks.spikes import check_spiked_density
from validation._core.arrays import Named
from validation._core.draw_arrays import select
from validation._core.results import CaseResult, CheckName, Result, Verdict, worst
from validation._core.verdicts import Reading, decide
from validation._files.case_file import case_document
from validation._files.user_code import describe
from validation._references import priors
from validation._references.case import Case
from validation._references.entry import Spelling
from validation._references.families import FAMILIES
from validation._samplers import MOST_EFFORT, SAMPLERS, Effort, Sampled, Sampler, find_sampler
from validation._samplers.hazards import known_cause

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

ROUNDS = 3
# The posterior check needs more, since the spread between runs must confirm what it finds.
_FIRST_EVIDENCE_RUNS = 8
_WARM_UP = Effort(2, 10)  # so that a first compile is not timed

Loader = Callable[[Case], "BatchedModel"]


def stream(seed: int, case: Case, purpose: str) -> np.random.Generator:
    """Depends on a case's numbers alone, not on its name or its place in the run."""
    digest = hashlib.sha256(f"{case.family} {purpose}".encode())
    for key, values in (twin_arguments(case) | twin_points(case)).items():
        # A weight's last digits change on the way through a case file.
        digest.update((np.round(values, 8) if key == "weights" else values + 0.0).tobytes())
    return np.random.default_rng([seed, int(digest.hexdigest(), 16)])


def choose_sampler(case: Case, name: str, field: str = "--sampler") -> Sampler:
    if name == "auto":
        # A mixture's posterior may have separate modes, between which NUTS does not move.
        name = "nutpie" if is_single(case.prior) and FAMILIES[case.family].smooth else "smc"
    return find_sampler(name, field)


def check_item(
    item: Item, seed: int, false_alarm: float, effort: int = 1, sampler: Sampler | None = None
) -> CaseResult:
    """`false_alarm` is this case's share of the budget."""
    case, sampler = item.case, sampler or choose_sampler(item.case, item.sampler)
    load = partial(load_twin, spelling=item.spelling, build=item.build)
    sampling = Sampling(case, sampler, seed, false_alarm / 2, load, effort, item.timed)
    density = check_twin_density(case, seed, item.build)
    sampled = [(sampling.posterior(), sampler)]
    if sampling.has_evidence:
        sampled.append((sampling.evidence(), sampler))
    elif sampler.name in SAMPLERS and not item.alone:
        by = sampler if sampler.faults_of == "smc" else SAMPLERS["smc"]
        sampled.append(
            (replace(sampling, sampler=replace(by, first_runs=_FIRST_EVIDENCE_RUNS)).evidence(), by)
        )
    causes = [
        known_cause(case, item.spelling, by.faults_of == "smc")
        for check, by in sampled
        if by.faults_of and density and not check and check.fault in (None, "inference")
    ]
    cause = " ".join(dict.fromkeys(filter(None, causes))) or None
    result = summarise(case.name, [density, *(check for check, _ in sampled)], case)
    return result.model_copy(update={"known_cause": cause, "spelling": item.spelling.value})


def check_twin_density(case: Case, seed: int, build: Builder = build_twin) -> Result:
    """In every spelling."""
    among = spellings(case)
    checker = check_spiked_density if priors.spikes(case.prior) else check_density

    def check(spelling: Spelling) -> Result:
        return checker(load_twin(case, spelling, build), case, stream(seed, case, "density"))

    results = {spelling: guarded("density", partial(check, spelling)) for spelling in among}
    verdict = worst(result.verdict for result in results.values())
    culprits = [spelling for spelling, result in results.items() if result.verdict is verdict]
    result = results[culprits[0]]
    if len(among) == 1:
        return result
    scope = "In both spellings." if culprits == among else f"Spelling: {culprits[0]}."
    return result.model_copy(update={"message": f"{result.message} {scope}"})


@dataclass(frozen=True)
class Sampling:
    """The posterior check and the evidence check of one sampler, which share its runs."""

    case: Case
    sampler: Sampler
    seed: int
    false_alarm: float  # for each of the two
    load: Loader = load_twin
    effort: int = 1
    timed: bool = False
    _runs: dict[int, Sampled] = field(default_factory=dict, init=False)
    _seconds: dict[int, float] = field(default_factory=dict, init=False)

    @property
    def has_evidence(self) -> bool:
        """Known once it has run."""
        return any(run.log_evidences is not None for run in self._runs.values())

    def posterior(self) -> Result:
        case = self.case
        shapes = {name: p.shape for name, p in priors.parameters(case.prior).items()}

        def read(attempt: int, level: float) -> Reading:
            draws = self._sample(attempt).draws
            rng = stream(self.seed, case, f"posterior {attempt}")
            ours, precision = as_drawn(select(draws, shapes), case.posterior)
            check = PosteriorCheck(case.posterior, TOLERANCE, precision, self.sampler.particles)
            # With point masses the model has more variables, which a sampler need not return.
            whole = not priors.spikes(case.prior) or set(self.load(case).names) <= set(draws)
            predict = partial(_predict, self.load, case, draws, rng) if whole else None
            return check.read(ours, level, rng, predict)

        result = self._judge("posterior", read)
        if not (self.timed and result.effective_size):
            return result
        speed = result.effective_size / self._seconds[result.rounds - 1]
        return result.model_copy(update={"effective_draws_per_second": speed})

    def evidence(self) -> Result:
        def read(attempt: int, level: float) -> Reading:
            runs = np.asarray(self._sample(attempt).log_evidences)
            return read_evidence(runs, self.case.log_evidence, level)

        return self._judge("evidence", read)

    def _sample(self, attempt: int) -> Sampled:
        if attempt not in self._runs:
            # By the function's name alone, so that a failure replays wherever its file lies.
            purpose = f"{self.sampler.name.rpartition(':')[2]} {attempt}"
            rng, target = stream(self.seed, self.case, purpose), self.load(self.case)
            if self.timed and not attempt and not self.sampler.particles:
                self.sampler.sample(target, _WARM_UP, np.random.default_rng(0))
            start = time.perf_counter()
            effort = self.sampler.effort(attempt, self.effort)
            self._runs[attempt] = self.sampler.sample(target, effort, rng)
            self._seconds[attempt] = time.perf_counter() - start
        return self._runs[attempt]

    def _judge(self, check: CheckName, read: Callable[[int, float], Reading]) -> Result:
        result = guarded(check, lambda: decide(check, read, self.false_alarm, ROUNDS))
        update = {"sampler": self.sampler.name, "false_alarm": self.false_alarm}
        messages = [result.message, *{run.note for run in self._runs.values() if run.note}]
        is_open = result.verdict is Verdict.INCONCLUSIVE and result.would_catch is not None
        if is_open and self.effort < MOST_EFFORT:
            more = min(4 * self.effort, MOST_EFFORT)
            messages.append(f"For more draws, pass --effort {more}.")
        return result.model_copy(update=update | {"message": " ".join(messages)})


def _predict(load: Loader, case: Case, draws: Named, rng: np.random.Generator) -> Predicted:
    """Have the model draw one more observation for each of its posterior draws."""
    design = next_design(case)
    exact = case.posterior.predictive(**design)
    # The placeholder y gives a row of counts its total. A small one is within PyMC's limits.
    candidates = exact.sample(99, rng)
    placeholder = design | {"y": candidates[np.abs(candidates).reshape(99, -1).sum(1).argsort()[9]]}
    one: dict[str, Any] = {k: np.asarray(v)[None] for k, v in placeholder.items() if k in case.data}
    target = load(Case(case.prior, **one))
    chains, length = next(iter(draws.values())).shape[:2]
    flat = {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
    observed = target.draw_observed(flat, rng)
    return Predicted(observed.reshape(chains, length, *priors.observation_shape(case.prior)), exact)


def guarded(check: CheckName, run: Callable[[], Result]) -> Result:
    try:
        return run()
    except (Exception, SystemExit) as error:  # a crash costs this check alone
        return could_not_run(check, describe(error))


def could_not_run(check: CheckName, cause: str) -> Result:
    first_line = cause.partition("\n")[0]
    return Result(check=check, verdict=Verdict.ERROR, message=f"Could not run. {first_line}")


def summarise(name: str, checks: list[Result], case: Case | None = None) -> CaseResult:
    if checks[0].check == "density" and not checks[0]:
        # Unless the model is known to be right, a later failure cannot be laid on the inference.
        blamed = {"fault": checks[0].fault}
        checks = [c.model_copy(update=blamed) if c.fault == "inference" else c for c in checks]
    result = CaseResult(
        name=name,
        verdict=worst(check.verdict for check in checks),
        fault=next((check.fault for check in checks if check.fault), None),
        checks=checks,
    )
    if case is None:
        return result
    return result.model_copy(
        update={
            "case": case_document(case),
            "prior": str(case.prior),
            "posterior": str(case.posterior),
            "log_evidence": case.log_evidence,
        }
    )
