"""Wrong closed forms, which the right twins must contradict."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import BetaBinomial, Mixture, NormalNormal, Predictive
from validation._catalogue.planned import PlannedCase
from validation._core.arrays import Named
from validation._core.results import Result
from validation._references.case import Case
from validation._sampled.twins import check_twin
from validation._zoo import Specimen


class _SwappedPrecision(NormalNormal):
    def update(self, y: ArrayLike, **known: Any) -> Any:
        precision = np.size(y) / self.sigma0**2 + 1 / np.mean(known["sigma"]) ** 2
        return NormalNormal(super().update(y, **known).mu0, precision**-0.5)


class _WeightsNotUpdated(Mixture):
    def update(self, y: ArrayLike, **known: ArrayLike) -> Any:
        return Mixture(super().update(y, **known).components, self.weights)


class _NoSpreadBetween(Mixture):
    def var(self) -> Named:
        return {"theta": self.weights @ np.array([c.var()["theta"] for c in self.components])}


class _SwappedPredictive(BetaBinomial):
    def predictive(self, **known: ArrayLike) -> Predictive:
        return BetaBinomial(self.beta, self.alpha).predictive(**known)


def _specimen(name: str, wrong: type, prior: tuple[Any, ...], **data: Any) -> Specimen:
    right = wrong.__bases__[0]
    return Specimen(name, partial(_check, Case(wrong(*prior), **data), Case(right(*prior), **data)))


def _check(wrong: Case, right: Case, bug: bool, seed: int, false_alarm: float) -> list[Result]:
    return check_twin(PlannedCase(wrong if bug else right, "smc"), seed, false_alarm).checks


_COINS = ([BetaBinomial(10, 20), BetaBinomial(20, 10)],)

SPECIMENS = [
    _specimen("normal precision swapped", _SwappedPrecision, (1, 3), y=[2.9, 1.1, 4.0], sigma=2),
    _specimen("mixture weights not updated", _WeightsNotUpdated, _COINS, y=[3], n=10),
    _specimen("spread between components left out", _NoSpreadBetween, _COINS, y=[3], n=10),
    _specimen("predictive with its shapes swapped", _SwappedPredictive, (2, 5), y=[4], n=7),
]
