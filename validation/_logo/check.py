"""SMC on each distinct column, set beside the exact numbers."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from analytic import InputError, conservation_prior
from validation._catalogue.planned import PlannedCase
from validation._core.results import CaseResult, left_unchecked, worst
from validation._logo.cases import (
    MODELS,
    Settings,
    column_items,
    column_name,
    distinct_columns,
)
from validation._logo.numbers import Logo
from validation._sampled.twins import could_not_run, summarise

_MOST_COLUMNS = 2000
_FRACTIONS = (
    "PyMC cannot sample a column with fractional counts. Its exact numbers stand, unchecked."
)


@dataclass(frozen=True)
class Column:
    """A distinct column: where it stands, and its result under each model."""

    positions: list[int]
    results: list[CaseResult]

    def summary(self, alphabet: str) -> dict[str, Any]:
        """SMC's estimates, under the names of the exact ones."""
        found: dict[str, Any] = {"verdict": worst(result.verdict for result in self.results)}
        found["findings"] = [f.model_dump() for result in self.results for f in result.findings]
        found["unchecked"] = left_unchecked(c for result in self.results for c in result.checks)
        if len(self.results) < len(MODELS):
            return found | {"message": _FRACTIONS}
        motif, conservation = map(_estimates, self.results)
        letters = range(len(alphabet))
        flat = conservation.get(f"weight of component {len(alphabet)}")
        return found | {
            "weights": [motif.get(f"weight of component {k}") for k in letters],
            "mean_mixture": [motif.get(f"mean of theta[{k}]") for k in letters],
            "p_conserved": None if flat is None else 1 - flat,
            "log_evidence": conservation.get("log evidence"),
            "log_evidence_mixture": motif.get("log evidence"),
        }


class ColumnCheck:
    """`items` go through a run, and `columns` takes their results in the same order."""

    def __init__(self, logo: Logo, settings: Settings) -> None:
        self._distinct = distinct_columns(logo.posterior.counts, logo.positions)
        if len(self._distinct) > _MOST_COLUMNS:
            problem = f"takes {_MOST_COLUMNS:,} distinct columns, not {len(self._distinct):,}"
            raise InputError("--check", f"{problem}; choose some with --positions")
        self.items: list[PlannedCase] = [
            item
            for counts, positions in self._distinct.items()
            if _is_whole(counts)
            for item in column_items(counts, positions, settings)
        ]

        _require_agreement(logo, settings)

    def columns(self, results: list[CaseResult]) -> list[Column]:
        waiting = iter(results)
        return [
            Column(positions, [next(waiting) for _ in MODELS])
            if _is_whole(counts)
            else Column(
                positions,
                [summarise(column_name(positions), [could_not_run("posterior", _FRACTIONS)])],
            )
            for counts, positions in self._distinct.items()
        ]


def _require_agreement(logo: Logo, settings: Settings) -> None:
    """SMC is held to the cases, so the numbers that are printed must be theirs."""
    shown = logo.posterior
    whole = ~(shown.counts % 1).any(1)
    rows = np.flatnonzero(whole)[np.unique(shown.counts[whole], axis=0, return_index=True)[1]]
    prior = conservation_prior(shown.counts.shape[1], *astuple(settings))
    y = shown.counts[rows, None]
    posterior = prior.update(y)
    conserved: Any = posterior.components[0]
    for key, values in {
        "weights": conserved.weights,
        "mean_mixture": conserved.mean()["theta"],
        "p_conserved": posterior.weights[:, 0],
        "log_evidence": prior.log_evidence(y),
    }.items():
        if not np.allclose(getattr(shown, key)[rows], values, rtol=1e-8, atol=1e-8):
            raise RuntimeError(f"the logo's {key} differ from those of the generic mixture")


def _is_whole(counts: tuple[float, ...]) -> bool:
    return all(count.is_integer() for count in counts)


def _estimates(result: CaseResult) -> dict[str, float | None]:
    found = {row.quantity: row.sampler.value for each in result.checks for row in each.comparisons}
    mean = float(np.array(result.checks[-1].log_evidences or [None], dtype=float).mean())
    return found | ({"log evidence": mean} if np.isfinite(mean) else {})
