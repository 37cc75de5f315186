"""Run jobs in worker processes, so that a crash costs one job and no more.

Compiling a model takes far longer than sampling it. So this is not a plain pool: jobs that need
the same compiled model go to the worker that has it.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Generic, TypeVar

T = TypeVar("T")

# With this many jobs waiting for one compiled model, a second compile pays for itself.
_WORTH_A_COMPILE = 20
_LOOK_EVERY = 0.5  # seconds
# Compiled code is never freed, so a worker that has grown this large is replaced.
_MOST_BYTES = 1.2e9


@dataclass(frozen=True)
class Job(Generic[T]):
    run: Callable[[], T]  # is pickled
    if_lost: Callable[[str], T]  # what to report instead, given the cause
    compiles: Hashable = None
    time_limit: float = inf  # in seconds


def out_of_time(seconds: float) -> str:
    return f"It was stopped at the time limit of {seconds:g} s."


def kill_descendants(pid: int | None) -> None:
    """A sampler may have started processes of its own."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


Finished = Generator[tuple[int, T], None, None]  # each job's index and result, as they come


def run_jobs(jobs: Sequence[Job[T]], workers: int) -> Finished[T]:
    lanes = [Lane() for _ in range(min(workers, len(jobs)))]
    try:
        yield from run_in_lanes(jobs, lanes)
    finally:
        for lane in lanes:
            lane.stop()


def run_in_lanes(jobs: Sequence[Job[T]], lanes: list["Lane"]) -> Finished[T]:
    """A job whose worker dies is tried once more, in a new one."""
    queues: dict[Hashable, deque[int]] = {}
    for index, job in enumerate(jobs):
        queues.setdefault(job.compiles, deque()).append(index)
    running: dict[Future[T], tuple[Lane, int]] = {}
    retried: set[int] = set()

    def start_idle_lanes() -> None:
        busy = [lane for lane, _ in running.values()]
        for lane in lanes:
            if lane not in busy and (queue := _next_queue(queues, lane, lanes)):
                index = queue.popleft()
                running[lane.submit(jobs[index])] = lane, index

    start_idle_lanes()
    while running:
        done = wait(running, _LOOK_EVERY, FIRST_COMPLETED).done
        late = [future for future, (lane, _) in running.items() if lane.is_late]
        finished = []
        for future in dict.fromkeys([*done, *late]):
            lane, index = running.pop(future)
            error = future.exception() if future.done() else TimeoutError()
            if error is None:
                finished.append((index, future.result()))
                continue
            job, cause = jobs[index], f"{type(error).__name__}: {error}"
            if not future.done():
                cause = out_of_time(job.time_limit)
            lane.stop()
            if isinstance(error, BrokenExecutor) and index not in retried:
                retried.add(index)
                queues[job.compiles].appendleft(index)
            else:
                finished.append((index, job.if_lost(cause)))
        start_idle_lanes()  # first, so that they work while the results are stored
        yield from finished


class Lane:
    """One worker process, and the models that it has compiled."""

    def __init__(self) -> None:
        self.compiled: set[Hashable] = set()
        self._pool: ProcessPoolExecutor | None = None
        self._processes: set[multiprocessing.process.BaseProcess] = set()
        self._started: Future[None] | None = None
        self._time_limit, self._deadline = inf, inf

    @property
    def is_late(self) -> bool:
        # The clock starts once the worker has, since importing PyMC is not the job's doing.
        if self._deadline == inf and self._started and self._started.done():
            self._deadline = time.monotonic() + self._time_limit
        return time.monotonic() > self._deadline

    def submit(self, job: Job[T]) -> Future[T]:
        if self._must_be_replaced(job):
            self.stop()
        others = set(multiprocessing.active_children())
        spawn = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(1, spawn, _prepare_worker)
        self._time_limit, self._deadline = job.time_limit, inf
        try:
            self._started = self._pool.submit(time.sleep, 0)
            future = self._pool.submit(job.run)
        except BrokenExecutor as error:  # it died while it was idle
            (future := Future()).set_exception(error)
        self._processes |= set(multiprocessing.active_children()) - others
        if job.compiles is not None:
            self.compiled.add(job.compiles)
        return future

    def _must_be_replaced(self, job: Job[T]) -> bool:
        import psutil

        with suppress(psutil.Error):
            size = sum(psutil.Process(each.pid).memory_info().rss for each in self._processes)
            # A model that it has compiled is worth some more memory.
            return size > _MOST_BYTES * (1.5 if job.compiles in self.compiled else 1)
        return True

    def stop(self) -> None:
        while self._processes:
            process = self._processes.pop()
            kill_descendants(process.pid)
            process.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self.compiled = None, set()


def _next_queue(
    queues: dict[Hashable, deque[int]], lane: Lane, lanes: list[Lane]
) -> deque[int] | None:
    """Its own models, then new ones while there is other work to balance them, then the rest."""
    taken = set().union(*(other.compiled for other in lanes))
    choices = [
        *(key for key in queues if key in lane.compiled),
        *(key for key in queues if key is not None and key not in taken),
        None,
        *(key for key in queues if len(queues[key]) >= _WORTH_A_COMPILE),
    ]
    return next((queues[key] for key in choices if queues.get(key)), None)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The samplers' own diagnostics would break up the progress bar, and decide nothing.
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    # Hypothesis objects if PyTensor raises the recursion limit in the middle of a search.
    import pymc  # noqa: F401
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    gc.freeze()  # a full collection would otherwise walk all of PyMC, for half a second


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
