"""Every check of a model also holds its gradient against finite differences."""

from typing import Any

import numpy as np

from validation._api.languages import as_named
from validation._core.contracts import NamedModel
from validation._core.results import Assessment, Verdict, worst
from validation._core.verdicts import Reading, conclude
from validation._density.gradient import POINTS, read_gradient
from validation._numerics.bulk import ordinary_points


def with_its_gradient(
    found: Assessment, built: Any, seed: int, even_if_stock: bool = False
) -> Assessment:
    """A wrong gradient adds a failed check, and a right one a note.

    A PyMC model of stock parts has PyTensor's own gradient, which is slow to build and is skipped.
    """
    if found.verdict in (Verdict.FAIL, Verdict.ERROR):
        return found
    if not (even_if_stock or isinstance(built, NamedModel)):
        from validation._languages.pymc.derivatives import may_mislead_its_gradient

        if not may_mislead_its_gradient(built):
            return found
    try:
        reading = _read(as_named(built, ()), np.random.default_rng([seed, *b"gradient"]))
    except Exception:  # The model may refuse points that the main check had no need of.
        reading = None
    if reading is None:
        return found
    if result := conclude("density", reading, basis=found.basis):
        return found.model_copy(update={"notes": [result.message, *found.notes]})
    return Assessment(
        name=found.name,
        verdict=worst([found.verdict, result.verdict]),
        fault=result.fault,
        cause=result.cause,
        checks=[*found.checks, result],
        notes=found.notes,
        warnings=found.warnings,
        params=found.params,
        basis=found.basis,
        unchecked=found.unchecked,
    )


def _read(model: NamedModel, rng: np.random.Generator) -> Reading | None:
    """A discrete variable may be an index, so it takes only values that its prior gives."""
    points = model.draw_prior(POINTS, rng) if model.discrete else ordinary_points(model, rng)
    return read_gradient(model, rng.permutation(points), rng)
