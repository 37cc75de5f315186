"""The matches that need no guess: those that the user states, and those of equal names."""

from collections.abc import Mapping
from math import prod

import numpy as np

from analytic import InputError
from validation._core.arrays import Shape
from validation._core.contracts import NamedModel
from validation._core.expressions import find_name, read_params
from validation._match.by_labels import by_their_labels
from validation._match.quantities import Quantity
from validation._numerics.points import with_valid_integers


def stated_matches(
    model: NamedModel, reference: NamedModel, params: object, role: str
) -> dict[str, Quantity]:
    """The model's quantity for each of the reference's names that it has, or that `params` gives.

    A name that `params` maps to None is left out.
    """
    wanted = reference.variables
    skipped = [n for n, v in params.items() if v is None] if isinstance(params, Mapping) else []
    if isinstance(params, Mapping):
        params = {name: given for name, given in params.items() if name not in skipped}
    found = {
        name: _as_given(model, name, pieces, wanted[name])
        for name, pieces in read_params(params, wanted, role).items()
    }
    taken, variables = {quantity.pieces for quantity in found.values()}, model.variables
    # Python has no variable called lambda, so a port has lambda_.
    spelled = {own.rstrip("_"): own for own in variables if own not in wanted}
    for name, shape in wanted.items():
        if name in found or name in skipped:
            continue
        own = name if name in variables else spelled.get(name.rstrip("_"))
        own = own or (find_name(name, spelled.values()) if name in reference.shapes else None)
        if (
            own
            and (own,) not in taken
            and sides(variables[own]) in (sides(shape), sides(shape)[::-1])
        ):
            found[name] = laid_out(model, (own,), shape)
    return {name: by_their_labels(model, own, reference, name) for name, own in found.items()}


def _as_given(model: NamedModel, name: str, pieces: list[object], shape: Shape) -> Quantity:
    if not all(isinstance(piece, str) for piece in pieces):
        raise InputError("params", f"{name} must be a name or an expression, as text")
    quantity = laid_out(model, tuple(map(str, pieces)), shape)
    x = with_valid_integers(model, np.zeros((1, model.size)), np.random.default_rng(0))
    # With every variable at hand, an unknown name is told what there is.
    is_plain = all(piece in model.variables for piece in quantity.pieces)
    size = quantity.of(model.values(x, quantity.pieces if is_plain else model.variables)).shape[1]
    if not quantity.needs(model):
        raise InputError("params", f"{quantity} is not made of the model's variables")
    if size != prod(shape):
        problem = f"has {size:,} entries, and should have {prod(shape):,}"
        raise InputError(name, f"the model's {quantity} {problem}")
    return quantity


def sides(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def laid_out(model: NamedModel, pieces: tuple[str, ...], shape: Shape) -> Quantity:
    own = sides(model.variables.get(pieces[0], shape))
    if len(pieces) == 1 and own != sides(shape) and own[::-1] == sides(shape):
        return Quantity(pieces, np.arange(prod(own)).reshape(own).T.ravel())
    return Quantity(pieces)
