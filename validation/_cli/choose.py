"""`crosscheck choose`"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from validation._cli.progress import run_with_progress
from validation._cli.shared import (
    AsJson,
    Effort,
    Exit,
    FalseAlarm,
    Jobs,
    Seed,
    stdout,
)
from validation._core.inputs import require_rate
from validation._core.results import Choice, Estimate, Result, worst
from validation._core.surrogates import encodable
from validation._core.verdicts import FALSE_ALARM
from validation._files.case_file import load_case
from validation._report.terminal import badge, headline, plain, table
from validation._sampled import choice
from validation._workers.jobs import Job

_LARGEST_LOG = 700  # whose exponential is still a float


def choose(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="CASE...",
            help="Case files with the same data; or one with a mixture prior, or with the most "
            "clusters or states to try.",
        ),
    ],
    weight: Annotated[
        list[float] | None,
        typer.Option(help="A relative prior probability. Repeat it for each model."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 2,
    effort: Effort = 1,
    false_alarm: FalseAlarm = FALSE_ALARM,
    as_json: AsJson = False,
) -> None:
    """Print Bayes factors and model probabilities, exact and by SMC."""
    require_rate(false_alarm, "--false-alarm")
    cases = [load_case(file) for file in files]

    def run(names: list[str], each: list[Job[list[Result]]]) -> list[list[Result]]:
        return run_with_progress(
            each, jobs, lambda k, checks: (names[k], worst(check.verdict for check in checks))
        )

    found = choice.choose(cases, weight or None, seed, false_alarm, effort, run)
    if as_json:
        print(encodable(found).model_dump_json(indent=2))
    else:
        _print(found)
    raise typer.Exit(Exit[found.verdict.name])


def _print(found: Choice) -> None:
    console = stdout()
    grid = table("model", "prior", "by", "log evidence", "Bayes factor", "probability", "check")
    for model in found.models:
        exact = "impossible" if model.log_evidence is None else f"{model.log_evidence:.4f}"
        factor = _factor(Estimate(value=model.log_bayes_factor, error=None)) or "0"
        before, after = f"{model.prior_probability:.4g}", f"{model.probability:.6g}"
        grid.add_row(plain(model.name), before, "exact", exact, factor, after)
        if model.checks:
            grid.add_row(
                *("", "", "SMC"),
                _with_error(model.smc_log_evidence, ".3f"),
                _factor(model.smc_log_bayes_factor),
                _with_error(model.smc_probability, ".4g"),
                badge(worst(check.verdict for check in model.checks)),
            )
    console.print(grid, "")
    best = found.models[found.best].name
    lines = [f"Bayes factors are against the most probable model, {best}."]
    for model in found.models:
        shown = (check for check in model.checks if not check or check.findings or check.unchecked)
        lines += [line for check in shown for line in f"{model.name}: {check}".split("\n")]
        lines += [f"Known cause: {model.known_cause}"] if model.known_cause else []
    for line in lines:
        console.print(plain(line), soft_wrap=True)
    agreement = "agrees" if found.verdict else "is not shown to agree"
    console.print(headline(found.verdict), f" SMC {agreement} with every exact evidence.")


def _with_error(estimate: Estimate, form: str) -> str:
    if estimate.value is None:
        return ""
    return f"{estimate.value:{form}}" + (f" ± {estimate.error:.1g}" if estimate.error else "")


def _factor(log: Estimate) -> str:
    if log.value is None:
        return ""
    if abs(log.value) > _LARGEST_LOG:
        return f"exp({_with_error(log, '.6g')})"
    factor = np.exp(log.value)
    form = ".6g" if log.error is None else ".4g"
    return _with_error(Estimate(value=factor, error=factor * (log.error or 0)), form)
