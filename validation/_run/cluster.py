"""The same jobs on Dask distributed.

Each of a Dask worker's threads hands its job to a process of its own. PyTensor is not safe in
threads, and only a process can be stopped at a time limit.
"""

import logging
import multiprocessing
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from analytic import InputError
from validation._run.versions import differences, fingerprint
from validation._workers.jobs import Finished, Job, Worker

T = TypeVar("T")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_LOOK_EVERY = 1  # seconds
_WAITING_PER_THREAD = 3

# On a Dask worker: each thread's process, and the run that it serves.
_workers: dict[int, tuple[str, Worker]] = {}


class ClusterError(Exception):
    pass


@contextmanager
def connect(
    address: str, samplers: list[str], say: Callable[[str], None]
) -> Iterator[Callable[..., Finished[Any]]]:
    """Give a function like `run_jobs`. It tells `say` when it has to wait for a worker."""
    from distributed import Client

    for logger in "distributed", "distributed.client":  # Dask gives each a level of its own
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("--scheduler", f"cannot reach {address}: {error}") from None
    expected = fingerprint(samplers)
    with client:
        if not _await_worker(client, say):
            raise InputError("--scheduler", f"had no worker within {_WORKER_SECONDS} s")
        _require_fit_workers(client, samplers, expected)
        run = uuid.uuid4().hex
        try:
            task = partial(_task, run, samplers, expected, os.getcwd())
            yield partial(_run_jobs, client, say, task)
        finally:
            if client.status == "running":
                with suppress(OSError, CancelledError):
                    client.run(_stop_workers, run, on_error="ignore")


def _await_worker(client: Any, say: Callable[[str], None]) -> bool:
    if not client.nthreads():
        say(f"The scheduler has no worker. Waiting up to {_WORKER_SECONDS} s for one.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            return False
    return True


def _require_fit_workers(client: Any, samplers: list[str], expected: dict[str, str]) -> None:
    for worker, found in client.run(fingerprint, samplers, on_error="return").items():
        if isinstance(found, Exception):
            raise InputError("--scheduler", f"worker {worker} cannot run crosscheck: {found}")
        if found != expected:
            raise InputError("--scheduler", f"on worker {worker}, {differences(found, expected)}")


def _run_jobs(
    client: Any, say: Callable[[str], None], task: Callable[..., Any], jobs: Sequence[Job[T]]
) -> Finished[T]:
    from distributed import KilledWorker

    # Jobs that share a compiled model go out together.
    groups = {key: place for place, key in enumerate(dict.fromkeys(job.compiles for job in jobs))}
    waiting = iter(sorted(range(len(jobs)), key=lambda index: groups[jobs[index].compiles]))
    running: dict[Any, int] = {}
    finished: SimpleQueue[Any] = SimpleQueue()

    def top_up() -> None:
        room = _WAITING_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running)
        for index in islice(waiting, max(0, room)):
            future = client.submit(task, jobs[index], key=f"crosscheck-{uuid.uuid4().hex}")
            running[future] = index
            future.add_done_callback(finished.put)

    try:
        top_up()
        while running:
            try:
                future = finished.get(timeout=_LOOK_EVERY)
            except Empty:
                if not _await_worker(client, say):
                    problem = f"the last Dask worker left, and none came in {_WORKER_SECONDS} s"
                    raise ClusterError(problem) from None
                continue
            index = running.pop(future)
            try:
                result = future.result()
            except KilledWorker:
                result = jobs[index].if_lost("Each Dask worker that tried it died.")
            yield index, result
            top_up()
    except (CancelledError, OSError) as error:
        raise ClusterError(f"the scheduler was lost ({type(error).__name__})") from None


def _task(run: str, samplers: list[str], expected: dict[str, str], folder: str, job: Job[T]) -> T:
    thread = threading.get_ident()
    if thread in _workers and _workers[thread][0] != run:
        _workers.pop(thread)[1].close()  # it may hold an older copy of a user's sampler
    if thread not in _workers:
        if (found := fingerprint(samplers)) != expected:  # it may have joined late
            raise ClusterError(f"on a worker, {differences(found, expected)}")
        # Dask's workers are daemons, which may have no children. Ours exit with their parent.
        multiprocessing.current_process().daemon = False
        _workers[thread] = run, Worker()
    moved = replace(job, run=partial(_in_folder, folder, job.run))
    return _workers[thread][1].run(moved)


def _in_folder(folder: str, run: Callable[[], T]) -> T:
    """A user's sampler is found from the folder in which the run began."""
    with suppress(OSError):
        os.chdir(folder)
    return run()


def _stop_workers(run: str) -> None:
    for thread, (own, worker) in list(_workers.items()):
        if own == run:
            del _workers[thread]
            worker.close()
