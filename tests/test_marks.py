"""The rules that decide where a test runs."""

from types import SimpleNamespace

import pymc as pm
import pytest

from tests import marks


def test_each_place_holds_tests():
    patterns = [place.split("::")[0] for places in marks.BY_PLACE.values() for place in places]
    assert [pattern for pattern in patterns if not any(marks.TESTS.glob(pattern))] == []


@pytest.mark.no_pymc
def test_a_test_that_runs_on_one_python_cannot_build_a_model():
    with pytest.raises(pytest.fail.Exception, match="builds a PyMC model"):
        pm.Normal.dist()


def test_the_quick_run_keeps_a_case_of_each_verdict():
    def item(verdict):
        callspec, added = SimpleNamespace(id=verdict, params={"size": [3], "verdict": verdict}), []
        asked = {"get_closest_marker": "mostly_slow".__eq__, "add_marker": added.append}
        return SimpleNamespace(callspec=callspec, nodeid="", added=added, **asked)

    items = [item(verdict) for verdict in ["pass", "pass", "fail", "fail"]]
    marks.pytest_collection_modifyitems(items)
    assert [each.added for each in items] == [[], [pytest.mark.slow]] * 2
