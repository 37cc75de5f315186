"""All that is used of NumPyro and JAX beyond what they promise. Each part has a test of its own."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np
import numpyro
from jax._src import dtypes

in_64_bits = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
QUICK_COMPILE = {"xla_backend_optimization_level": 0}
_GUARDED = "clamp_probs", "log_prob"
_ON_A_PROBABILITY = "NumPyro clamps a probability to within {eps:.0e} of 1 and {tiny:.0e} of 0"
_ON_A_CDF = "NumPyro clamps the CDF of a censored observation to within {eps:.0e} of 1, and above 0"
_USERS_OWN = "the model takes limits from jnp.finfo"
_WIDER = {"float32": "float64", "int32": "int64"}


class Limits(NamedTuple):
    """NumPyro keeps some probabilities from `tiny` to 1 − `eps`, so that their logs are finite."""

    tiny: float
    eps: float

    @classmethod
    def of(cls, dtype: type) -> "Limits":
        return cls(float(np.finfo(dtype).tiny), float(np.finfo(dtype).eps))


NO_LIMITS = Limits(0.0, 0.0)


@contextmanager
def guarded_at(limits: Limits) -> Iterator[set[str]]:
    """Move NumPyro's guards to these limits. It gives words for those that have been met."""
    met: set[str] = set()
    own = jnp.finfo

    def finfo(dtype: Any) -> Any:
        # NumPyro's transforms have limits too. Those must stay, or points would run together.
        caller = sys._getframe(1)
        module = caller.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if package == "numpyro" and caller.f_code.co_name in _GUARDED:
            met.add(_ON_A_CDF if module.endswith("censored") else _ON_A_PROBABILITY)
            return limits
        if package in ("numpyro", "jax") or own(dtype).bits < 64:
            return own(dtype)
        met.add(_USERS_OWN)
        return own(np.float32 if limits == Limits.of(np.float32) else dtype)

    with patch.object(jnp, "finfo", finfo):
        yield met


@contextmanager
def widened_control_flow() -> Iterator[None]:
    """JAX refuses a loop that starts from data in 32 bits and goes on in 64, and such a branch."""
    scan, cond = jax.lax.scan, jax.lax.cond

    def wide_scan(f: Callable[..., Any], init: Any, *args: Any, **kwargs: Any) -> Any:
        def step(carry: Any, x: Any) -> Any:
            carry, y = f(carry, x)
            return _widened(carry), y

        return scan(step, _widened(init), *args, **kwargs)

    def wide_cond(*args: Any, **kwargs: Any) -> Any:
        def wide(part: Any) -> Any:
            return (lambda *given: _widened(part(*given))) if callable(part) else part

        return cond(*args[:1], *map(wide, args[1:3]), *args[3:], **kwargs)

    with patch.multiple(jax.lax, scan=wide_scan, cond=wide_cond):
        yield


def _widened(tree: Any) -> Any:
    def widen(leaf: Any) -> Any:
        wider = _WIDER.get(str(getattr(leaf, "dtype", "")))
        return jnp.asarray(leaf).astype(wider) if wider else leaf

    return jax.tree.map(widen, tree)


@contextmanager
def apart_from_the_users_arrays() -> Iterator[None]:
    """While compiled code holds a NumPy array, JAX gives it to all other code in the same bits.

    It goes by the array's identity, so it is shown a view.
    """
    own = dtypes.canonicalize_value
    views: dict[int, tuple[Any, Any]] = {}

    def canonical(value: Any) -> Any:
        if type(value) is np.ndarray:
            value = views.setdefault(id(value), (value, value.view()))[1]
        return own(value)

    with patch.object(dtypes, "canonicalize_value", canonical):
        yield


def any_arguments() -> AbstractContextManager[Any]:
    """Outside compiled code, NumPyro raises at a point that a sampler would just reject."""
    return patch.object(numpyro.distributions.Distribution, "validate_args")


def give_a_key(site: dict[str, Any]) -> None:
    """Within a `scan`, a site that was observed when its turn for a key came has none."""
    if site["type"] == "sample" and site["value"] is None and site["kwargs"]["rng_key"] is None:
        site["kwargs"]["rng_key"] = numpyro.prng_key()


class Steps(NamedTuple):
    are_narrow: bool  # One is taken in 32 bits.
    leave_jax: bool  # One is the user's own, and so JAX cannot vouch for it on a batch.
    guards: Sequence[str] = ()


def steps_of(function: Callable[..., Any], *arguments: Any) -> Steps:
    text = str(jax.make_jaxpr(function)(*arguments))
    return Steps(
        "f32[" in text, bool(re.search(r"(pure_callback|io_callback|custom_vmap\w*)\[", text))
    )


def is_a_factor(site: dict[str, Any]) -> bool:
    return bool(site["infer"].get("is_auxiliary") and site["is_observed"])


def is_subsampled(site: dict[str, Any]) -> bool:
    return site["type"] == "plate" and site["args"][1] not in (None, site["args"][0])
