"""The time and memory of `crosscheck run` with empty compiler caches, and again with full ones.

python -m benchmarks.cold_run [ARGUMENTS OF crosscheck run]
"""

import sys
from importlib.metadata import version
from tempfile import TemporaryDirectory

from benchmarks.measure import measure_command


def main(*arguments: str) -> None:
    with TemporaryDirectory() as folder:
        caches = {"PYTENSOR_FLAGS": f"base_compiledir={folder}", "NUMBA_CACHE_DIR": folder}
        command = [sys.executable, "-m", "validation", "run", "--out", f"{folder}/out", *arguments]
        cold, warm = (measure_command(command, caches) for _ in range(2))
    print(f"PyMC {version('pymc')}\ncold: {cold}\nwarm: {warm}")
    print(f"cold / warm: {cold.seconds / warm.seconds:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
