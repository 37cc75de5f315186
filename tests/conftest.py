import os
import subprocess
import sys
from pathlib import Path

import pymc  # noqa: F401  (Hypothesis objects if PyTensor raises the recursion limit mid-test)
import pytest
from hypothesis import HealthCheck, settings

from validation._catalogue.suites import CORE
from validation._references.families import FAMILIES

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

ROOT = Path(__file__).parent.parent


def pytest_configure(config):
    # As a plugin, the rule on skips also reaches the tests outside this folder.
    config.pluginmanager.import_plugin("tests.skips")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick run keeps a test's core families, or its first case if it is `mostly_slow`."""
    seen = set()
    for item in items:
        family = getattr(item, "callspec", None) and item.callspec.id
        is_rare = family in FAMILIES and family not in CORE.families
        if is_rare or (item.get_closest_marker("mostly_slow") and item.function in seen):
            item.add_marker(pytest.mark.slow)
        else:
            seen.add(getattr(item, "function", None))


@pytest.fixture
def real_data():
    """Published data sets, which their licences keep out of the project."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the folder of real data sets is absent")
    return folder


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
