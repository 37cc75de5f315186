"""What a user's sampler returns, and how its runs are gathered."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import inputs
from validation._core import weights as importance
from validation._core.arrays import Named
from validation._core.draw_arrays import select
from validation._core.draws import Draws
from validation._core.errors import users_code
from validation._samplers import Effort
from validation._samplers.target import Target, evaluations
from validation._samplers.traces import smc_log_evidences

if TYPE_CHECKING:
    from validation._languages.pymc.model import PyMCModel

_FEWEST_RUNS = 4


@dataclass(frozen=True)
class SamplerRun:
    """What a sampler returns if it has an evidence or importance weights, beside its draws."""

    draws: Any
    log_evidence: ArrayLike | None = None  # Give one number, or one for each independent chain.
    _: KW_ONLY
    weights: ArrayLike | None = None
    log_weights: ArrayLike | None = None


def sample_with(
    function: Callable[[Target, int], Any],
    model: "PyMCModel",
    effort: Effort,
    rng: np.random.Generator,
) -> Draws:
    """Call it with fresh seeds until there are enough independent chains and evidences."""
    target = Target(model, effort.draws // 2)
    shapes = {name: v.shape for name, v in target.constrain(np.zeros(target.size)).items()}
    thinning = int(rng.integers(2**31))
    chains: list[Named] = []
    evidences: list[float] = []
    for runs in range(1, 2 * effort.chains + 1):
        with users_code():
            returned = function(target, int(rng.integers(2**31)))
        run = _as_run(returned)
        chains += (own := _chains(run, shapes, thinning))
        evidences += _evidences(run, len(own))
        total = sum(len(next(iter(chain.values()))) for chain in chains)
        fewest = min(len(chains), len(evidences) or len(chains))
        # One that ignores `target.draws` is called more often. Weighted draws are fewer.
        plenty = total >= effort.chains * target.draws / 2
        if runs >= _FEWEST_RUNS and fewest >= effort.chains and plenty:
            break
    # Thinning by weight always leaves unequal chains, and that is no news.
    note = (
        ""
        if run.weights is not None or run.log_weights is not None
        else importance.stacking_note(chains)
    )
    return Draws(
        importance.stacked(chains, thinning),
        np.array(evidences) if evidences else None,
        notes=(note,) if note else (),
        **evaluations(target),
    )


def _as_run(returned: Any) -> SamplerRun:
    if isinstance(returned, tuple) and len(returned) == 2:
        returned = SamplerRun(*returned)
    run = returned if isinstance(returned, SamplerRun) else SamplerRun(returned)
    beside: dict[str, Any] = {"log_evidence": smc_log_evidences(run.draws)}
    if isinstance(run.draws, dict):
        beside = {key: run.draws.get(key) for key in ("log_evidence", "log_weights")}
    return replace(run, **{key: v for key, v in beside.items() if getattr(run, key) is None})


def _evidences(run: SamplerRun, chains: int) -> list[float]:
    if run.log_evidence is None:
        return []
    values = inputs.numbers("log_evidence", run.log_evidence).ravel()
    if values.size not in (1, chains):
        raise InputError("log_evidence", f"has {values.size:,} values; give one, or one per chain")
    # One estimate that is stored with every chain is still one.
    return np.unique(values).tolist()


def _chains(run: SamplerRun, shapes: dict[str, tuple[int, ...]], seed: int) -> list[Named]:
    source = getattr(run.draws, "posterior", run.draws)
    if not isinstance(source, Mapping):
        advice = "return target.constrain(x), a mapping from names to draws, or an ArviZ object"
        raise InputError("the sampler", f"returned {type(source).__name__}; {advice}")
    draws = select(source, {n: s for n, s in shapes.items() if n in source} or shapes)
    log_weights = importance.read_weights(run.weights, run.log_weights, draws)
    return importance.unweighted(draws, log_weights, seed)
