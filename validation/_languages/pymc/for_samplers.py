"""A part of a user's model as PyMC's own samplers take it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod

import numpy as np

from validation._core.arrays import Array, Named, unflatten
from validation._core.contracts import AsSampled, Model
from validation._core.errors import users_code
from validation._languages.pymc import forward
from validation._languages.pymc.blocks import Block, draws_as_it_is_written, shape_of
from validation._languages.pymc.cut import Cut
from validation._languages.pymc.gaps import is_part_of_a_row
from validation._languages.pymc.model import PyMCModel

_MOST_STRATA = 16


def as_sampled(
    cut: Cut, names: Collection[str], initvals: bool, discrete: Mapping[str, range | None]
) -> AsSampled:
    old, outputs = cut.model, {name: cut.kept[name] for name in names}
    block = Block(old, outputs, cut.given, initvals=initvals)
    model = block.as_written
    each = [discrete[cut.short(n)] for n in model.discrete for _ in range(prod(model.layout[n]))]
    choices = [own or range(0) for own in each]
    observed = [rv for rv in old.observed_RVs if rv in block.terms]
    behind = block.free_behind(*observed[0].owner.inputs) if len(observed) == 1 else set()
    shared = behind - block.free_behind(*outputs.values())
    return AsSampled(
        model,
        block.names,
        is_discrete=bool(model.discrete),
        draws_as_written=not old.potentials
        and all(draws_as_it_is_written(old, rv) for rv in old.free_RVs),
        shared_by_the_data=0 if any(map(shape_of, shared)) else len(shared),
        why_not_smc=_why_not_smc(model, choices),
        strata=partial(_strata, block, choices),
        log_predictive=partial(_log_predictive, model),
        predict=model.predict,
    )


def _why_not_smc(model: PyMCModel, choices: list[range]) -> str:
    if not 0 < prod(map(len, choices)) <= _MOST_STRATA:
        return f"it cannot move {' and '.join(model.discrete)}; sum them out"
    if rows := [rv.name for rv in model.model.free_RVs if is_part_of_a_row(rv)]:
        return f"it draws {' and '.join(rows)} from a density that PyMC counts as likelihood"
    return ""


def _strata(block: Block, choices: list[range]) -> list[Model]:
    """The block with its indicators observed, at each of their values."""
    shapes = {name: block.as_written.layout[name] for name in block.as_written.discrete}
    each = (unflatten(np.array(row), shapes) for row in product(*choices))
    observed = ({block.model[name]: v for name, v in own.items()} for own in each)
    return [replace(block, observed=fixed, initvals=False).as_written for fixed in observed]


@users_code()
def _log_predictive(model: PyMCModel, draws: Named, y: Array) -> Array:
    return forward.prediction_density(model.model)(*(draws[name] for name in model.names), y)[0]
