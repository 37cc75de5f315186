"""Take a case's twin through all three checks, by the same path as a user's model."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from analytic import VariableSelection
from validation._catalogue.planned import PlannedCase
from validation._catalogue.twins import Builder, build_twin, load_twin, spellings
from validation._core.arrays import Array, Named
from validation._core.results import CaseResult, CheckName, Result, worst
from validation._core.verdicts import Reading, conclude, outcome_of
from validation._files.case_file import case_document
from validation._references.case import Case, basis_of, is_structured
from validation._references.cases import Cases, reference_of
from validation._references.entry import Spelling
from validation._references.numbers import next_design
from validation._sampled.sampler_choice import choose_sampler
from validation._sampled.sampling import Sampling, Subject, guarded
from validation._samplers import SAMPLERS, Sampler
from validation._samplers.hazards import known_causes

# A twin works out every row's parameters to draw the last, so a long one gives way to one row.
_MOST_ROWS_TO_PREDICT_FROM = 64


def check_twin(
    planned: PlannedCase,
    seed: int,
    false_alarm: float,
    effort: int = 1,
    sampler: Sampler | None = None,
) -> CaseResult:
    """`false_alarm` is this case's share of the budget."""
    case, sampler = planned.case, sampler or choose_sampler(planned.case, planned.sampler)
    deadline = None if planned.timed is None else time.monotonic() + planned.timed
    density = check_twin_density(case, seed, planned.build)
    sampling = Sampling(
        twin_subject(case, planned.spelling, planned.build),
        reference_of(case),
        seed,
        false_alarm,
        effort,
        blame="inference" if density else density.fault,
        deadline=deadline,
    )
    smc = sampler if sampler.faults_of == "smc" else SAMPLERS["smc"]
    sampled = sampling.checks(
        sampler, smc if sampler.name in SAMPLERS and not planned.alone else None
    )
    cause = known_causes([case], sampled if density else [], planned.spelling)
    fields = {"known_cause": cause, "spelling": planned.spelling.value}
    return summarise(case.name, [density, *sampled], case, **fields)


def check_twin_density(
    case: Case, seed: int, build: Builder = build_twin, explain: bool = True
) -> Result:
    """Check every spelling of the twin, and report the worst."""
    # Without its indicators, a twin that selects variables has no density of the coefficients.
    own = [Spelling.INDICATOR] if isinstance(case.prior, VariableSelection) else spellings(case)
    each = {s: guarded(partial(_read_density, case, s, build, seed, explain)) for s in own}
    verdict = worst(reading.judge()[0] for reading in each.values())
    culprits = [spelling for spelling, reading in each.items() if reading.judge()[0] is verdict]
    reading = each[culprits[0]]
    if len(each) > 1:
        scope = "In both spellings." if culprits[1:] else f"Spelling: {culprits[0]}."
        reading = replace(reading, notes=(scope,))
    reading = replace(reading, finding=reading.finding.replace("\n", " "))
    return conclude("density", reading, basis=basis_of(case))


def _read_density(
    case: Case, spelling: Spelling, build: Builder, seed: int, explain: bool
) -> Reading:
    from validation._catalogue.selector import read_spiked_density
    from validation._density.attempt import Options
    from validation._density.settle import by_names_alone
    from validation._languages.pymc.named import of_a_twin
    from validation._references.log_joint import LogJoint

    twin, reference = of_a_twin(load_twin(case, spelling, build)), reference_of(case)
    options = Options(seed=seed, explains=explain)
    if isinstance(reference, Cases) and reference.has_point_masses:
        return read_spiked_density(twin, reference, options)
    return by_names_alone(twin, LogJoint(reference), options).reading


def twin_subject(
    case: Case, spelling: Spelling = Spelling.PLAIN, build: Builder = build_twin
) -> Subject:
    def predict(draws: Named, rng: np.random.Generator) -> Array | None:
        is_short = 0 < len(case.data["y"]) <= _MOST_ROWS_TO_PREDICT_FROM
        twin = load_twin(case if is_short else _with_one_observation(case, rng), spelling, build)
        # With point masses the twin has more variables, which a sampler need not return.
        return twin.predict(draws, rng) if set(twin.names) <= set(draws) else None

    return Subject(
        partial(load_twin, case, spelling, build), predict=None if is_structured(case) else predict
    )


def _with_one_observation(case: Case, rng: np.random.Generator) -> Case:
    design = next_design(case)
    # The placeholder y gives a row of counts its total. A small one is within PyMC's limits.
    candidates = case.posterior.predictive(**design).sample(99, rng)
    design["y"] = candidates[np.abs(candidates).reshape(99, -1).sum(1).argsort()[9]]
    one: dict[str, Any] = {k: np.asarray(v)[None] for k, v in design.items() if k in case.data}
    return Case(case.prior, **one)


def could_not_run(check: CheckName, cause: str, **context: Any) -> Result:
    return conclude(check, Reading(crash=cause), **context)


def summarise(
    name: str, checks: list[Result], case: Case | None = None, **fields: Any
) -> CaseResult:
    if case is not None:
        fields |= {"case": case_document(case), "log_evidence": case.log_evidence}
        fields |= {
            "prior": str(case.prior),
            "posterior": str(case.posterior),
            "basis": basis_of(case),
        }
    fields["skipped"] = any(check.skipped for check in checks)
    return CaseResult(name=name, **outcome_of(checks) | fields)
