"""Stopping, resuming and Dask, with real processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import typer

from analytic import InputError
from validation import Result, Verdict
from validation._cli import progress
from validation._run import cluster
from validation._run.store import EARLIER_FILE, FILE, open_store
from validation._sampled.twins import summarise
from validation._workers.jobs import Job

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs signals and resource limits")

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
CASES = 8
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
# Logs each case that it meets. While the file `hold` names one, it waits there.
SAMPLER = """
import os, time
from pathlib import Path
from validation import SamplerRun

def sample(target, seed):
    y = str(target.model["y"].get_value()[0])
    with open("calls", "a") as log:
        print(y, os.getpid(), file=log)
    while Path("hold").exists() and Path("hold").read_text() == y:
        time.sleep(0.05)
    x = target.draw_prior(4 * target.draws, seed)
    return SamplerRun(target.constrain(x), log_weights=target.log_likelihood(x))
"""


class Campaign:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        (folder / "mine.py").write_text(SAMPLER)
        for y in range(CASES):
            prior = 'family = "beta-binomial"\nprior = {alpha = 5, beta = 5}\n'
            (folder / f"{y}.toml").write_text(prior + f"data = {{y = [{y}], n = 9}}")

    def spawn(self, *arguments):
        process = psutil.Popen(
            [sys.executable, "-m", *arguments],
            cwd=self.folder,
            env=ENVIRONMENT,
            text=True,
            stdout=subprocess.PIPE if arguments[0] == "validation" else subprocess.DEVNULL,
            stderr=subprocess.PIPE if arguments[0] == "validation" else subprocess.DEVNULL,
            # A test run in the background would otherwise hand down an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.processes.append(process)
        return process

    def start(self, *options, hold=""):
        (self.folder / "hold").write_text(hold)
        (self.folder / "calls").write_text("")
        files = (f"{y}.toml" for y in range(CASES))
        fixed = "--sampler", "mine.py:sample", "--jobs", "1", "--out", "out"
        return self.spawn("validation", "run", *files, *fixed, *options)

    def start_scheduler(self):
        pytest.importorskip("distributed")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.spawn("dask", "scheduler", "--port", str(port), *LOOPBACK)
        return f"tcp://127.0.0.1:{port}"

    def calls(self):
        return dict(line.split() for line in (self.folder / "calls").read_text().splitlines())

    def reach(self, y):
        """The process that has got to this case, once the earlier results have been stored."""
        wait_until(lambda: y in self.calls())
        time.sleep(1)
        return psutil.Process(int(self.calls()[y]))

    def report(self):
        return (self.folder / "out/report.json").read_bytes()

    def close(self):
        for process in self.processes:
            with suppress(psutil.Error):
                for each in [*process.children(recursive=True), process]:
                    each.kill()


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def finish(process):
    said = process.communicate(timeout=200)[1]
    assert "Traceback" not in said
    return process.returncode, said


@pytest.fixture
def campaign(tmp_path):
    yield (made := Campaign(tmp_path))
    made.close()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    plain = Campaign(tmp_path_factory.mktemp("undisturbed"))
    assert finish(plain.start())[0] == 0
    assert len(json.loads(plain.report())["cases"]) == CASES
    return plain.report()


@pytest.mark.slow
def test_verdicts_show_as_they_arrive_and_sigterm_prints_them(campaign):
    run = campaign.start(hold="2")
    first, second = run.stderr.readline(), run.stderr.readline()  # The third case is held.
    assert first.split() == ["1/8", "pass", "0"]
    assert re.fullmatch(r"2/8 pass  1  \(about \d:\d\d:\d\d left\)\n", second)
    worker = campaign.reach("2")
    run.terminate()
    printed, said = run.communicate(timeout=200)
    assert run.returncode == 143
    assert said == "Stopped. 2 of 8 results are stored. To go on, add --resume.\n"
    rows = [line.split()[:3] for line in printed.splitlines()[1:3]]
    assert rows == [["0", "pass", "pass"], ["1", "pass", "pass"]]
    assert printed.endswith("So far: 2 passed.\n")
    assert not (campaign.folder / "out/report.json").exists()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_sigterm_prints_what_a_run_with_no_store_has(monkeypatch, capsys):
    def two_and_then_sigterm(jobs, workers):
        yield from [(2, Verdict.FAIL), (0, Verdict.PASS)]
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(progress, "run_jobs", two_and_then_sigterm)
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(typer.Exit) as stopped:
        progress.run_with_progress([None] * 3, 1, lambda k, verdict: (f"[red]{k}", verdict))
    printed, said = capsys.readouterr()
    assert (stopped.value.exit_code, printed) == (143, "pass  [red]0\nFAIL  [red]2\n")
    assert said.endswith("Stopped with 2 of 3 results.\n")
    assert signal.getsignal(signal.SIGTERM) is before


def test_the_time_left_follows_the_pace_so_far():
    assert progress.time_left(30, timed=3, waiting=400) == "  (about 1:06:40 left)"
    assert progress.time_left(0, timed=0, waiting=5) == progress.time_left(9, 3, 0) == ""


@pytest.mark.slow
def test_a_run_survives_each_way_of_stopping(campaign, undisturbed):
    run = campaign.start(hold="2")
    campaign.reach("2")
    run.send_signal(signal.SIGINT)
    status, said = finish(run)
    assert (status, "2 of 8 results are stored" in said) == (130, True)

    status, said = finish(campaign.start("--resume", "--seed", "1"))
    assert (status, "--seed is 0 there and 1 here" in said) == (2, True)

    run = campaign.start("--resume", hold="4")
    worker = campaign.reach("4")
    run.kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert list(campaign.calls()) == ["2", "3", "4"]

    if hasattr(psutil, "RLIMIT_FSIZE"):
        run = campaign.start("--resume", hold="4")
        campaign.reach("4")
        room = (campaign.folder / "out" / FILE).stat().st_size + 100
        run.rlimit(psutil.RLIMIT_FSIZE, (room, room))  # to the run, the disk is now full
        (campaign.folder / "hold").write_text("")
        status, said = finish(run)
        assert (status, "is the disk full?" in said) == (4, True)

    run = campaign.start("--resume", hold="7")
    worker = campaign.reach("7")
    worker.kill()
    (campaign.folder / "hold").write_text("")
    assert finish(run)[0] == 0
    assert min(campaign.calls()) >= "4"
    assert int(campaign.calls()["7"]) != worker.pid
    assert campaign.report() == undisturbed


@pytest.mark.slow
def test_dask_gives_the_same_report_though_a_worker_dies(campaign, undisturbed):
    address = campaign.start_scheduler()
    campaign.spawn("dask", "worker", address, "--nworkers", "2", "--nthreads", "1", *LOOPBACK)
    run = campaign.start("--scheduler", address, hold="1")
    holder = campaign.reach("1")
    wait_until(lambda: len(set(campaign.calls().values())) == 2)
    holder.parent().kill()
    (campaign.folder / "hold").write_text("")
    assert finish(run)[0] == 0
    assert campaign.report() == undisturbed


@pytest.mark.slow
def test_dask_threads_keep_to_their_own_processes_and_a_run_says_when_none_is_left(
    campaign, monkeypatch
):
    def outlast_the_other():
        with open(folder / "starts", "a") as log:
            print(os.getpid(), file=log)
        while not (folder / "stopped").exists():
            time.sleep(0.05)
        return os.getpid()

    def hang():
        time.sleep(300)

    folder, said = campaign.folder, []
    address = campaign.start_scheduler()
    options = "--nthreads", "2", "--no-nanny", *LOOPBACK
    worker = campaign.spawn("dask", "worker", address, *options)
    with cluster.connect(address, [], said.append) as run:
        finished = run([Job(outlast_the_other, str), Job(hang, str, time_limit=3)])
        assert next(finished) == (1, "It was stopped at the time limit of 3 s.")
        (folder / "stopped").touch()
        assert next(finished) == (0, int((folder / "starts").read_text()))

        said.clear()
        worker.kill()
        monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
        with pytest.raises(cluster.ClusterError, match="the last Dask worker left"):
            next(run([Job(hang, str)]))
        assert said == ["The scheduler has no worker. Waiting up to 1 s for one."]


def test_a_store_refuses_other_versions_and_a_second_writer(tmp_path):
    with open_store(tmp_path, {"pymc": "5"}, 2, resume=False):
        second = open_store(tmp_path, {"pymc": "5"}, 2, resume=True)
        with pytest.raises(InputError, match="another run is writing"), second:
            pass
    other = open_store(tmp_path, {"pymc": "6"}, 2, resume=True)
    with pytest.raises(InputError, match="pymc is 5 there and 6 here"), other:
        pass


def test_an_unfinished_run_is_set_aside_and_an_error_is_tried_again(tmp_path):
    with open_store(tmp_path, {}, 3, resume=False) as store:
        for job, verdict in enumerate(["fail", "error"]):
            result = summarise("a", [Result(check="density", verdict=verdict, message="")])
            store.put(job, result, 2.5)
    with open_store(tmp_path, {}, 3, resume=False) as store:
        assert (store.settled(), EARLIER_FILE in store.note) == (set(), True)
    (tmp_path / EARLIER_FILE).replace(tmp_path / FILE)
    with open_store(tmp_path, {}, 3, resume=True) as store:
        assert (store.settled(), store.seconds()) == ({0}, {0: 2.5, 1: 2.5})
