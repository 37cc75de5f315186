"""The time and memory of exact answers for mixture models and hidden Markov models.

python -m benchmarks.labels [WORD IN A ROW'S NAME]
python -m benchmarks.labels draws [RUNS]      how often right and shifted draws fail, and pass
"""

import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

import analytic as exact
from analytic import Clusters, HiddenMarkov


def rows() -> Iterator[tuple[str, Any, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    normal, rate = exact.NormalInverseGamma(0, 0.1, 2, 1), exact.GammaPoisson(2, 0.1)
    y, x = rng.normal(np.arange(1000) % 3), rng.normal(size=(20, 5))
    for count in 2, 3, 18:
        yield f"18 normals, {count} clusters", Clusters(normal, count), {"y": y[:18]}
    yield "19 normals, 18 clusters", Clusters(normal, 18), {"y": y[:19]}
    for count, size in (3, 18), (5, 17):
        own = exact.NormalInverseGamma(np.arange(count), 1, 2, 1)
        yield f"{size} normals, {count} priors", Clusters(own, count), {"y": y[:size]}
    wishart = exact.NormalInverseWishart(np.zeros(3), 0.1, 6, np.eye(3))
    yield "18 vectors of 3, 4 clusters", Clusters(wishart, 4), {"y": x[:18, :3]}
    line = exact.LinearRegression(np.zeros(5), np.eye(5), 2, 1)
    yield "18 rows of 5 predictors, 4 clusters", Clusters(line, 4), {"y": y[:18], "X": x[:18]}
    known = {"y": y[:18], "X": x[:18, :3], "sigma": 1}
    plane = exact.LinearGaussian(np.zeros(3), np.eye(3))
    yield "18 rows of 3 predictors, known noise", Clusters(plane, 4), known
    for mean in 5, 50, 250:
        counts = rng.poisson(mean * rng.choice([0.7, 1.3], 100))
        yield f"100 counts of about {mean}, 2 clusters", Clusters(rate, 2), {"y": counts}
    yield "40 counts of about 3, 3 clusters", Clusters(rate, 3), {"y": rng.poisson(3, 40)}
    yield "20 normals, 2 states", HiddenMarkov(normal, 2), {"y": y[:20]}
    yield "12 normals, 3 states", HiddenMarkov(normal, 3), {"y": y[:12]}
    yield "50 counts of about 3, 2 states", HiddenMarkov(rate, 2), {"y": rng.poisson(3, 50)}
    yield "refusal: 1,000 normals", HiddenMarkov(normal, 2), {"y": y}
    yield "refusal: 1,000 counts", Clusters(rate, 2), {"y": rng.poisson(20, 1000)}
    yield "refusal: 1,000 counts, 3 clusters", Clusters(rate, 3), {"y": rng.poisson(3, 1000)}


def measure(name: str) -> str:
    """It runs in a process of its own, so that the peak of memory is its own."""
    prior, data = next(rest for own, *rest in rows() if own == name)
    start, note = time.process_time(), "refused"
    with suppress(exact.InputError):
        posterior: Any = prior.update(**data)
        posterior.together(), posterior.sd()
        note = f"error {posterior.error:.0e}"
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{time.process_time() - start:.1f} CPU s, {megabytes:.0f} MB, {note}"


def judge_draws(runs: int) -> None:
    """Each chain has a labelling of its own. A shift is of one component, in its own sds."""
    from validation import check_draws
    from validation._catalogue.hard import TARGETS
    from validation._references.relabelling import relabelled

    for target, name in (
        ("three clusters", "mu"),
        ("rival clusterings", "mu"),
        ("two regimes", "lam"),
    ):
        case, right, shifted = TARGETS[target][0](), Counter[str](), Counter[str]()
        for run in range(runs):
            rng = np.random.default_rng(run)
            draws = case.posterior.sample((4, 1000), rng)
            # A chain that repeats half of its draws has a third of the effective size.
            rows = (rng.random(1000) < 0.5).cumsum().clip(0, 999) if run % 2 else slice(None)
            draws = {n: v[:, rows] for n, v in relabelled(draws, draws[name].argsort(-1)).items()}
            moved = draws | {name: draws[name].copy()}
            moved[name][..., 0] += 0.25 * draws[name][..., 0].std()
            names = np.array([rng.permutation(draws[name].shape[-1]) for _ in range(4)])[:, None]
            for tally, own in [(right, draws), (shifted, moved)][: 1 + (run % 5 == 0)]:
                tally[check_draws(relabelled(own, names), case, seed=run).verdict.value] += 1
        print(f"{target}: right {dict(right)}; shifted by 0.25 sd {dict(shifted)}", flush=True)


def main(word: str = "", runs: str = "50") -> None:
    if word == "draws":
        return judge_draws(int(runs))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, _, _ in rows():
            if word in name:
                print(f"{name}: {pool.submit(measure, name).result()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
