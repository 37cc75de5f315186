"""Each observation has a hidden label, and the parameters of the component with that label."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from analytic import _marginals
from analytic._dirichlet import DirichletCategorical
from analytic._inputs import Array, InputError, Named
from analytic._structured import batches
from analytic._structured.conditional import Blend, Conditional, Variable, pooled
from analytic._structured.hidden import blocks, partitions, trellis
from analytic._structured.hidden.layout import Budget, Components, Labellings, TooMany

MOST_OBSERVATIONS = 1000  # The number of labellings of two components must be a float.
_NEGLIGIBLE = 1e-14  # Blocks with so little chance, all together, add nothing to a CDF.
_TERMS_FOR_AN_EDGE = 10  # An edge of the trellis takes about as long as so many of a partition.


class PastTheLimit(InputError):
    """The labels are too many to sum over. The log joint needs no such sum."""


class _Sum(NamedTuple):
    keys: blocks.Keys
    table: blocks.Table
    labellings: Labellings


class InComponents(Conditional):
    """A point may hold the `labels` too. If it does not, they are summed out."""

    layout: Components

    @property
    def variables(self) -> dict[str, Variable]:
        shares = {self.layout.shares: Variable("simplex", self.layout.concentration.shape)}
        return (shares if self.layout.count > 1 else {}) | self._of_the_family(self.layout.count)

    @property
    def labellings(self) -> Labellings:
        return self._sum.labellings

    @property
    def _parts(self) -> int:
        return len(self._sum.keys)

    def _log_evidence(self) -> Array:
        return np.asarray(self.labellings.log_total + self._sum.keys.codes.log_factors.sum())

    def rounding(self) -> float:
        """It is measured on one likely labelling."""
        keys, table, labellings = self._sum
        (labels,) = labellings.sample(1, np.random.default_rng(0))
        (own,) = keys.of_labels(labels[None], self.layout.count)
        quick = table.log_evidences[own, self._columns].sum() + keys.codes.log_factors.sum()
        careful = sum(
            float(
                self.layout.priors[k].log_evidence(**self.given.rows(np.flatnonzero(labels == k)))
            )
            for k in np.unique(labels)
        )
        return float(abs(quick - careful))

    def moments(self) -> dict[str, tuple[Array, Array]]:
        posteriors, log_chances = self._sum.table.posteriors, np.log(self.labellings.chances.T)
        means, variances, found = posteriors._mean(), posteriors._var(), {}
        for name, variable in self._of_the_family(self.layout.count).items():
            each = (np.moveaxis(own[name], 1, 0) for own in (means, variances))
            found[name] = tuple(
                np.broadcast_to(m, variable.shape) for m in pooled(log_chances, *each)
            )
        if self.layout.count > 1:
            chances, own, others = self._shares
            total = own + others
            found[self.layout.shares] = pooled(
                np.log(chances), own / total, own * others / (total**2 * (total + 1))
            )
        return {name: found[name] for name in self.variables}  # type: ignore[misc]

    def cdf(self, name: str, values: Array) -> Array:
        if name == self.layout.shares:
            chances, own, others = self._shares
            below = _marginals.Beta(own, others).cdf
            return np.array([(chances * below(point[..., None])).sum(-1) for point in values])
        found = np.empty(values.shape)
        for k, (chances, posteriors) in enumerate(self._likely):
            # If the components are all alike, one serves for all, and most values are repeats.
            columns = slice(None) if len(self._likely) == 1 else [k]
            wanted = values[:, columns]
            points, which = np.unique(
                wanted.reshape(-1, *values.shape[2:]), axis=0, return_inverse=True
            )
            each = [np.tensordot(chances, posteriors._cdf({name: x})[name], 1) for x in points]
            found[:, columns] = np.array(each)[which.ravel()].reshape(wanted.shape)
        return found

    def sample(self, count: int, rng: np.random.Generator) -> Named:
        keys, table, labellings = self._sum
        labels = labellings.sample(count, rng)
        index = keys.of_labels(labels, self.layout.count), self._columns
        own = batches.laid_out(table.posteriors, table.log_evidences.shape, index)
        drawn = own._sample((count, self.layout.count), rng) | {"labels": labels.astype(int)}
        if self.layout.count > 1:
            alpha = np.tile(self.layout.concentration.ravel(), (count, 1))
            for column in self._entries(labels).T:
                alpha[np.arange(count), column] += 1
            alpha = alpha.reshape(count, *self.layout.concentration.shape)
            shares = batches.with_state(self._dirichlet, {"alpha": alpha})
            drawn[self.layout.shares] = shares._sample(alpha.shape[:-1], rng)["theta"]
        return drawn

    def log_prior(self, point: Named) -> Array:
        each = batches.combine(self.layout.distinct_priors, lambda own, _: np.stack(own))
        total = each._logpdf(point).sum(-1)
        if self.layout.count > 1:
            logs = self._dirichlet._logpdf({"theta": point[self.layout.shares]})
            total = total + logs.reshape(len(logs), -1).sum(1)
        if "labels" not in point:
            return np.asarray(total)
        labels, are_valid = self._labels(point)
        logs = self._log_shares(point).reshape(len(labels), -1)
        total = total + np.take_along_axis(logs, self._entries(labels), 1).sum(1)
        first = np.log(self.layout.count) if self.layout.is_chain and self.given.size else 0
        return np.where(are_valid, total - first, -np.inf)

    def log_likelihood(self, point: Named) -> Array:
        places, names = np.arange(self.given.size)[:, None], self.given.prior._parameters
        if not self.given.size:
            return np.zeros(len(point[next(iter(names))]))
        if "labels" in point:
            labels = self._labels(point)[0]
            own = {name: point[name][np.arange(len(labels))[:, None], labels] for name in names}
            return np.asarray(self.given.log_likelihood(places, own).sum(1))
        logs, log_shares = self.log_densities(point), self._log_shares(point)
        if not self.layout.is_chain:
            return np.asarray(logsumexp(logs + log_shares[:, None], -1).sum(1))
        # The forward algorithm. Taking out each step's top keeps a long chain's sums small.
        tops = np.nan_to_num(logs.max(-1, keepdims=True), neginf=0.0)
        first, *rest = np.moveaxis(logs - tops, 1, 0)
        forward = first - np.log(self.layout.count)
        for step in rest:
            forward = np.logaddexp.reduce(forward[..., None] + log_shares, 1) + step
        return np.asarray(np.logaddexp.reduce(forward, 1) + tops.sum((1, 2)))

    def log_densities(self, point: Named) -> Array:
        """Of each observation under each component: points × observations × components."""
        places, names = np.arange(self.given.size)[:, None], self.given.prior._parameters
        each = [
            self.given.log_likelihood(places, {name: point[name][:, [k]] for name in names})
            for k in range(self.layout.count)
        ]
        return np.stack(each, -1)

    def before_one_more(self, design: Named, group: int | None) -> Blend:
        chances, table = self.labellings.next_chances, self._sum.table
        columns = self._columns[: chances.shape[1]]
        if group is not None:
            own = [group % chances.shape[1]]
            chances, columns = self.labellings.chances[:, own], columns[own]
        if not columns.any():
            chances, columns = chances.sum(1, keepdims=True), columns[:1]
        index = np.arange(len(chances)).repeat(len(columns)), np.tile(columns, len(chances))
        priors = batches.laid_out(table.posteriors, table.log_evidences.shape, index)
        return Blend(np.log(chances.ravel() / chances.sum()), priors, design)

    @property
    def _columns(self) -> Array:
        """Each component's column of the table."""
        return np.arange(self.layout.count) % len(self.layout.distinct_priors)

    @cached_property
    def _dirichlet(self) -> DirichletCategorical:
        return DirichletCategorical(self.layout.concentration)

    def _log_shares(self, point: Named) -> Array:
        points = len(next(iter(point.values())))
        only = np.ones((points, *self.layout.concentration.shape))
        return np.log(point.get(self.layout.shares, only))

    def _labels(self, point: Named) -> tuple[Array, Array]:
        """The labels as indices, and whether each point's are all possible."""
        is_valid = np.isin(point["labels"], np.arange(self.layout.count))
        return np.where(is_valid, point["labels"], 0).astype(int), is_valid.all(1)

    def _entries(self, labels: Array) -> Array:
        """The place of each label among the weights, or of each step among the transitions."""
        if not self.layout.is_chain:
            return labels
        return labels[:, :-1] * self.layout.count + labels[:, 1:]

    @cached_property
    def _shares(self) -> tuple[Array, Array, Array]:
        """Each weight or transition is a mixture of Betas: their chances and two parameters."""
        alpha, size = self.layout.concentration[..., None], self.given.size
        # Adding the other entries up keeps the digits that a subtraction would lose.
        others = (self.layout.concentration @ (1 - np.eye(self.layout.count)))[..., None]
        if self.layout.is_chain:
            tables, chances = self.labellings.transitions
            own = np.moveaxis(tables, 0, -1)
            rest = own.sum(1, keepdims=True) - own
        else:
            own, rest = np.arange(size + 1), np.arange(size, -1, -1)
            each = self.labellings.chances.T
            chances = np.array([np.bincount(self._sum.keys.sizes, c, size + 1) for c in each])
        return tuple(np.broadcast_arrays(chances, alpha + own, others + rest))  # type: ignore[return-value]

    @cached_property
    def _likely(self) -> list[tuple[Array, Any]]:
        """For each distinct component, the chances and the posteriors of the blocks that matter."""
        table, found = self._sum.table, []
        for chances, column in zip(self.labellings.chances.T, self._columns, strict=False):
            order = np.argsort(chances)
            kept = order[chances[order].cumsum() > _NEGLIGIBLE]
            own = batches.laid_out(table.posteriors, table.log_evidences.shape, (kept, column))
            found.append((chances[kept], own))
        return found

    @cached_property
    @np.errstate(all="ignore")
    def _sum(self) -> _Sum:
        if isinstance(plan := self._plan, int):
            kind = "states" if self.layout.is_chain else "clusters"
            raise PastTheLimit(
                "y",
                f"has {self.given.size:,} observations, too many for an exact sum over their "
                f"labels. With {self.layout.count} {kind}, the first {plan} would fit"
                + ("; fewer components may take more" if self.layout.count > 2 else "")
                + ". The density check of a model takes any number",
            )
        keys, nodes = plan
        table = blocks.tabulate(self.given, self.layout, keys)
        found: Labellings = (
            trellis.OverTrellis(nodes, keys, table.log_evidences, self.layout)
            if nodes
            else partitions.OverPartitions(keys, table.log_evidences, self.layout)
        )
        del self._plan  # The whole trellis is large, and has done its work.
        return _Sum(keys, table, found)

    @cached_property
    def _plan(self) -> tuple[blocks.Keys, trellis.Trellis | None] | int:
        """How to take the sum, or else how many observations would fit. It computes no evidence."""
        size = min(self.given.size, MOST_OBSERVATIONS)
        while (codes := blocks.read_codes(self.given, self.layout, size)) is None:
            size = 3 * size // 4
        try:
            keys = blocks.Keys(codes, self.layout, Budget(self.given.size))
        except TooMany as refusal:
            size = refusal.fits
        count, by_partitions = self.layout.count, 0
        if count > 2 and not self.layout.is_chain:
            terms = [partitions.count_terms(n, self.layout) for n in range(size + 1)]
            by_partitions = sum(each <= partitions.MOST_TERMS for each in terms) - 1
            if 0 < by_partitions == self.given.size:
                edges = size * count * len(keys) ** (count - 1)
                if terms[size] < _TERMS_FOR_AN_EDGE * edges:
                    return keys, None
        try:
            nodes = trellis.Trellis(codes.values[:size], self.layout, Budget(self.given.size))
        except TooMany as refusal:
            if by_partitions == self.given.size:
                return keys, None
            return max(refusal.fits, by_partitions)
        return (keys, nodes) if size == self.given.size else size
