"""Serve a newly built model from an older one that differs from it only in its `pm.Data`.

Setting a case's numbers straight into the older model would be quicker, but it would skip the
code that builds the model, and so hide that code's mistakes.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort

from validation._core.arrays import Named
from validation._languages.pymc.model import PyMCModel

_MOST_KEPT = 64
_MOST_RECENT = 4
_kept: dict[Hashable, PyMCModel] = {}
_recent: dict[Hashable, tuple[Hashable, Named]] = {}


def reuse(model: pm.Model) -> PyMCModel:
    """The result holds this model's data until the next call."""
    key = tuple(_structure(model))
    target = _kept.pop(key, None)
    if target is None or tuple(_structure(target.model)) != key:  # A sampler may change it.
        target = PyMCModel(model)
    _kept[key] = target
    if len(_kept) > _MOST_KEPT:
        del _kept[next(iter(_kept))]
    for variable in model.data_vars:
        target.model[variable.name].set_value(variable.get_value())
    return target


def reuse_built(token: Hashable, build: Callable[[], pm.Model]) -> PyMCModel:
    """As `reuse(build())`, but a `token` that came lately is not built again."""
    if token in _recent:
        key, data = _recent[token]
        if key in _kept and tuple(_structure(_kept[key].model)) == key:
            for name, values in data.items():
                _kept[key].model[name].set_value(values)
            return _kept[key]
    with pytensor.config.change_flags(traceback__limit=0):  # This saves a seventh of a build.
        target = reuse(build())
    _recent[token] = next(reversed(_kept)), target.data()
    if len(_recent) > _MOST_RECENT:
        del _recent[next(iter(_recent))]
    return target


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
