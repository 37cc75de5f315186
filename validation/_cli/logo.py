"""`crosscheck logo`"""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from analytic import InputError, motif_posterior
from validation._cli.logo_check import check_columns, comparison
from validation._cli.shared import (
    AsJson,
    Effort,
    Exit,
    FalseAlarm,
    Jobs,
    Seed,
    stdout,
)
from validation._core.inputs import require_rate
from validation._core.verdicts import FALSE_ALARM
from validation._files.text import write_files
from validation._logo import fitting, numbers, picture
from validation._logo.cases import LAMBDA_START, Settings, lambda_sites
from validation._logo.counts import MotifCounts
from validation._logo.formats import load_motif
from validation._logo.numbers import Logo
from validation._logo.other_formats import READ
from validation._report.terminal import plain, print_conclusion

_PICTURE = Path("crosscheck-logo.svg")
_OPTIONS = {
    "concentration": "--concentration",
    "weights": "--weights",
    "p_c": "--p-c",
    "sites": "--sites",
}


class Alphabet(StrEnum):
    DNA = "dna"
    RNA = "rna"
    PROTEIN = "protein"


def logo(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help=f"One sequence per line, or any of {READ}. With none, the binding sites of "
            "phage lambda.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help=f"The picture: .svg, .png or .pdf. [default: {_PICTURE}, or none with JSON or CSV]"
        ),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every digit.")] = False,
    motif: Annotated[
        str | None, typer.Option(help="A motif's name or number. [default: the first]")
    ] = None,
    alphabet: Annotated[
        Alphabet | None, typer.Option(case_sensitive=False, help="[default: by the letters]")
    ] = None,
    sites: Annotated[
        float | None, typer.Option(help="How many sequences a matrix of probabilities stands for.")
    ] = None,
    start: Annotated[
        int | None,
        typer.Option(min=-(10**12), max=10**12, help="The first column's position. [default: 1]"),
    ] = None,
    positions: Annotated[
        str | None, typer.Option(metavar="FIRST:LAST", help="Show and check only these.")
    ] = None,
    concentration: Annotated[
        str, typer.Option(metavar="C|fit", help="Of each component on its own letter.")
    ] = "50",
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="W,W,...",
            help="The components' prior weights, in alphabetical order. [default: equal]",
        ),
    ] = None,
    p_c: Annotated[
        str, typer.Option(metavar="P|fit", help="The prior probability that a column is conserved.")
    ] = "0.5",
    interval: Annotated[float, typer.Option(help="The mass of the credible intervals.")] = 0.95,
    wrap: Annotated[
        int, typer.Option(min=10, max=500, help="Columns in each block of the picture.")
    ] = 50,
    panels: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,...",
            help=f"Of {', '.join(picture.PANELS)}. [default: all, and gaps only if there are any]",
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Compare each distinct column with PyMC's SMC.")
    ] = False,
    report: Annotated[Path, typer.Option(help="The folder of that check's report.")] = Path(
        "crosscheck-report"
    ),
    seed: Seed = 0,
    jobs: Jobs = 2,
    effort: Effort = 1,
    false_alarm: FalseAlarm = FALSE_ALARM,
) -> None:
    """Draw sequence logos, and find the conserved columns of an alignment."""
    require_rate(false_alarm, "--false-alarm")
    if as_json and as_csv:
        raise InputError("--csv", "cannot go with --json")
    if not 0 < interval < 1:
        raise InputError(
            "--interval", f"must lie between 0 and 1, as 0.95 does; found {interval:g}"
        )
    if out and out.suffix.lower()[1:] not in picture.FORMATS:
        raise InputError("--out", f"must end in .svg, .png or .pdf; found {out}")
    if file is None and (motif or alphabet or sites):
        raise InputError("FILE", "is missing; --motif, --alphabet and --sites say how to read it")
    chosen = picture.read_panels(panels)
    shares = None if weights is None else [_number("--weights", w) for w in weights.split(",")]
    try:
        source = load_motif(file, motif, alphabet=alphabet, sites=sites) if file else lambda_sites()
        first = start if start is not None else 1 if file else LAMBDA_START
        found, settings = _compute(source, first, positions, concentration, shares, p_c, interval)
    except InputError as error:
        raise InputError(_OPTIONS.get(error.field, error.field), error.problem) from None

    drawn = _draw(found, out, wrap, chosen) if out or not (as_json or as_csv) else None
    checked = None
    summaries: dict[int, dict[str, Any]] = {}
    if check:
        checked, summaries = check_columns(found, settings, report, seed, jobs, effort, false_alarm)
    if as_json:
        numbers.write_json(found, sys.stdout, summaries)
    else:
        (numbers.write_csv if as_csv else numbers.write_table)(found, sys.stdout)
    # Beside JSON or CSV, the words for people go where they do not spoil it.
    console = stdout(or_stderr=as_json or as_csv)
    for line in [*found.notes, *filter(None, [drawn])]:
        console.print(plain(line), soft_wrap=True)
    if checked:
        console.print("", comparison(found, summaries))
        print_conclusion(checked, report, console)
        raise typer.Exit(Exit[checked.verdict.name])


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(option, f"{text!r} is not a number") from None


def _setting(option: str, text: str) -> fitting.Setting:
    return "fit" if text.lower() == "fit" else _number(option, text)


def _compute(
    source: MotifCounts,
    first: int,
    positions: str | None,
    concentration: str,
    weights: list[float] | None,
    p_c: str,
    mass: float,
) -> tuple[Logo, Settings]:
    shown = every = range(first, first + len(source.counts))
    if positions is not None:
        ends = re.fullmatch(r"(-?\d{1,15}):(-?\d{1,15})", positions.strip())
        shown = range(int(ends[1]), int(ends[2]) + 1) if ends else range(0)
        if not (shown and shown[0] in every and shown[-1] in every):
            raise InputError("--positions", f"must be FIRST:LAST, within {first}:{every[-1]}")
    asked = _setting("--concentration", concentration), weights, _setting("--p-c", p_c)
    used, notes = fitting.settle(source.counts, *asked)
    part = slice(shown.start - first, shown.stop - first)
    posterior = motif_posterior(source.counts[part], used.concentration, weights, used.p_c)
    gaps = np.zeros(len(shown)) if source.gap_share is None else source.gap_share[part]
    return Logo(source, shown, posterior, [*source.notes, *notes], mass, gaps), used


def _draw(found: Logo, out: Path | None, wrap: int, panels: list[str] | None) -> str:
    if len(found.positions) > picture.MOST_COLUMNS:
        problem = f"a picture takes {picture.MOST_COLUMNS:,} columns; choose some with --positions"
        if out:
            raise InputError("--out", problem)
        return f"Nothing was drawn: {problem}."
    out = out or _PICTURE
    content = picture.draw(found, out.suffix.lower()[1:], wrap, panels)
    try:
        write_files({out: [content]})
    except OSError as error:
        raise InputError(str(out), f"cannot be written: {error.strerror}") from None
    return f"Picture: {out}"
