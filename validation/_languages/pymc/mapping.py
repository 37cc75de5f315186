"""Find the case's parameters among a model's variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable

from analytic import InputError
from validation._core import inputs
from validation._core.arrays import Array, Shape
from validation._core.expressions import evaluate, find_name, read_params
from validation._core.readings import FROM_THE_REAL_LINE, IN_THE_SAME_SUPPORT, rivals
from validation._core.support import COVARIANCE, POSITIVE, REAL, SIMPLEX, UNIT, Support
from validation._languages.pymc.blocks import Block, is_allowed, shape_of
from validation._languages.pymc.summed import SummedOut
from validation._references.cases import Cases
from validation._references.structured import Structured

_FUNCTIONS = pt.exp, pt.log, pt.sqrt, pt.sigmoid
IF_NO_CASE_FITS = (
    "If the model has up to three more unknowns, give the case a hyperprior for them; or fix them "
    "with given (--given), to check one block. If it has at most three dimensions in all, it can "
    "stand for the case in check_draws, check_evidence and check_sampler."
)


class _Piece(NamedTuple):
    name: str
    variable: Variable


@dataclass(frozen=True)
class Correspondence:
    """One way to take a model's variables as the case's parameters."""

    words: dict[str, str]
    inferred: list[str]  # The user neither named nor mapped these parameters.
    by_name: list[str]  # These were matched by their names alone.
    block: Block
    reference: Cases | Structured  # A model may hold a structured case in one of several forms.
    has_the_likelihood: bool | None = None  # None means that it has not been tried.
    to_sample: tuple[Block, Structured] | None = None  # Samplers get these instead.


def read_model(
    model: pm.Model, groups: Cases, params: object, given: object
) -> Iterator[Correspondence]:
    """The plainest comes first. There are more only if the mapping had to be inferred."""
    variables = {v.name: v for v in [*model.free_RVs, *model.deterministics]}
    fixed = read_given(model, given, variables)
    whole = Block(model, {}, fixed)
    open_ones = {name: v for name, v in variables.items() if whole.free_behind(v)}
    pieces = read_params(params, groups.parameters)
    mapped = set(pieces)
    for name in groups.parameters:
        if name not in pieces and (own := find_name(name, open_ones)):
            pieces[name] = [own]
    inferred = [name for name in groups.parameters if name not in pieces]
    taken = [piece for each in pieces.values() for piece in each if isinstance(piece, str)]
    spare = {name: v for name, v in open_ones.items() if name not in taken}
    # A prediction or an imputed value is no candidate, unless there is no other.
    spare = {
        n: v for n, v in spare.items() if whole.free_behind(v).isdisjoint(whole.unused)
    } or spare
    for more in _infer(Block(model, spare, fixed), groups, inferred) if inferred else [{}]:
        chosen = {name: pieces.get(name) or [more[name]] for name in groups.parameters}
        whole_ones = {name: joined(each, variables) for name, each in chosen.items()}
        words = {name: in_words(each) for name, each in chosen.items()}
        outputs = {n: _shaped(n, words[n], variable, groups) for n, variable in whole_ones.items()}
        block = Block(model, outputs, fixed)
        require_open(block, words)
        yield Correspondence(words, inferred, [n for n in pieces if n not in mapped], block, groups)


def read_given(
    model: pm.Model, given: object, variables: Mapping[str, Variable]
) -> dict[Variable, Array]:
    if not isinstance(given, Mapping | None):
        raise InputError("given", 'must be a mapping, such as {"tau": 1.0}')
    fixed = {}
    for name, value in (given or {}).items():
        if (own := find_name(str(name), variables)) is None:
            raise InputError("given", f"the model has no {name!r}; it has {', '.join(variables)}")
        variable, field = variables[own], f"given.{name}"
        values, shape = inputs.numbers(field, value), shape_of(variable)
        if not np.isfinite(values).all() or ("int" in variable.dtype and (values % 1).any()):
            raise InputError(
                field, "must be whole numbers" if "int" in variable.dtype else "must be finite"
            )
        if values.shape not in ((), shape):
            raise InputError(field, f"has shape {values.shape}, but the model's has {shape}")
        fixed[variable] = np.broadcast_to(values, shape)
        if not is_allowed(model, variable, fixed[variable]):
            raise InputError(field, "lies outside the variable's support")
    return fixed


def joined(pieces: list[Any], variables: Mapping[str, Variable]) -> Variable:
    found = [
        evaluate(piece, variables, _FUNCTIONS, "the model's variables")
        if isinstance(piece, str)
        else piece.variable
        if isinstance(piece, _Piece)
        else piece
        for piece in pieces
    ]
    if not all(isinstance(each, Variable) for each in found):
        raise InputError("params", f"{in_words(pieces)} is not made of the model's variables")
    return pt.concatenate([each.ravel() for each in found]) if found[1:] else found[0]


def in_words(pieces: list[Any]) -> str:
    texts = [str(getattr(piece, "name", piece) or "an expression") for piece in pieces]
    return f"[{', '.join(texts)}]" if texts[1:] else texts[0]


def _wanted(groups: Cases, name: str) -> Shape:
    return len(groups.cases), *groups.posteriors[0].parameters[name].shape


def fits(shape: Shape, wanted: Shape) -> bool:
    """Groups may lie along several axes, but a parameter's own axes come last."""
    own, last = ([side for side in each if side != 1] for each in (wanted[1:], shape))
    return prod(shape) == prod(wanted) and last[len(last) - len(own) :] == own


def _shaped(name: str, words: str, variable: Variable, groups: Cases) -> Variable:
    shape, wanted = shape_of(variable), _wanted(groups, name)
    if not fits(shape, wanted):
        problem = f"the model's {words} has shape {shape}, but the case's has {_shown(wanted)}"
        raise InputError(name, problem + about_groups(groups, [shape]))
    return variable


def _shown(shape: Shape) -> Shape:
    return shape[1:] if shape[0] == 1 else shape


def about_groups(groups: Cases, shapes: list[Shape]) -> str:
    count = len(groups.cases[0].data["y"])
    if len(groups.cases) > 1 or count < 2 or all(shape[:1] != (count,) for shape in shapes):
        return ""
    return ". If each observation is meant to have its own, pass groups=True (--groups)"


def require_open(block: Block, words: dict[str, str]) -> None:
    for name, output in block.outputs.items():
        if not block.free_behind(output):
            raise InputError(name, f"the model's {words[name]} depends on no free variable")
    for variable in block.given:
        if variable not in block.model.free_RVs and (
            moving := block.free_behind(*variable.owner.inputs) & set(block.terms)
        ):
            names = ", ".join(sorted(rv.name for rv in moving))
            raise InputError(f"given.{variable.name}", f"depends on {names}; give that instead")


def _infer(spare: Block, groups: Cases, wanted: list[str]) -> list[dict[str, _Piece]]:
    """Go by shape and support alone. Trying each variable in turn could pass by a wrong one."""
    shapes = {name: shape_of(variable) for name, variable in spare.outputs.items()}
    fitting = {
        name: variable
        for name, variable in spare.outputs.items()
        if "int" not in variable.dtype
        and any(fits(shapes[name], _wanted(groups, n)) for n in wanted)
    }
    seen = SummedOut(Block(spare.model, fitting, spare.given)).allowed_outputs() if fitting else {}
    options: list[list[_Piece]] = []
    for name in wanted:
        shape, support = _wanted(groups, name), groups.parameters[name].support
        supports = {
            own: _support(values.reshape(-1, *shape[1:]))
            for own, values in seen.items()
            if fits(shapes[own], shape)
        }
        kinds = [(support, ["{}", *IN_THE_SAME_SUPPORT.get(name, [])])]
        kinds += [(REAL, FROM_THE_REAL_LINE.get(support, []))]
        found = (([own for own, s in supports.items() if s == kind], f) for kind, f in kinds if f)
        names, forms = next(((n, f) for n, f in found if n), (list(supports), ["{}"]))
        if len(names) != 1:
            free = [shape_of(rv) for rv in spare.model.free_RVs]
            raise InputError(name, _no_single_choice(name, names, shapes, free, groups))
        options.append([_in_form(form, names[0], fitting[names[0]]) for form in forms])
    if len({each[0].name for each in options}) < len(options):
        raise InputError("params", f"say which variables are {' and '.join(wanted)}")
    return [dict(zip(wanted, each, strict=True)) for each in product(*options)]


def _in_form(form: str, name: str, variable: Variable) -> _Piece:
    if form.startswith("inverse"):
        return _Piece(form.format(name), pt.linalg.inv(variable))
    return _Piece(form.format(name), evaluate(form.format("x"), {"x": variable}, _FUNCTIONS, ""))


def _support(values: Array) -> Support:
    if values.ndim == 3 and np.allclose(values, values.swapaxes(1, 2)):
        return COVARIANCE
    if (values < 0).any():
        return REAL
    if values.ndim == 2 and np.allclose(values.sum(1), 1):
        return SIMPLEX
    return UNIT if (values <= 1).all() else POSITIVE


def _no_single_choice(
    name: str, names: list[str], shapes: dict[str, Shape], free: list[Shape], groups: Cases
) -> str:
    if names:
        forms = " or ".join(form.format(names[0]) for form in rivals(name, REAL))
        advice = "Say what it is, with params (--param)"
        advice += f", which also takes an expression such as {forms}" if forms else ""
        return f"could be the model's {' or '.join(names)}. {advice}"
    has = ", ".join(f"{own} {shape}" for own, shape in shapes.items()) or "none that is free"
    problem = f"no variable has its shape, {_shown(_wanted(groups, name))}; the model has {has}"
    advice = ". params (--param) takes a name, an expression or a list of them"
    return f"{problem}{advice}{about_groups(groups, free)}. {IF_NO_CASE_FITS}"
