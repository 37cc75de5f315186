"""`crosscheck selftest`"""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from validation._cli.progress import run_with_progress
from validation._cli.shared import Exit, Jobs, Seed, stdout
from validation._core.results import Verdict, worst
from validation._core.verdicts import FALSE_ALARM
from validation._report.terminal import badge, headline, plain, table

if TYPE_CHECKING:
    from validation._zoo.selftest import Trial


def selftest(
    seed: Seed = 0,
    jobs: Jobs = 2,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also print what each check said of each bug.")
    ] = False,
) -> None:
    """Plant known bugs, and show which check catches each."""
    from validation._zoo import selftest as zoo

    trials = run_with_progress(
        zoo.jobs(seed, FALSE_ALARM), jobs, lambda _, trial: (trial.name, trial.verdict)
    )
    raise typer.Exit(Exit[print_trials(trials, explain, stdout()).name])


def print_trials(trials: list["Trial"], explain: bool, console: Console) -> Verdict:
    grid = table("wrong", "bug", "caught by", "cause named", "corrected twin")
    for trial in trials:
        caught = ", ".join(result.check for result in trial.caught_by)
        named = "yes" if any(result.cause for result in trial.caught_by) else ""
        grid.add_row(trial.kind, trial.name, caught or "[bold red]MISSED", named, badge(trial.twin))
    console.print(grid)

    for trial in trials:
        if explain or not trial.verdict:
            console.print()
            console.print(plain(trial.name))
            lines = [f"with the bug: {result}" for result in trial.caught_by or trial.wrong]
            lines += [f"corrected: {result}" for result in trial.corrected if not result]
            for line in lines:
                console.print(plain(f"      {' '.join(line.split())}"), soft_wrap=True)

    verdict = worst(trial.verdict for trial in trials)
    tally = (
        f"{sum(bool(trial.caught_by) for trial in trials)} of {len(trials)} bugs caught; "
        f"{sum(bool(trial.twin) for trial in trials)} of {len(trials)} corrected twins passed."
    )
    console.print()
    console.print(headline(verdict), plain(f" {tally}"), soft_wrap=True)
    return verdict
