"""`pm.Data` containers of the right type.

PyMC takes a container's type from its first value. Left alone, `alpha=2` could never be set to
2.5, and a count of 28.999 would become 28.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

LARGEST_COUNT = np.iinfo(np.int32).max  # pm.Data stores integers in 32 bits


def reals(name: str, value: ArrayLike) -> TensorVariable:
    values = np.asarray(value, dtype=float)
    if not np.isfinite(values).all():
        raise ValueError(f"{name}: must be finite")
    return pm.Data(name, values)


def counts(name: str, value: ArrayLike) -> TensorVariable:
    values = np.asarray(value, dtype=float)
    if not ((values == np.floor(values)) & (values >= 0) & (values <= LARGEST_COUNT)).all():
        raise ValueError(f"{name}: must be whole numbers from 0 to {LARGEST_COUNT}")
    return pm.Data(name, values.astype(np.int32))


def rows(value: ArrayLike, like: ArrayLike) -> ArrayLike:
    """A matrix, even of one row or of none. An empty one is as wide as `like`."""
    return np.atleast_2d(value) if np.size(value) else np.empty((0, np.shape(like)[-1]))
