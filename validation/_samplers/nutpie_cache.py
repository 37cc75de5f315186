"""Keep the machine code that nutpie compiles on disk, beside PyTensor's own.

PyTensor caches a model's density, but nutpie's wrappers around it take seconds more in every
process, since their closures hold random names. Here they go under a key without those names.
"""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from inspect import getclosurevars
from itertools import count
from typing import Any

import pytensor
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src


class CachingCompiler(Compiler):
    """It is passed to Numba as its `pipeline_class`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        if (key := cache_key(function)) is None:
            return super().compile_extra(function)
        # Numba finds a cache by a function, and PyTensor tells it the folder for this one.
        holder = compile_numba_function_src("def nutpie(): pass", "nutpie", cache_key=key)
        cache, signature = FunctionCache(holder), self.state.args
        if (compiled := cache.load_overload(signature, self.state.targetctx)) is None:
            cache.save_overload(signature, compiled := super().compile_extra(function))
        return compiled


def cache_key(wrapper: Callable[..., Any]) -> str | None:
    """Describe all that the wrapper's code depends on. There is no key if that is not known."""
    # Where Numba numbers its functions from 1, code from two processes could share a name.
    if isinstance(FunctionIdentity._unique_ids, count) or not pytensor.config.numba__cache:
        return None
    try:
        sizes = dict(getclosurevars(wrapper).nonlocals)
        held = getclosurevars(sizes.pop("extract").py_func).nonlocals
        density = CACHED_SRC_FUNCTIONS[held["inner"].py_func]
    except (AttributeError, KeyError):
        return None
    layout = []
    if (record := held.get("record_dtype")) is not None:
        # The density's data come first in nutpie's record. The place of any others is not known.
        if wrapper.__name__ != "logp_numba":
            return None
        layout = [field[0] for field in record["shared"]["shape"].fields.values()]
    parts = version("nutpie"), wrapper.__name__, sorted(sizes.items()), density, layout
    return hashlib.sha256(repr(parts).encode()).hexdigest()
