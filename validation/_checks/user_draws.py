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
from validation._files.draws import read_draws_file
from validation._results import Result, Verdict

# In a file, these are taken as importance weights, unless the user names others or "none".
_WEIGHTS = "weight", "weights"
_LOG_WEIGHTS = "log_weight", "log_weights", ".log_weight"

Weights = ArrayLike | str | None


@dataclass(frozen=True)
class _Loaded:
    draws: Named
    log_weights: Array | None
    weighted_by: str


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
    paths = [draws] if isinstance(draws, str | PathLike) else draws
    if isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | PathLike):
        loaded = _from_files([Path(path) for path in paths], shapes, pieces, weights, log_weights)
    else:
        loaded = _load(getattr(draws, "posterior", draws), shapes, pieces, weights, log_weights)

    # A stream of its own, in case the user's draws came from the same seed.
    rng = np.random.default_rng([seed, *b"exact side"])
    arrays, precision = hygiene.as_drawn(loaded.draws, case.posterior)
    check = PosteriorCheck(case.posterior, tolerance, precision)
    if loaded.log_weights is None:
        return decide("posterior", lambda _, level: check.read(arrays, level, rng), false_alarm)

    counted = {name: v[loaded.log_weights > -np.inf][None] for name, v in arrays.items()}
    impossible = hygiene.find_impossible(counted, case.posterior)
    kept = importance.stacked(importance.unweighted(arrays, loaded.log_weights, rng), rng)
    result = decide(
        "posterior", lambda _, level: impossible or check.read(kept, level, rng), false_alarm
    )
    chains, length = next(iter(kept.values())).shape[:2]
    note = f"Thinning by {loaded.weighted_by} left {chains * length:,} of the draws."
    if result.verdict is Verdict.INCONCLUSIVE:
        note += " If they are independent but sorted, as in nested sampling, shuffle them."
    return result.model_copy(update={"message": f"{result.message} {note}"})


def _load(
    source: Any,
    shapes: dict[str, tuple[int, ...]],
    pieces: dict[str, list[str]],
    weights: Weights,
    log_weights: Weights,
) -> _Loaded:
    if not isinstance(source, Mapping):
        problem = "must map each parameter to an array, or be an ArviZ object, or paths of files"
        raise InputError("draws", problem)
    draws = hygiene.select(source, shapes, pieces)
    named = [w for w in (weights, log_weights) if isinstance(w, str)]
    given = (
        (None if w == "none" else evaluate(w, hygiene.Arrays(source), (), "the draws"))
        if isinstance(w, str)
        else w
        for w in (weights, log_weights)
    )
    logs = importance.read_weights(next(given), next(given), draws)
    return _Loaded(draws, logs, f"the weights in {named[0]!r}" if named else "weight")


def _from_files(
    paths: list[Path],
    shapes: dict[str, tuple[int, ...]],
    pieces: dict[str, list[str]],
    weights: Weights,
    log_weights: Weights,
) -> _Loaded:
    texts = [piece for each in pieces.values() for piece in each]
    texts += [w for w in (weights, log_weights) if isinstance(w, str) and w != "none"]
    names = list(dict.fromkeys(name for text in texts for name in names_in(text)))
    unsaid = weights is None and log_weights is None
    optional = [name for name in _WEIGHTS + _LOG_WEIGHTS if unsaid and name not in names]
    each = []
    for path in paths:
        source = read_draws_file(path, names, optional)
        found = [name for name in optional if np.ndim(source.get(name, 0)) in (1, 2)]
        with within(f"{path}: "):
            if found:
                given = (None, found[-1]) if found[-1] in _LOG_WEIGHTS else (found[-1], None)
            each.append(
                _load(source, shapes, pieces, *(given if found else (weights, log_weights)))
            )
    lengths = [next(iter(part.draws.values())).shape[1] for part in each]
    if len(set(lengths)) > 1:
        short, long = paths[np.argmin(lengths)], paths[np.argmax(lengths)]
        problem = f"has {min(lengths):,} draws in a chain, and {long} has {max(lengths):,}"
        raise InputError(str(short), f"{problem}; was it cut off?")
    logs = [part.log_weights for part in each if part.log_weights is not None]
    if 0 < len(logs) < len(each):
        raise InputError("weights", "only some of the files have them")
    draws = {name: np.concatenate([part.draws[name] for part in each]) for name in shapes}
    return _Loaded(draws, np.concatenate(logs) if logs else None, each[0].weighted_by)
