"""Compare a model's gradient with finite differences of its own density."""

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NamedModel
from validation._core.errors import UserCodeError
from validation._core.results import Assessment, Verdict
from validation._core.verdicts import Reading, conclude, outcome_of
from validation._core.wording import apart
from validation._numerics.bulk import ordinary_points

POINTS = 12
GRADIENT = "the gradient"
_STEPS = 10.0 ** -np.arange(2, 8)
_SETTLED = 1e-3  # Two steps must agree this well before their slope is believed.
_TOLERATED = 0.01  # The gradient of an ODE's solution is no better than its solver.
_FEWEST = 3  # One point may lie on a kink.
_MOST_ONE_BY_ONE = 8
_MOST_VARIABLES = 40
_ORDINARY = 1e3  # Below minus this log density, a right gradient may overflow.


def with_its_gradient(
    found: Assessment, model: NamedModel, seed: int, even_if_stock: bool = False
) -> Assessment:
    """A wrong gradient adds a failed check, and a right one a note.

    A gradient that a library made of its own parts is slow to build, and is passed over.
    """
    is_spared = not model.size or (model.has_a_stock_gradient and not even_if_stock)
    if found.verdict in (Verdict.FAIL, Verdict.ERROR) or is_spared:
        return found
    rng, why = np.random.default_rng([seed, *b"gradient"]), "finite differences did not settle"
    try:
        # A discrete variable may be an index, so it takes only values that its prior gives.
        x = model.draw_prior(POINTS, rng) if model.discrete else ordinary_points(model, rng)
        reading = read_gradient(model, rng.permutation(x), rng)
    except NotImplementedError:
        return found  # It has none, so no sampler can be misled by it.
    except UserCodeError as error:
        reading, why = None, f"the model raised {error}"
    if reading is None:
        if model.discrete.keys() >= model.shapes.keys():
            return found
        notes = [*found.notes, f"The gradient could not be checked, since {why}."]
        return found.model_copy(update={"notes": notes, "unchecked": [*found.unchecked, GRADIENT]})
    if result := conclude("density", reading, basis=found.basis):
        return found.model_copy(update={"notes": [result.message, *found.notes]})
    outcome = outcome_of([*found.checks, result])
    return found.model_copy(update=outcome | {"cause": result.cause, "unchecked": found.unchecked})


@np.errstate(all="ignore")
def read_gradient(model: NamedModel, x: Array, rng: np.random.Generator) -> Reading | None:
    """Give None if differences settle at none of the points."""
    x = x[np.isfinite(x).all(1)]
    if not len(x) or not (x := x[np.isfinite(model.log_density(x))][:POINTS]).size:
        return None
    slopes = model.automatic_gradient(x)
    heights, compared = model.log_density(x), 0
    for label, direction in _directions(model, rng).items():
        moves = np.multiply.outer(np.multiply.outer([1, -1], _STEPS), direction)
        up, down = model.log_density((x + moves[:, :, None]).reshape(-1, model.size)).reshape(
            2, len(_STEPS), -1
        )
        each = (up - down) / (2 * _STEPS[:, None])
        rounding = 1e-15 * (1 + np.abs(heights)) / _STEPS[1:, None]
        errors = np.nan_to_num((np.abs(np.diff(each, axis=0)) + rounding) / np.abs(each[1:]), nan=1)
        differenced = each[errors.argmin(0) + 1, np.arange(len(x))]
        is_settled, moved = errors.min(0) < _SETTLED, direction != 0
        own = slopes[:, moved] @ direction[moved]
        # Large slopes may all but cancel along a direction, and their errors do not.
        size = np.abs(slopes[:, moved]) @ np.abs(direction[moved]) / np.sqrt(moved.sum())
        is_wrong = ~(np.abs(each - own) <= _TOLERATED * (np.abs(each) + size) + 1e-7).any(0)
        is_wrong &= is_settled & (np.isfinite(own) | (heights > -_ORDINARY))
        compared += is_settled.sum()
        if is_wrong.sum() >= _FEWEST:
            return _finding(label, own[is_wrong], differenced[is_wrong], len(x))
    if not compared:
        return None
    return Reading(sharp=True, assurance="Its gradient agrees with finite differences.")


def _directions(model: NamedModel, rng: np.random.Generator) -> dict[str, Array]:
    """Each entry of a small variable moves alone, and those of a large one move together."""
    found = {}
    names = [name for name, width in model.widths.items() if width and name not in model.discrete]
    for group in np.array_split(names, min(len(names), _MOST_VARIABLES)) if names else ():
        own, name = np.isin(model.owners, group), " or ".join(group)
        if model.shapes.get(name) == (own.sum(),) and own.sum() <= _MOST_ONE_BY_ONE:
            for entry, column in enumerate(np.flatnonzero(own)):
                found[f"{name}[{entry}]"] = 1.0 * (np.arange(model.size) == column)
        else:
            found[name] = own * (rng.uniform(0.2, 1, model.size) if own.sum() > 1 else 1.0)
    return found


def _finding(label: str, own: Array, differenced: Array, tried: int) -> Reading:
    ratios = own / differenced
    if not np.isfinite(own).any():
        how = "is NaN or infinite where the density is smooth"
    elif np.allclose(ratios, -1, 0.01):
        how = "has the wrong sign"
    else:
        how = "is wrong"
    worst = int(np.argmax(np.nan_to_num(np.abs(ratios - 1), nan=np.inf)))
    ours, theirs = apart(own[worst], differenced[worst])
    cause = f"The gradient along {label} {how}"
    return Reading(
        0.0,
        finding=f"{cause}, at {len(own)} of {tried} points. At one it is {ours}, and finite "
        f"differences of the density give {theirs}. NUTS and variational fits rely on it.",
        code="wrong-gradient",
        variables=tuple(label.partition("[")[0].split(" or ")),
        fault="model",
        details={"cause": f"{cause}."},
    )
