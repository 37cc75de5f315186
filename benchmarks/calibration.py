"""How often the verdicts are wrong, on chains and evidence runs whose truth is known.

python -m benchmarks.calibration [SHARE OF THE TRIALS] [TEXT IN THE NAME OF A ROW]
"""

import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import binomtest

from benchmarks import chains, habits
from benchmarks.chains import Noise, Rng, Target, autoregressive, sticky
from validation import Result, Verdict, check_draws, check_evidence

Trial = Callable[[Rng], Result]


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    trial: Trial
    trials: int

    def run(self, trials: int) -> Counter[Verdict]:
        rng = np.random.default_rng(zlib.crc32(f"{self.group} {self.name}".encode()))
        return Counter(self.trial(child).verdict for child in rng.spawn(trials))


def sampled(
    target: Target,
    rho: float,
    noise: Noise = autoregressive,
    length: int = 1000,
    count: int = 4,
    habit: habits.Habit = lambda draws, rng: draws,
) -> Trial:
    def trial(rng: Rng) -> Result:
        made = target.draw(rho, rng, noise, length, count)
        draws = {name: habit(values, rng) for name, values in made.items()}
        return check_draws(draws, target.case, seed=int(rng.integers(2**32)))

    return trial


def evidence(error: float, runs: int = 16, sd: float = 0.05, repeats: int = 1) -> Trial:
    case = chains.normal().case
    centre = case.log_evidence + error
    return lambda rng: check_evidence(rng.normal(centre, sd, runs).repeat(repeats), case)


def at_the_stated_size(rho: float, rng: Rng) -> Result:
    """Shift fresh chains by what a pass on correct ones said that it would have caught."""
    claim = sampled(chains.normal(), rho)(rng).would_catch
    return sampled(chains.normal(shift=claim or 0.0), rho)(rng)


def correct_rows() -> Iterator[Row]:
    targets = [
        ("normal", chains.normal(), 300),
        ("Gamma(0.3)", chains.skewed(0.3), 250),
        ("Beta(0.3, 0.5)", chains.beta(0.3, 0.5), 200),
        ("two modes", chains.two_modes(), 250),
        ("spike and slab", chains.light_slab(), 100),
        ("correlated pair", chains.pair(), 100),
        ("4 faces", chains.simplex(4), 100),
        ("21 faces", chains.simplex(21), 20),
    ]
    for noise, rhos in [
        (autoregressive, [-0.9, -0.5, 0, 0.5, 0.9, 0.95]),
        (sticky, [0.5, 0.9, 0.95]),
    ]:
        for rho in rhos:
            group = "correct, quick chains" if abs(rho) <= 0.5 else "correct, slow chains"
            for name, target, trials in targets:
                yield Row(
                    group, f"{name}, {noise.__name__} {rho}", sampled(target, rho, noise), trials
                )


def rows_as_brought() -> Iterator[Row]:
    normal, edge, faces = chains.normal(), chains.beta(10.2, 0.2), chains.simplex(4)
    for name, layout in [("interleaved", habits.interleaved), ("transposed", habits.transposed)]:
        for rho in 0.9, 0.97:
            trial = sampled(normal, rho, sticky, count=64, habit=layout)
            yield Row("correct, rearranged", f"64 × 1000, {name}, sticky {rho}", trial, 100)
    yield Row("correct, rearranged", "resampled", sampled(normal, 0, habit=habits.resampled), 200)
    for name, target, habit in [
        ("Beta(10.2, 0.2), 8 digits", edge, habits.to_digits(8)),
        ("Beta(10.2, 0.2), 4 digits", edge, habits.to_digits(4)),
        ("Beta(10.2, 0.2), float32", edge, habits.to_bits("float32")),
        ("4 faces, 3 decimals", faces, habits.to_decimals(3)),
        ("normal, 1 decimal", normal, habits.to_decimals(1)),
        ("Gamma(0.3), float16", chains.skewed(0.3), habits.to_bits("float16")),
        ("two modes, 2 decimals", chains.two_modes(), habits.to_decimals(2)),
        ("spike and slab, 2 decimals", chains.light_slab(), habits.to_decimals(2)),
    ]:
        yield Row("correct, rounded", name, sampled(target, 0.3, habit=habit), 100)
    for name, target in [("normal", normal), ("two modes", chains.two_modes())]:
        for noise in autoregressive, sticky:
            for count, length, rho in [(1024, 20, 0.9), (32, 1000, 0.5), (32, 1000, 0.95)]:
                label = f"{name}, {count} × {length}, {noise.__name__} {rho}"
                yield Row("correct, many", label, sampled(target, rho, noise, length, count), 100)
    yield Row("correct, few", "1 × 1000 at 0.4", sampled(normal, 0.4, count=1), 400)
    yield Row("correct, few", "4 × 1000 at 0.8", sampled(normal, 0.8), 400)


def rows_wrong_in_part() -> Iterator[Row]:
    many = partial(sampled, chains.normal(), 0.5, count=32)
    for name, trial in [
        ("one chain of 32 at a thousandth of the sd", many(habit=habits.one_chain(scale=0.001))),
        ("one chain of 32 shifted by 1 sd", many(habit=habits.one_chain(shift=1))),
        ("the warm-up left in", sampled(chains.normal(), 0.5, habit=habits.with_warm_up)),
        ("tails clipped at 1%", sampled(chains.normal(), 0.5, habit=habits.clipped)),
        ("1024 × 20, 1 sd off", sampled(chains.normal(1), 0.9, length=20, count=1024)),
        ("interleaved, 0.2 sd off", sampled(chains.normal(0.2), 0.5, habit=habits.interleaved)),
        ("1 decimal, 0.2 sd off", sampled(chains.normal(0.2), 0.5, habit=habits.to_decimals(1))),
    ]:
        yield Row("wrong in part", name, trial, 100)
    copied = sampled(chains.independent(100), 0.5, habit=habits.with_a_copied_coordinate)
    yield Row("wrong in part", "one of 100 coordinates copies another", copied, 20)


def wrong_rows() -> Iterator[Row]:
    for name, target in [
        ("shift of 0.2 sd", chains.normal(shift=0.2)),
        ("shift of 0.2 sd, skewed", chains.skewed(2, shift=0.2)),
        ("sd 15% too wide", chains.normal(scale=1.15)),
        ("sd 15% too narrow", chains.normal(scale=0.85)),
        ("a mode's weight 0.1 too high", chains.two_modes(0.4)),
        ("a mode's weight 0.1 too low", chains.two_modes(0.2)),
        ("a lost mode", chains.two_modes(0.0)),
        ("a lost correlation of 0.5", chains.pair(0.0)),
    ]:
        yield Row("wrong", name, sampled(target, 0.5), 400)
    yield Row(
        "wrong", "shift of the size that a pass states", partial(at_the_stated_size, 0.5), 400
    )
    yield Row("wrong", "evidence off by +0.3", evidence(0.3), 10_000)
    yield Row("wrong", "evidence off by −0.3", evidence(-0.3), 10_000)


ROWS = [
    *correct_rows(),
    *rows_as_brought(),
    Row("correct evidence", "16 runs", evidence(0.0), 10_000),
    *(Row("noisy evidence", f"sd {sd}", evidence(-(sd**2) / 2, sd=sd), 10_000) for sd in (1, 2, 3)),
    *wrong_rows(),
    *rows_wrong_in_part(),
    Row("too short", "correct, 4 × 100", sampled(chains.normal(), 0.5, length=100), 400),
    Row(
        "too short", "shift of 0.25 sd, 4 × 100", sampled(chains.normal(0.25), 0.5, length=100), 400
    ),
    Row("too short", "shift of 0.25 sd, slow", sampled(chains.normal(0.25), 0.95), 400),
    Row("too short", "evidence off by 0.12, 3 runs", evidence(0.12, runs=3), 10_000),
    Row("too short", "evidence of 4 runs, repeated", evidence(0.12, 4, 0.3, repeats=1000), 2000),
]


def _line(name: str, counts: Counter[Verdict]) -> str:
    def rate(verdict: Verdict) -> str:
        low, high = binomtest(counts[verdict], counts.total()).proportion_ci()
        return f"{counts[verdict] / counts.total():.2%} ({low:.2%} to {high:.2%})"

    rates = map(rate, [Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL])
    return " | ".join([name, f"{counts.total():,}", *rates])


def main(share: str = "1", only: str = "") -> None:
    print("row | trials | pass | inconclusive | fail (each with its 95% interval)")
    totals: dict[str, Counter[Verdict]] = {}
    for row in ROWS:
        if only in (name := f"{row.group}: {row.name}"):
            counts = row.run(max(1, round(row.trials * float(share))))
            print(_line(name, counts), flush=True)
            if row.group.startswith("correct,"):
                for total in (row.group, "all correct draws"):
                    totals.setdefault(total, Counter()).update(counts)
    for name, counts in totals.items():
        print(_line(name, counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
