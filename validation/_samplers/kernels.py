"""PyMC's own SMC kernels, with each loop over the particles made one call.

Tempering, tuning and mutation stay PyMC's code. `has_parity` holds the whole to the stock kernel.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm
from pymc.smc import kernels

from validation._core.arrays import Array
from validation._models.pymc.graphs import without_compiler

Densities = Callable[[Array], list[Array]]  # the log prior and log likelihood of each row

# Healthy runs take 1 to 30 stages. The stock loop would go on for up to a million.
_MOST_STAGES = 500
_PROBE_PARTICLES = 40


def run_kernel(
    name: str, densities: Densities, start: Array, rng: np.random.Generator
) -> tuple[Array, float]:
    """The final particles and the log evidence."""
    kernel = _batched_kernel(name)
    kernel.densities, kernel.draws = densities, len(start)
    return _temper(kernel, start, rng)


@cache
def has_parity(name: str) -> bool:
    """Whether, in this PyMC, the batched kernel takes the stock one's steps on a small model."""
    start = np.random.default_rng(0).normal(size=(_PROBE_PARTICLES, 1))
    try:
        stock = _on_the_probe(getattr(kernels, name))
        functions = stock.prior_logp_func, stock.likelihood_logp_func
        with without_compiler():
            expected = _temper(stock, {"mu": start[:, 0]}, np.random.default_rng(1))
            found = run_kernel(
                name,
                lambda rows: [np.array([f(row) for row in rows]) for f in functions],
                start,
                np.random.default_rng(1),
            )
    except Exception:  # what changes in a private part cannot be foreseen
        return False
    return np.allclose(np.append(*found), np.append(*expected), rtol=1e-9)


def _temper(kernel: Any, start: Any, rng: np.random.Generator) -> tuple[Array, float]:
    with np.errstate(all="ignore"):
        kernel.initialize(start, rng)
        while kernel.beta < 1:
            if kernel.iteration == _MOST_STAGES:
                raise RuntimeError(f"SMC was at beta {kernel.beta:.3g} after {_MOST_STAGES} stages")
            kernel.update_beta_and_weights()
            kernel.step()
    return kernel.tempered_posterior, float(kernel.log_marginal_likelihood)


def _on_the_probe(kind: type) -> Any:
    with without_compiler(), pm.Model():
        pm.Normal("y", pm.Normal("mu"), 0.3, observed=1.0)
        return kind(draws=_PROBE_PARTICLES, compile_kwargs={"mode": "FAST_COMPILE"})


@cache
def _batched_kernel(name: str) -> Any:
    """It meets a model only through `densities`, so one serves them all."""
    stock = getattr(kernels, name)
    base = kernels.SMC_KERNEL
    # A kernel's own resample() calls that of the base, so the new base goes between the two.
    between = type("Base", (base,), _rewritten(base, "update_beta_and_weights", "resample"))
    kernel = _on_the_probe(type(name, (_Batched, stock, between), _rewritten(stock, "mutate")))
    del kernel.prior_logp_func, kernel.likelihood_logp_func
    return kernel


class _Batched:
    densities: Densities
    start: Array
    proposal_dist: Any
    _last: tuple[Array, list[Array]] | None = None

    def set_rng(self, rng: np.random.Generator) -> None:
        self.rng = rng  # the inherited method also copies compiled functions, and we have none

    def _initialize_kernel(self) -> None:
        self.tempered_posterior = np.array(self.start, dtype=float, order="C")
        self.prior_logp, self.likelihood_logp = self.densities(self.tempered_posterior)

    def tune(self) -> None:
        super().tune()  # type: ignore[misc]
        if hasattr(normal := self.proposal_dist, "rvs"):
            # The same draws as SciPy's, which factors and checks the covariance at every call.
            axes, variances, _ = np.linalg.svd(normal.cov)
            factor, mean = (axes * np.sqrt(variances)).T, normal.mean
            normal.rvs = lambda size, random_state: (
                mean + random_state.standard_normal((size, len(mean))) @ factor
            )

    def prior_logp_func(self, particles: Array) -> Array:
        return self._both(particles)[0]

    def likelihood_logp_func(self, particles: Array) -> Array:
        return self._both(particles)[1]

    def _both(self, particles: Array) -> list[Array]:
        if self._last is None or self._last[0] is not particles:
            self._last = particles, self.densities(particles)
        return self._last[1]


class _WholeBatches(ast.NodeTransformer):
    """`[self.prior_logp_func(row) for row in rows]` becomes `self.prior_logp_func(rows)`."""

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        call, (loop, *more) = node.elt, node.generators
        if more or loop.ifs or not isinstance(call, ast.Call):
            return node
        function = ast.unparse(call.func)
        if (
            function.endswith("_logp_func")
            and ast.unparse(call) == f"{function}({ast.unparse(loop.target)})"
        ):
            return ast.Call(call.func, [loop.iter], [])
        return node


def _rewritten(kind: type, *methods: str) -> dict[str, Callable[..., Any]]:
    # SciPy's logsumexp spends most of its time on its arguments, and PyMC resamples in a loop.
    lean = {"logsumexp": _logsumexp, "systematic_resampling": _resample}
    scope = vars(kernels) | lean | {"special": SimpleNamespace(logsumexp=_logsumexp)}
    for name in methods:
        source = textwrap.dedent(inspect.getsource(getattr(kind, name)))
        tree = ast.fix_missing_locations(_WholeBatches().visit(ast.parse(source)))
        exec(compile(tree, f"<{kind.__name__}.{name}, in batches>", "exec"), scope)
    return {name: scope[name] for name in methods}


def _logsumexp(logs: Array) -> Any:
    top = logs.max()
    return top + np.log(np.exp(logs - top).sum()) if np.isfinite(top) else top


def _resample(weights: Array, rng: np.random.Generator) -> Array:
    return weights.cumsum().searchsorted((rng.random(1) + np.arange(len(weights))) / len(weights))
