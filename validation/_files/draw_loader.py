"""A user's draws with their options, to be loaded for a reference or for a model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

from analytic import InputError
from validation._core.arrays import Named, Shape
from validation._core.contracts import Axis, NamedModel
from validation._core.draws import Draws
from validation._core.expressions import find_name, names_in, read_params
from validation._core.wording import listed
from validation._files.draw_sources import Weights, load_draws, names_among
from validation._match.inverse import solve_free


@dataclass(frozen=True)
class Loader:
    draws: Any
    weights: Weights = None
    log_weights: Weights = None
    discard: int = 0
    _names: list[str] = field(default_factory=list, init=False)

    def names(self, model: NamedModel, params: Any = None) -> list[str]:
        """Every variable that the draws hold. A table's header is told by the model's names."""
        if not self._names:
            given = params.values() if isinstance(params, Mapping) else ()
            texts = (text for text in given if isinstance(text, str))
            hints = [*(name for text in texts for name in names_in(text)), *model.variables]
            self._names.extend(names_among(self.draws, hints))
        return self._names

    def holds(self, names: Collection[str], model: NamedModel, params: Any = None) -> list[str]:
        """Those of these variables that the draws hold, or that `params` gives."""
        given = params if isinstance(params, Mapping) else {}
        present = self.names(model, params) if names else []
        return [name for name in names if name in given or find_name(name, present)]

    def of_a_model(
        self,
        model: NamedModel,
        params: Any,
        without: Collection[str] = (),
        beside: dict[str, Shape] | None = None,
        axes: Mapping[str, Sequence[Axis]] | None = None,
    ) -> Draws:
        """Every free variable of it, but for those to be left out, and any others `beside` them."""
        shapes = {name: shape for name, shape in model.shapes.items() if name not in without}
        others, axes = beside or {}, {**model.axes, **(axes or {})}
        try:
            return self.load(shapes | others, params, axes)
        except InputError:
            if without or not (solved := self._from_derived(model, params, others, axes)):
                raise
            return solved

    def _from_derived(
        self,
        model: NamedModel,
        params: Any,
        others: dict[str, Shape],
        axes: Mapping[str, Sequence[Axis]],
    ) -> Draws | None:
        """Draws often hold `theta`, and not the standard normals from which it is made."""
        held = self.holds(model.variables, model, read_params(params, model.variables))
        missing = [name for name in model.shapes if name not in held]
        sizes = {prod(model.shapes[name]) for name in missing}
        used = [n for n, shape in model.derived.items() if prod(shape) in sizes and n in held]
        if not used:
            return None
        wanted = [*(name for name in model.shapes if name in held), *used]
        loaded = self.load({name: model.variables[name] for name in wanted} | others, params, axes)
        known = {name: loaded.arrays[name].reshape(-1, *model.variables[name]) for name in wanted}
        if (free := solve_free(model, known)) is None:
            return None
        layout = loaded.arrays[used[0]].shape[:2]
        return replace(
            loaded,
            arrays={name: free[name].reshape(*layout, *s) for name, s in model.shapes.items()}
            | {name: loaded.arrays[name] for name in others},
            notes=(*loaded.notes, f"Worked {listed(missing)} out from {listed(used)}."),
        )

    def load(
        self,
        shapes: dict[str, Shape],
        params: Any,
        axes: Mapping[str, Sequence[Axis]] | None = None,
        in_support: Callable[[Named], bool] = lambda _: True,
    ) -> Draws:
        weights, discard = (self.weights, self.log_weights), self.discard
        return load_draws(
            self.draws, shapes, params, *weights, discard=discard, in_support=in_support, axes=axes
        )
