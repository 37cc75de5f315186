"""Check the posterior predictive draws that a result holds beside its posterior."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._core.contracts import NamedModel, Reference
from validation._core.draw_arrays import Arrays
from validation._core.errors import UserCodeError
from validation._core.expressions import find_name
from validation._core.verdicts import Reading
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

    def against_a_model(self, built: NamedModel, rng: np.random.Generator) -> Reading:
        try:
            return self._against_a_model(built, rng)
        except (InputError, KeyError):  # The groups do not line up, or hold no numbers.
            return self._unchecked("they do not go with the posterior's draws")
        except UserCodeError as error:
            return self._unchecked(f"the model raised {error}")

    def of_the_last_observation(
        self, reference: Reference, layout: tuple[int, ...]
    ) -> tuple[Array | None, Reading]:
        """Their draws of the case's last observation, if any, and what is to be said of them."""
        cases = getattr(reference, "cases", [])
        if len(cases) != 1 or reference.posteriors[1:] or not len(y := cases[0].data["y"]):
            return None, self._unchecked("the case has no single predictive")
        observed = {} if self._observed is None else self._observed
        names = [n for n in self._predicted if n in observed and np.array_equal(observed[n], y)]
        if not names and not observed and "y" in self._predicted:
            names = ["y"]
        found = Arrays(self._predicted)[names[0]][:, self._discard :] if names else None
        if found is None or found.shape != (*layout, *y.shape):
            return None, self._unchecked("none is of the case's y, with a draw for each")
        return found[:, :, -1], Reading(
            notes=("The predictions of the last observation were checked too.",)
        )

    def _against_a_model(self, built: NamedModel, rng: np.random.Generator) -> Reading:
        if (model := built.generative()) is None:
            return self._unchecked("the model does not tell its observed variables apart")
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
        reading = read_predictions(joint, names, rng)
        return replace(
            reading, sharp=True, code="wrong-predictions", variables=tuple(names), fault="model"
        )

    def _unchecked(self, reason: str) -> Reading:
        names = list(self._predicted)
        note = f"The predictions of {listed(names)} are unchecked, since {reason}."
        unchecked = tuple(f"posterior_predictive.{name}" for name in names)
        return Reading(sharp=True, notes=(note,), unchecked=unchecked)


def _dataset(group: Any) -> Any:
    return group.to_dataset() if hasattr(group, "children") else group
