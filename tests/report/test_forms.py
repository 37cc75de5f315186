"""The forms of a report, on results that are made up."""

import io
import json
from xml.etree import ElementTree

import pytest
from rich.console import Console

from analytic import BetaBinomial, GammaPoisson
from validation import Case, Result, Verdict, check_draws, load_case
from validation._report.folder import write_report
from validation._report.terminal import print_report
from validation._run.plan import Plan
from validation._sampled.twins import summarise

HOSTILE = '<script>alert("x")</script> [bold]]]> \x1b[2J\x00 ../../up'


def made_up(name, *verdicts, message="a cause"):
    faults = "model", "inference"
    checks = [
        Result(check=check, verdict=v, message=message, fault=fault if v == "fail" else None)
        for check, v, fault in zip(["density", "posterior"], verdicts, faults, strict=False)
    ]
    return summarise(name, checks, Case(BetaBinomial(2, 5), [4], n=7, name=name))


def write(folder, *results, **options):
    return write_report(Plan([], 0, ["auto"], 0, 0.001).report(list(results)), folder, **options)


def test_users_text_stays_text(tmp_path):
    report = write(tmp_path, made_up(HOSTILE, "fail", message=HOSTILE))
    shown = HOSTILE.replace("\x1b", r"\x1b").replace("\x00", r"\x00")
    page = (tmp_path / "report.html").read_text()
    assert "<script>alert" not in page
    assert page.count("<script") == 1  # the filter's
    assert "&lt;script&gt;" in page
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//testcase").get("name") == shown
    screen = io.StringIO()
    print_report(report, tmp_path, Console(file=screen, width=200))
    assert shown in screen.getvalue()
    assert "\x1b" not in screen.getvalue()
    (saved,) = (tmp_path / "failures").iterdir()
    assert load_case(saved).name == HOSTILE


def test_a_report_that_cannot_be_finished_leaves_the_old_one_whole(tmp_path):
    def contents():
        return {file: file.read_bytes() for file in tmp_path.glob("*.*")}

    def disk_fills(index):
        if index:
            raise OSError("No space left on device")
        return []

    write(tmp_path, made_up("old", "pass"))
    before = contents()
    report = Plan([], 0, ["auto"], 0, 0.001).report([made_up("new", "pass")] * 2)
    with pytest.raises(OSError, match="No space"):
        write_report(report, tmp_path, disk_fills)
    assert contents() == before


def test_a_posterior_too_narrow_to_plot_can_be_stored():
    case = Case(GammaPoisson(1.39e-6, 1), [0, 0], steps=[1])
    result = check_draws(case.posterior.sample((4, 1000), 0), case)
    assert Result.model_validate_json(result.model_dump_json()).verdict == result.verdict


def test_junit_tells_the_verdicts_apart(tmp_path):
    write(tmp_path, *(made_up("twin", verdict) for verdict in Verdict))
    tests = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase")
    assert [test[0].tag for test in tests] == ["system-out", "skipped", "error", "failure"]
    assert len({test.get("name") for test in tests}) == 4


def test_junit_has_times_and_only_what_the_schema_allows(tmp_path):
    """The attributes are those of junit-10.xsd, by which Jenkins's xUnit plugin validates."""
    results = made_up("a", "pass"), made_up("b", "inconclusive")
    write(tmp_path, *results, seconds={0: 1.23456, 1: 2000})
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    totals = {"tests": "2", "failures": "0", "errors": "0", "time": "2001.235"}
    assert root.attrib == totals
    assert root[0].attrib == totals | {"name": "crosscheck", "skipped": "1"}
    assert [test.get("time") for test in root[0]] == ["1.235", "2000.000"]
    timed = (tmp_path / "report.json").read_bytes()
    write(tmp_path, *results)
    assert (tmp_path / "report.json").read_bytes() == timed


def test_lone_surrogates_are_spelt_out(tmp_path):
    write(tmp_path, made_up("é\udce9", "fail", message="no \ud800"))
    (case,) = json.loads((tmp_path / "report.json").read_bytes())["cases"]
    assert (case["name"], case["checks"][0]["message"]) == (r"é\udce9", r"no \ud800")
    assert load_case(tmp_path / case["replay"]["file"]).name == r"é\udce9"
