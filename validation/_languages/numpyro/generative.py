"""A NumPyro model whose data can be replaced, and which can draw its own."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.primitives import Messenger

from validation._core.arrays import Named
from validation._core.contracts import Generative, Joint
from validation._languages.numpyro.model import NumPyroModel


class GenerativeNumPyro(Generative):
    def __init__(self, model: NumPyroModel) -> None:
        self.name, self._model = model.name, model
        self.observed = [name for name, kind in model.kinds.items() if kind == "likelihood"]
        self.derived, self.has_free_terms = list(model.derived), "either" in model.kinds.values()
        self.shapes = self._whole.variables

    def lacks(self, names: Collection[str]) -> list[str]:
        return [name for name in self._whole.shapes if name not in names]

    def join(self, sets: Named) -> Joint:
        own = {name: sets[name] for name in self._whole.shapes}
        unchecked = [*dict.fromkeys([*self._whole.improper, *self._whole.masked])]
        observed = [name for name in self.observed if name not in unchecked]
        return Joint(self._whole, own, observed, unchecked=unchecked)

    def simulate(self, count: int, rng: np.random.Generator) -> Joint:
        whole = self._whole
        held = whole.values(rng.uniform(0.1, 1, (1, whole.size)), whole.improper)
        return self.join(whole.draw_values(count, rng, {n: v[0] for n, v in held.items()}))

    @cached_property
    def _whole(self) -> NumPyroModel:
        def unobserved() -> None:
            # Without validation, a value outside a support gets a density too.
            with numpyro.validation_enabled(), _Unobserve(self.observed):
                self._model.program()

        whole = NumPyroModel(unobserved, (), {})
        whole.most_in_small_batches = 0  # Nearly every batch is large, so one compile will do.
        return whole


class _Unobserve(Messenger):
    def __init__(self, names: Collection[str]) -> None:
        super().__init__()
        self._names = names

    def process_message(self, site: dict[str, Any]) -> None:
        if site["type"] != "sample" or site["name"] not in self._names:
            return
        own: distributions.Distribution = site["fn"]
        shape = jnp.shape(site["value"])
        batch = jnp.broadcast_shapes(shape[: len(shape) - own.event_dim], own.batch_shape)
        site.update(fn=own.expand(batch), value=None, is_observed=False)
