"""`crosscheck run` from end to end, with real samplers in real processes."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
COIN, COINS = ROOT / "examples/coin.toml", ROOT / "examples/two-coins.toml"


def report(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.fixture
def planted(tmp_path):
    """A copy of the packages in which the Bernoulli twin's alpha is another."""

    def plant(code):
        for package in ["analytic", "pp_models", "validation"]:
            shutil.copytree(ROOT / package, tmp_path / "source" / package)
        twin = tmp_path / "source/pp_models/_beta.py"
        right = 'reals("alpha", alpha)'
        assert right in twin.read_text()
        twin.write_text(twin.read_text().replace(right, code, 1))
        return tmp_path / "source"

    return plant


@pytest.mark.slow
def test_the_default_suite_passes(crosscheck, tmp_path):
    done = crosscheck("run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["crosscheck-report"]
    folder = tmp_path / "crosscheck-report"
    cases = report(folder)["cases"]
    checks = [check for case in cases for check in case["checks"]]
    assert {check["verdict"] for check in checks} == {"pass"}
    assert all(check["would_catch"] > 0 for check in checks)
    assert {check["sampler"] for check in checks} == {None, "nutpie", "pymc", "smc"}
    assert sum(check["false_alarm"] or 0 for check in checks) == pytest.approx(0.001)
    tests = ElementTree.parse(folder / "junit.xml").findall(".//testcase")
    assert [float(test.get("time")) > 0 for test in tests] == [True] * len(cases)
    plots = sum(min(4, len(check["marginals"])) for check in checks)
    assert (folder / "report.html").read_text().count('<polygon class="draws"') == plots > 16


@pytest.mark.slow
def test_a_wrong_prior_fails_the_run_and_the_failure_replays(crosscheck, planted, tmp_path):
    source = planted('reals("alpha", alpha) + 1')
    done = crosscheck("run", COIN, COINS, "--sampler", "smc", "--search", 3, source=source)
    assert done.returncode == 1
    cases = {case["name"]: case for case in report(tmp_path / "crosscheck-report")["cases"]}
    assert [check["verdict"] for check in cases["coin"]["checks"]] == ["fail"] * 3
    assert (cases["coin"]["fault"], cases["two-coins"]["verdict"]) == ("model", "pass")
    assert cases["search: beta-bernoulli, single prior"]["case"]["data"] in [
        {"y": y} for y in ([], [0], [1], [0, 0], [0, 1], [1, 0], [1, 1])
    ]

    replay = shlex.split(done.stdout.split("Replay: crosscheck ")[1].splitlines()[0])
    assert crosscheck(*replay, "--out", "again", source=source).returncode == 1
    assert report(tmp_path / "again")["cases"][0]["checks"] == cases["coin"]["checks"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("__import__('os').abort()", "terminated abruptly")],
    ids=["an exception", "a dead worker"],
)
def test_a_crash_costs_one_case(crosscheck, planted, tmp_path, code, cause):
    done = crosscheck("run", COIN, COINS, "--sampler", "smc", "--jobs", 1, source=planted(code))
    assert done.returncode == 4
    assert cause in done.stdout
    assert "Traceback" not in done.stderr
    cases = report(tmp_path / "crosscheck-report")["cases"]
    assert [case["verdict"] for case in cases] == ["error", "pass"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_undecodable_names_reach_the_report(crosscheck, tmp_path):
    name = "caf\udce9"  # the byte 0xE9, as Latin-1 writes é
    shutil.copy(COIN, tmp_path / f"{name}.toml")
    (tmp_path / f"{name}.py").write_text("def sample(target, seed): raise OSError(__file__)")
    options = "--sampler", f"{name}.py:sample", "--out", name, "--time-limit", 90
    done = crosscheck("run", f"{name}.toml", *options)
    assert (done.returncode, r"caf\udce9.py, line 1" in done.stdout) == (4, True), done.stderr
    (case,) = report(tmp_path / name)["cases"]
    assert case["name"] == r"caf\udce9"
    assert r"caf\udce9.py" in case["checks"][1]["message"]
    assert "--time-limit 90" in done.stdout


@pytest.mark.slow
def test_the_seed_alone_decides_the_result(crosscheck, tmp_path):
    crosscheck("run", COIN, COINS, "--sampler", "smc", "--jobs", 1, "--out", "first")
    crosscheck("run", COINS, COIN, "--sampler", "smc", "--jobs", 2, "--out", "again")
    crosscheck("run", COIN, COINS, "--sampler", "smc", "--seed", 1, "--out", "other")
    first, again, other = (report(tmp_path / name)["cases"] for name in ["first", "again", "other"])
    assert first == again[::-1]
    assert first[0]["checks"][2]["log_evidences"] != other[0]["checks"][2]["log_evidences"]
