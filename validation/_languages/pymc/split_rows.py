"""A survival model that splits its rows, against a simulator that returns the whole column.

Which rows are censored differs from set to set, and the model has one split built in. So its
observed variable is extended to every row and censored, and the sets test that. What the model
says of its own censored rows must then equal that distribution's log survival.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pymc as pm
from pytensor.graph import Variable
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorType

from analytic import InputError
from validation._core.arrays import Array, Named, count, take
from validation._core.contracts import Generative, Joint
from validation._core.results import Finding
from validation._core.wording import listed
from validation._languages.pymc.blocks import shape_of
from validation._languages.pymc.graphs import AnyFunction, users_graph, value_of
from validation._languages.pymc.widening import rebuild

_CENSORED = re.compile(r"(?<!un)(?<!not_)cens", re.IGNORECASE)
_EVENT = re.compile(r"cens|event|observed|died|death|dead|failed|status", re.IGNORECASE)
_PILE = 3  # A value that comes this often is a limit.
_RARE = -15  # Below this log survival, the log of 1 − CDF has lost too many digits to compare.
_FEWEST_SETS, _MOST_SETS = 50, 2000
_DIGITS, _OFTEN = 1e-4, 0.01


def find_split(model: pm.Model, plain: Generative, given: Mapping[str, Any]) -> Generative | None:
    """`given` is one set. `plain` takes the sets of the `model` as it is written."""
    for rv in model.observed_RVs:
        holders = [v for v in model.data_vars if v in {*ancestors([model.rvs_to_values[rv]])}]
        column = next((v for v in [rv, *holders] if _short(model, v) in given), None)
        if column is None or "float" not in rv.dtype or "Censored" in type(rv.owner.op).__name__:
            continue
        whole, part = np.shape(given[_short(model, column)]), shape_of(rv)
        if not (len(whole) == len(part) == 1 and whole > part):
            continue
        others = [v for v in model.observed_RVs if v is not rv and _short(model, v) not in given]
        terms = [*model.potentials, *(v for v in others if "Censored" in type(v.owner.op).__name__)]
        alike = [v for v in terms if _parameters(model, v) == _parameters(model, rv)]
        if terms:
            return SplitRows(model, plain, rv, column, alike or terms, given)
    return None


class SplitRows(Generative):
    def __init__(
        self,
        model: pm.Model,
        plain: Generative,
        rv: Variable,
        column: Variable,
        terms: list[Variable],
        given: Mapping[str, Any],
    ) -> None:
        """`terms` are those of the censored rows."""
        self._model, self._plain, self._rv, self._terms = model, plain, rv, terms
        self._column, self._is_held = _short(model, column), column is not rv
        self._rows = len(given[self._column])
        binary = [
            name
            for name, values in given.items()
            if np.shape(values) == (self._rows,) and np.isin(values, [0, 1]).all()
        ]
        self._flag = next((name for name in binary if _EVENT.search(str(name))), None)
        self._other_flags = [name for name in binary if name not in plain.shapes]
        self.name, self.derived, self.matrices = plain.name, plain.derived, plain.matrices
        self.shapes = {
            **plain.shapes,
            **dict.fromkeys(filter(None, [self._column, self._flag]), (self._rows,)),
        }
        self.has_free_terms = not {*model.potentials} <= {*terms}

    def lacks(self, names: Collection[str]) -> list[str]:
        own = [name for name in names if name != self._flag]
        return self._plain.lacks([*own, *(_short(self._model, v) for v in self._terms)])

    def explain(self, name: str) -> str:
        return self._plain.explain(name)

    def join(self, sets: Named) -> Joint:
        times, name = sets[self._column], _short(self._model, self._rv)
        limits, is_censored = self._censoring(sets)
        if self._is_held and not is_censored[:, self._observed_rows()].any():
            return self._plain.join(sets)  # The rows are split for some other reason.
        if not is_censored.any():
            raise self._refusal("Return as many, or else the whole column as it is censored")
        whole, limit = self._whole
        own = {n: v for n, v in sets.items() if n in whole.shapes} | {name: times}
        if limits is None:
            own[limit.name] = np.where(is_censored, times, times + np.abs(times) + 1)
        else:
            limit.set_value(limits)
        joint = whole.join(own)
        remark = self._compare(take(own, slice(_MOST_SETS)), limits)
        unchecked = remark.variables if remark.level == "question" else []
        return joint._replace(remarks=[remark], unchecked=[*joint.unchecked, *unchecked])

    def _censoring(self, sets: Named) -> tuple[Array | None, Array]:
        """Each row's limit, if that is the same in every set; and the values that are censored."""
        times = sets[self._column]
        tops, bottoms = np.fmax.reduce(times), np.fmin.reduce(times)
        if not self._is_held and ((times == bottoms).sum(0) >= _PILE)[bottoms < tops].any():
            raise self._refusal("Only censoring from above can be put together again")
        limits = np.where((times == tops).sum(0) >= _PILE, tops, np.inf)
        if len(known := np.unique(limits[np.isfinite(limits)])) == 1:
            limits = np.where(tops <= known[0], known[0], limits)
        if self._flag is None:
            if not (known.size or self._is_held) and self._other_flags:
                flags = listed(self._other_flags, "or")
                raise self._refusal(f"If {flags} flags the rows, name it censored or event")
            return limits, times == limits
        is_censored = sets[self._flag] == bool(_CENSORED.search(self._flag))
        return limits if (is_censored == (times == limits)).all() else None, is_censored

    def _compare(self, sets: Named, limits: Array | None) -> Finding:
        names = [_short(self._model, term) for term in self._terms]
        terms, rv = listed(names), _short(self._model, self._rv)
        hidden = ~self._observed_rows()
        is_known = limits is not None and bool(np.isfinite(limits[hidden]).all())
        if limits is not None and not self._selections:
            is_known &= len(np.unique(limits)) == 1  # Nothing says which rows the model hides.
        gap = self._gap(sets, limits[hidden]) if limits is not None and is_known else np.nan
        claim = f"the log survival of the {hidden.sum()} rows that {rv} leaves out"

        def said(level: Literal["fault", "question", "note"], code: str, text: str) -> Finding:
            return Finding(code=code, level=level, variables=names, message=text)

        if gap == 0:
            return said("note", "censored-rows-joined", f"The term {terms} is {claim}.")
        if any(self._gap(sets, times) == 0 for times in self._own_times(hidden)):
            text = f"The term {terms} is {claim}, at times of the model's own"
            if not is_known:
                return said("note", "censored-rows-joined", f"{text}, which are taken on trust.")
            text += ", which are not the simulator's. Censor at the same times in both."
            return said("question", "censored-rows-not-tested", text)
        if gap > 0 and len(names) == 1:
            text = f"The term {terms} is not {claim}: from set to set, the two differ by"
            return said("fault", "wrong-censored-rows", f"{text} about {gap:.2g} nats.")
        text = f"The term {terms} could not be shown to be {claim}. Censor the simulator's rows at"
        return said("question", "censored-rows-not-tested", f"{text} the model's own times.")

    def _gap(self, sets: Named, times: Array) -> float:
        """How far the terms stray from the log survival, a constant aside. NaN means not known."""
        hidden, inputs = ~self._observed_rows(), self._inputs(sets)
        every = np.full((count(sets), self._rows), np.max(times), float)
        every[:, hidden] = times
        stated, survival = self._survival(tuple(inputs))(*(sets[n] for n in inputs), every)
        is_usable = (survival[:, hidden] > _RARE).all(1)
        stated, due = stated[is_usable], survival[is_usable][:, hidden].sum(1)
        if len(due) < _FEWEST_SETS or not np.ptp(due) > 100 * _DIGITS:
            return np.nan
        gaps = np.nan_to_num(np.abs(stated - due - np.median(stated - due)), nan=np.inf)
        is_off = gaps > _DIGITS * (1 + np.abs(due))
        return float(np.median(gaps[is_off])) if is_off.mean() > _OFTEN else 0.0

    def _inputs(self, sets: Named) -> dict[str, Variable]:
        every = [*self._model.free_RVs, *self._model.data_vars]
        return {name: v for v in every if (name := _short(self._model, v)) in sets}

    def _survival(self, names: tuple[str, ...]) -> AnyFunction:
        """It takes these variables and a time for each row. It gives the terms' total, and the
        log survival of each row."""
        model, limit = self._model, TensorType("float64", (self._rows,))()
        inputs = {model[name]: model[name].type() for name in names}
        with users_graph():
            *terms, every = rebuild([*self._terms, self._every_row], dict(inputs), False)
            stated = [
                pm.logp(new, model.rvs_to_values[old]) if old in model.observed_RVs else new
                for old, new in zip(self._terms, terms, strict=True)
            ]
            survival = pm.logp(pm.Censored.dist(every, None, limit), limit)
        return AnyFunction([*inputs.values(), limit], [sum(v.sum() for v in stated), survival])

    def _own_times(self, hidden: Array) -> Iterator[Array]:
        """The numbers in the terms that could be the times at which their rows were censored."""
        for leaf in ancestors(self._terms, blockers=self._model.free_RVs):
            if leaf.owner is None and isinstance(leaf.type, TensorType) and "float" in leaf.dtype:
                if (values := value_of(leaf)).shape == hidden.shape:
                    yield values[hidden]
                elif values.shape == (hidden.sum(),) or values.size == 1:
                    yield values.ravel()

    @cached_property
    def _selections(self) -> dict[Variable, Array]:
        """Each array that is a choice of the rows of a whole column, with the rows that it has."""
        model, found = self._model, {}
        ends = [*self._rv.owner.inputs, model.rvs_to_values[self._rv]]
        for variable in ancestors(ends, blockers=model.free_RVs):
            node = variable.owner
            if not (node and type(node.op).__name__.startswith("AdvancedSubtensor")):
                continue
            whole, index = node.inputs[:2]
            if _parameters(model, index) or shape_of(whole)[0] != self._rows or index.ndim != 1:
                continue
            if shape_of(variable)[:1] == shape_of(self._rv):
                found[variable] = np.arange(self._rows)[value_of(index)]
        if len({tuple(rows) for rows in found.values()}) > 1:
            raise self._refusal("Its arrays pick different rows")
        return found

    def _observed_rows(self) -> Array:
        """If nothing picks any, then the rows are all alike, and the first will do."""
        rows = next(iter(self._selections.values()), np.arange(*shape_of(self._rv)))
        return np.isin(np.arange(self._rows), rows)

    @cached_property
    def _every_row(self) -> Variable:
        node, wholes = self._rv.owner, {v: v.owner.inputs[0] for v in self._selections}
        old = [*node.op.dist_params(node)]
        for variable in ancestors(old, blockers=[*wholes, *self._model.free_RVs]):
            is_a_leaf = variable.owner is None or variable in self._model.free_RVs
            is_an_array = is_a_leaf and isinstance(variable.type, TensorType)
            if is_an_array and shape_of(variable)[:1] == shape_of(self._rv) != (1,):
                raise self._refusal(
                    "Its predictors were split before PyMC saw them, so their rows cannot be put "
                    "together again. Work out the whole column first, and then pick rows, as in "
                    "mu[~censored]"
                )
        with users_graph():
            given = vectorize_graph(old, wholes) if wholes else old
            if hasattr(node.op, "rebuild_rv"):
                return node.op.rebuild_rv(*given, size=(self._rows,))
            return node.op.make_node(None, (self._rows,), *given).default_output()

    @cached_property
    def _whole(self) -> tuple[Generative, Any]:
        """The model with one censored column, and the container of its limits."""
        from validation._languages.pymc.generative import GenerativePyMC

        old, new, known = self._model, pm.Model(model=None), {}  # type: ignore[var-annotated]
        new.check_bounds = old.check_bounds
        every = [v for v in old.named_vars.values() if v not in [*self._terms, *old.data_vars]]
        used = {*ancestors([self._every_row if v is self._rv else v for v in every])}
        for container in (v for v in old.data_vars if v in used):
            new.register_data_var(container)
        limit = pm.Data(f"the limit of {self._column}", np.full(self._rows, np.inf), model=new)
        for variable in every:
            name = variable.name
            (copy,) = rebuild([self._every_row if variable is self._rv else variable], known, False)
            if variable is self._rv:
                with users_graph():
                    censored = pm.Censored.dist(copy, None, limit)
                new.register_rv(censored, name, observed=np.ones(self._rows))
            elif variable in old.observed_RVs:
                new.register_rv(copy, name, observed=value_of(old.rvs_to_values[variable]))
            elif variable in old.free_RVs:
                new.register_rv(copy, name, default_transform=old.rvs_to_transforms[variable])
            else:
                (pm.Potential if variable in old.potentials else pm.Deterministic)(name, copy, new)
        return GenerativePyMC(new, old.name), limit

    def _refusal(self, reason: str) -> InputError:
        rv = _short(self._model, self._rv)
        return InputError(
            "simulator",
            f"returns {self._rows} rows of {self._column}, and the model's {rv} has "
            f"{shape_of(self._rv)[0]} of them. {reason}. Or write the model with pm.Censored",
        )


def _short(model: pm.Model, variable: Variable) -> str:
    return str(variable.name).removeprefix(f"{model.name}::")


def _parameters(model: pm.Model, variable: Variable) -> set[Variable]:
    return {*ancestors([variable])} & {*model.free_RVs}
