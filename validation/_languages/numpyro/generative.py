"""A NumPyro model whose data can be replaced, and which can draw its own."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions, handlers

from validation._core.arrays import Named
from validation._core.contracts import Generative, Joint
from validation._languages.generative import factors_of, ignored_in_forward_sampling
from validation._languages.numpyro.model import NumPyroModel


class GenerativeNumPyro(Generative):
    def __init__(self, model: NumPyroModel) -> None:
        self.name, self._model = model.name, model
        self.observed = [name for name, kind in model.kinds.items() if kind == "likelihood"]
        self.derived, self.has_free_terms = list(model.derived), "either" in model.kinds.values()
        self._has_a_custom_distribution = False
        self.shapes, self.matrices = self._whole.variables, factors_of(self._whole)

    def lacks(self, names: Collection[str]) -> list[str]:
        return [name for name in self._whole.shapes if name not in names]

    def join(self, sets: Named) -> Joint:
        own = {name: sets[name] for name in self._whole.shapes}
        unchecked = [*dict.fromkeys([*self._whole.improper, *self._whole.masked])]
        observed = [name for name in self.observed if name not in unchecked]
        joint = Joint(self._whole, own, observed, unchecked=unchecked)
        return joint._replace(may_lack_constants=self._has_a_custom_distribution)

    def simulate(self, count: int, rng: np.random.Generator) -> Joint:
        whole = self._whole
        held = whole.values(rng.uniform(0.1, 1, (1, whole.size)), whole.improper)
        joint = self.join(whole.draw_values(count, rng, {n: v[0] for n, v in held.items()}))
        if not (factors := [name for name, kind in whole.kinds.items() if kind == "either"]):
            return joint
        return joint._replace(
            model=self._without_factors,
            unchecked=[*joint.unchecked, *factors],
            remarks=ignored_in_forward_sampling([], factors),
        )

    def _note_a_custom_distribution(self, site: dict[str, Any]) -> None:
        if site["type"] == "sample":
            inner = site["fn"]
            while hasattr(inner, "base_dist"):
                inner = inner.base_dist
            self._has_a_custom_distribution |= not type(inner).__module__.startswith("numpyro.")

    @cached_property
    def _without_factors(self) -> NumPyroModel:
        def silence(site: dict[str, Any]) -> None:
            if site["type"] == "sample" and self._whole.kinds.get(site["name"]) == "either":
                site["fn"] = site["fn"].mask(False)

        model = NumPyroModel(
            handlers.substitute(self._whole.program, substitute_fn=silence), (), {}
        )
        model.most_in_small_batches = 0
        return model

    @cached_property
    def _whole(self) -> NumPyroModel:
        def unobserved() -> None:
            # Without validation, a value outside a support gets a density too.
            with numpyro.validation_enabled(), _Unobserve(self.observed):
                note = self._note_a_custom_distribution
                handlers.substitute(self._model.program, substitute_fn=note)()

        whole = NumPyroModel(unobserved, (), {})
        whole.most_in_small_batches = 0  # Nearly every batch is large, so one compile will do.
        return whole


class _Unobserve(handlers.substitute):
    """It substitutes nothing, but only a handler of this kind reaches into a `scan`."""

    def __init__(self, names: Collection[str]) -> None:
        super().__init__(substitute_fn=self._free)
        self._names = names

    def _free(self, site: dict[str, Any]) -> None:
        if site["type"] != "sample" or site["name"] not in self._names:
            return
        own: distributions.Distribution = site["fn"]
        shape = jnp.shape(site["value"])
        batch = jnp.broadcast_shapes(shape[: len(shape) - own.event_dim], own.batch_shape)
        site.update(fn=own.expand(batch), value=None, is_observed=False)
