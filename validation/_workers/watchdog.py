"""End a worker, and all that it has started, once it or its owner is gone.

This runs as a script in a process of its own, since a thread would stall while a sampler holds
the GIL. Its arguments are the process ids of the owner and the worker.
"""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil


def watch(owner_id: int, worker_id: int) -> None:
    if sys.platform != "win32" and os.fork():
        return  # as no descendant of the worker, the watchdog outlasts the killing of those
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        with suppress(psutil.NoSuchProcess):
            both = psutil.Process(owner_id), worker
            while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in both):
                time.sleep(0.2)
        for process in [worker, *worker.children(recursive=True)]:
            with suppress(psutil.Error):
                if process.pid != os.getpid():
                    process.kill()
    if sys.platform != "win32":
        os.killpg(worker_id, signal.SIGKILL)  # the worker's group holds its orphans too


if __name__ == "__main__":
    watch(*map(int, sys.argv[1:]))
