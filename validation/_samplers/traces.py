"""What PyMC leaves in an ArviZ object. Reading it needs no PyMC."""

from typing import Any

import numpy as np

from validation._core.arrays import Array


def smc_log_evidences(trace: Any) -> Array | None:
    """Each chain's evidence is NaN until its last stage, in one of three layouts."""
    if "log_marginal_likelihood" not in getattr(trace, "sample_stats", ()):
        return None
    stages = np.asarray(trace.sample_stats["log_marginal_likelihood"])
    chains = stages.reshape(trace.posterior.sizes["chain"], -1)
    return np.array([np.hstack(list(chain)).astype(float)[-1] for chain in chains])
