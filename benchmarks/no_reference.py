"""Error rates, power and speed of the checks that need no reference.

python -m benchmarks.no_reference right-draws [TRIALS]    false alarms on exact chains and on NUTS
python -m benchmarks.no_reference right-models [TRIALS]   false alarms against right simulators
python -m benchmarks.no_reference wrong-draws [TRIALS]    power, with that many trials of each
python -m benchmarks.no_reference bugs                    planted bugs, each against its simulator
python -m benchmarks.no_reference simuk KIND:BUG ...      the same beside simuk, which must be there
python -m benchmarks.no_reference speed                   the draws check beside nutpie
"""

import logging
import resource
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import nutpie
import pymc as pm
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks import posteriors, simulated_models
from validation import Result, check_draws, check_model
from validation._core.arrays import Named

_RATES = 0.001, 0.01, 0.05
_FITS = 100  # Simulation-based calibration gets this many.

Source = Callable[[int], Any]  # It makes draws from a seed.


def share(count: int, trials: int) -> str:
    low, high = stats.binomtest(count, trials).proportion_ci()
    return f"{count / trials:.2%} ({low:.2%} to {high:.2%})"


def report(name: str, results: list[Result], rounds: int = 0) -> None:
    """A check of that many `rounds` gives each an equal share of the rate."""
    verdicts = Counter(str(result.verdict) for result in results)
    shares = [f"{word} {share(count, len(results))}" for word, count in sorted(verdicts.items())]
    print(f"{name}, {len(results):,} trials: {', '.join(shares)}", flush=True)
    for rate in _RATES if rounds else ():
        alarms = sum(r.p_value is None or r.p_value < rate / rounds for r in results)
        print(f"    at a nominal {rate:.1%}: {share(alarms, len(results))}", flush=True)


def by_nuts(model: pm.Model) -> Source:
    compiled = nutpie.compile_pymc_model(model)
    return lambda seed: nutpie.sample(compiled, chains=4, cores=1, seed=seed, progress_bar=False)


def right_sources() -> Iterator[tuple[str, pm.Model, Source]]:
    def draw(exact: posteriors.Exact, seed: int) -> Named:
        return exact.draw(np.random.default_rng(seed), [0, 0.5, -0.3, 0.8][seed % 4])

    for name in "regression", "skewed", "with_jumps", "heavy_tailed", "two_modes", "funnel":
        exact = getattr(posteriors, name)()
        yield f"Exact, {name}", exact.model, partial(draw, exact)
    for name, model in [
        ("eight schools", posteriors.schools(False)),
        ("logistic", posteriors.logistic()),
    ]:
        yield f"NUTS, {name}", model, by_nuts(model)


def right_draws(trials: str = "3000") -> None:
    every, sources = [], [*right_sources()]
    for name, model, source in sources:
        results = [check_draws(source(seed), model) for seed in range(int(trials) // len(sources))]
        report(name, results)
        every += results
    report("All right draws", every, rounds=1)


def right_models(trials: str = "3000") -> None:
    """Two small models, so that there can be thousands of trials."""
    every = []
    for name, (model, simulate) in simulated_models.small_ones().items():
        each = range(int(trials) // 2)
        results = [check_model(model, simulator=simulate, seed=seed).checks[0] for seed in each]
        report(name, results)
        every += results
    report("All right models", every, rounds=2)


def wrong_sources() -> Iterator[tuple[str, pm.Model, Source]]:
    small, large, modes = posteriors.regression(), posteriors.regression(90), posteriors.two_modes()

    def chains(exact: posteriors.Exact, seed: int, sd: float = 1) -> Named:
        normals = posteriors.normal_chains(np.random.default_rng(seed), exact.size, 0.3)
        return exact.from_normals(sd * normals)

    def shifted(exact: posteriors.Exact, seed: int, by: float | None) -> Named:
        """The others follow it, which is the hardest shift to see. None takes the stated one."""
        draws = chains(exact, seed)
        by = by or check_draws(draws, exact.model).would_catch
        root = (
            exact.from_normals(np.eye(exact.size))["b"]
            - exact.from_normals(np.zeros(exact.size))["b"]
        )
        column = (root.T @ root)[seed % exact.size]
        return {"b": draws["b"] + by * column / np.sqrt(column[seed % exact.size])}

    fit = pm.fit(30_000, model=small.model, random_seed=0, progressbar=False)
    yield (
        "Mean-field ADVI",
        small.model,
        lambda seed: {
            "b": np.random.default_rng(seed).normal(fit.mean.eval(), fit.std.eval(), (4, 1000, 6))
        },
    )
    yield "Variances 12% too large", small.model, partial(chains, small, sd=1.12**0.5)
    yield "Variances 12% too small", small.model, partial(chains, small, sd=0.88**0.5)
    yield "One of 90 shifted by 0.2 sd", large.model, partial(shifted, large, by=0.2)
    yield "A shift of the size that a pass states", small.model, partial(shifted, small, by=None)
    yield (
        "A likelihood to the power 0.8",
        small.model,
        partial(chains, posteriors.regression(6, 0.8)),
    )
    yield "A mode's weight 0.1 off", modes.model, partial(chains, posteriors.two_modes(0.4))
    yield "A lost mode", modes.model, partial(chains, posteriors.two_modes(0))
    yield "Centred eight schools", (centred := posteriors.schools(True)), by_nuts(centred)
    yield "Neal's funnel", (funnel := posteriors.funnel().model), by_nuts(funnel)


def wrong_draws(trials: str = "100") -> None:
    for name, model, source in wrong_sources():
        report(name, [check_draws(source(seed), model) for seed in range(int(trials))])


def bugs() -> None:
    failed, named, seconds = 0, 0, []
    for name, kind in simulated_models.KINDS.items():
        print(f"{name}, right: {check_model(kind.build(''), simulator=kind.simulate).verdict}")
        for bug, variable in kind.bugs.items():
            model, start = kind.build(bug), time.process_time()
            found = check_model(model, simulator=kind.simulate)
            seconds.append(time.process_time() - start)
            words = (found.cause or "").replace("[", " ").rstrip(".").split()
            failed, named = failed + (found.verdict == "fail"), named + (variable in words)
            print(f"{name}, {bug}: {found.verdict}, {seconds[-1]:.1f} s. {found.cause}", flush=True)
    print(
        f"Of {len(seconds)} bugs, {share(failed, len(seconds))} fail. {named} name their variable."
    )
    print(f"The median check takes {median(seconds):.1f} s, with its graphs to build.")


def simuk(*chosen: str) -> None:
    """It draws the parameters from the model's own prior, so the simulator gives the data alone."""
    from simuk import SBC  # type: ignore[import-not-found]

    for name, _, bug in (text.partition(":") for text in chosen):
        kind, start = simulated_models.KINDS[name], time.process_time()
        found = check_model(kind.build(bug), simulator=kind.simulate)
        ours, start = time.process_time() - start, time.process_time()
        sampling = {"draws": 250, "tune": 250, "chains": 1, "cores": 1, "progressbar": False}
        run = SBC(
            kind.build(bug),
            num_simulations=_FITS,
            # With nutpie it would compile for each fit, and take several times as long.
            sample_kwargs=sampling | {"nuts_sampler": "pymc", "compute_convergence_checks": False},
            seed=0,
            simulator=partial(simulated_models.observe, kind),
            progress_bar=False,
        )
        run.run_simulations()
        ranks = np.hstack(
            [v.values.reshape(_FITS, -1) for v in run.simulations["prior_sbc"].values()]
        )
        levels = (ranks + np.random.default_rng(0).random(ranks.shape)) / (sampling["draws"] + 1)
        p_value = min(1, ranks.shape[1] * min(stats.kstest(u, "uniform").pvalue for u in levels.T))
        theirs = time.process_time() - start
        print(
            f"{name}, {bug}: {found.verdict} in {ours:.1f} s; simuk has p = {p_value:.2g} in "
            f"{theirs:.0f} s, {theirs / ours:.0f} times as long",
            flush=True,
        )


def speed() -> None:
    sample, ratios = by_nuts(model := posteriors.hierarchy()), []
    check_draws(sample(0), model)
    for seed in range(1, 10):
        start = time.process_time()
        draws, middle = sample(seed), time.process_time()
        verdict = check_draws(draws, model).verdict
        ratios.append((time.process_time() - middle) / (middle - start))
        print(f"nutpie {middle - start:.2f} s; the check {ratios[-1]:.1f} times that: {verdict}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Median {median(ratios):.1f} times. The whole process peaked at {peak:.2f} GB.")


STUDIES: dict[str, Callable[..., None]] = {
    "right-draws": right_draws,
    "right-models": right_models,
    "wrong-draws": wrong_draws,
    "bugs": bugs,
    "simuk": simuk,
    "speed": speed,
}

if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in STUDIES:
        sys.exit(__doc__)
    logging.disable(logging.CRITICAL)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        STUDIES[sys.argv[1]](*sys.argv[2:])
