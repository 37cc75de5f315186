"""What a page shows of one case: its model, its plots and its mixture's weights."""

from dataclasses import dataclass

import numpy as np

from validation._catalogue.descriptions import formulas
from validation._core.results import Comparison, Result
from validation._references import priors
from validation._references.case import Case
from validation._references.families import FAMILIES
from validation._report import plots
from validation._report.plots import Plot

_MOST_COORDINATES = 4
_MOST_WEIGHTS = 24
MOST_MOMENTS = 60


@dataclass(frozen=True)
class Weight:
    component: str
    prior: float | None
    posterior: Comparison


@dataclass(frozen=True)
class Exhibits:
    model: str
    plots: list[Plot]
    coordinates_left_out: int
    weights: list[Weight]


def exhibits(checks: list[Result], case: Case | None) -> Exhibits:
    """Without the case, there is no prior to show."""
    drawn: list[Plot | None] = []
    weights, left_out = [], 0
    for check in checks:
        # The coordinates that stray furthest, in their own order.
        strays = [-np.abs(each.ecdf_difference).max(initial=0) for each in check.marginals]
        shown = [check.marginals[k] for k in sorted(np.argsort(strays)[:_MOST_COORDINATES])]
        left_out += len(check.marginals) - len(shown)
        for marginal in shown:
            drawn.append(plots.density(marginal, case.prior if case else None))
            if marginal.ecdf_difference and check.effective_size:
                drawn.append(plots.ecdf_difference(marginal, check.effective_size))
        if case and check.shares:
            drawn.append(plots.triangle(case.posterior, check.shares))
        if case and case.steps and shown:
            drawn.append(plots.narrowing(case, shown[0].label))
        if check.log_evidences and check.error is not None:
            exact = np.array(check.log_evidences, dtype=float).mean() - check.error
            drawn.append(plots.evidences(check.log_evidences, exact))
        weights += _weights(check, case)
    model = " ".join(formulas(FAMILIES[case.family])["Model"]) if case else ""
    return Exhibits(model, [plot for plot in drawn if plot], left_out, weights)


def _weights(check: Result, case: Case | None) -> list[Weight]:
    rows = [row for row in check.comparisons if row.quantity.startswith("weight of")]
    if case is None:
        return [Weight(str(k), None, row) for k, row in enumerate(rows[:_MOST_WEIGHTS])]
    pairs = zip(priors.leaves(case.prior), rows[:_MOST_WEIGHTS], strict=False)
    return [
        Weight(f"{k}: {leaf}", float(np.exp(log_weight)), row)
        for k, ((log_weight, leaf), row) in enumerate(pairs)
    ]
