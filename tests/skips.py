"""A pytest plugin: with CI=true a skipped test fails, unless it is for the other PyMC.

A test of published data may skip too, since a bare clone has none.
"""

import os
from importlib.metadata import version
from pathlib import Path

import pytest

PYMC = int(version("pymc").partition(".")[0])
NO_DATA = "the folder of real data sets is absent"


def pytest_configure(config):
    config.addinivalue_line("markers", "only_pymc(major): skipped on any other version of PyMC")


@pytest.fixture
def real_data():
    """Published data sets, which their licences keep out of the project."""
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip(NO_DATA)
    return folder


def is_for_the_other_pymc(item):
    marker = item.get_closest_marker("only_pymc")
    if marker and marker.args not in [(5,), (6,)]:
        raise pytest.UsageError(f"{item.nodeid}: only_pymc takes 5 or 6")
    return marker is not None and marker.args != (PYMC,)


def pytest_collection_modifyitems(items):
    for item in filter(is_for_the_other_pymc, items):
        item.add_marker(pytest.mark.skip(reason=f"it is not for PyMC {PYMC}"))


def fail_if_skipped_in_ci(report):
    # An expected failure is reported as skipped too, but it has run.
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if reason != f"Skipped: {NO_DATA}":
            report.outcome, report.longrepr = "failed", f"In CI a skip is a failure. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if is_for_the_other_pymc(item) else fail_if_skipped_in_ci(report)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
