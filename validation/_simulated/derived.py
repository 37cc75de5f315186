"""Compare what a simulator and a model each work out from the same set."""

from collections.abc import Collection

import numpy as np

from validation._core.contracts import NamedModel
from validation._core.wording import apart
from validation._simulated.sets import Sets

_DIGITS = 1e-4  # A simulator may work in 32 bits, and lose a few of those.
_SHAKE = 1e-5  # This is a hundred times the last digit of a 32-bit number.
_OFTEN = 0.05  # A plain formula may lose every digit in fewer sets than this, far out in a tail.


def first_difference(
    model: NamedModel, sets: Sets, names: Collection[str]
) -> tuple[str, str, str] | None:
    """The first of these variables that differs, with the model's value and the simulator's.

    Each entry is allowed what the last digits of the set do to it, so no value is too small.
    """
    if not names:
        return None
    is_continuous = ~np.isin(model.owners, list(model.discrete))
    shake = _SHAKE * np.random.default_rng(0).normal(size=sets.x.shape) * is_continuous
    shaken = model.values(sets.x * (1 + shake), names)
    for name, values in model.values(sets.x, names).items():
        each = values, shaken[name], sets.values[name]
        ours, nearby, theirs = (v.reshape(len(v), -1).astype(float) for v in each)
        noise = np.nan_to_num(np.abs(nearby - ours))
        # What should cancel to 0 leaves a few last digits, and in many sets none.
        usual = np.quantile(noise, 0.75, axis=0) + 1e-14 * np.abs(theirs).max(1, keepdims=True)
        slack = _DIGITS * np.abs(theirs) + noise + 10 * usual
        if (differs := ~(np.abs(ours - theirs) <= slack).all(1)).mean() > _OFTEN:
            row = differs.argmax()
            return name, *apart(ours[row].squeeze(), theirs[row].squeeze())
    return None
