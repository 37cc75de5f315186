"""A PyMC model's data by name, and a copy of the model that has other data."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.model.fgraph import clone_model
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors

from validation._core.arrays import Named
from validation._core.contracts import Axis, Datum
from validation._languages.pymc.graphs import users_graph, value_of


def data_of(model: pm.Model) -> dict[str, Datum]:
    arrays = {v.name: v.get_value() for v in model.data_vars}
    arrays |= {rv.name: value_of(model.rvs_to_values[rv]) for rv in model.observed_RVs}
    return {
        name.removeprefix(f"{model.name}::"): Datum(
            values, [Axis(d, model.coords.get(d)) for d in model.named_vars_to_dims.get(name, ())]
        )
        for name, values in arrays.items()
    }


@users_graph()
def on_other_data(
    model: pm.Model, changed: Named, coords: Mapping[str, Sequence[object]]
) -> pm.Model:
    """The copy shares no container with the model, which stays as it is."""
    bare = copy(model)  # PyMC refuses to clone a model that has starting values.
    bare.rvs_to_initial_values = dict.fromkeys(model.rvs_to_initial_values)
    new = clone_model(bare)
    new.name = model.name
    for rv, start in model.rvs_to_initial_values.items():
        if start is not None and not isinstance(start, Variable):
            new.rvs_to_initial_values[new.named_vars[rv.name]] = start
    for dim, labels in coords.items():
        if dim in new.dim_lengths and hasattr(new.dim_lengths[dim], "set_value"):
            new.set_dim(dim, len(labels), labels)
    for name, values in changed.items():
        variable = new[name]
        if variable in new.data_vars:
            variable.set_value(values.astype(variable.dtype))
            continue
        # The observed variable may take its shape from the container that holds its data.
        old = new.rvs_to_values[variable]
        containers = [v for v in ancestors([old]) if v in new.data_vars]
        if len(containers) == 1 and _is_just(old, containers[0]):
            containers[0].set_value(values.astype(containers[0].dtype))
        elif not (containers and np.array_equal(value_of(old), values)):
            value = pt.constant(values.astype(old.dtype), name=old.name)
            new.rvs_to_values[variable], new.values_to_rvs[value] = value, variable
            del new.values_to_rvs[old]
    return new


def _is_just(value: Variable, container: Variable) -> bool:
    return np.array_equal(value_of(value), container.get_value())
