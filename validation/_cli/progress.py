"""Show each verdict of a long run as it arrives, and what there is when the run is stopped."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import NoReturn, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from validation._cli.shared import stdout
from validation._core.results import Verdict
from validation._report.terminal import badge, plain
from validation._workers.jobs import Finished, Job, run_jobs

T = TypeVar("T")
Describe = Callable[[int, T], tuple[str, Verdict]]  # It takes a job's index and its result.


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which is handled as Ctrl-C is."""


@contextmanager
def stoppable() -> Iterator[None]:
    """Let SIGTERM unwind the stack, so that the workers end and the results can be printed."""

    def stop(*_: object) -> NoReturn:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():  # No other gets signals.
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def status_of(interruption: KeyboardInterrupt) -> int:
    """The exit status that a shell gives a process which that signal has ended."""
    return 128 + (signal.SIGTERM if isinstance(interruption, _Terminated) else signal.SIGINT)


def run_with_progress(jobs: Sequence[Job[T]], workers: int, describe: Describe[T]) -> list[T]:
    results: dict[int, T] = {}
    finished = with_progress(run_jobs(jobs, workers), describe, len(jobs))
    try:
        with stoppable(), closing(finished):
            results.update(finished)
    except KeyboardInterrupt as interruption:
        for index in sorted(results):
            name, verdict = describe(index, results[index])
            stdout().print(badge(verdict), "", plain(name), soft_wrap=True)
        print(f"Stopped with {len(results):,} of {len(jobs):,} results.", file=sys.stderr)
        raise typer.Exit(status_of(interruption)) from None
    return [results[index] for index in range(len(jobs))]


def with_progress(
    finished: Finished[T], describe: Describe[T], total: int, done: int = 0
) -> Finished[T]:
    """`done` of the `total` were finished in an earlier run."""
    console = Console(stderr=True, highlight=False)
    columns = "Checking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        closing(finished),
    ):
        task = bar.add_task("", total=total, completed=done)
        for count, entry in enumerate(finished, 1):
            yield entry  # It is stored first, so that what has been shown is never lost.
            if count == 1:
                start = time.monotonic()  # The first one's time is mostly the workers' start.
            name, verdict = describe(*entry)
            left = time_left(time.monotonic() - start, count - 1, total - done - count)
            place = plain(f"{done + count:{len(str(total))}}/{total}")
            console.print(place, badge(verdict), plain(f" {name}{left}"), soft_wrap=True)
            bar.advance(task)


def time_left(seconds: float, timed: int, waiting: int) -> str:
    """Suppose that the jobs which are `waiting` go at the pace of those that took `seconds`."""
    if not (timed and waiting):
        return ""
    return f"  (about {timedelta(seconds=max(1, round(seconds / timed * waiting)))} left)"
