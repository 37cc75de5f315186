"""`crosscheck compare`"""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from analytic import InputError
from validation._cli.shared import AsJson, Exit, stdout
from validation._core.inputs import require_rate
from validation._core.results import Report, Verdict
from validation._core.verdicts import FALSE_ALARM
from validation._files.reports import load_report
from validation._report.changes import Change, Kind, compare_reports
from validation._report.terminal import headline, plain

_MOST_SHOWN = 100
_STYLES = {Kind.REGRESSION: "bold red", Kind.UNSURE: "yellow", Kind.IMPROVEMENT: "green"}


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD.json", help="A report, or its folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW.json", help="A later one.")],
    false_alarm: Annotated[
        float, typer.Option(help="How often chance alone may show as a changed error.")
    ] = FALSE_ALARM,
    as_json: AsJson = False,
) -> None:
    """Show which verdicts and errors changed between two reports. A regression exits with 1."""
    require_rate(false_alarm, "--false-alarm")
    before, after = load_report(old), load_report(new)
    changes, compared = compare_reports(before, after, false_alarm)
    if not compared:
        raise InputError(str(new), f"has no case in common with {old}")
    kinds = Counter(change.kind for change in changes)
    verdict = Verdict.INCONCLUSIVE if kinds[Kind.UNSURE] else Verdict.PASS
    verdict = Verdict.FAIL if kinds[Kind.REGRESSION] else verdict
    settings = _settings(before, after)
    if as_json:
        found = {"verdict": verdict, "compared": compared, "settings": settings}
        print(json.dumps(found | {"changes": [*map(asdict, changes)]}, indent=2))
    else:
        _print(settings, changes)
        counts = ", ".join(f"{kind}: {count}" for kind, count in kinds.items())
        summary = counts.capitalize() or "Nothing changed beyond chance"
        stdout().print(headline(verdict), plain(f" Cases compared: {compared:,}. {summary}."))
    raise typer.Exit(Exit[verdict.name])


def _settings(old: Report, new: Report) -> dict[str, list[object]]:
    """Those that differ."""
    a, b = (
        r.model_dump(include={"seed", "sampler", "effort", "false_alarm"}) | r.versions
        for r in (old, new)
    )
    return {key: [a.get(key), b.get(key)] for key in a | b if a.get(key) != b.get(key)}


def _print(settings: dict[str, list[object]], changes: list[Change]) -> None:
    console = stdout()
    for key, (old, new) in settings.items():
        console.print(plain(f"{key}: {old} → {new}"), soft_wrap=True)
    for change in changes[:_MOST_SHOWN]:
        mark = Text(f"{change.kind.upper():<12}", _STYLES.get(change.kind, ""))
        console.print(mark, plain(f"{change.case}: {change.what}"), soft_wrap=True)
    if changes[_MOST_SHOWN:]:
        console.print(f"and {len(changes) - _MOST_SHOWN:,} more; --json gives them all")
