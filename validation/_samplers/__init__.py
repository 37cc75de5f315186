"""One adapter per inference engine. All use of PyMC's private parts lives in this package."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from validation._exact import Array, Named

if TYPE_CHECKING:
    from validation._samplers.model import BatchedModel

MOST_EFFORT = 16  # the last round then has 4 million particles


@dataclass(frozen=True)
class Effort:
    chains: int
    draws: int


@dataclass(frozen=True)
class Sampled:
    draws: Named  # chains × draws × the parameter's shape
    log_evidences: Array | None = None  # one for each chain


@dataclass(frozen=True)
class Sampler:
    name: str
    description: str
    sample: Callable[["BatchedModel", Effort, np.random.Generator], Sampled]
    # Each chain is then an independent population of particles, with an evidence.
    particles: bool = False

    def effort(self, attempt: int, factor: int = 1) -> Effort:
        """What to spend on the first attempt (0) and on each later one."""
        if self.particles:
            # More particles shrink SMC's bias; more runs shrink only its noise.
            return Effort(16 + 8 * attempt, factor * 2000 * 2**attempt)
        return Effort(4, factor * 1000 * 4**attempt)


def _on_first_use(module: str, function: str) -> Callable[..., Sampled]:
    # Listing the samplers must not import PyMC.
    return lambda *arguments: getattr(import_module(f"{__name__}.{module}"), function)(*arguments)


SAMPLERS = {
    sampler.name: sampler
    for sampler in [
        Sampler("nutpie", "nutpie's NUTS", _on_first_use("nuts", "sample_nutpie")),
        Sampler("pymc", "PyMC's own NUTS", _on_first_use("nuts", "sample_pymc")),
        Sampler("smc", "PyMC's SMC, in batches", _on_first_use("smc", "sample_batched"), True),
        Sampler("smc-stock", "pm.sample_smc as it is", _on_first_use("smc", "sample_stock"), True),
    ]
}
