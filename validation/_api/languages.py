"""Models in other languages than PyMC, and any model as a `NamedModel`."""

import os
from collections.abc import Callable, Collection, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from analytic import InputError
from validation._core.contracts import Generative, NamedModel
from validation._core.errors import UserCodeError
from validation._files.model_data import read_json
from validation._files.text import read_text
from validation._languages.function import FunctionModel
from validation._languages.generative import WithoutData

_MOST_PROGRAM_BYTES = 1_000_000


def from_numpyro(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> NamedModel:
    """A NumPyro model, with the arguments that `MCMC.run` would pass to it."""
    if find_spec("numpyro") is None:
        advice = 'pip install numpyro, or in a clone of this project, pip install ".[numpyro]"'
        raise InputError("model", f"NumPyro is not installed. Run {advice}")
    from validation._languages.numpyro.model import NumPyroModel

    try:
        return NumPyroModel(function, args, kwargs)
    except UserCodeError as error:
        name = getattr(function, "__name__", "model")
        raise InputError(name, f"raised {error}") from None


def from_stan(path: str | os.PathLike[str], data: Any = None) -> NamedModel:
    """A Stan program, with a mapping or a JSON file for its data block.

    The first call for each program compiles it, which takes about half a minute.
    """
    from validation._languages.stan.model import StanModel

    if not isinstance(path, str | os.PathLike) or "{" in str(path):
        raise InputError("path", "must be the name of a .stan file, not the program's text")
    text = read_text(Path(path), _MOST_PROGRAM_BYTES)
    if isinstance(data, str | os.PathLike):
        data = read_json(Path(data))
    return StanModel(Path(path), text, {} if data is None else data)


def from_function(log_density: Callable[..., Any], /, **parameters: Any) -> NamedModel:
    """A function that takes one point by name, and returns its log density, with no Jacobian.

    Each parameter is "real", "positive", "unit" or a pair (low, high). With a shape, as in
    ("real", 5), it may also be "simplex", "ordered", "positive_ordered" or "covariance".
    """
    if not callable(log_density):
        raise InputError("log_density", f"must be a function; got {type(log_density).__name__}")
    return FunctionModel(log_density, parameters)


def is_stan_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".stan"


def ways_in(model: Any, params: Any, may_stand_in: bool) -> Iterator[tuple[NamedModel, Any]]:
    """The model, with `params` as text. A quicker stand-in for it may come first."""
    if isinstance(model, NamedModel):
        return iter([(model, params)])
    from validation._languages.pymc import named

    return named.ways_in(model, params, may_stand_in)


def as_named(model: Any, wanted: Collection[str]) -> NamedModel:
    """Of a PyMC model's predictions and imputed values, only those that are `wanted` stay."""
    if isinstance(model, NamedModel):
        return model
    from validation._languages.pymc.named import NamedPyMC

    return NamedPyMC(model, wanted)


def as_generative(model: Any) -> Generative:
    if isinstance(model, NamedModel):
        return model.generative() or WithoutData(model)
    from validation._languages.pymc.generative import generative_of

    return generative_of(model)
