"""The one cache of graphs, which are slow to build and serve a later check of the same model."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, TypeVar, cast

import pymc as pm
from cachetools import LRUCache

Made = TypeVar("Made")
# A twin or a template holds one small case. A user's own model may hold large data.
SMALL, LARGE = 1, 16
_GRAPHS: LRUCache[Hashable, tuple[int, Any]] = LRUCache(10 * LARGE, getsizeof=itemgetter(0))


def kept(key: Hashable, make: Callable[[], Made], weight: int = SMALL) -> Made:
    if (found := _GRAPHS.get(key)) is None:
        found = _GRAPHS[key] = weight, make()
    return cast(Made, found[1])


def forget(key: Hashable) -> None:
    _GRAPHS.pop(key, None)


def state_of(model: pm.Model) -> tuple[Hashable, ...]:
    """It changes when the model does, but for the numbers in its `pm.Data`."""
    return model, *model.named_vars.values(), *map(id, model.rvs_to_transforms.values())
