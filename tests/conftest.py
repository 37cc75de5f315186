import os
import subprocess
import sys
from pathlib import Path

import pymc  # noqa: F401  (Hypothesis objects if PyTensor raises the recursion limit mid-test)
import pytest
from hypothesis import HealthCheck, settings

from validation._core.collector import collect_seldom

settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=300)
settings.load_profile("quick")

# The tests compile many small functions and call each a few times. This more than halves that time.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")

ROOT = Path(__file__).parent.parent


def pytest_configure(config):
    # As plugins, these rules also reach the tests outside this folder.
    config.pluginmanager.import_plugin("tests.skips")
    config.pluginmanager.import_plugin("tests.marks")


def pytest_collection_finish():
    collect_seldom()


@pytest.fixture
def crosscheck(tmp_path):
    """Runs the real command in an empty folder, from the packages under `source`."""

    def run(*arguments, source=ROOT):
        return subprocess.run(
            [sys.executable, "-m", "validation", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(source)},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    return run
