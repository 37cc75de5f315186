"""The exact side of a model that has one or more independent groups.

A point here holds, for each parameter, an array of points × groups × the parameter's shape.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analytic import InputError, Prior
from validation._checks import density
from validation._checks.chart import join, size
from validation._core.arrays import Array, Named
from validation._references import priors, rounding
from validation._references.case import Case, require_case
from validation._references.priors import Parameter

MOST_GROUPS = 500
_EDGES = [1e-9, 1e-4, 1 - 1e-4, 1 - 1e-9]


@dataclass(frozen=True)
class Groups:
    cases: tuple[Case, ...]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return priors.parameters(self.cases[0].prior)

    @property
    def log_evidence(self) -> float:
        return sum(case.log_evidence for case in self.cases)

    def shape(self, name: str) -> tuple[int, ...]:
        return len(self.cases), *self.parameters[name].shape

    def each(self, point: Named) -> Iterator[tuple[Case, Named]]:
        for index, case in enumerate(self.cases):
            yield case, {name: values[:, index] for name, values in point.items()}

    def log_prior(self, point: Named) -> Array:
        return self._sum(point, lambda case, own: priors.log_density(case.prior, own))

    def log_joint(self, point: Named) -> Array:
        posterior = self._sum(point, lambda case, own: priors.log_density(case.posterior, own))
        return posterior + self.log_evidence

    def log_likelihood(self, point: Named) -> Array:
        return self.log_joint(point) - self.log_prior(point)

    def slack(self, point: Named) -> Array:
        return self._sum(
            point,
            lambda case, own: rounding.slack(case, own, priors.log_density(case.posterior, own)),
        )

    def is_resolved(self, point: Named) -> Array:
        return self._sum(point, rounding.is_resolved) == len(self.cases)

    def points(self, rng: np.random.Generator) -> list[Named]:
        """Posterior draws, other points that matter, and points in the far tails."""
        kinds: list[list[Named]] = [[], [], []]
        for case in self.cases:
            typical = density.typical_points(case, rng)
            *near, from_prior, from_posterior = density.other_points(case, typical, rng)
            near += [_edges(prior, typical) for prior in (case.prior, case.posterior)]
            far = join([from_prior, from_posterior, {n: v[:1] for n, v in typical.items()}])
            for kind, points in zip(kinds, [typical, join(near), far], strict=True):
                kind.append(points)
        return [_side_by_side(kind, rng) for kind in kinds]

    def with_data(self, change: Callable[[Case], dict[str, Any]]) -> "Groups":
        data: list[dict[str, Any]] = [case.data | change(case) for case in self.cases]
        return Groups(tuple(Case(c.prior, **d) for c, d in zip(self.cases, data, strict=True)))

    def _sum(self, point: Named, function: Callable[[Case, Named], Array]) -> Array:
        return np.sum([function(case, own) for case, own in self.each(point)], axis=0)


def _edges(prior: Prior, typical: Named) -> Named:
    """One parameter at a time, in the outermost tails, where a bound may cut it."""
    leaf = max(priors.slabs(prior), key=lambda pair: pair[0])[1]
    has_matrix = any(p.support == "covariance" for p in priors.parameters(leaf).values())
    # A matrix's quantiles are integrals, and too slow.
    ends = {} if has_matrix else leaf.quantile(_EDGES)
    parts = []
    for name, parameter in priors.parameters(leaf).items():
        usual = typical[name][0]
        if parameter.support == "simplex":
            # Row k has face k at its edge, and the others in their usual proportions.
            others = np.where(np.eye(len(usual)), 0, leaf.mean()[name])
            edge = ends[name][[0, -1], :, None]
            mixed = edge * np.eye(len(usual)) + (1 - edge) * others / others.sum(1, keepdims=True)
            values = mixed.reshape(-1, len(usual))
        elif parameter.support == "covariance":
            values = np.multiply.outer([0.01, 100], usual)
        else:
            spread = np.multiply.outer([-6, 6], typical[name].std(0))
            values = ends.get(name, usual + spread)
            if usual.size > 1:  # and with neighbours at opposite ends, against an order
                odd = np.arange(usual.size) % 2
                values = np.vstack([values, np.where([odd, 1 - odd], values[0], values[-1])])
        parts.append({n: v[[0] * len(values)] for n, v in typical.items()} | {name: values})
    return join(parts)


def _side_by_side(groups: list[Named], rng: np.random.Generator) -> Named:
    most = max(map(size, groups))
    rows = [rng.permutation(most) % size(points) for points in groups]
    return {
        name: np.stack([points[name][row] for points, row in zip(groups, rows, strict=True)], 1)
        for name in groups[0]
    }


def read_groups(case: Case | Sequence[Case], labels: Any) -> Groups:
    """`labels` is True for a group for each observation, or else says which is in which."""
    cases = list(case) if isinstance(case, list | tuple) and case else [case]
    for each in cases:
        require_case(each)
    if labels is not None and labels is not False:
        if len(cases) > 1:
            raise InputError("groups", "splits one case; several cases are the groups already")
        cases = _split(cases[0], labels)
    groups = Groups(tuple(cases))  # type: ignore[arg-type]
    _require_few(len(cases))
    if any(
        (each.family, priors.parameters(each.prior)) != (groups.cases[0].family, groups.parameters)
        for each in groups.cases
    ):
        raise InputError("case", "the groups must be of one family and dimension")
    return groups


def _split(case: Any, labels: Any) -> list[Any]:
    count = len(case.data["y"])
    if not count:
        raise InputError("groups", "the case has no observations to split")
    try:
        labels = np.arange(count) if labels is True else np.asarray(labels)
        distinct = np.unique(labels)
        is_sound = labels.shape == (count,) and np.all(labels == labels)
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise InputError("groups", f"must be True, or a label for each of {count} observations")
    _require_few(len(distinct))
    return [
        Case(case.prior, name=case.name, **{k: v[labels == label] for k, v in case.data.items()})
        for label in distinct
    ]


def _require_few(count: int) -> None:
    if count > MOST_GROUPS:
        raise InputError("groups", f"there are {count:,}; the limit is {MOST_GROUPS}")
