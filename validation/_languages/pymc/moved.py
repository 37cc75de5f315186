"""What PyMC keeps private, and PyTensor in another place from one version to the next."""

from importlib.metadata import version
from typing import Any

from pymc.distributions.transforms import _default_transform
from pytensor.graph import Variable

if tuple(map(int, version("pytensor").split(".")[:2])) >= (3, 1):
    from pytensor.compile.rewriting import inline_ofg_node
else:
    from pytensor.tensor.rewriting.ofg import inline_ofg_node

__all__ = ["inline_ofg_node", "usual_transform"]


def usual_transform(rv: Variable) -> Any:
    return _default_transform(rv.owner.op, rv)
