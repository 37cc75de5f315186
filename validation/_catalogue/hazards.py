"""Where PyMC's samplers are known to go wrong on a correct model. See docs/findings.md."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytic import Mixture, Prior
from validation import _exact
from validation._case import Case
from validation._catalogue.entry import Spelling
from validation._exact import Named

# A component with less posterior weight than this cannot move a verdict.
_MATTERS = 0.01


@dataclass(frozen=True)
class Hazard:
    cause: str
    applies: Callable[[Case], bool] = lambda _: True
    spelling: Spelling | None = None
    smc: bool = True
    nuts: bool = False


def known_cause(case: Case, spelling: Spelling, particles: bool) -> str | None:
    """The first known fault of SMC, or else of NUTS, whose conditions this case meets."""
    fitting = (
        hazard.cause
        for hazard in HAZARDS
        if (hazard.smc if particles else hazard.nuts)
        and hazard.spelling in (None, spelling)
        and hazard.applies(case)
    )
    return next(fitting, None)


def _components(case: Case) -> list[tuple[float, Prior, Prior]]:
    """The prior weight, prior and posterior of each component that matters."""
    pairs = zip(_exact.leaves(case.prior), _exact.leaves(case.posterior), strict=True)
    return [(np.exp(w), a, b) for (w, a), (v, b) in pairs if np.exp(v) > _MATTERS]


def _flat(named: Named) -> np.ndarray:
    return np.concatenate([np.ravel(values) for values in named.values()])


def _spread(prior: Prior) -> np.ndarray:
    """About the sd of each coordinate in the space where samplers move."""
    ends = prior.quantile([0.16, 0.84])
    with np.errstate(all="ignore"):
        for name, parameter in _exact.parameters(prior).items():
            if parameter.support == "positive":
                ends[name] = np.log(ends[name])
            elif parameter.support != "real":
                ends[name] = np.log(ends[name] / (1 - ends[name]))
        return _flat({name: (high - low) / 2 for name, (low, high) in ends.items()})


def _vague(case: Case) -> bool:
    return any(np.any(_spread(a) > 1e4 * _spread(b)) for _, a, b in _components(case))


def _narrow(case: Case) -> bool:
    return any(np.any(_spread(b) < 1e-3) for _, _, b in _components(case))


def _conflict(case: Case) -> bool:
    levels = (_flat(a.cdf(b.quantile(0.5))) for _, a, b in _components(case))
    return any(np.any(np.minimum(u, 1 - u) < 1e-4) for u in levels)


def _rare_component(case: Case) -> bool:
    return any(weight < 0.005 for weight, _, _ in _components(case))


def _rounds_to_the_boundary(case: Case) -> bool:
    """Whether one draw in a million does, under any component of the prior or the posterior."""
    for _, leaf in _exact.leaves(case.prior) + _exact.leaves(case.posterior):
        ends = leaf.quantile([1e-6, 1 - 1e-6])
        for name, parameter in _exact.parameters(leaf).items():
            low, high = ends[name]
            if parameter.support != "real" and np.any(low < 1e-300):
                return True
            if parameter.support == "unit" and high > 1 - 1e-15:
                return True
    return False


def _many_dimensions(case: Case) -> bool:
    return len(_flat(case.prior.quantile(0.5))) >= 10


def _several_modes(case: Case) -> bool:
    # A chain can also settle in a mode whose weight is next to nothing.
    return isinstance(case.prior, Mixture)


HAZARDS = [
    Hazard(
        "SMC starts every particle at the initval, not at a draw from the prior. Remove initval.",
        spelling=Spelling.INITVAL,
    ),
    Hazard(
        "SMC proposes a discrete indicator as a rounded float, which can leave its range. "
        "Sum it out with pm.Mixture.",
        spelling=Spelling.INDICATOR,
    ),
    Hazard(
        "NUTS does not move between separated modes. Use SMC.", _several_modes, None, False, True
    ),
    Hazard(
        "With a shape below 1, draws round to the boundary, where the density is infinite. "
        "Use a larger shape.",
        _rounds_to_the_boundary,
        nuts=True,
    ),
    Hazard(
        "SMC finds each temperature only to 1e-6, too coarse for so vague a prior. Narrow it.",
        _vague,
    ),
    Hazard(
        "SMC adds 1e-6 to its proposal's variance, which swamps so narrow a posterior. "
        "Rescale the parameter.",
        _narrow,
    ),
    Hazard(
        "The data lie far in the prior's tail, and SMC's default kernel lags on the way there. "
        "Lower its correlation_threshold, or use the MH kernel.",
        _conflict,
    ),
    Hazard(
        "A component with little prior weight gets too few of SMC's particles. "
        "Run each component on its own.",
        _rare_component,
    ),
    Hazard(
        "SMC's default kernel is biased low in many dimensions. Use more particles.",
        _many_dimensions,
    ),
]
