"""Two segments, each with its own parameters, and a sum over the place where they meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from analytic._inputs import Array, Named
from analytic._numbers import log_shares
from analytic._structured import batches
from analytic._structured.conditional import Blend, Conditional, Variable, Whole, choose, pooled

_NEGLIGIBLE = -45  # A place with a log weight below this adds nothing to a CDF.


@dataclass(frozen=True)
class Lengths:
    """The least and the greatest length of the first segment."""

    least: int
    most: int


class _Sweep(NamedTuple):
    """The data, taken in one by one from both ends. A last axis of 2 tells the ends apart."""

    log_evidences: Array  # This has an entry for each number of observations, from 0 up.
    posteriors: list[Any]


class InSegments(Conditional):
    """`change` is the length of the first segment, and is uniform between the layout's ends."""

    layout: Lengths

    @property
    def variables(self) -> dict[str, Variable]:
        return {
            "change": Variable(Whole(self.layout.least, self.layout.most))
        } | self._of_the_family(2)

    @property
    def _parts(self) -> int:
        return 2 * self.given.size

    def _log_evidence(self) -> Array:
        return np.asarray(self._shares[1] - np.log(len(self._places)))

    def rounding(self) -> float:
        careful = self.given.careful_log_evidence(np.arange(self.given.size))
        return float(np.abs(self._sweep.log_evidences[-1] - careful).max())

    def moments(self) -> dict[str, tuple[Array, Array]]:
        log_weights, places = self._shares[0], self._places + np.zeros(self._shares[0].shape)
        means, variances = self._posteriors._mean(), self._posteriors._var()
        own = {name: pooled(log_weights, means[name], variances[name]) for name in means}
        return {"change": pooled(log_weights, places, 0 * places)} | own

    def cdf(self, name: str, values: Array) -> Array:
        log_weights, batch = self._shares[0], self.given.batch
        if name == "change":
            return np.asarray(np.exp(log_weights) @ (self._places[:, None] <= values))
        kept = np.flatnonzero((log_weights > _NEGLIGIBLE).reshape(-1, len(self._places)).any(0))
        index = ..., kept, None, slice(None)
        found = batches.laid_out(self._posteriors, (*log_weights.shape, 2), index)._cdf(
            {name: values}
        )
        each = found[name].reshape(*batch, len(kept), values.size)
        return (np.exp(log_weights[..., None, kept]) @ each).reshape(batch + values.shape)

    def sample(self, count: int, rng: np.random.Generator) -> Named:
        chosen = choose(self._shares[0], count, rng)
        index = np.arange(count), chosen
        own = batches.laid_out(self._posteriors, (count, len(self._places), 2), index)
        return {"change": self._places[chosen]} | own._sample((count, 2), rng)

    def log_prior(self, point: Named) -> Array:
        """If the point has no `change`, that is summed out, here and in the likelihood."""
        is_possible = np.isin(point["change"], self._places) if "change" in point else None
        chance = 1.0 if is_possible is None else is_possible / len(self._places)
        return np.asarray(np.log(chance) + self._log_prior_of_each(point))

    def log_likelihood(self, point: Named) -> Array:
        places, names = np.arange(self.given.size), self.given.prior._parameters
        first, second = (
            self.given.log_likelihood(places[:, None], {n: point[n][:, [k]] for n in names})
            for k in (0, 1)
        )
        if "change" in point:
            return np.where(places < point["change"][:, None], first, second).sum(1)
        before, after = (np.pad(v.cumsum(1), [(0, 0), (1, 0)]) for v in (first, second[:, ::-1]))
        logs = (before + after[:, ::-1])[:, self._places]
        return np.asarray(log_shares(logs)[1] - np.log(len(self._places)))

    def before_one_more(self, design: Named, group: int | None) -> Blend:
        index = ..., 1 if group is None else group
        own = batches.laid_out(self._posteriors, (*self._shares[0].shape, 2), index)
        return Blend(self._shares[0], own, design)

    @property
    def _places(self) -> Array:
        return np.arange(self.layout.least, self.layout.most + 1)

    @cached_property
    def _sweep(self) -> _Sweep:
        size, known = self.given.size, batches.widened(self.given.prior)
        gains, posteriors = np.zeros((*self.given.batch, size + 1, 2)), [known]
        for place in range(size):
            statistics = self.given.statistics(np.array([[place], [size - 1 - place]]))
            gains[..., place + 1, :] = known._log_fit(statistics) + statistics.constant
            posteriors.append(known := known._after(statistics))
        return _Sweep(gains.cumsum(-2), posteriors)

    @cached_property
    def _shares(self) -> tuple[Array, Array]:
        """The log weight of each place, and the log of the sum of their evidences."""
        logs = self._sweep.log_evidences
        return log_shares((logs[..., 0] + logs[..., ::-1, 1])[..., self._places])

    @cached_property
    def _posteriors(self) -> Any:
        """The batch ends in places × 2."""
        batch, size = self.given.batch, self.given.size

        def stacked(each: list[Array], own: int) -> Array:
            shape = (*batch, 2, *each[0].shape[each[0].ndim - own :])
            return np.stack([np.broadcast_to(values, shape) for values in each], len(batch))

        index = ..., np.column_stack([self._places, size - self._places]), [0, 1]
        return batches.laid_out(
            batches.combine(self._sweep.posteriors, stacked), (*batch, size + 1, 2), index
        )
