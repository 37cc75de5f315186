"""In CI a skipped test is a failure, unless it is for the other PyMC or needs published data."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests import skips

TESTS = f"""
import pytest

@pytest.fixture
def absent(): pytest.skip("no data")

def test_passes(): pass
def test_call(): pytest.skip("not today")
def test_fixture(absent): pass
def test_published_data(): pytest.skip({skips.NO_DATA!r})
def test_import(): pytest.importorskip("no_such_package")

@pytest.mark.skipif(True, reason="not here")
def test_mark(): pass

@pytest.mark.only_pymc({skips.PYMC})
def test_this_pymc(): pass

@pytest.mark.only_pymc({skips.PYMC})
def test_this_pymc_skips(): pytest.skip("not today")

@pytest.mark.only_pymc({5 if skips.PYMC == 6 else 6})
def test_other_pymc(): assert False
"""
SKIPPING = "test_call test_fixture test_import test_mark test_this_pymc_skips test_module"


@pytest.mark.parametrize(
    ("ci", "options"),
    [
        ("", []),
        ("true", []),
        pytest.param("true", ["-pxdist.plugin", "-n1"], marks=pytest.mark.slow),
    ],
    ids=["elsewhere", "in CI", "in CI under xdist"],
)
def test_what_becomes_of_a_skip(tmp_path, ci, options):
    (tmp_path / "test_each.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_one')")
    root = Path(__file__).parent.parent
    command = [sys.executable, "-m", "pytest", "-ptests.skips", "--junitxml=found.xml"]
    done = subprocess.run(
        [*command, "--continue-on-collection-errors", *options],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTHONPATH": str(root), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    words = {"failure": "failed", "error": "failed", "skipped": "skipped"}
    found = {
        test.get("name"): words[test[0].tag] if len(test) else "passed"
        for test in ElementTree.parse(tmp_path / "found.xml").iter("testcase")
    }
    assert found == {
        "test_passes": "passed",
        "test_this_pymc": "passed",
        "test_other_pymc": "skipped",
        "test_published_data": "skipped",
        **dict.fromkeys(SKIPPING.split(), "failed" if ci else "skipped"),
    }
    assert done.returncode == (1 if ci else 0)
    assert ("In CI a skip is a failure. Skipped: no data" in done.stdout) == bool(ci)


def test_the_rule_covers_this_run(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("tests.skips")
