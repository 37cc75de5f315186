"""What a user's sampler is given, what it returns, and how its runs are gathered."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError
from validation._core import inputs
from validation._core import weights as importance
from validation._core.arrays import Array, Named
from validation._core.draw_arrays import select
from validation._samplers import Effort, Sampled
from validation._samplers.traces import smc_log_evidences

if TYPE_CHECKING:
    from validation._models.pymc.batched import BatchedModel

# About as many single points as can be evaluated in the time that a compile takes.
_WORTH_A_COMPILE = 5000
_FEWEST_RUNS = 4


class Target:
    """A PyMC `model`, and NumPy functions of its unconstrained space, which has `size` dimensions.

    Each function takes one point `x`, or an array with the points along its first axes. `draws`
    is the length of chain that would serve.
    """

    def __init__(self, batched: "BatchedModel", draws: int) -> None:
        self._batched, self._single_calls = batched, 0
        self._shapes = {name: values.shape[1:] for name, values in batched.zeros().items()}
        self._ends = np.cumsum([0, *map(prod, self._shapes.values())]).tolist()
        self.model: Any = batched.model
        self.size: int = self._ends[-1]
        self.draws = draws

    def log_prior(self, x: ArrayLike) -> Any:
        """Normalised, with the Jacobian of the map to unconstrained space."""
        return self._log_densities(x)[0]

    def log_likelihood(self, x: ArrayLike) -> Any:
        return self._log_densities(x)[1]

    def log_density(self, x: ArrayLike) -> Any:
        """The sum of those two."""
        prior, likelihood = self._log_densities(x)
        return prior + likelihood

    def gradient(self, x: ArrayLike) -> Array:
        """Of `log_density`."""
        rows = self._read(x)
        parts = self._evaluate("gradient", rows)
        return np.concatenate([part.reshape(*rows.shape[:-1], -1) for part in parts], -1)

    def draw_prior(self, count: int, seed: int | np.random.Generator) -> Array:
        """count × size"""
        return self.unconstrain(self._batched.draw_prior(count, np.random.default_rng(seed)))

    def constrain(self, x: ArrayLike) -> Named:
        """The model's variables, by name."""
        rows = self._read(x)
        point = self._batched.constrain(self._unravel(rows.reshape(-1, self.size)))
        return {name: v.reshape(rows.shape[:-1] + v.shape[1:]) for name, v in point.items()}

    def unconstrain(self, point: Mapping[str, ArrayLike]) -> Array:
        shapes = self._batched.shapes()
        inputs.require_keys(point, shapes, self._batched.reported, of="the model")
        name, first = next((name, np.shape(point[name])) for name in shapes)
        flat = {n: np.reshape(point[n], (-1, *shape)) for n, shape in shapes.items()}
        parts = [v.reshape(len(v), -1) for v in self._batched.unconstrain(flat).values()]
        return np.hstack(parts).reshape(*first[: len(first) - len(shapes[name])], self.size)

    def _read(self, x: ArrayLike) -> Array:
        rows = np.atleast_1d(np.asarray(x, dtype=float))
        if rows.shape[-1] != self.size:
            raise InputError("x", f"has shape {rows.shape}; its last axis must have {self.size}")
        return rows

    def _unravel(self, rows: Any) -> dict[str, Any]:
        parts = zip(self._shapes.items(), self._ends, self._ends[1:], strict=False)
        return {n: rows[..., a:b].reshape(rows.shape[:-1] + shape) for (n, shape), a, b in parts}

    def _log_densities(self, x: ArrayLike) -> list[Any]:
        # A sampler needs a number to compare, and far out a density can come to inf − inf.
        each = self._evaluate("log_densities", self._read(x))
        return [np.where(np.isnan(values), -np.inf, values)[()] for values in each]

    def _evaluate(self, what: str, rows: Array) -> list[Array]:
        self._single_calls += rows.ndim == 1
        if rows.ndim == 1 and self._single_calls > _WORTH_A_COMPILE:
            return self._batched.compiled_function(what)(*self._unravel(rows).values())
        results = getattr(self._batched, what)(self._unravel(rows.reshape(-1, self.size)))
        return [values.reshape(rows.shape[:-1] + values.shape[1:]) for values in results]


@dataclass(frozen=True)
class SamplerRun:
    """What a sampler returns if it has an evidence or importance weights, beside its draws."""

    draws: Any
    log_evidence: ArrayLike | None = None  # one number, or one for each independent chain
    _: KW_ONLY
    weights: ArrayLike | None = None
    log_weights: ArrayLike | None = None


def sample_with(
    function: Callable[[Target, int], Any],
    model: "BatchedModel",
    effort: Effort,
    rng: np.random.Generator,
) -> Sampled:
    """Call it with fresh seeds until there are enough independent chains and evidences."""
    target = Target(model, effort.draws // 2)
    shapes = {name: v.shape for name, v in target.constrain(np.zeros(target.size)).items()}
    thinning = int(rng.integers(2**31))
    chains: list[Named] = []
    evidences: list[float] = []
    for runs in range(1, 2 * effort.chains + 1):
        run = _as_run(function(target, int(rng.integers(2**31))))
        chains += (own := _chains(run, shapes, thinning))
        evidences += _evidences(run, len(own))
        total = sum(len(next(iter(chain.values()))) for chain in chains)
        fewest = min(len(chains), len(evidences) or len(chains))
        # One that ignores `target.draws` is called more often. Weighted draws are fewer.
        plenty = total >= effort.chains * target.draws / 2
        if runs >= _FEWEST_RUNS and fewest >= effort.chains and plenty:
            break
    return Sampled(importance.stacked(chains, thinning), np.array(evidences) if evidences else None)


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
