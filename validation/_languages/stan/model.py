"""A Stan program and its data, as a model."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np

from analytic import InputError
from validation._core.arrays import Array, Named, Shape, count
from validation._core.contracts import Generative, NamedModel, Term
from validation._languages.stan.compiler import build, translate
from validation._languages.stan.library import Library, read_data

_UNCONSTRAINED, _PARAMETERS, _TRANSFORMED, _GENERATED = -1, 0, 1, 2
_SEEDS = 20
_LOCATION = r"""" \(in '(.*?)', line (\d+), column (\d+) to (?:line (\d+), )?column (\d+)"""
# These find whose density a statement adds: `y[n] ~ …`, or `target += …_lpdf(y[n] | …`.
_SUBJECTS = r"^([^~]*)~", r"_lu?(?:p[dm]f|c?cdf)\s*\(([^|]*)\|"


class StanModel(NamedModel):
    has_gradient = True

    def __init__(self, file: Path, text: str, data: Any) -> None:
        self.name, self._lines = file.name, text.splitlines()
        self._translation, blocks = translate(file), json.loads(translate(file, "--info"))
        if any(each["type"] != "real" for each in blocks["parameters"].values()):
            raise InputError(str(file), "has a tuple or a complex parameter, which is not read")
        self._inputs, self.data = blocks["inputs"], read_data(data, blocks["inputs"])
        self._stan = Library(build(file, self._translation), self.data)
        self._entries = [self._stan.entries(level) for level in range(_GENERATED + 1)]
        self._layouts = [_layout(entries) for entries in self._entries]
        self.shapes = {name: shape for name, (_, shape) in self._layouts[_PARAMETERS].items()}
        coordinates = [entry.partition(".")[0] for entry in self._stan.entries(_UNCONSTRAINED)]
        self.widths = {name: coordinates.count(name) for name in self.shapes}
        self._data = set(self.data) | _transformed_data(text)

    @cached_property
    def derived(self) -> Mapping[str, Shape]:  # type: ignore[override]
        every = self._layouts[_GENERATED].items()
        return {n: s for n, (_, s) in every if n not in self.shapes and n not in self.left_out}

    @cached_property
    def left_out(self) -> list[str]:  # type: ignore[override]
        """The generated quantities that are random."""
        if not any("_rng" in line for line in self._lines):
            return []
        x = np.random.default_rng(0).uniform(-1, 1, (2, self.size))
        width = len(self._entries[_GENERATED])
        runs = np.array([self._stan.at_each("constrain", x, width, 2 + k) for k in range(_SEEDS)])
        each = (
            (name, runs[..., start : start + prod(shape)])
            for name, (start, shape) in self._layouts[_GENERATED].items()
            if name not in self._layouts[_TRANSFORMED]
        )
        return [name for name, v in each if not np.array_equal(v, v[[0] * _SEEDS], equal_nan=True)]

    def log_density(self, x: Array) -> Array:
        return self._stan.at_each("log_density", x, 1)[:, 0]

    def gradient(self, x: Array) -> Array:
        return self._stan.at_each("gradient", x, self.size)

    def values(self, x: Array, names: Collection[str]) -> Named:
        found: Named = {}
        # A later block may refuse a point, and that must not cost the earlier blocks' values.
        for level, layout in enumerate(self._layouts):
            if wanted := [name for name in names if name in layout and name not in found]:
                rows = self._stan.at_each("constrain", x, len(self._entries[level]), level)
                for name in wanted:
                    start, shape = layout[name]
                    own = rows[:, start : start + prod(shape)]
                    found[name] = own.reshape(len(x), *shape, order="F")
        return {name: found[name] for name in names}

    def unconstrain(self, point: Named) -> Array:
        each = (point[n].reshape(count(point), *shape) for n, shape in self.shapes.items())
        rows = np.hstack([values.reshape(len(values), -1, order="F") for values in each])
        return self._stan.at_each("unconstrain", rows, self.size)

    def log_terms(self, x: Array) -> list[Term]:
        """There is one for each statement, with an entry for each time that it runs."""
        added: dict[int, dict[int, Array]] = defaultdict(dict)
        refused = np.zeros(len(x), bool)
        for row, point in enumerate(x):
            if (numbers := self._stan.at("log_density", point, 1)) is None:
                refused[row] = True
                continue
            statements, amounts = numbers[:-1].reshape(-1, 2).T
            for statement in np.unique(statements):
                added[int(statement)][row] = amounts[statements == statement]
        terms = []
        for statement, rows in sorted(added.items()):
            values = np.zeros((len(x), max(map(len, rows.values()))))
            for row, amounts in rows.items():
                values[row, : len(amounts)] = amounts
            values[refused] = np.nan
            variable, kind, place = self._statement(statement)
            terms.append(Term(variable, kind, values, place))
        return terms

    def with_data(self, changed: Named) -> "StanModel":
        """The new data must leave every variable its size."""
        other = copy(self)
        other._stan = Library(self._stan.file, read_data(self.data | changed, self._inputs))
        return other

    def landmarks(self) -> list[object]:
        return [self.data]

    def generative(self) -> Generative:
        from validation._languages.stan.generative import GenerativeStan

        return GenerativeStan(self)

    def refusal(self, x: Array) -> str:
        return self._stan.last_text() if self._stan.at("log_density", x) is None else ""

    @cached_property
    def _locations(self) -> list[tuple[str, ...]]:
        return [("",) * 5, *re.findall(_LOCATION, self._translation)]

    def _statement(self, number: int) -> tuple[str, Literal["prior", "likelihood", "either"], str]:
        file, first, start, last, end = self._locations[number]
        if file != "program":  # It stands in an included file.
            return "target", "either", f"line {first} of {Path(file).name}"
        lines = self._lines[int(first) - 1 : int(last or first)]
        lines[-1] = lines[-1][: int(end)]
        text, place = " ".join(lines)[int(start) :], f"line {first}"
        subject = next(filter(None, (re.search(pattern, text) for pattern in _SUBJECTS)), None)
        words = re.findall(r"[A-Za-z]\w*", subject[1]) if subject else []
        for word in words:
            if word in self._layouts[_TRANSFORMED]:
                return word, "prior", place
            if word in self._data:
                return word, "likelihood", place
        return "target", "either", place


def _layout(entries: list[str]) -> dict[str, tuple[int, Shape]]:
    """Where each variable starts, and its shape. Stan lists `a.1.1`, `a.2.1`, …, `a.3.2`."""
    starts: dict[str, int] = {}
    last = {}
    for place, entry in enumerate(entries):
        name, *index = entry.split(".")
        last[name] = index
        starts.setdefault(name, place)
    return {
        name: (starts[name], tuple(map(int, index)))
        for name, index in last.items()
        if all(map(str.isdigit, index)) and ":" not in name
    }


def _transformed_data(text: str) -> set[str]:
    """The names that the block declares or assigns to."""
    block = re.search(r"transformed\s+data\s*\{(.*?)\bparameters\s*\{", text, re.DOTALL)
    return set(re.findall(r"(\w+)\s*[=;]", block[1])) if block else set()
