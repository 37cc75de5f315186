"""A family's twin as plain PyMC, which runs when it is pasted.

It is made from the twin's own source, less what serves mixtures and `pm.Data`, so the two cannot
drift apart. The source is read from the files, because importing it would import PyMC.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from validation._core.arrays import Array
from validation._references.entry import Entry
from validation._references.numbers import plain_numbers

_REWRITES = {
    # An array whose methods or axes are used must be NumPy's.
    r'(?:reals|counts)\("\w+", rows\((\w+), like=\w+\)\)': r"np.atleast_2d(\1)",
    r'(?<=times = )reals\("y", y\)': "np.asarray(y)",
    r'(?<=power = )reals\("y", y\), reals\("k", k\)': "np.asarray(y), np.asarray(k)",
    r'reals\("(\w+)", \1\)(?=\[)': r"np.asarray(\1)",
    r'(?:reals|counts)\("(\w+)", \1\)': r"\1",
    r"prior, (\w+) = PriorBuilder\(\*\*mixture\), ": r"\1 = ",
    r'(?:prior|PriorBuilder\(\*\*mixture\))\(("\w+"), ([\w.]+), ([\w.]+), (.*)\)$': (
        r"\2(\1, \4, default_transform=\3)"
    ),
    r'(?:prior|PriorBuilder\(\*\*mixture\))\(("\w+"), ([\w.]+), ': r"\2(\1, ",
    r"^.*(?:PriorBuilder|# .*mixture).*\n": "",
}
_IMPORTS = {
    "Any": "from typing import Any\n",
    "np": "import numpy as np",
    "pm": "import pymc as pm",
    "pt": "import pytensor.tensor as pt",
    "check_parameters": "from pymc.distributions.dist_math import check_parameters",
    "Transform": "from pymc.logprob.transforms import Transform",
    "TensorVariable": "from pytensor.tensor import TensorVariable",
    "RandomVariable": "from pytensor.tensor.random.op import RandomVariable",
}
_WIDTH = 100


def plain_twin(entry: Entry) -> str:
    """A script: the twin as a function, anything that it needs, and `model` for an example."""
    function = _without_mixtures(_definitions()[entry.twin_name])
    parts = [*_needed_by(function), function, _example(entry)]
    used = _names("\n".join(parts))
    imports = "\n".join(line for name, line in _IMPORTS.items() if name in used)
    return "\n\n\n".join([imports, *parts])


@cache
def _definitions() -> dict[str, str]:
    folder = Path(getattr(find_spec("pp_models"), "origin", "")).parent
    sources = (file.read_text("utf-8") for file in sorted(folder.glob("*.py")))
    return {
        node.name: str(ast.get_source_segment(source, node))
        for source in sources
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }


def _without_mixtures(source: str) -> str:
    function, lines = ast.parse(source).body[0], source.splitlines()
    assert isinstance(function, ast.FunctionDef)
    dropped = set(range(1, function.body[0].lineno))
    for node in ast.walk(function):
        if isinstance(node, ast.If) and "mixture" in ast.unparse(node.test):
            dropped.update(range(node.lineno, (node.end_lineno or 0) + 1))
    body = "\n".join(line for number, line in enumerate(lines, 1) if number not in dropped)
    for pattern, replacement in _REWRITES.items():
        body = re.sub(pattern, replacement, body, flags=re.MULTILINE)
    function.args.kwarg = None
    for argument in [*function.args.args, *function.args.kwonlyargs]:
        argument.annotation = None
    return f"def {function.name}({ast.unparse(function.args)}):\n{body}"


def _names(source: str) -> list[str]:
    """The names that it reads and does not set."""
    every = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name | ast.arg)]
    own = {n.arg if isinstance(n, ast.arg) else n.id for n in every if not _is_read(n)}
    return [node.id for node in every if isinstance(node, ast.Name) and node.id not in own]


def _is_read(node: ast.Name | ast.arg) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _needed_by(source: str) -> list[str]:
    """Our own definitions that it uses, each after those that it uses in turn."""

    def walk(text: str) -> Iterator[str]:
        for name in _names(text):
            if (definition := _definitions().get(name, text)) != text:
                yield from walk(definition)
                yield definition

    return list(dict.fromkeys(walk(source)))


def _example(entry: Entry) -> str:
    case = entry.case()
    arguments = [_argument(key, values) for key, values in plain_numbers(case).items()]
    call = f"model = {entry.twin_name}({', '.join(arguments)})"
    spread = "".join(f"    {argument},\n" for argument in arguments)
    return call if len(call) <= _WIDTH else f"model = {entry.twin_name}(\n{spread})"


def _argument(key: str, values: Array) -> str:
    if len(f"    {key}={_literal(values)},") <= _WIDTH:
        return f"{key}={_literal(values)}"
    rows = "".join(f"        {_literal(row)},\n" for row in values)
    return f"{key}=[\n{rows}    ]"


def _literal(values: Array) -> str:
    return re.sub(r"\.0\b", "", repr(values.tolist()))
