"""The report's folder: JSON, JUnit, HTML, and a case file for each case that did not pass."""

import hashlib
import re
from pathlib import Path
from tempfile import TemporaryFile

from analytic import InputError
from validation._files.case_file import case_text
from validation._files.text import write_text
from validation._report.html import render_html
from validation._report.junit import render_junit
from validation._results import CaseResult, Replay, Report, Verdict

_FILES = "report.json", "junit.xml", "report.html"


def require_writable(folder: Path) -> None:
    """Find out before the run, and not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        problem = "it is a file" if folder.is_file() else error.strerror
        raise InputError("--out", f"cannot write to {folder}: {problem}") from None
    for name in _FILES:
        if (folder / name).is_dir():
            raise InputError("--out", f"cannot write {folder / name}: it is a folder")


def write_report(report: Report, folder: Path) -> Report:
    """Returns the report as written, which says how to replay each failure."""
    cases = [_save_case(result, report, folder) for result in report.cases]
    report = report.model_copy(update={"cases": cases})
    texts = report.model_dump_json() + "\n", render_junit(report, folder), render_html(report)
    for name, text in zip(_FILES, texts, strict=True):
        write_text(folder / name, text)
    return report


def _save_case(result: CaseResult, report: Report, folder: Path) -> CaseResult:
    if result.verdict is Verdict.PASS or result.case is None:
        return result
    text = case_text(result.case)
    # With the digest in its name, a later run cannot overwrite a different case.
    stem = "-".join(re.findall("[a-z0-9]+", result.name.lower()))[:60] or "case"
    file = f"failures/{stem}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.toml"
    write_text(folder / file, text)
    options = ["--seed", str(report.seed)]
    if report.effort != 1:
        options += ["--effort", str(report.effort)]
    if result.spelling != "plain":
        options += ["--spelling", result.spelling]
    for check in result.checks:
        if check.check == "posterior" and check.sampler and check.false_alarm:
            # The posterior check had half of this case's share of the budget.
            options += ["--sampler", check.sampler, "--false-alarm", f"{2 * check.false_alarm:.6g}"]
    return result.model_copy(update={"replay": Replay(file=file, options=options)})
