"""`check_draws`: the posterior check, on draws that were made anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation import _exact
from validation._case import Case, require_case
from validation._checks import draws as hygiene
from validation._checks import weights as importance
from validation._checks.posterior import TOLERANCE, PosteriorCheck
from validation._checks.verdicts import FALSE_ALARM, decide, require_seed
from validation._exact import Array, Named
from validation._expressions import evaluate, names_in, read_params
from validation._files.case_file import within
from validation._files.draws import read_draws_file, read_table
from validation._results import Result, Verdict

# These are taken as importance weights, unless the user names others or "none".
_WEIGHTS = "weight", "weights"
_LOG_WEIGHTS = "log_weight", "log_weights", ".log_weight"

Weights = ArrayLike | str | None


@dataclass(frozen=True)
class _Loaded:
    draws: Named
    log_weights: Array | None
    weighted_by: str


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

    def load(self, source: Any, plain_weights: tuple[str, ...] = ()) -> _Loaded:
        if not isinstance(source, Mapping):
            problem = "must map each parameter to an array, or be an ArviZ object, a table or files"
            raise InputError("draws", problem)
        draws, arrays = hygiene.select(source, self.shapes, self.pieces), hygiene.Arrays(source)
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
        return _Loaded(draws, log_weights, f"the weights in {names[0]!r}" if names else "weight")


def _looked_up(name: str, arrays: hygiene.Arrays) -> Any:
    return None if name == "none" else evaluate(name, arrays, (), "the draws")


def check_draws(
    draws: Any,
    case: Case,
    *,
    params: Mapping[str, Any] | None = None,
    weights: Weights = None,
    log_weights: Weights = None,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
    seed: int = 0,
) -> Result:
    """Judge an ArviZ object, a mapping from names to chains × draws × shape, or files of draws.

    Correct draws `fail` at a rate of at most `false_alarm`. They `pass` only if they would have
    shown a shift of `tolerance` posterior sds. `params` is as in `check_model`. Importance weights
    are an array, or the name of one among the draws. `seed` is for the exact side's draws.
    """
    require_case(case)
    require_seed(seed)
    _exact.positive("tolerance", tolerance)
    shapes = {name: p.shape for name, p in _exact.parameters(case.posterior).items()}
    pieces = {name: [name] for name in shapes} | read_params(params, shapes)
    if not all(isinstance(piece, str) for each in pieces.values() for piece in each):
        raise InputError("params", "must give names or expressions, as text")
    request = _Request(shapes, pieces, weights, log_weights)
    paths = [draws] if isinstance(draws, str | PathLike) else draws
    if isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | PathLike):
        loaded = _from_files([Path(path) for path in paths], request)
    elif hasattr(draws, "to_csv"):  # a data frame
        text = draws.to_csv()
        loaded = request.load(read_table(text, "draws", request.names, request.optional), _WEIGHTS)
    else:
        loaded = request.load(getattr(draws, "posterior", draws))

    # A stream of its own, in case the user's draws came from the same seed.
    rng = np.random.default_rng([seed, *b"exact side"])
    arrays, precision = hygiene.as_drawn(loaded.draws, case.posterior)
    check = PosteriorCheck(case.posterior, tolerance, precision)
    if loaded.log_weights is None:
        return decide("posterior", lambda _, level: check.read(arrays, level, rng), false_alarm)

    counted = {name: v[loaded.log_weights > -np.inf][None] for name, v in arrays.items()}
    impossible = hygiene.find_impossible(counted, case.posterior)
    kept = importance.stacked(importance.unweighted(arrays, loaded.log_weights, seed), seed)
    result = decide(
        "posterior", lambda _, level: impossible or check.read(kept, level, rng), false_alarm
    )
    chains, length = next(iter(kept.values())).shape[:2]
    note = f"Thinning by {loaded.weighted_by} left {chains * length:,} of the draws."
    if result.verdict is Verdict.INCONCLUSIVE:
        note += " If they are independent but sorted, as in nested sampling, shuffle them."
    return result.model_copy(update={"message": f"{result.message} {note}"})


def _from_files(paths: list[Path], request: _Request) -> _Loaded:
    each = []
    for path in paths:
        source = read_draws_file(path, request.names, request.optional)
        with within(f"{path}: "):
            each.append(request.load(source, _WEIGHTS))
    lengths = [next(iter(part.draws.values())).shape[1] for part in each]
    if len(set(lengths)) > 1:
        short, long = paths[np.argmin(lengths)], paths[np.argmax(lengths)]
        problem = f"has {min(lengths):,} draws in a chain, and {long} has {max(lengths):,}"
        raise InputError(str(short), f"{problem}; was it cut off?")
    logs = [part.log_weights for part in each if part.log_weights is not None]
    if 0 < len(logs) < len(each):
        raise InputError("weights", "only some of the files have them")
    draws = {name: np.concatenate([part.draws[name] for part in each]) for name in request.shapes}
    return _Loaded(draws, np.concatenate(logs) if logs else None, each[0].weighted_by)
