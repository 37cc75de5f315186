"""What a page shows of one case: its model, its plots and its mixture's weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from validation._core.results import Comparison, Result
from validation._references import priors
from validation._references.case import Case
from validation._references.families import FAMILIES
from validation._report import plots, words
from validation._report.numbers import worst_first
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
    unseen: list[Result]  # These checks did not pass, though their plots may look right.


def exhibits(checks: list[Result], case: Case | None) -> Exhibits:
    """Without the case, there is no prior to show."""
    drawn, weights, unseen, left_out = [], [], [], 0
    for check in checks:
        drawn += (own := [plot for plot in _plots(check, case) if plot])
        left_out += max(0, len(check.marginals) - _MOST_COORDINATES)
        weights += _weights(check, case)
        if own and not check and not any(plot.shows_a_fault for plot in own):
            unseen.append(check)
    model = " ".join(FAMILIES[case.family].formula.formulas().lines["Model"]) if case else ""
    return Exhibits(model, drawn, left_out, weights, unseen)


def _plots(check: Result, case: Case | None) -> Iterator[Plot | None]:
    truth = words.truth(check.basis)
    yield from map(plots.ranks, check.ranks)
    # The coordinates that stray furthest are shown. Where something is wrong, the worst is first.
    strays = [-np.abs(each.ecdf_difference).max(initial=0) for each in check.marginals]
    places = np.argsort(strays)[:_MOST_COORDINATES]
    shown = [check.marginals[k] for k in (sorted(places) if check else places)]
    for marginal in shown:
        yield plots.density(marginal, case.prior if case else None, truth)
        if marginal.ecdf_difference:
            yield plots.ecdf_difference(marginal, check.effective_size or 0, truth)
    if case and check.shares:
        yield plots.triangle(case.posterior, check.shares)
    if case and case.steps and shown:
        yield plots.narrowing(case, shown[0].label)
    if check.log_evidences and check.error is not None:
        exact = np.array(check.log_evidences, dtype=float).mean() - check.error
        yield plots.evidences(check.log_evidences, exact, truth)


def _weights(check: Result, case: Case | None) -> list[Weight]:
    rows = [row for row in check.comparisons if row.quantity.startswith("weight of")]
    leaves = priors.leaves(case.prior) if case else []
    found = [
        Weight(f"{k}: {leaves[k][1]}", float(np.exp(leaves[k][0])), row)
        if k < len(leaves)
        else Weight(str(k), None, row)
        for k, row in enumerate(rows)
    ]
    order = {id(row): place for place, row in enumerate(worst_first(rows))}
    return sorted(found, key=lambda weight: order[id(weight.posterior)])[:_MOST_WEIGHTS]
