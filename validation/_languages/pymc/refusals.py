"""The PyMC models that no check can take."""

import pymc as pm
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.type import RandomGeneratorType

from analytic import InputError


def require_checkable(model: pm.Model) -> None:
    for name, variable in model.named_vars.items():
        if variable not in model.data_vars and not isinstance(variable, TensorVariable):
            raise InputError("model", f"{name} is from pymc.dims, which cannot be checked")
    for rv in model.observed_RVs:
        behind = ancestors([model.rvs_to_values[rv]])
        if any(isinstance(variable.type, RandomGeneratorType) for variable in behind):
            raise InputError(
                "model", f"{rv.name} observes a random minibatch; give it all the data"
            )
