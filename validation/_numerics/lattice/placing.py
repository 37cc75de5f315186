"""Find a model's `x` for points that were made elsewhere, and see which of them it rules out."""

from dataclasses import dataclass

import numpy as np

from validation._core.arrays import Array, Named, count, take
from validation._core.contracts import NamedModel
from validation._core.wording import show

_ROUND_TRIP = 1e-4


@dataclass(frozen=True)
class Placed:
    x: Array
    log_density: Array  # It is −inf where the model rules a point out, and NaN where it breaks.
    was_moved: Array  # These points had rounded onto a boundary, and now lie just inside it.

    @property
    def is_ruled_out(self) -> Array:
        return np.isneginf(self.log_density)


@np.errstate(all="ignore")
def place(model: NamedModel, points: Named, nudges: list[float]) -> Placed:
    """A point with no density is moved towards a sound one, by each share in `nudges` in turn."""
    x, logs = _evaluate(model, points)
    was_moved, sound = np.zeros(len(x), bool), np.flatnonzero(np.isfinite(logs))
    for share in nudges if sound.size else ():
        if not (rows := np.flatnonzero(~np.isfinite(logs))).size:
            break
        goal = sound[np.argsort(logs[sound])[len(sound) // 2]]
        moved = {
            name: v[rows] + (name not in model.discrete) * share * (v[goal] - v[rows])
            for name, v in points.items()
        }
        there, heights = _evaluate(model, moved)
        mended = np.isfinite(heights)
        x[rows[mended]], logs[rows[mended]] = there[mended], heights[mended]
        was_moved[rows[mended]] = True
    return Placed(x, logs, was_moved)


@np.errstate(all="ignore")
def why_ruled_out(model: NamedModel, points: Named, row: int) -> tuple[str, str]:
    """The variable or the term that rules this point out, and how it does."""
    point = take(points, [row])
    x = model.unconstrain(point)
    for name, is_astray in _outside(model, point, x).items():
        if is_astray[0]:
            return name, f"{name} = {show(point[name][0])} is outside its support"
    for term in model.log_terms(x):
        if (entries := np.argwhere(~np.isfinite(term.values[0]))).shape[0] == 0:
            continue
        name, index = term.variable, entries[0].tolist()
        if name not in point:
            return name, f"the term {name} is −inf"
        if index and term.values.shape == point[name].shape:
            return name, f"{name}{index} = {show(point[name][0, *index])} has no density"
        return name, f"{name} = {show(point[name][0])} has no density"
    return model.name, model.refusal(x[0]) or "its density is 0"


def _evaluate(model: NamedModel, points: Named) -> tuple[Array, Array]:
    x = np.array(model.unconstrain(points), float)
    is_outside = np.any([*_outside(model, points, x).values()], 0)
    logs = np.where(is_outside, -np.inf, model.log_density(np.where(is_outside[:, None], 0, x)))
    return x, np.where(logs == np.inf, np.nan, logs)


def _outside(model: NamedModel, points: Named, x: Array) -> Named:
    """A transform may take a value that it cannot give back, such as shares that sum to 2."""
    back, found = model.values(x, model.shapes), {}
    for name in model.shapes:
        given, again = (v[name].reshape(count(points), -1) for v in (points, back))
        size = np.abs(given).max(1, keepdims=True, initial=0)
        slack = 0 if name in model.discrete else _ROUND_TRIP * size + 1e-12
        is_finite = np.isfinite(x[:, model.owners == name]).all(1)
        found[name] = ~((np.abs(again - given) <= slack).all(1) & is_finite)
    return found
