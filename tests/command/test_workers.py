"""Worker processes: what they report, and that none outlives its use."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from validation._workers.jobs import Job, Worker, run_jobs

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
# It has no guard for __main__. Its sampler starts a child and an orphan, and then holds the GIL.
SCRIPT = """
import os, subprocess, sys
from analytic import BetaBinomial
from validation import Case, check_sampler

def sample(target, seed):
    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
    child = subprocess.Popen(sleep, start_new_session=True)
    start = f"import subprocess as s; print(s.Popen({sleep}, stdout=s.DEVNULL).pid)"
    orphan = int(subprocess.check_output([sys.executable, "-c", start]))
    print(os.getpid(), child.pid, orphan, flush=True)
    sum(range(10**11))

check_sampler(sample, Case(BetaBinomial(2, 5), [4], n=7), time_limit=300)
"""


def survivors(processes):
    """Those that have not ended within ten seconds. It kills them."""
    deadline, left = time.monotonic() + 10, []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    process.kill()
                    left.append(process)
                    break
                time.sleep(0.05)
    return left


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_a_sampler_that_holds_the_gil_ends_with_its_owner_and_so_do_its_children(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with psutil.Popen([sys.executable, script], env=environment, stdout=subprocess.PIPE) as owner:
        started = [psutil.Process(int(word)) for word in owner.stdout.readline().split()]
        owner.kill()
    assert len(started) == 3
    assert survivors(started) == []


def test_a_worker_keeps_its_memory_and_its_process_when_another_is_stopped():
    def grow():
        sys.compiled = b"x" * 350_000_000  # loky's own limit is 300 MB
        time.sleep(1.1)
        with multiprocessing.get_context("spawn").Pool(1) as own:
            return own.apply(os.getppid)

    def start_child():
        return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid

    with closing(Worker()) as kept, closing(Worker()) as stopped, ThreadPoolExecutor() as threads:
        jobs = Job(grow, str), Job(start_child, str)
        grown, child = threads.map(Worker.run, [kept, stopped], jobs)
        child = psutil.Process(child)
        hang = Job(lambda: sum(range(10**11)), str, time_limit=0.5)
        assert stopped.run(hang) == "It was stopped at the time limit of 0.5 s."
        assert survivors([child]) == []
        assert kept.run(Job(os.getpid, str)) == grown


@pytest.mark.parametrize("module", ["pymc", "scipy"], ids=["in preparing", "in our own import"])
def test_a_worker_says_what_it_could_not_import(tmp_path, monkeypatch, module):
    (tmp_path / f"{module}.py").write_text("raise ImportError('libopenblas is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    ((_, cause),) = run_jobs([Job(os.getpid, str)], 1)
    assert cause.startswith("ImportError: libopenblas is missing")


def test_a_worker_says_what_a_job_could_not_import_whatever_lies_in_the_folder(
    tmp_path, monkeypatch
):
    (tmp_path / "random.py").write_text("raise SystemExit")
    (tmp_path / "gone.py").write_text("def run(): pass")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*filter(None, sys.path), str(tmp_path)])
    job = Job(__import__("gone").run, str)
    (tmp_path / "gone.py").unlink()
    assert dict(run_jobs([job], 1)) == {0: "ModuleNotFoundError: No module named 'gone'"}
