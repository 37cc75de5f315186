"""A prior and one data set: the unit that every check works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError, Prior
from validation._core import inputs
from validation._core.arrays import Array, Named
from validation._references import priors


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Case:
    """`Case(prior, y=y, n=n)`, with its exact `posterior` and `log_evidence`.

    With `steps=[1, 2]` the exact side is updated after one observation, after two, and after
    the rest, so that the checks compare a stepwise update with a model that sees all at once.
    """

    name: str
    prior: Prior
    data: Named
    steps: tuple[int, ...]
    posterior: Prior
    log_evidence: float

    def __init__(
        self,
        prior: Prior,
        y: ArrayLike,
        *,
        name: str | None = None,
        steps: Sequence[int] = (),
        **known: ArrayLike,
    ) -> None:
        if not isinstance(prior, Prior) or prior.batch_shape:
            raise InputError("prior", "must be one prior or mixture, not an array of them")
        data = {key: _frozen(v) for key, v in priors.read_data(prior, y, known).items()}
        axes = 1 + len(priors.observation_shape(prior))
        if data["y"].ndim != axes:
            extra = data["y"].ndim - axes
            given = {"y": y, **known}
            field = next(k for k, v in given.items() if np.ndim(v) > data[k].ndim - extra)
            expected = ["a flat list", "a list of rows", "a list of matrices"]
            problem = f"must be {expected[data[field].ndim - extra - 1]}"
            raise InputError(field, f"{problem}, but has shape {np.shape(given[field])}")
        stops = _read_steps(steps, len(data["y"]))
        posterior, log_evidence = prior, 0.0
        for start, stop in pairwise([0, *stops, len(data["y"])]):
            part = {key: values[start:stop] for key, values in data.items()}
            log_evidence += float(posterior.log_evidence(**part))
            posterior = posterior.update(**part)
        vars(self).update(
            name=name or priors.family_name(prior),
            prior=prior,
            data=data,
            steps=stops,
            posterior=posterior,
            log_evidence=log_evidence,
        )

    @property
    def family(self) -> str:
        return priors.family_name(self.prior)

    def __repr__(self) -> str:
        data = (f"{k}={np.array2string(v, separator=', ')}" for k, v in self.data.items())
        return f"Case({self.prior!r}, {', '.join(data)})"


def require_case(case: object, field: str = "case") -> Case:
    if not isinstance(case, Case):
        advice = "make one with Case(prior, y=...) or load_case(path)"
        raise InputError(field, f"must be a Case, not a {type(case).__name__}; {advice}")
    return case


def _frozen(values: Array) -> Array:
    copy = np.array(values)
    copy.flags.writeable = False
    return copy


def _read_steps(steps: Sequence[int], size: int) -> tuple[int, ...]:
    stops = inputs.numbers("steps", steps)
    if stops.ndim != 1 or not (
        np.all(np.diff(stops, prepend=0) > 0) and np.all((stops <= size) & (stops % 1 == 0))
    ):
        raise InputError("steps", f"must be a rising list of whole numbers from 1 to {size}")
    return tuple(int(stop) for stop in stops)
