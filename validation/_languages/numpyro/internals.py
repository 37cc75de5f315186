"""All that is used of NumPyro and JAX beyond what they promise. Each part has a test of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import jax
import jax.experimental
import jax.numpy as jnp
from numpyro import distributions

in_64_bits = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64


@contextmanager
def without_the_clamp() -> Iterator[None]:
    """NumPyro keeps a Bernoulli's probability from rounding to 0 or 1. This lets it."""
    with patch.object(distributions.discrete, "clamp_probs", jnp.asarray):
        yield


def takes_a_step_in_32_bits(function: Callable[..., Any], *arguments: Any) -> bool:
    return "f32[" in str(jax.make_jaxpr(function)(*arguments))


def is_a_factor(site: dict[str, Any]) -> bool:
    return bool(site["infer"].get("is_auxiliary") and site["is_observed"])


def is_subsampled(site: dict[str, Any]) -> bool:
    return site["type"] == "plate" and site["args"][1] not in (None, site["args"][0])
