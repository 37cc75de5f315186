"""What PyTensor keeps in another place from one version to the next."""

from importlib.metadata import version

if tuple(map(int, version("pytensor").split(".")[:2])) >= (3, 1):
    from pytensor.compile.rewriting import inline_ofg_node
else:
    from pytensor.tensor.rewriting.ofg import inline_ofg_node

__all__ = ["inline_ofg_node"]
