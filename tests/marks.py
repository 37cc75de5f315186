"""A pytest plugin: the marks that tests get by rule, which decide where each one runs."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from pytensor.graph.basic import Apply

from validation import Verdict
from validation._catalogue.suites import CORE
from validation._references.families import FAMILIES

TESTS = Path(__file__).parent
BY_PLACE = {
    "no_pymc": [
        "analytic/*.py",
        "checks/test_calibration.py",
        "checks/test_draws_as_brought.py",
        "checks/test_evidence.py",
        "checks/test_weights.py",
        "files/test_case_files.py",
        "files/test_chains.py",
        "files/test_data_files.py",
        "files/test_tables.py",
        "logos/test_motif_*.py",
        "report/test_compare.py",
        "report/test_forms.py",
        "report/test_page.py",
        "report/test_shell.py",
        "test_findings.py",
        "test_imports.py",
        "test_skips.py",
    ],
    # Stan, JAX and Bambi have other versions beside PyMC 5.
    "both_pymcs": [
        "pairs/test_languages.py::*numpyro*",
        "pairs/test_languages.py::*bambi*",
        "pairs/test_languages.py::*libraries*",
        "pairs/test_languages.py::*bits*",
        "pairs/test_stan.py",
    ],
}


def lies_in(item, place):
    """A place is a pattern for files, which may end in :: and one for the names of tests."""
    file, _, name = place.partition("::")
    return fnmatchcase(item.nodeid, f"*tests/{file}::{name or '*'}")


def verdicts_of(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return tuple(value for value in values if isinstance(value, str) and value in set(Verdict))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick run keeps a test's core families; and if it is `mostly_slow`, the first case that
    must pass along with the first that must fail.
    """
    seen = set()
    for item in items:
        family = getattr(item, "callspec", None) and item.callspec.id
        is_rare = family in FAMILIES and family not in CORE.families
        kind = getattr(item, "function", None), verdicts_of(item)
        if is_rare or (item.get_closest_marker("mostly_slow") and kind in seen):
            item.add_marker(pytest.mark.slow)
        else:
            seen.add(kind)
        for mark, places in BY_PLACE.items():
            if any(lies_in(item, place) for place in places):
                item.add_marker(mark)


@pytest.fixture(autouse=True)
def _hold_to_no_pymc(request):
    def refuse(*_, **__):
        pytest.fail("This test builds a PyMC model. Move it, or take its file out of marks.py.")

    marks = {mark.name for mark in request.node.iter_markers()}
    with pytest.MonkeyPatch.context() as patch:
        if "no_pymc" in marks and "slow" not in marks:  # A slow test runs on one Python anyway.
            patch.setattr(Apply, "__init__", refuse)
        yield
