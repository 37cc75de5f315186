"""Whether the author of a PyMC model had a hand in its gradient."""

import pymc as pm
import pytensor.scalar as ps
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Op
from pytensor.graph.traversal import toposort


def may_mislead_its_gradient(model: pm.Model) -> bool:
    """It may with an operation or a density of its own, or with a branch, which can give NaN."""
    transforms = [each for each in model.rvs_to_transforms.values() if each is not None]
    if not all(map(is_stock, transforms)):
        return True
    return any(_may_mislead(node.op) for node in toposort([*model.basic_RVs, *model.potentials]))


def _may_mislead(op: Op) -> bool:
    core = getattr(op, "core_op", getattr(op, "scalar_op", op))
    kind = type(core)
    if not is_stock(core) or kind is OpFromGraph or isinstance(core, ps.Switch):
        return True
    # The first holds the operations that stop, clip or scale a gradient.
    if (
        kind.__module__ == "pytensor.gradient"
        or "Custom" in kind.__name__
        or "JAX" in kind.__name__
    ):
        return True
    inner = core.inner_outputs if kind.__name__ == "Scan" else []
    return any(_may_mislead(node.op) for node in toposort(inner))


def is_stock(part: object) -> bool:
    return type(part).__module__.startswith(("pymc.", "pytensor."))
