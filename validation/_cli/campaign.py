"""Take a plan through its workers and its store to a report. It can be stopped and resumed."""

import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import typer

from validation._cli.progress import status_of, stoppable, with_progress
from validation._cli.shared import SECONDS_PER_EFFORT, Exit, stdout
from validation._core.results import CaseResult, Report, Verdict
from validation._core.wording import printable
from validation._report.folder import write_report
from validation._report.terminal import print_unfinished
from validation._run.cluster import ClusterError, connect
from validation._run.plan import Plan
from validation._run.store import open_store
from validation._workers.jobs import Finished, Job, out_of_time, run_jobs

_BULKY = "comparisons", "marginals", "log_evidences", "shares"

Timed = tuple[CaseResult, float]  # with the seconds that it took


def run_plan(plan: Plan, folder: Path, workers: int, scheduler: str | None, resume: bool) -> Report:
    jobs = [_timed(job) for job in plan.jobs()]
    is_usual_limit = plan.time_limit == SECONDS_PER_EFFORT * plan.effort
    done: dict[int, CaseResult] = {}
    try:
        with stoppable(), ExitStack() as stack:
            run: Callable[..., Finished[Timed]] = partial(run_jobs, workers=workers)
            if scheduler is not None:
                run = stack.enter_context(connect(scheduler, plan.samplers, _say))
            store = stack.enter_context(open_store(folder, plan.settings(), len(jobs), resume))
            done = {index: _verdicts_alone(store.get(index)) for index in store.settled()}
            _say(f"Resuming with {len(done):,} of {len(jobs):,} results." if done else store.note)
            left = [index for index in range(len(jobs)) if index not in done]
            arriving = run([jobs[index] for index in left])
            finished = with_progress(arriving, _describe, len(jobs), len(done))
            for place, (result, seconds) in stack.enter_context(closing(finished)):
                store.put(left[place], result, seconds)
                done[left[place]] = _verdicts_alone(store.get(left[place]))
            report = plan.report([done[index] for index in range(len(jobs))])
            return write_report(
                report,
                folder,
                lambda index: store.get(index).checks,
                seconds=store.seconds(),
                time_limit=None if is_usual_limit else plan.time_limit,
            )
    except KeyboardInterrupt as interruption:
        cause, status = "Stopped", status_of(interruption)
    except ClusterError as error:
        cause, status = f"error: {error}", Exit.ERROR
    except (sqlite3.OperationalError, OSError) as error:
        cause, status = f"error: cannot write to {folder}; is the disk full? ({error})", Exit.ERROR
    if done:
        print_unfinished(plan.report([done[index] for index in sorted(done)]), folder, stdout())
    _say(f"{cause}. {len(done):,} of {len(jobs):,} results are stored. To go on, add --resume.")
    raise typer.Exit(status)


def _describe(_: int, timed: Timed) -> tuple[str, Verdict]:
    return timed[0].name, timed[0].verdict


def _timed(job: Job[CaseResult]) -> Job[Timed]:
    def run() -> Timed:
        start = time.perf_counter()
        return job.run(), time.perf_counter() - start

    def if_lost(cause: str) -> Timed:
        # A process that crashed took its clock with it.
        return job.if_lost(cause), job.time_limit if cause == out_of_time(job.time_limit) else 0

    return Job(run, if_lost, job.compiles, job.time_limit)


def _verdicts_alone(result: CaseResult) -> CaseResult:
    """Plots and moments stay in the store, so that memory does not grow with them."""
    bare: dict[str, list[object]] = {key: [] for key in _BULKY}
    checks = [check.model_copy(update=bare) for check in result.checks]
    return result.model_copy(update={"checks": checks})


def _say(text: str) -> None:
    if text:
        print(printable(text), file=sys.stderr)
