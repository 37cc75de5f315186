"""The posterior check: do these draws come from the exact posterior?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from analytic import Predictive, Prior
from validation import _exact
from validation._case import Case
from validation._checks import comparisons, sides
from validation._checks import draws as hygiene
from validation._checks.scores import Score, Scorer, effective_size, legendre
from validation._checks.sides import Side
from validation._checks.verdicts import DOUBT, FALSE_ALARM, Reading, decide
from validation._exact import Array, Named
from validation._results import Result

TOLERANCE = 0.25
_SHORTEST_CHAIN = 50
_FAR_TAIL = 0.001
# A chain that never moves shows no autocorrelation, so take that of a slow one, 0.95.
_DRAWS_PER_EFFECTIVE_AT_REST = 40
# All pairs among this many coordinates are tested, and neighbours beyond.
_COORDINATES_IN_PAIRS = 20
_EXACT_DRAWS = 40_000, 400_000


@dataclass(frozen=True)
class Predicted:
    """One more observation for each draw, and the distribution that they should have."""

    draws: Array
    exact: Predictive


def check_draws(
    draws: Any,
    case: Case,
    *,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
    seed: int = 0,
) -> Result:
    """Judge draws: an ArviZ object, or a mapping from parameter to chains × draws × shape.

    Correct draws `fail` at a rate of at most `false_alarm`. They `pass` only if they would have
    shown a shift of `tolerance` posterior sds. `seed` is for the exact side's draws.
    """
    arrays, epsilon = hygiene.read_draws(draws, case.posterior)
    _exact.positive("tolerance", tolerance)
    # A stream of its own, in case the user's draws came from the same seed.
    rng = np.random.default_rng([seed, *b"exact side"])
    check = PosteriorCheck(case.posterior, tolerance, epsilon)
    return decide("posterior", lambda _, level: check.read(arrays, level, rng), false_alarm)


@dataclass(frozen=True)
class PosteriorCheck:
    posterior: Prior
    tolerance: float = TOLERANCE
    epsilon: float = float(np.finfo(float).eps)
    particles: bool = False

    def read(
        self,
        draws: Named,
        level: float,
        rng: np.random.Generator,
        predict: Callable[[], Predicted] | None = None,
    ) -> Reading:
        if impossible := hygiene.find_impossible(draws, self.posterior):
            return impossible
        predicted = predict() if predict else None
        with np.errstate(all="ignore"):
            sampled = sides.describe(
                self.posterior, draws, predicted.draws if predicted else None, self.epsilon
            )
            exact = self._exact_side(sampled.log_density.size, predicted, rng)
            levels = sides.exact_levels(self.posterior, draws, self.epsilon, rng)
            reading = self._audit(exact) or self._judge(sampled, exact, levels, level, rng)
            reading = replace(reading, assurance=reading.assurance + self._heavy_tails())
            details: dict[str, Any] = {"marginals": comparisons.marginals(self.posterior, sampled)}
            if sampled.log_density.shape[1] >= _SHORTEST_CHAIN:
                predictive = predicted.exact if predicted else None
                details["comparisons"] = comparisons.compare(
                    self.posterior, predictive, sampled, exact
                )
        return replace(reading, details=details)

    def _exact_side(self, size: int, predicted: Predicted | None, rng: np.random.Generator) -> Side:
        shape = 1, int(np.clip(4 * size, *_EXACT_DRAWS))
        draws = self.posterior.sample(shape, rng)
        next_y = predicted.exact.sample(shape, rng) if predicted else None
        return sides.describe(self.posterior, draws, next_y, self.epsilon)

    def _heavy_tails(self) -> str:
        heavy = [name for name, var in self.posterior.var().items() if np.isinf(var).any()]
        if not heavy:
            return ""
        return (
            f" There is no variance of {' or '.join(heavy)}, so there a shift is one in normal "
            "scores of the CDF."
        )

    def _audit(self, exact: Side) -> Reading | None:
        """Hold the closed-form moments to the exact side's own draws.

        Squared z-scores capped at 9 average at most 1, however heavy the tails. By Hoeffding's
        bound 40,000 of them exceed 1.2 with a probability below 1e-17.
        """
        means, sds = (_exact.columns(m, 0) for m in (self.posterior.mean(), self.posterior.sd()))
        for label, draws in exact.coordinates.items():
            if not 0 < sds[label] < np.inf:
                continue
            scale = sds[label] + 4 * self.epsilon * np.abs(means[label])
            if np.minimum(((draws - means[label]) / scale) ** 2, 9).mean() > 1.2:
                finding = (
                    f"The closed form gives {label} mean {means[label]:.4g} and sd {sds[label]:.4g}"
                    f", but its own draws have {draws.mean():.4g} and {draws.std():.4g}."
                )
                return Reading(0.0, finding=finding, fault="reference")
        return None

    def _judge(
        self, sampled: Side, exact: Side, levels: Named, level: float, rng: np.random.Generator
    ) -> Reading:
        chains, length = sampled.log_density.shape
        stray = _stray_draw(sampled, levels)
        if length < _SHORTEST_CHAIN:
            obstacle: Reading | None = Reading(
                1.0,
                shortfall=f"{chains:,} chains of {length} draws are too short to judge. Give at "
                f"least {_SHORTEST_CHAIN} draws in each, as an array of chains × draws.",
            )
        else:
            obstacle = hygiene.find_stuck(sampled.coordinates, levels, sampled.resting)
            obstacle = obstacle or hygiene.find_repeated_chain(sampled.coordinates)
        if obstacle:
            if obstacle.p_value <= stray.p_value:
                return obstacle
            return replace(obstacle, p_value=stray.p_value, finding=stray.finding)

        # An antithetic chain is quick in its location, and slow in its distance from the centre.
        sizes = [effective_size(values, "bulk") for values in sampled.coordinates.values()]
        sizes += [effective_size(np.abs(u - 0.5)) for u in levels.values()]
        if all(np.ptp(values) == 0 for values in sampled.coordinates.values()):
            sizes.append(chains * length / _DRAWS_PER_EFFECTIVE_AT_REST)
        slowest = float(np.nanmin(sizes))
        scorer = Scorer(slowest, self.particles)
        own = [*self._scores(scorer, sampled, exact, levels, rng), stray]
        scores = [*own, *_predictive(scorer, sampled, exact, rng)]
        # Right draws that predict wrongly show a model whose random() and logp() disagree.
        draws_look_right = len(own) * min(score.p_value for score in own) >= DOUBT
        each = level / len(scores)
        strongest = min(scores, key=lambda score: score.p_value)
        # The plainest of the significant findings: a shift also upsets the higher polynomials.
        named = next((score for score in scores if score.p_value < each), strongest)
        would_catch = max(score.would_catch(each) for score in scores)
        effort = f"{chains} × {length:,} draws, effective size {slowest:,.0f}"
        return Reading(
            p_value=float(np.minimum(1, len(scores) * np.min([s.p_value for s in scores]))),
            sharp=would_catch <= self.tolerance,
            finding=named.finding,
            assurance=f"The draws match the exact posterior ({effort}). "
            f"A shift of {would_catch:.2g} sd would have failed.",
            shortfall=self._shortfall(sampled, would_catch, effort),
            would_catch=would_catch,
            fault="model" if draws_look_right else "inference",
        )

    def _shortfall(self, sampled: Side, would_catch: float, effort: str) -> str:
        if would_catch < 1:
            factor = np.ceil(1.2 * (would_catch / self.tolerance) ** 2)
            return (
                f"These draws ({effort}) could show a shift of {would_catch:.2f} sd, but not one "
                f"of {self.tolerance:g}. Draw about {factor:.0f} times as many."
            )
        for label, values in sampled.coordinates.items():
            means = values.mean(1)
            if np.ptp(means) > 2 * values.std(1).max():
                return (
                    f"The chains disagree: their means of {label} run from {means.min():.4g} to "
                    f"{means.max():.4g} ({effort}). If they sit in separate modes, use SMC."
                )
        return f"Too few independent draws to judge ({effort}). Aim for an effective size of 1,000."

    def _scores(
        self, scorer: Scorer, sampled: Side, exact: Side, levels: Named, rng: np.random.Generator
    ) -> Iterator[Score]:
        reference_size = exact.log_density.size
        weights = [np.exp(log_weight) for log_weight, _ in _exact.leaves(self.posterior)]
        for index, membership in enumerate(sampled.memberships):
            shares = (
                f"{membership.mean():.3g} of the draws; its exact weight is {weights[index]:.3g}"
            )
            yield scorer.share(membership, weights[index], f"Component {index} has {shares}.")

        means, sds = (_exact.columns(m, 0) for m in (self.posterior.mean(), self.posterior.sd()))
        for label, u in levels.items():
            draws, reference = sampled.coordinates[label], exact.coordinates[label]
            findings = _shape_findings(label, draws, reference, means[label], sds[label])
            yield from scorer.uniform(u, findings)
            far = (np.minimum(u, 1 - u) < _FAR_TAIL / 2).astype(float)
            finding = f"{far.mean():.2%} of the draws of {label} lie in its outer {_FAR_TAIL:.1%}."
            yield scorer.share(far, _FAR_TAIL, finding, excess_only=True)

        yield from _dependence(scorer, exact, levels, rng)
        if len(levels) > 1 or sampled.memberships:
            u = sides.levels_among(sampled.log_density, exact.log_density, rng)
            joint = "The draws fall too {} where the joint density is {}."
            findings = [
                (joint.format("often", "low"), joint.format("often", "high")),
                (joint.format("seldom", "extreme"), joint.format("often", "extreme")),
            ]
            yield from scorer.uniform(u, findings, reference_size)


def _predictive(
    scorer: Scorer, sampled: Side, exact: Side, rng: np.random.Generator
) -> Iterator[Score]:
    for label, values in sampled.predicted.items():
        reference = exact.predicted[label]
        findings = _shape_findings(label, values, reference)
        u = sides.levels_among(values, reference, rng)
        yield from scorer.uniform(u, findings[:2], reference.size)


def _shape_findings(
    label: str, draws: Array, reference: Array, mean: Any = np.nan, sd: Any = np.inf
) -> list[tuple[str, str]]:
    """By the mean and sd where they are known to exist, and otherwise by quartiles."""
    words, found = ("mean", "sd"), (draws.mean(), draws.std())
    if not np.isfinite(sd):
        words, found, (mean, sd) = ("median", "IQR"), _quartiles(draws), _quartiles(reference)
    ratio = np.nan_to_num((abs(mean) + sd + 1e-300) / (sd + 1e-300), nan=1)
    digits = int(np.clip(np.log10(ratio), 0, 12)) + 3
    values = (
        f"({words[0]} {found[0]:.{digits}g}, {words[1]} {found[1]:.3g}; "
        f"exact {mean:.{digits}g} and {sd:.3g})"
    )
    return [
        (f"The draws of {label} {low} {values}.", f"The draws of {label} {high} {values}.")
        for low, high in [
            ("lie too low", "lie too high"),
            ("are too narrow", "are too wide"),
            ("have the wrong skew", "have the wrong skew"),
            ("have tails that are too light", "have tails that are too heavy"),
        ]
    ]


def _quartiles(values: Array) -> tuple[Any, Any]:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], method="nearest")
    return median, high - low


def _dependence(
    scorer: Scorer, exact: Side, levels: Named, rng: np.random.Generator
) -> Iterator[Score]:
    """Compare rank correlations, which right marginals say nothing about."""
    if len(levels) < 2:
        return
    size = exact.log_density.size
    ours = {label: legendre(u, 1) for label, u in levels.items()}
    theirs = {
        label: legendre(sides.own_levels(v, rng), 1) for label, v in exact.coordinates.items()
    }
    for (i, a), (j, b) in combinations(enumerate(levels), 2):
        if j < _COORDINATES_IN_PAIRS or j == i + 1:
            product, reference = ours[a] * ours[b], theirs[a] * theirs[b]
            finding = (
                f"The rank correlation of {a} and {b} is {product.mean():.2f}; "
                f"exact {reference.mean():.2f}."
            )
            standard = (product - reference.mean()) / reference.std()
            yield scorer.centred(standard, (finding, finding), size)


def _stray_draw(sampled: Side, levels: Named) -> Score:
    """The most extreme draw. By the union bound this p-value holds at any autocorrelation."""
    tails = {label: np.minimum(u, 1 - u) for label, u in levels.items()}
    label = min(tails, key=lambda label: tails[label].min())
    chain, draw = np.unravel_index(tails[label].argmin(), tails[label].shape)
    value = sampled.coordinates[label][chain, draw]
    return Score(
        min(1.0, 2 * float(tails[label].min()) * tails[label].size * len(tails)),
        f"Draw {draw} of chain {chain} has {label} = {value:.6g}, "
        "far beyond the exact posterior's tail.",
    )
