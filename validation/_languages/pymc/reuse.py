"""Serve a newly built model from an older one that differs from it only in its `pm.Data`.

Setting a case's numbers straight into the older model would be quicker, but it would skip the
code that builds the model, and so hide that code's mistakes.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np
import pymc as pm
import pytensor
from cachetools import LRUCache
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort

from validation._core.arrays import Named
from validation._languages.pymc.kept import forget, kept
from validation._languages.pymc.model import PyMCModel

# For the last few cases, this holds which twin serves each, and with what numbers.
_RECENT: LRUCache[Hashable, tuple[PyMCModel, Hashable, Named]] = LRUCache(4)


def reuse(model: pm.Model) -> PyMCModel:
    """The result holds this model's data until the next call."""
    key = "twin", *_structure(model)
    target: PyMCModel = kept(key, lambda: PyMCModel(model))
    if target.model is not model and _has_changed(target, key):
        forget(key)
        return reuse(model)
    for variable in model.data_vars:
        target.model[variable.name].set_value(variable.get_value())
    return target


def reuse_built(token: Hashable, build: Callable[[], pm.Model]) -> PyMCModel:
    """As `reuse(build())`, but a `token` that came lately is not built again."""
    if token in _RECENT and not _has_changed(*_RECENT[token][:2]):
        for name, values in _RECENT[token][2].items():
            _RECENT[token][0].model[name].set_value(values)
    else:
        with pytensor.config.change_flags(traceback__limit=0):  # This saves a seventh of a build.
            target = reuse(build())
        _RECENT[token] = target, ("twin", *_structure(target.model)), target.data()
    return _RECENT[token][0]


def _has_changed(target: PyMCModel, key: Hashable) -> bool:
    """A sampler may change the model that it is given."""
    return ("twin", *_structure(target.model)) != key


def _structure(model: pm.Model) -> Iterator[Hashable]:
    yield model.check_bounds, *model.named_vars
    for rv in model.free_RVs:
        transform = model.rvs_to_transforms[rv]
        # Two transforms of one class can differ only through what they store.
        yield repr(type(transform)), repr(getattr(transform, "__dict__", None))
        yield repr(model.rvs_to_initial_values[rv])
    observations = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    yield from _graph([*model.named_vars.values(), *observations])


def _graph(outputs: Sequence[Variable], inputs: Sequence[Variable] = ()) -> Iterator[Hashable]:
    # The inputs are numbered by their places, or a − b would look like b − a.
    numbers = {variable: place for place, variable in enumerate(inputs)}

    def describe(variable: Variable) -> Hashable:
        if isinstance(variable, Constant):
            data = variable.data
            return variable.type, data.tobytes() if isinstance(data, np.ndarray) else repr(data)
        return variable.type, variable.name, numbers.setdefault(variable, len(numbers))

    return describe_graph(toposort(outputs), outputs, describe)


def describe_graph(
    nodes: Iterable[Apply], outputs: Sequence[Variable], describe: Callable[[Variable], Hashable]
) -> Iterator[Hashable]:
    for node in nodes:
        if isinstance(node.op, HasInnerGraph):
            inner = _graph(node.op.inner_outputs, node.op.inner_inputs)
            kind: type = type(node.op)
            yield kind, *_settings(node.op), *inner
        else:
            yield node.op
        yield tuple(map(describe, [*node.inputs, *node.outputs]))
    yield tuple(map(describe, outputs))


def _settings(op: HasInnerGraph) -> list[Hashable]:
    """A distribution's density may read these, and its inner graph only makes its draws."""
    return [(name, own) for name, own in vars(op).items() if isinstance(own, int | float | str)]
