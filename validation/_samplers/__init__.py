"""One adapter per inference engine. All use of PyMC's private parts lives in this package."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._files.user_code import load_object

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

MOST_EFFORT = 16  # the last round then has 4 million particles


@dataclass(frozen=True)
class Effort:
    chains: int
    draws: int


@dataclass(frozen=True)
class Sampled:
    draws: Named  # chains × draws × the parameter's shape
    log_evidences: Array | None = None  # one for each independent run
    note: str = ""  # what the report should say of how they were made


@dataclass(frozen=True)
class Sampler:
    name: str
    description: str
    sample: Callable[["BatchedModel", Effort, np.random.Generator], Sampled]
    # The draws in a chain may be related in ways that their order does not show. So there are
    # many independent chains, and the spread between them must confirm any finding.
    particles: bool = False
    faults_of: Literal["smc", "nuts"] | None = None  # whose known faults it has
    extra: bool = False  # it needs the package, and the extra, of its own name
    first_runs: int = 16  # of a sampler with `particles`

    def effort(self, attempt: int, factor: int = 1) -> Effort:
        """What to spend on the first attempt (0) and on each later one."""
        if self.particles:
            # More particles shrink SMC's bias; more runs shrink only its noise.
            return Effort(
                16 + 8 * attempt if attempt else self.first_runs, factor * 2000 * 2**attempt
            )
        return Effort(4, factor * 1000 * 4**attempt)


def _late(path: str, *first: Any) -> Callable[..., Any]:
    # Listing the samplers must not import PyMC.
    return partial(_call, path, *first)


def _call(path: str, *arguments: Any) -> Any:
    module, function = path.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)(*arguments)


def from_function(name: str, function: Callable[..., Any], about: str = "") -> Sampler:
    """For a function of a `Target` and a seed."""
    sample = _late("protocol.sample_with", function)
    return Sampler(name, about, sample, particles=True, extra=bool(about))


SAMPLERS = {
    sampler.name: sampler
    for sampler in [
        Sampler("nutpie", "nutpie's NUTS", _late("nuts.sample_nutpie"), faults_of="nuts"),
        Sampler("pymc", "PyMC's own NUTS", _late("nuts.sample_pymc"), faults_of="nuts"),
        Sampler("metropolis", "PyMC's Metropolis", _late("steps.sample_step", "Metropolis")),
        Sampler("slice", "PyMC's Slice", _late("steps.sample_step", "Slice")),
        Sampler("advi", "PyMC's mean-field ADVI", _late("steps.sample_advi")),
        Sampler(
            "smc",
            "PyMC's SMC, in batches",
            _late("smc.sample_batched", "IMH"),
            True,
            "smc",
            first_runs=12,
        ),
        Sampler("smc-mh", "The same with the MH kernel", _late("smc.sample_batched", "MH"), True),
        Sampler(
            "smc-stock", "pm.sample_smc as it is", _late("smc.sample_stock", "IMH"), True, "smc"
        ),
        Sampler("numpyro", "NumPyro's NUTS", _late("extras.numpyro"), False, "nuts", extra=True),
        Sampler("blackjax", "BlackJAX's NUTS", _late("extras.blackjax"), False, "nuts", extra=True),
        from_function("emcee", _late("extras.emcee"), "emcee's ensemble"),
        from_function("dynesty", _late("extras.dynesty"), "dynesty's nested sampling"),
    ]
}


def find_sampler(name: str, field: str = "--sampler") -> Sampler:
    if ":" in name:
        if not callable(function := load_object(name)):
            raise InputError(field, f"{name} is not a function")
        return from_function(name, function)
    if name not in SAMPLERS:
        choices = ", ".join(["auto", *SAMPLERS])
        raise InputError(field, f"{name!r} is unknown; give MODULE:FUNCTION, or one of {choices}")
    if SAMPLERS[name].extra and find_spec(name) is None:
        advice = f'pip install {name}, or in a clone of this project, pip install ".[{name}]"'
        raise InputError(field, f"{name} is not installed. Run {advice}")
    return SAMPLERS[name]


def require_effort(effort: object) -> None:
    if not isinstance(effort, Integral) or not 1 <= int(effort) <= MOST_EFFORT:
        raise InputError("effort", f"must be a whole number from 1 to {MOST_EFFORT}")
