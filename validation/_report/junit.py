"""JUnit XML, with one test for each case."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from validation._core.results import Report, Verdict
from validation._files.text import printable
from validation._report import words

_ELEMENTS = {Verdict.FAIL: "failure", Verdict.ERROR: "error", Verdict.INCONCLUSIVE: "skipped"}


def render_junit(report: Report, folder: Path) -> str:
    counts = Counter(result.verdict for result in report.cases)
    totals = {
        "tests": str(len(report.cases)),
        "failures": str(counts[Verdict.FAIL]),
        "errors": str(counts[Verdict.ERROR]),
        "skipped": str(counts[Verdict.INCONCLUSIVE]),
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", {"name": "crosscheck"} | totals)
    for result in report.cases:
        name = printable(result.name)
        test = ElementTree.SubElement(suite, "testcase", classname="crosscheck", name=name)
        if result.verdict in _ELEMENTS:
            cause = words.cause(result)
            outcome = ElementTree.SubElement(
                test, _ELEMENTS[result.verdict], message=printable(str(cause))
            )
            outcome.text = "\n".join(map(printable, words.explanation(result, folder)))
        output = ElementTree.SubElement(test, "system-out")
        output.text = "\n".join(printable(str(check)) for check in result.checks)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
