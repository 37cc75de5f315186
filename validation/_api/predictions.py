"""Check the posterior predictive draws that a result holds beside its posterior."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._api.languages import as_generative
from validation._core.arrays import Array, Named
from validation._core.contracts import Reference
from validation._core.draw_arrays import Arrays
from validation._core.errors import describe
from validation._core.expressions import find_name
from validation._core.verdicts import DOUBT, Reading
from validation._core.wording import listed
from validation._files.draws import read_groups
from validation._simulated.predictions import read_predictions

_GROUPS = "posterior_predictive", "posterior", "observed_data"
_MOST_SETS, _MOST_NUMBERS = 4000, 4_000_000
SHARE = 0.2  # The predictions have this much of the false-alarm rate.


class Predictions:
    """The groups of an ArviZ object, or of one file of it. It is false if there are none."""

    def __init__(self, draws: Any, discard: int) -> None:
        source = draws[0] if isinstance(draws, list | tuple) and len(draws) == 1 else draws
        if isinstance(source, str | PathLike):
            groups = read_groups(Path(source), _GROUPS)
        else:
            each = {name: getattr(source, name, None) for name in _GROUPS}
            groups = {name: group for name, group in each.items() if hasattr(group, "data_vars")}
        self._predicted, self._posterior, self._observed = (
            _dataset(groups.get(n)) for n in _GROUPS
        )
        self._discard = discard

    def __bool__(self) -> bool:
        return self._posterior is not None and bool(self._predicted)

    def against_a_model(self, built: Any, rng: np.random.Generator) -> Reading:
        try:
            return self._against_a_model(built, rng)
        except (InputError, KeyError):  # The groups do not line up, or hold no numbers.
            return self._unchecked("they do not go with the posterior's draws")
        except Exception as error:  # Any operation of a user's model may refuse.
            return self._unchecked(f"the model raised {describe(error)}")

    def of_the_last_observation(self, reference: Reference, layout: tuple[int, ...]) -> Array | str:
        """Their draws of the case's last observation; or a note that says why there are none."""
        cases = getattr(reference, "cases", [])
        if len(cases) != 1 or reference.posteriors[1:] or not len(y := cases[0].data["y"]):
            return self._say_unchecked("the case has no single predictive")
        observed = {} if self._observed is None else self._observed
        names = [n for n in self._predicted if n in observed and np.array_equal(observed[n], y)]
        if not names and not observed and "y" in self._predicted:
            names = ["y"]
        found = Arrays(self._predicted)[names[0]][:, self._discard :] if names else None
        if found is None or found.shape != (*layout, *y.shape):
            return self._say_unchecked("none is of the case's y, with a draw for each")
        return found[:, :, -1]

    def _against_a_model(self, built: Any, rng: np.random.Generator) -> Reading:
        model = as_generative(built)
        places = {axis: self._predicted[axis] for axis in ("chain", "draw")}
        drawn, predicted = Arrays(self._posterior.sel(places)), Arrays(self._predicted)
        # Another variable may have been drawn afresh too, and the predictions then follow that.
        sets: Named = {}
        for name in model.lacks(()):
            for source in drawn, predicted:
                if (own := find_name(name, source)) is not None:
                    sets[name] = source[own]
        names = [name for name in model.observed if name in sets]
        if not names or model.lacks(sets):
            return self._unchecked("they and the posterior do not hold every variable by its name")
        if any(values.shape[2:] != model.shapes[name] for name, values in sets.items()):
            return self._unchecked("they have another shape than the model's data")
        sets = {name: values.reshape(-1, *values.shape[2:]) for name, values in sets.items()}
        most = min(_MOST_SETS, _MOST_NUMBERS // sum(values[0].size for values in sets.values()))
        joint = model.join({n: v[:: 1 + (len(v) - 1) // max(200, most)] for n, v in sets.items()})
        if not joint.has_own_terms:
            return self._unchecked("a vector of them has missing values")
        return read_predictions(joint, names, rng)

    def _unchecked(self, reason: str) -> Reading:
        return Reading(notes=(self._say_unchecked(reason),))

    def _say_unchecked(self, reason: str) -> str:
        names = listed(list(self._predicted))
        return f"The predictions of {names} are unchecked, since {reason}."


def with_predictions(reading: Reading, predictions: Reading, level: float) -> Reading:
    """One reading of both. Wrong draws are named before the predictions that follow from them."""
    own, theirs = reading.p_value / (1 - SHARE), predictions.p_value / SHARE
    notes = reading.notes + predictions.notes
    if theirs < DOUBT and theirs < own and (own >= level or reading.excuse):
        return replace(
            reading,
            p_value=theirs,
            finding=predictions.finding,
            excuse="",
            fault="model",
            details=reading.details | predictions.details,
        )
    assurance = f"{reading.assurance} {predictions.assurance}".strip()
    return replace(reading, p_value=min(1, own), assurance=assurance, notes=notes)


def _dataset(group: Any) -> Any:
    return group.to_dataset() if hasattr(group, "children") else group
