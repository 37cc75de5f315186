"""Run jobs in worker processes, so that a crash or a hang costs one job and no more.

Compiling a model takes far longer than sampling it. So this is not a plain pool: jobs that need
the same compiled model go to the worker that has it.
"""

import faulthandler
import logging
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, Generic, TypeVar

from validation._core.collector import collect_seldom
from validation._core.errors import blame
from validation._languages.pymc.loading import load_pymc

T = TypeVar("T")
Finished = Generator[tuple[int, T], None, None]  # each job's index and result, as they come

# With this many jobs waiting for one compiled model, a second compile pays for itself.
_WORTH_A_COMPILE = 20
# Compiled code is never freed, so a worker that has grown this large is replaced.
_MOST_BYTES = 1.2e9
# Left alone, loky would take compiled models for a leak, and import from the user's folder first.
_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18", "PYTHONSAFEPATH": "1"}
# Left alone, glibc would hand back the memory of each large array, and fetch it anew for the next.
_ENVIRONMENT |= {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Job(Generic[T]):
    run: Callable[[], T]  # is pickled, and may be a closure
    if_lost: Callable[[str], T]  # what to report instead, given the cause
    compiles: Hashable = None
    time_limit: float = inf  # in seconds, not counting the start of a worker


def run_jobs(jobs: Sequence[Job[T]], workers: int) -> Finished[T]:
    queues: dict[Hashable, deque[int]] = {}
    for index, job in enumerate(jobs):
        queues.setdefault(job.compiles, deque()).append(index)
    running: dict[Future[T], tuple[Worker, int]] = {}
    with ThreadPoolExecutor(workers) as threads, ExitStack() as stack:
        team = [stack.enter_context(closing(Worker())) for _ in jobs[:workers]]
        finished: list[tuple[int, T]] = []
        while True:
            busy = {worker: jobs[index].compiles for worker, index in running.values()}
            for worker in team:
                taken = set(busy.values()).union(*(other.compiled for other in team))
                if worker not in busy and (queue := _next_queue(queues, worker.compiled, taken)):
                    index = queue.popleft()
                    running[threads.submit(worker.run, jobs[index])] = worker, index
                    busy[worker] = jobs[index].compiles
            yield from finished  # only now, so that the workers go on while these are stored
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            finished = [(running.pop(future)[1], future.result()) for future in done]


def _next_queue(
    queues: dict[Hashable, deque[int]], own: frozenset[Hashable], taken: set[Hashable]
) -> deque[int] | None:
    """Prefer a worker's own models, then new ones, then the jobs that compile nothing."""
    choices = [
        *(key for key in queues if key in own),
        *(key for key in queues if key is not None and key not in taken),
        None,
        *(key for key in queues if len(queues[key]) >= _WORTH_A_COMPILE),
    ]
    return next((queues[key] for key in choices if queues.get(key)), None)


class Worker:
    """One process, and the models that it has compiled. Any thread may close it."""

    def __init__(self) -> None:
        self.compiled: frozenset[Hashable] = frozenset()
        self._pool: Any = None
        self._bytes, self._is_closed, self._lock = 0, False, threading.Lock()

    def run(self, job: Job[T], tries: int = 2) -> T:
        """Wait for the job's result. If the process dies, try again in a new one."""
        try:
            # A model that it has compiled is worth some more memory.
            room = _MOST_BYTES * (1.5 if job.compiles in self.compiled else 1)
            if self._bytes > room:
                self._stop()
            if not self._pool:
                self._ask(partial(_prepare_process, os.getpid()))
            self.compiled |= {job.compiles} - {None}
            return self._ask(job.run, job.time_limit)
        except TimeoutError:
            cause = out_of_time(job.time_limit)
        except BrokenExecutor as error:
            if tries > 1:
                self._stop()
                return self.run(job, tries - 1)
            cause = _why_broken(error)
        except Exception as error:  # Whoever is to blame, the other jobs go on.
            cause = str(error) if isinstance(error, _JobError) else blame(error)
        self._stop()
        return job.if_lost(cause)

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _ask(self, function: Callable[[], T], seconds: float = inf) -> T:
        import cloudpickle
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._is_closed:
                raise _JobError("The run was stopped.")
            self._pool = self._pool or ProcessPoolExecutor(1, env=_ENVIRONMENT)
            future = self._pool.submit(_call, cloudpickle.dumps(function))
        result, self._bytes = future.result(seconds if seconds < threading.TIMEOUT_MAX else None)
        return result

    def _stop(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.shutdown(kill_workers=True)
            self._pool, self.compiled = None, frozenset()


def out_of_time(seconds: float) -> str:
    return f"It was stopped at the time limit of {seconds:g} s."


def _why_broken(error: BrokenExecutor) -> str:
    if error.__cause__:  # the traceback of a process that could not import this package
        return str(error.__cause__).strip('"\n').splitlines()[-1]
    status = re.search(r"\{(.+)\}", str(error))
    return f"Its process terminated abruptly, with {status[1] if status else 'no known status'}."


class _JobError(Exception):
    """Carries an exception as text, since the exception itself may not survive pickling."""


def _call(pickled: bytes) -> tuple[Any, int]:
    """Return the function's result, and the size of this process after it."""
    import psutil

    try:
        return pickle.loads(pickled)(), psutil.Process().memory_info().rss
    except BaseException as error:
        raise _JobError(blame(error)) from None


def _prepare_process(owner_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the owner's to handle
    if sys.platform != "win32":
        os.setsid()
    watch = [sys.executable, str(Path(__file__).with_name("watchdog.py")), str(owner_id)]
    subprocess.Popen(
        [*watch, str(os.getpid())], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    # A sampler's own processes should start as they would anywhere else.
    multiprocessing.set_start_method(None, force=True)
    for name in _ENVIRONMENT:
        del os.environ[name]
    # The samplers' own diagnostics would break up the progress bar, and decide nothing.
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    faulthandler.disable()
    collect_seldom()
    load_pymc()
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    collect_seldom()  # Now it takes in PyMC.
