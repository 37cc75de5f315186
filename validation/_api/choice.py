"""`choose_model`: Bayes factors and model probabilities, exact and by SMC, side by side."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from validation._core.results import Choice
from validation._core.verdicts import FALSE_ALARM
from validation._references.case import Case
from validation._sampled.choice import choose


def choose_model(
    cases: Case | Sequence[Case],
    weights: ArrayLike | None = None,
    *,
    seed: int = 0,
    false_alarm: float = FALSE_ALARM,
    effort: int = 1,
) -> Choice:
    """Weigh several models of the same data, or the components of one case's mixture.

    One case with K clusters or states stands for the same with 1, 2, …, K of them.
    `weights` are relative prior probabilities: equal by default, or the mixture's own. The
    verdict says whether SMC's evidences are right, not which model is.
    """
    return choose(
        cases, weights, seed, false_alarm, effort, lambda _, jobs: [j.run() for j in jobs]
    )
