"""Open a stored `report.json`."""

import json
from pathlib import Path

from pydantic import ValidationError

from analytic import InputError
from validation._core.results import FORMAT_VERSION, Report
from validation._files.case_values import within
from validation._files.text import read_text
from validation._files.versions import require_known_format

_MOST_BYTES = 500 * 10**6


def load_report(path: Path) -> Report:
    file = path / "report.json" if path.is_dir() else path
    try:
        document = json.loads(read_text(file, _MOST_BYTES))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(str(file), f"is not valid JSON: {error}") from None
    if not isinstance(document, dict) or "format_version" not in document:
        raise InputError(str(file), "is not a report of crosscheck run: it has no format_version")
    with within(f"{file}: "):
        require_known_format(document["format_version"], FORMAT_VERSION)
        try:
            report = Report.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(".".join(map(str, first["loc"])), first["msg"].lower()) from None
        if len({case.name for case in report.cases}) < len(report.cases):
            raise InputError("cases", "two have the same name")
    return report
