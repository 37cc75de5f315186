"""What one trace of a NumPyro model cannot show, since it depends on the free variables."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers

_MOST_ASSIGNMENTS = 4096


def moving_sites(
    program: Callable[[], Any], free: Mapping[str, dict[str, Any]], names: list[str]
) -> list[str]:
    """Those of these sites whose value depends on a free variable."""
    start = {name: site["value"] for name, site in free.items()}

    def values(wanted: list[str], point: Any) -> Any:
        sites = handlers.trace(handlers.substitute(program, point)).get_trace()
        return [sites[name]["value"] for name in wanted]

    if not (start and names and _moves(partial(values, names), start)):
        return []
    return [name for name in names if _moves(partial(values, [name]), start)]


def discrete_ranges(
    program: Callable[[], Any], free: Mapping[str, dict[str, Any]]
) -> dict[str, range | None]:
    """A range covers every entry, whatever the earlier variables are. `free` holds their sites."""
    found: dict[str, range | None] = {}
    for name, site in free.items():
        if site["fn"].is_discrete:
            found[name] = _range(program, free, name, found)
    return found


def _range(
    program: Callable[[], Any],
    free: Mapping[str, dict[str, Any]],
    name: str,
    earlier: Mapping[str, range | None],
) -> range | None:
    if not free[name]["fn"].has_enumerate_support:
        return None
    start = {other: site["value"] for other, site in free.items()}

    def bounds_given(changed: Any) -> Any:
        given = handlers.substitute(program, start | changed)
        return _bounds(handlers.trace(given).get_trace()[name]["fn"])

    low, high = _bounds(free[name]["fn"])
    may_move = isinstance(low, jax.Array) or isinstance(high, jax.Array)
    before = list(free)[: list(free).index(name)] if may_move else []
    if parents := [other for other in before if _moves(bounds_given, {other: start[other]})]:
        columns = [earlier.get(other) or () for other in parents for _ in np.ravel(start[other])]
        if not 0 < prod(map(len, columns)) <= _MOST_ASSIGNMENTS:
            return None
        every = np.array(list(product(*columns)))
        parts = np.hsplit(every, np.cumsum([np.size(start[other]) for other in parents])[:-1])
        shapes = (np.shape(start[other]) for other in parents)
        values = (part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True))
        low, high = jax.jit(jax.vmap(bounds_given))(dict(zip(parents, values, strict=True)))
    return range(int(np.min(low)), int(np.max(high)) + 1)


def _bounds(distribution: Any) -> tuple[Any, Any]:
    support = distribution.support
    while hasattr(support, "base_constraint"):
        support = support.base_constraint
    return getattr(support, "lower_bound", 0), getattr(support, "upper_bound", 1)


def _moves(function: Callable[[Any], Any], point: Mapping[str, Any]) -> bool:
    """JAX refuses to leave the axis of points out of a result that depends on the point."""
    try:
        batch = {name: jnp.asarray(value)[None] for name, value in point.items()}
        jax.eval_shape(jax.vmap(function, out_axes=None), batch)
    except ValueError:
        return True
    return False
