"""`check_model` with no case and no second model: against a simulator, or its own draws."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.gradients import with_its_gradient
from validation._api.languages import as_generative
from validation._api.model_options import ModelOptions
from validation._core.contracts import Generative, NotApplicable
from validation._core.errors import describe
from validation._core.results import Assessment, Verdict
from validation._core.verdicts import Reading, decide
from validation._core.wording import listed
from validation._simulated.sets_check import SetsCheck
from validation._simulated.simulator import Simulator

_SETS = 2000, 8000  # The second round comes only while the answer is open.
MOST_IN_A_SET = 10_000
_MOST_NUMBERS = 40_000_000  # No round holds more.
_CANNOT_SHOW = (
    "This shows that the model draws as its density says. It cannot show that the model is the "
    "one that was meant: for that, give a simulator."
)
_ONLY_ITS_OWN = (
    "Any number that the simulator does not return, such as a predictor, stays as the model has "
    "it, so the simulator must use the same."
)


def check_alone(built: Any, simulator: Any, options: ModelOptions) -> Assessment:
    model = as_generative(built)
    run = _Run(model, simulator, options)
    basis: Any = "own density" if simulator is None else "simulator"
    result = decide("density", run.read, options.false_alarm, len(_SETS), basis=basis)
    notes = [f"The model has no use for the simulator's {listed(run.spare)}."] if run.spare else []
    if simulator is None and result:
        notes.append(_CANNOT_SHOW)
    if simulator is not None and result.verdict is Verdict.FAIL and run.spare:
        notes.append(_ONLY_ITS_OWN)
    found = Assessment(
        name=model.name,
        verdict=result.verdict,
        fault=result.fault,
        cause=result.cause,
        checks=[result],
        notes=notes,
        basis=basis,
        unchecked=run.unchecked,
    )
    return with_its_gradient(found, built, options.seed, even_if_stock=True)


class _Run:
    def __init__(self, model: Generative, simulator: Any, options: ModelOptions) -> None:
        self._model, self._options = model, options
        self._simulator = None if simulator is None else Simulator(simulator, model, options.params)
        self._size = sum(prod(model.shapes[name]) for name in {*model.lacks(()), *model.observed})
        if self._size > MOST_IN_A_SET:
            raise InputError(
                "model",
                f"has {self._size:,} parameters and observations, and the limit without a "
                f"reference is {MOST_IN_A_SET:,}. Build it on fewer rows",
            )
        self.spare: list[str] = []
        self.unchecked: list[str] = []

    def read(self, attempt: int, level: float) -> Reading:
        most = _MOST_NUMBERS // max(1, self._size)
        count = min(most, _SETS[attempt] * self._options.effort)
        try:
            reading = self._read(count, np.random.default_rng([self._options.seed, attempt]), level)
        except NotApplicable as reason:
            return Reading(
                shortfall=f"There is nothing to hold it against: {reason}.", is_last=True
            )
        except InputError:
            raise
        except Exception as error:  # Any operation of a user's model may refuse.
            return Reading(crash=describe(error))
        return replace(reading, is_last=reading.is_last or count == most)

    def _read(self, count: int, rng: np.random.Generator, level: float) -> Reading:
        derived = {}
        if self._simulator:
            sets, self.spare = self._simulator.run(count, rng)
            joint = self._model.join(sets)
            derived = {name: sets[name] for name in self._model.derived if name in sets}
        else:
            joint = self._model.simulate(count, rng)
        check = SetsCheck(joint, not self._simulator, not self._options.accept_constant, rng)
        found = check.read(level, derived)
        self.unchecked = found.unchecked
        return found.reading
