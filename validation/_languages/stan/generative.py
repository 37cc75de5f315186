"""A Stan program whose data can be replaced. Each set of data gets an instance of its own."""

from collections.abc import Callable, Collection
from itertools import pairwise
from math import prod

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named, flatten, join, take, unflatten
from validation._core.contracts import Joint, NamedModel, Term
from validation._languages.generative import WithoutData
from validation._languages.stan.model import StanModel


class GenerativeStan(WithoutData):
    def __init__(self, model: StanModel) -> None:
        super().__init__(model)
        self._stan = model
        self.shapes = model.variables | {name: v.shape for name, v in model.data.items()}

    def join(self, sets: Named) -> Joint:
        if not (given := [name for name in self._stan.data if name in sets]):
            raise InputError("simulator", f"returns none of the data of {self.name}")
        model = _WithItsData(self._stan, given)
        return Joint(model, {name: sets[name] for name in model.shapes}, inputs=given)


class _WithItsData(NamedModel):
    """`x` holds the parameters, and then the data."""

    def __init__(self, model: StanModel, given: list[str]) -> None:
        self.name, self.derived, self._model = model.name, model.derived, model
        self._data = {name: model.data[name].shape for name in given}
        self.shapes = {**model.shapes, **self._data}
        self.widths = {**model.widths, **{name: prod(s) for name, s in self._data.items()}}
        self.discrete = {name: None for name in given if model.data[name].dtype.kind == "i"}
        self._instances: dict[bytes, StanModel | str] = {}

    def log_density(self, x: Array) -> Array:
        size = self._model.size
        found = self._by_data(x[:, size:], lambda m, rows: {"": m.log_density(x[rows, :size])})
        return np.where(np.isnan(found[""]), -np.inf, found[""])  # Stan has rejected the point.

    def log_terms(self, x: Array) -> list[Term]:
        """A statement need not be any variable's whole distribution, so none is told apart."""
        return [Term(self.name, "either", np.nan_to_num(self.log_density(x), neginf=0))]

    def log_conditional(self, x: Array, name: str) -> Array:
        """Its likeliest reading: all but the statements about the data and other parameters."""
        size = self._model.size

        def at(model: StanModel, rows: slice) -> Named:
            others = [
                term.total
                for term in model.log_terms(x[rows, :size])
                if term.kind == "likelihood" or (term.variable in model.shapes.keys() - {name})
            ]
            return {"": model.log_density(x[rows, :size]) - sum(others)}

        return self._by_data(x[:, size:], at)[""]

    def values(self, x: Array, names: Collection[str]) -> Named:
        own, data = np.hsplit(x, [self._model.size])
        wanted = [name for name in names if name not in self._data]
        found = self._by_data(data, lambda m, rows: m.values(own[rows], wanted)) if wanted else {}
        found |= unflatten(data, self._data)
        return {name: found[name] for name in names}

    def unconstrain(self, point: Named) -> Array:
        data = flatten({name: point[name] for name in self._data})
        own = self._by_data(data, lambda m, rows: {"": m.unconstrain(take(point, rows))})
        return np.hstack([own[""], data])

    def refusal(self, x: Array) -> str:
        own, data = np.split(x, [self._model.size])
        return found if isinstance(found := self._instance(data), str) else found.refusal(own)

    def _by_data(self, data: Array, work: Callable[[StanModel, slice], Named]) -> Named:
        """Data that Stan refuses give −inf."""
        parts, starts = [], np.flatnonzero((data[1:] != data[:-1]).any(1)) + 1
        for start, stop in pairwise([0, *starts, len(data)]):
            if isinstance(model := self._instance(data[start]), str):
                blank = work(self._model, slice(start, stop))
                parts.append(blank | {"": blank[""] * np.nan} if "" in blank else blank)
            else:
                parts.append(work(model, slice(start, stop)))
        return join(parts)

    def _instance(self, data: Array) -> StanModel | str:
        if (key := data.tobytes()) not in self._instances:
            try:
                self._instances[key] = self._model.with_data(unflatten(data, self._data))
            except InputError as error:
                self._instances[key] = error.problem
        return self._instances[key]
