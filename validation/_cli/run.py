"""`crosscheck run`"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from analytic import InputError
from validation._catalogue.planned import PlannedCase, as_usual
from validation._catalogue.suites import CORE
from validation._catalogue.twins import require_spelling, require_within_reach, usual_spelling
from validation._cli.shared import (
    SECONDS_PER_EFFORT,
    Effort,
    Exit,
    FalseAlarm,
    Jobs,
    Seed,
    hypothesis_in_scratch,
    stdout,
)
from validation._core.inputs import require_rate
from validation._core.verdicts import FALSE_ALARM
from validation._files.case_file import load_case
from validation._files.case_values import within
from validation._references.entry import Spelling
from validation._sampled.sampler_choice import find_sampler
from validation._suites import find_suite, name_filter

_MOST_EXAMPLES = 100_000


def run(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CASE]...", help="Case files. With none, the default suite runs."),
    ] = None,
    suite: Annotated[str | None, typer.Option(help="A suite from `crosscheck list`.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Run just the cases whose names hold this. It may be repeated."
        ),
    ] = None,
    sampler: Annotated[
        list[str] | None,
        typer.Option(
            help="One from `crosscheck list`, or your own as MODULE:FUNCTION or FILE.py:FUNCTION. "
            "Repeat it for a scoreboard. [default: auto]"
        ),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 2,
    out: Annotated[Path, typer.Option(help="The report's folder.")] = Path("crosscheck-report"),
    examples: Annotated[
        int | None,
        typer.Option(
            min=0, max=_MOST_EXAMPLES, help="Generated cases to sample. [default: the suite's]"
        ),
    ] = None,
    search: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=_MOST_EXAMPLES,
            help="Generated cases for the density check of each twin. [default: the suite's]",
        ),
    ] = None,
    hunt: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=_MOST_EXAMPLES,
            help="Generated cases to try in each hunt for a fault of SMC. [default: the suite's]",
        ),
    ] = None,
    effort: Effort = 1,
    spelling: Annotated[
        Spelling | None,
        typer.Option(
            help="How the twin of a case file is written, for the samplers. "
            "[default: plain, or non-centred to avoid a funnel]"
        ),
    ] = None,
    false_alarm: FalseAlarm = FALSE_ALARM,
    time_limit: Annotated[
        float | None,
        typer.Option(min=1, help="Seconds for one sampler on one case. [default: 600 × effort]"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run that is stored in --out.")
    ] = False,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler, and not in --jobs."),
    ] = None,
) -> None:
    """Run the density, posterior and evidence checks, and write a report."""
    require_rate(false_alarm, "--false-alarm")
    samplers = list(dict.fromkeys(sampler or ["auto"]))
    for name in set(samplers) - {"auto"}:
        find_sampler(name)
    if scheduler is not None and find_spec("distributed") is None:
        advice = 'Run pip install "dask[distributed]"'
        raise InputError("--scheduler", f"needs Dask, which is not installed. {advice}")
    items = [_load(file, spelling) for file in files or ()]
    chosen = (
        find_suite("default" if suite is None else suite)
        if suite is not None or not items
        else None
    )
    names = [item.case.name for item in items] + (chosen.names() if chosen and only else [])
    is_wanted, scope = name_filter(only or (), names, "--only"), chosen.scope if chosen else CORE
    items = [item for item in items if is_wanted(item.case.name)]
    items += chosen.chosen(is_wanted) if chosen else []
    if chosen and not only:
        examples = chosen.examples if examples is None else examples
        # The searches test the twins and SMC, and say nothing of the samplers on trial.
        on_trial = len(samplers) > 1 or ":" in samplers[0]
        search = chosen.search * (not on_trial) if search is None else search
        hunt = chosen.hunt * (not on_trial) if hunt is None else hunt

    with hypothesis_in_scratch():
        from validation._cli.campaign import run_plan
        from validation._report.folder import require_writable
        from validation._report.terminal import print_report
        from validation._run.generate import generate_cases
        from validation._run.plan import Plan

        require_writable(out)
        items += [as_usual(case) for case in generate_cases(examples or 0, seed, scope)]
        seconds = time_limit or SECONDS_PER_EFFORT * effort
        plan = Plan(
            items, search or 0, samplers, seed, false_alarm, effort, hunt or 0, scope, seconds
        )
        report = run_plan(plan, out, jobs, scheduler, resume)
    print_report(report, out, stdout())
    raise typer.Exit(Exit[report.verdict.name])


def _load(file: Path, spelling: Spelling | None) -> PlannedCase:
    case = load_case(file)
    with within(f"{file}: "):
        require_within_reach(case)
        require_spelling(case, spelling := spelling or usual_spelling(case))
    return PlannedCase(case, spelling=spelling)
