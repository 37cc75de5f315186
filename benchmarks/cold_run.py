"""The time and memory of `crosscheck run` with empty compiler caches, and again with full ones.

python -m benchmarks.cold_run [ARGUMENTS OF crosscheck run]
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from tempfile import TemporaryDirectory

import psutil


def measure(arguments: list[str], folder: str) -> tuple[float, float, int]:
    """Seconds, the peak resident MB of all its processes together, and the exit status."""
    caches = {"PYTENSOR_FLAGS": f"base_compiledir={folder}", "NUMBA_CACHE_DIR": folder}
    command = [sys.executable, "-m", "validation", "run", "--out", f"{folder}/report", *arguments]
    start, peak = time.perf_counter(), 0
    run = psutil.Popen(command, env=os.environ | caches, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.Error):
            processes = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in processes))
        time.sleep(0.2)
    return time.perf_counter() - start, peak / 1e6, run.returncode


def main(*arguments: str) -> None:
    with TemporaryDirectory() as folder:
        cold, warm = (measure(list(arguments), folder) for _ in range(2))
    print(f"PyMC {version('pymc')}")
    for name, (seconds, megabytes, status) in [("cold", cold), ("warm", warm)]:
        print(f"{name}: {seconds:.0f} s, {megabytes:.0f} MB, exit status {status}")
    print(f"cold / warm: {cold[0] / warm[0]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
