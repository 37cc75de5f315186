"""The readings of a check that owes nothing to chance."""

from collections.abc import Sequence

import numpy as np

from validation._core.verdicts import Reading
from validation._numerics.rounding import RESOLUTION


def failed(
    finding: str, cause: str | None = None, code: str = "", variables: Sequence[str] = ()
) -> Reading:
    return Reading(
        0.0,
        finding=finding,
        code=code,
        variables=tuple(variables),
        fault="model",
        details={"cause": cause},
    )


def passed(assurance: str, resolution: float, tolerance: float = 0.0) -> Reading:
    """The reading of a model that agrees to within `resolution` nats, which may be too coarse."""
    if resolution <= RESOLUTION:
        assurance += (
            f" An error of {resolution + tolerance:.{1 + bool(tolerance)}g} nats would have failed."
        )
        return Reading(sharp=True, assurance=assurance, would_catch=resolution + tolerance)
    size = f"an error of {resolution:.2g} nats" if np.isfinite(resolution) else "any error"
    advice = "Check the model on smaller numbers."
    return Reading(shortfall=f"At these magnitudes rounding could hide {size}. {advice}")
