"""`crosscheck exact`"""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from analytic import Mixture
from validation._cli.shared import stdout
from validation._files.case_file import load_case
from validation._references.case import Case
from validation._references.posterior import coordinates
from validation._report.terminal import plain, table


def exact(
    file: Annotated[Path, typer.Argument(metavar="CASE", help="A case file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every digit.")] = False,
) -> None:
    """Print a case's exact posterior and log evidence."""
    case = load_case(file)
    if as_json:
        print(json.dumps(_document(case), indent=2, allow_nan=False))
    else:
        _print(case)


def _document(case: Case) -> dict[str, object]:
    posterior = case.posterior
    return {
        "log_evidence": case.log_evidence,
        "weights": posterior.weights.tolist() if isinstance(posterior, Mixture) else [1.0],
        "mean": {name: _existing(values) for name, values in posterior.mean().items()},
        "sd": {name: _existing(values) for name, values in posterior.sd().items()},
    }


def _existing(moments: np.ndarray) -> object:
    """A moment that does not exist is null."""
    return np.where(np.isfinite(moments), np.asarray(moments, dtype=object), None).tolist()  # type: ignore[call-overload]


def _print(case: Case) -> None:
    console, posterior = stdout(), case.posterior
    for heading, value in [
        ("case", case.name),
        ("family", case.family),
        ("observations", f"{len(case.data['y']):,}"),
        ("prior", case.prior),
        ("posterior", posterior),
        ("log evidence", f"{case.log_evidence:.10g}"),
    ]:
        console.print(plain(f"{heading:<14}{value}"), soft_wrap=True)
    grid = table("parameter", "mean", "sd", "2.5%", "97.5%")
    means, sds = (coordinates(posterior, moment) for moment in (posterior.mean(), posterior.sd()))
    for label, (low, high) in coordinates(posterior, posterior.quantile([0.025, 0.975])).items():
        # Enough digits to tell the interval's ends apart.
        ratio = max(abs(low), abs(high)) / (high - low) if 0 < high - low < np.inf else 1
        digits = int(np.clip(np.log10(ratio) + 4, 6, 16))
        moments = (
            f"{value:.{count}g}" if np.isfinite(value) else "does not exist"
            for value, count in [(means[label], digits), (sds[label], 6)]
        )
        grid.add_row(plain(label), *moments, f"{low:.{digits}g}", f"{high:.{digits}g}")
    console.print()
    console.print(grid)
