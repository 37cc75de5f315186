"""One HTML page that needs no network and runs no script."""

import math
from pathlib import Path
from typing import Any, get_args

import jinja2
from markupsafe import Markup

from validation._files.text import printable
from validation._report import plots, words
from validation._results import CheckName, Estimate, Report

_LONGEST_DATA = 300


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("validation._report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda v: printable(v) if isinstance(v, str) and not isinstance(v, Markup) else v,
    )
    environment.filters |= {"estimate": _estimate, "like": _like, "data": _data}
    return environment.get_template("report.html.jinja").render(
        report=report, check_names=get_args(CheckName), words=words, plots=plots, here=Path()
    )


def _estimate(estimate: Estimate) -> str:
    if estimate.error is None:
        return _like(estimate.value, estimate)
    return f"{_like(estimate.value, estimate)} ± {estimate.error:.2g}"


def _like(value: float | None, estimate: Estimate) -> str:
    """As many digits as the estimate's error leaves meaningful."""
    if value is None or not math.isfinite(value):
        return "–"
    if not (value and estimate.error and math.isfinite(estimate.error)):
        return f"{value:.4g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(estimate.error)) + 2
    return f"{value:#.{min(max(digits, 2), 15)}g}".rstrip(".")


def _data(case: dict[str, Any]) -> str:
    texts = (f"{key} = {values}" for key, values in case["data"].items())
    return "; ".join(t if len(t) <= _LONGEST_DATA else f"{t[:_LONGEST_DATA]} …" for t in texts)
