"""`check_sampler`: one sampler on one case."""

from collections.abc import Callable
from functools import partial
from typing import Any

from analytic import InputError
from validation._api.sampler_choice import choose_sampler
from validation._api.twins import check_twin, could_not_run, summarise
from validation._api.workers import Job, run_jobs
from validation._catalogue.planned import PlannedCase
from validation._catalogue.twins import require_within_reach
from validation._core import inputs
from validation._core.results import Assessment
from validation._core.verdicts import FALSE_ALARM
from validation._references.case import Case, require_case
from validation._samplers import from_function


def check_sampler(
    sampler: Callable[..., Any] | str,
    case: Case,
    *,
    seed: int = 0,
    effort: int = 1,
    false_alarm: float = FALSE_ALARM,
    time_limit: float | None = None,
) -> Assessment:
    """Judge `sampler(target, seed)`, or a built-in sampler by name, on the case's PyMC twin.

    It returns draws, a pair of draws and a log evidence, or a `SamplerRun`. With `time_limit`,
    in seconds for the whole check, it runs in a process of its own.
    """
    require_case(case)
    require_within_reach(case)
    inputs.require_settings(seed, effort, false_alarm)
    if callable(sampler):
        chosen = from_function(getattr(sampler, "__name__", "sampler"), sampler)
    elif isinstance(sampler, str):
        chosen = choose_sampler(case, sampler, "sampler")
    else:
        raise InputError("sampler", "must be a function of a target and a seed, or a name")
    run = partial(check_twin, PlannedCase(case, alone=True), seed, false_alarm, effort, chosen)
    if time_limit is None:
        result = run()
    else:
        seconds = float(inputs.positive("time_limit", time_limit))
        job = Job(run, lambda why: summarise("", [could_not_run("posterior", why)]), None, seconds)
        ((_, result),) = run_jobs([job], workers=1)
    return Assessment(
        name=f"{chosen.name} on {case.name}",
        verdict=result.verdict,
        fault=result.fault,
        cause=result.known_cause,
        # The twin's density is news only if it is wrong.
        checks=[check for check in result.checks if check.check != "density" or not check],
        notes=[f"Known cause: {result.known_cause}"] if result.known_cause else [],
    )
