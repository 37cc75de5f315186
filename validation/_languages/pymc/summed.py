"""A block as a density of its continuous variables alone, with its indicators summed out."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress, product
from math import prod
from typing import Any

import numpy as np
from pytensor.gradient import NullTypeGradError
from pytensor.graph.traversal import ancestors

from validation._checks.change import spread
from validation._core.arrays import Array, Named, count, log_sum_exp, unflatten
from validation._core.contracts import Model, NotApplicable
from validation._languages.pymc import widening
from validation._languages.pymc.blocks import VALIDITY, Block
from validation._languages.pymc.graphs import shape_graph, value_of
from validation._languages.pymc.model import PyMCModel
from validation._models.splits import ways_to_count

_MOST_ENUMERATED = 256
_MOST_ONE_BY_ONE = 1000


class SummedOut(Model):
    """`constrain` gives the block's outputs.

    Scalars in `held` stay at those unconstrained values, and `log_factor` joins the density.
    """

    def __init__(
        self, block: Block, held: Mapping[str, float] | None = None, log_factor: float = 0.0
    ) -> None:
        self.block, self._held, self._log_factor = block, held or {}, log_factor
        self.whole = whole = block.widened if block.as_written.is_narrow else block.as_written
        self.owners = np.repeat(whole.names, [prod(shape) for shape in whole.layout.values()])
        self.is_indicator = np.isin(self.owners, whole.discrete)
        self.is_open = ~self.is_indicator & ~np.isin(self.owners, list(self._held))
        self.size = int(self.is_open.sum())

    @property
    def holds_32_bit_numbers(self) -> bool:  # type: ignore[override]
        return widening.holds_rounded_numbers(self.block.as_written.model)

    def log_density(self, x: Array, terms: list[bool] | None = None) -> Array:
        """With `terms`, only those of `PyMCModel.terms` that are marked count."""
        return self._sum(self.whole, x, terms) + self._log_factor

    def log_density_as_run(self, x: Array) -> Array | None:
        written = self.block.as_written
        return self._sum(written, x) + self._log_factor if written.is_narrow else None

    def constrain(self, x: Array) -> Named:
        point = self.whole.constrain(self.with_the_rest(x))
        return {name: point[own] for name, own in self.block.names.items()}

    def unconstrain(self, point: Named) -> Array | None:
        """There is an inverse if the outputs are just the continuous free variables."""
        free = self.block.model.free_RVs
        own = {v.name: point[name] for name, v in self.block.outputs.items() if v in free}
        if len(own) < len(point) or set(own) != set(self.owners[self.is_open]):
            return None
        rest = {n: np.full((count(point), *s), 0.5) for n, s in self.whole.shapes.items()}
        return self.whole.unconstrain(rest | own)[:, self.is_open]

    def draw_prior(self, count: int, rng: np.random.Generator) -> Array:
        try:
            with warnings.catch_warnings(action="ignore"):  # Any point will do as a probe.
                return self.whole.draw_prior(count, rng)[:, self.is_open]
        except Exception as error:  # A prior may be flat, and any operation of a graph may refuse.
            raise NotImplementedError("the model cannot draw from its prior") from error

    def pull_back(self, x: Array, weights: Named) -> Array:
        own = {self.block.names[name]: values for name, values in weights.items()}
        try:
            gradients = self.whole.pull_back(self.with_the_rest(x), own)
        except (NullTypeGradError, NotImplementedError):
            raise NotApplicable("the map to the parameters has no derivative") from None
        return gradients[:, self.is_open[~self.is_indicator]]

    @property
    def potentials(self) -> list[str]:
        return [name for name in self.whole.potentials if not name.startswith(VALIDITY)]

    def observations(self) -> list[Array]:
        return self.whole.observations()

    def own_log_jacobian(self, x: Array) -> Array:
        return self.whole.own_log_jacobian(self.with_the_rest(x))

    def splits(self, x: Array) -> Iterator[tuple[tuple[str, ...], Array, Array]]:
        """A potential may belong to either part."""
        for in_prior in ways_to_count(len(self.whole.potentials)):
            prior = self.log_density(x, [True, False, *in_prior])
            if self.whole.discrete:
                likelihood = self.log_density(x) - prior
            else:
                likelihood = self.log_density(x, [False, True, *(not p for p in in_prior)])
            yield tuple(compress(self.whole.potentials, in_prior)), prior, likelihood

    def with_the_rest(self, x: Array, indicators: Array | None = None) -> Array:
        """The points of the whole model. An indicator that is not given has its first value."""
        whole = np.zeros((len(x), len(self.owners)))
        whole[:, self.is_open] = x
        first = [each[0] if each else 0 for each in self.choices]
        whole[:, self.is_indicator] = first if indicators is None else indicators
        for name, value in self._held.items():
            whole[:, self.owners == name] = value
        return whole

    def allowed_outputs(self) -> Named:
        """The outputs at points from all over the space that the prior allows."""
        x = spread(self.size, np.random.default_rng(0))
        allowed = np.isfinite(self.whole.terms(self.with_the_rest(x))[0])
        return self.constrain(x[allowed] if allowed.any() else x)

    def assignments(self, most: int) -> Array | None:
        """Every value that the indicators can take together, if there are that few."""
        known = [each for each in self.choices if each]
        if len(known) < len(self.choices) or prod(map(len, known)) > most:
            return None
        return np.array(list(product(*known)), dtype=int)

    def strata(self) -> list[Block]:
        """The block with its indicators observed, at each of their values."""
        shapes = {name: self.whole.layout[name] for name in self.whole.discrete}
        each = (unflatten(row, shapes) for row in np.asarray(self.assignments(_MOST_ENUMERATED)))
        observed = ({self.block.model[name]: v for name, v in own.items()} for own in each)
        return [replace(self.block, observed=fixed, initvals=False) for fixed in observed]

    @cached_property
    def choices(self) -> list[range | None]:
        """The values of each element of each discrete variable, if they are known to be few."""
        each = {name: values_of(self.whole, name) for name in self.whole.discrete}
        return [each[name] for name in self.owners[self.is_indicator]]

    def _sum(self, whole: PyMCModel, x: Array, terms: list[bool] | None = None) -> Array:
        def at(indicators: Array) -> Array:
            rows = np.tile(x, (len(indicators), 1)), indicators.repeat(len(x), axis=0)
            each = np.array(whole.terms(self.with_the_rest(*rows)), dtype=float)
            return each[terms or slice(None)].sum(0).reshape(len(indicators), len(x))

        if (assignments := self.assignments(_MOST_ENUMERATED)) is not None:
            return log_sum_exp(at(assignments))
        names = " and ".join(whole.discrete)
        choices = [each for each in self.choices if each]
        if len(choices) < len(self.choices) or sum(map(len, choices)) > _MOST_ONE_BY_ONE:
            raise NotApplicable(f"there are too many values of {names} to sum over")
        # Independent groups' indicators can be summed one by one.
        first = np.array([each[0] for each in choices])
        base, gains = at(first[None])[0], []
        for index, each in enumerate(choices):
            one_changed = np.tile(first, (len(each), 1))
            one_changed[:, index] = each
            gains.append(at(one_changed) - base)
        rng = np.random.default_rng(0)
        trials = np.column_stack([rng.integers(len(each), size=16) for each in choices])
        added = base + sum(gain[column] for gain, column in zip(gains, trials.T, strict=True))
        usable, direct = np.isfinite(base), at(first + trials)
        if not usable.any() or not np.allclose(added[:, usable], direct[:, usable], 1e-11, 1e-8):
            raise NotApplicable(f"the values of {names} are too many, and depend on each other")
        return np.where(usable, base + sum(map(log_sum_exp, gains)), base)


def by_name(model: PyMCModel, names: Mapping[str, str], **options: Any) -> SummedOut:
    """Take these variables as the outputs. The block's graphs are kept, and follow the data."""
    outputs = {name: model.model[own] for name, own in names.items()}
    return SummedOut(
        model.keep(tuple(names.items()), lambda: Block(model.model, outputs, uncut=model)),
        **options,
    )


def values_of(whole: PyMCModel, name: str) -> range | None:
    node = whole.model[name].owner
    is_listed = hasattr(node.op, "dist_params") and getattr(node.op, "extended_signature", True)
    given = node.op.dist_params(node) if is_listed else []
    is_fixed = [set(ancestors([each])).isdisjoint(whole.model.free_RVs) for each in given]
    match getattr(node.op, "name", None):
        case "bernoulli":
            return range(2)
        case "categorical":
            return range(value_of(whole.keep(("faces", name), lambda: shape_graph(given[0])))[-1])
        case "binomial" if is_fixed[0]:
            return range(int(value_of(given[0]).max()) + 1)
        case "discrete_uniform" if all(is_fixed):
            return range(int(value_of(given[0]).min()), int(value_of(given[1]).max()) + 1)
    return None
