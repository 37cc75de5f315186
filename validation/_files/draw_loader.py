"""A user's draws with their options, to be loaded for a reference or for a model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from analytic import InputError
from validation._core import weights as importance
from validation._core.arrays import Named, Shape, count
from validation._core.contracts import NamedModel
from validation._core.draws import Draws
from validation._core.wording import listed
from validation._files.draw_sources import Weights, load_draws
from validation._match.inverse import solve_free


@dataclass(frozen=True)
class Loader:
    draws: Any
    weights: Weights
    log_weights: Weights
    discard: int

    def of_a_model(self, model: NamedModel, params: Any) -> Draws:
        """Every free variable of it."""
        try:
            return self.load(dict(model.shapes), params)
        except InputError:
            if (solved := self._from_derived_variables(model, params)) is None:
                raise
            return solved

    def _from_derived_variables(self, model: NamedModel, params: Any) -> Draws | None:
        """Draws often hold `theta`, and not the standard normals from which it is made."""

        def holds(name: str) -> bool:
            with suppress(InputError):
                return name in (params or ()) or bool(
                    self.load({name: model.variables[name]}, None)
                )
            return False

        missing = [name for name in model.shapes if not holds(name)]
        sizes = {prod(model.shapes[name]) for name in missing}
        used = [
            name for name, shape in model.derived.items() if prod(shape) in sizes and holds(name)
        ]
        shapes = {
            n: s
            for n, s in model.variables.items()
            if n in used or n in model.shapes.keys() - missing
        }
        if not used:
            return None
        loaded = self.load(shapes, params)
        known = {name: v.reshape(-1, *v.shape[2:]) for name, v in loaded.arrays.items()}
        if (free := solve_free(model, known)) is None:
            return None
        layout = loaded.arrays[used[0]].shape[:2]
        return replace(
            loaded,
            arrays={name: free[name].reshape(*layout, *s) for name, s in model.shapes.items()},
            notes=(*loaded.notes, f"Worked {listed(missing)} out from {listed(used)}."),
        )

    def load(
        self,
        shapes: dict[str, Shape],
        params: Any,
        in_support: Callable[[Named], bool] = lambda _: True,
    ) -> Draws:
        weights = self.weights, self.log_weights
        return load_draws(
            self.draws, shapes, params, *weights, discard=self.discard, in_support=in_support
        )

    def unweighted(self, loaded: Draws, seed: int) -> tuple[Named, tuple[str, ...]]:
        if loaded.log_weights is None:
            return loaded.arrays, loaded.notes
        kept = importance.unweighted(loaded.arrays, loaded.log_weights, seed)
        note = f"Thinning by weight left {sum(map(count, kept)):,} of the draws."
        return importance.stacked(kept, seed), (*loaded.notes, note)
