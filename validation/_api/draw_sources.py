"""Read draws from wherever a user has them: files, a data frame, ArviZ or a mapping."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import weights as importance
from validation._core.draw_arrays import Arrays, select
from validation._core.draws import Draws
from validation._core.expressions import evaluate, names_in, read_params
from validation._files.case_file import within
from validation._files.draws import read_draws_file, read_table

# These are taken as importance weights, unless the user names others or "none".
_WEIGHTS = "weight", "weights"
_LOG_WEIGHTS = "log_weight", "log_weights", ".log_weight"

Weights = ArrayLike | str | None


@dataclass(frozen=True)
class _Request:
    shapes: dict[str, tuple[int, ...]]
    pieces: dict[str, list[str]]
    weights: Weights
    log_weights: Weights

    @property
    def names(self) -> list[str]:
        texts = [piece for each in self.pieces.values() for piece in each]
        texts += [w for w in (self.weights, self.log_weights) if isinstance(w, str) and w != "none"]
        return list(dict.fromkeys(name for text in texts for name in names_in(text)))

    @property
    def optional(self) -> list[str]:
        unsaid = self.weights is None and self.log_weights is None
        return [name for name in _WEIGHTS + _LOG_WEIGHTS if unsaid and name not in self.names]

    def load(self, source: Any, plain_weights: tuple[str, ...] = ()) -> Draws:
        if not isinstance(source, Mapping):
            problem = "must map each parameter to an array, or be an ArviZ object, a table or files"
            raise InputError("draws", problem)
        draws, arrays = select(source, self.shapes, self.pieces), Arrays(source)
        found = [
            name
            for name in self.optional
            if name in plain_weights + _LOG_WEIGHTS and name in arrays and source[name] is not None
        ]
        given = [self.weights, self.log_weights]
        if found:
            given[found[-1] in _LOG_WEIGHTS] = found[-1]
        names = [each for each in given if isinstance(each, str)]
        plain, logs = (
            _looked_up(each, arrays) if isinstance(each, str) else each for each in given
        )
        try:
            log_weights = importance.read_weights(plain, logs, draws)
        except InputError as error:
            if not found:
                raise
            advice = 'If these are no importance weights, give weights="none" (--weights none)'
            raise InputError(found[-1], f"{error.problem}. {advice}") from None
        notes = (
            (f"The weights are those in {names[0]!r}.",)
            if names and log_weights is not None
            else ()
        )
        return Draws(draws, log_weights=log_weights, notes=notes)


def _looked_up(name: str, arrays: Arrays) -> Any:
    return None if name == "none" else evaluate(name, arrays, (), "the draws")


def load_draws(
    draws: Any,
    shapes: dict[str, tuple[int, ...]],
    params: Mapping[str, Any] | None,
    weights: Weights,
    log_weights: Weights,
) -> Draws:
    pieces = {name: [name] for name in shapes} | read_params(params, shapes)
    if not all(isinstance(piece, str) for each in pieces.values() for piece in each):
        raise InputError("params", "must give names or expressions, as text")
    request = _Request(shapes, pieces, weights, log_weights)
    paths = [draws] if isinstance(draws, str | PathLike) else draws
    if isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | PathLike):
        return _from_files([Path(path) for path in paths], request)
    if hasattr(draws, "to_csv"):  # a data frame
        text = draws.to_csv()
        return request.load(read_table(text, "draws", request.names, request.optional), _WEIGHTS)
    return request.load(getattr(draws, "posterior", draws))


def _from_files(paths: list[Path], request: _Request) -> Draws:
    each = []
    for path in paths:
        source = read_draws_file(path, request.names, request.optional)
        with within(f"{path}: "):
            each.append(request.load(source, _WEIGHTS))
    lengths = [next(iter(part.arrays.values())).shape[1] for part in each]
    if len(set(lengths)) > 1:
        short, long = paths[np.argmin(lengths)], paths[np.argmax(lengths)]
        problem = f"has {min(lengths):,} draws in a chain, and {long} has {max(lengths):,}"
        raise InputError(str(short), f"{problem}; was it cut off?")
    logs = [part.log_weights for part in each if part.log_weights is not None]
    if 0 < len(logs) < len(each):
        raise InputError("weights", "only some of the files have them")
    draws = {name: np.concatenate([part.arrays[name] for part in each]) for name in request.shapes}
    return Draws(draws, log_weights=np.concatenate(logs) if logs else None, notes=each[0].notes)
