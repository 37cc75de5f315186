"""One HTML page that needs no network and runs no script."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import jinja2
from markupsafe import Markup

from validation._files.text import printable
from validation._report import plots, scoreboard, words
from validation._report.numbers import like, with_error
from validation._results import CaseResult, CheckName, Report

_LONGEST_DATA = 300
_MOST_IN_DETAIL = 200


def render_html(report: Report, whole: Callable[[int], CaseResult]) -> str:
    """`whole(index)` is a case with its plots and moments."""
    order = sorted(range(len(report.cases)), key=lambda k: words.severity(report.cases[k]))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("validation._report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda v: printable(v) if isinstance(v, str) and not isinstance(v, Markup) else v,
    )
    environment.filters |= {"estimate": with_error, "like": like, "data": _data}
    return environment.get_template("report.html.jinja").render(
        report=report,
        cases=[report.cases[index] for index in order],
        detailed=map(whole, order[:_MOST_IN_DETAIL]),
        most_in_detail=_MOST_IN_DETAIL,
        check_names=get_args(CheckName),
        words=words,
        plots=plots,
        scoreboard=scoreboard,
        here=Path(),
    )


def _data(case: dict[str, Any]) -> str:
    texts = (f"{key} = {values}" for key, values in case["data"].items())
    return "; ".join(t if len(t) <= _LONGEST_DATA else f"{t[:_LONGEST_DATA]} …" for t in texts)
