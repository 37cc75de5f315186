"""How a user says what a parameter is in their own terms: `p`, `sd**2` or `[a, b]`."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from analytic import InputError

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_OUTER_COMMA = re.compile(r",(?![^\[\]]*\])")
_FUNCTIONS = "exp", "log", "sqrt", "expit"


def read_params(
    params: object, parameters: Collection[str], owner: str = "the case"
) -> dict[str, list[Any]]:
    """For each parameter that is given, the pieces that make it up."""
    if not isinstance(params, Mapping | None):
        raise InputError("params", 'must be a mapping, such as {"theta": "p"}')
    for name in params or ():
        if name not in parameters:
            known = ", ".join(parameters)
            raise InputError("params", f"{owner} has no parameter {name!r}; its own are {known}")
    return {name: _pieces(given) for name, given in (params or {}).items()}


def _pieces(given: Any) -> list[Any]:
    if isinstance(given, str):
        listed = given.strip()[1:-1] if given.strip().startswith("[") else given
        given = [piece.strip() for piece in _OUTER_COMMA.split(listed)]
    pieces = list(given) if isinstance(given, list | tuple) else [given]
    if not pieces:
        raise InputError("params", "has an empty list")
    return pieces


def _parse(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None


def names_in(text: str) -> list[str]:
    """The variables in an expression. Text that is no expression is a name itself."""
    tree = _parse(re.sub(r"\[[^\]]*\]", "", text))
    if tree is None or any(isinstance(node, ast.Attribute) for node in ast.walk(tree)):
        return [text]
    return [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id not in _FUNCTIONS]


def find_name(name: str, names: Collection[str]) -> str | None:
    """A named PyMC model puts its own name before those of its variables."""
    found = [name] if name in names else [n for n in names if str(n).endswith(f"::{name}")]
    if len(found) > 1:
        raise InputError(name, f"could be {' or '.join(found)}; give the whole name")
    return next(iter(found), None)


def evaluate(
    text: str,
    variables: Mapping[str, Any],
    functions: Sequence[Callable[[Any], Any]],
    among: str,
    drawn: bool = False,
) -> Any:
    """Arithmetic and indexing, with `functions` for exp, log, sqrt and expit. It runs no code.

    In arrays that were `drawn`, an index skips the axes of the chains and the draws.
    """

    def value(node: ast.expr | None, source: str = "") -> Any:
        source = source or ast.unparse(node)  # type: ignore[arg-type]
        if (name := find_name(source, variables)) is not None:
            return variables[name]
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
                return functions[_FUNCTIONS.index(function)](value(argument))
            # A table's own columns say how it counts, so no other index may stand in for them.
            case ast.Subscript(whole, index) if not _has_columns(ast.unparse(whole), variables):
                array = value(whole)
                skipped = max(1, min(2, array.ndim - 1)) if drawn else 0
                return array[(slice(None),) * skipped + _index(index)]
        listed = [*map(str, variables)]
        listed[30:] = ["…"] if listed[30:] else []
        raise InputError(source, f"is not among {among} ({', '.join(listed)})")

    try:
        return value(_parse(text), text.strip() or repr(text))
    except InputError:
        raise
    except (IndexError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(text, f"cannot be worked out: {error}") from None


def _has_columns(name: str, variables: Collection[str]) -> bool:
    return any(str(other).startswith(f"{name}[") for other in variables)


def _index(node: ast.expr) -> tuple[Any, ...]:
    if isinstance(node, ast.Tuple):
        return tuple(part for each in node.elts for part in _index(each))
    if isinstance(node, ast.Slice):
        ends = node.lower, node.upper, node.step
        return (slice(*(end and ast.literal_eval(end) for end in ends)),)
    return (ast.literal_eval(node),)
