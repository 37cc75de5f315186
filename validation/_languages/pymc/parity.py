"""Hold a batch's results against PyTensor's own, at a few of its points."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError

from validation._core.arrays import Array
from validation._core.errors import UserCodeError, users_code

# A wrong operation is wrong grossly. These leave room for some thousands of roundings in 32 bits,
# and for millions in 64, relative to the largest number of a result.
_SLACK_IN_32_BITS, _SLACK = 1e-4, 1e-9
_NUDGES = 1e-14, -1e-14, 1e-12
_MOST_AMPLIFIED = 100


@np.errstate(all="ignore")
def has_parity(
    own: Callable[..., list[Array]],
    points: Sequence[Array],
    found: Sequence[Array],
    count: int,
    is_narrow: bool,
) -> bool:
    """The rows are counted from the last, since a faulty batch tends to serve its first well."""
    slack = _SLACK_IN_32_BITS if is_narrow else _SLACK
    rows = np.linspace(len(points[0]) - 1, 0, count, endpoint=False).round().astype(int)
    for row in rows:
        point, ours = [each[row] for each in points], [each[row] for each in found]
        try:
            with users_code():
                theirs = own(*point)
        except UserCodeError as error:
            if isinstance(error.__cause__, ArithmeticError | LinAlgError | NotImplementedError):
                continue  # Far out, or on no data, Python raises where compiled code goes on.
            return False
        if [a.shape for a in ours] != [b.shape for b in theirs]:
            return False
        gap = _gap(ours, theirs)
        if gap > slack and gap > _MOST_AMPLIFIED * _unsteadiness(own, point, theirs):
            return False
    return True


def _gap(ours: Sequence[Array], theirs: Sequence[Array]) -> float:
    """The largest relative difference. Whatever is not finite counts as the same."""
    gaps = [0.0]
    for a, b in zip(ours, theirs, strict=True):
        if ((finite := np.isfinite(a)) != np.isfinite(b)).any():
            return np.inf
        a, b = a[finite].astype(float), b[finite].astype(float)
        gaps.append(np.abs(a - b).max(initial=0) / np.abs(b).max(initial=1))
    return max(gaps)


def _unsteadiness(own: Callable[..., list[Array]], point: list[Array], found: list[Array]) -> float:
    """How far the result moves with the last digits of the point, as by a near-singular matrix."""
    with suppress(UserCodeError), users_code():
        moved = ([v * (1 + by) if v.dtype.kind == "f" else v for v in point] for by in _NUDGES)
        return max(_gap(own(*each), found) for each in moved)
    return np.inf
