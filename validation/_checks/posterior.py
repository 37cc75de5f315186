"""The posterior check: do these draws come from the reference's posterior?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from validation._checks import comparisons, dependence, hygiene, summaries, tails
from validation._checks.scores import Score, Scorer, effective_size, legendre
from validation._checks.summaries import Summary
from validation._core.arrays import Array, Named
from validation._core.contracts import Posterior, Predictive, Reference
from validation._core.support import FLOAT64, REAL, Integers, Precision
from validation._core.verdicts import DOUBT, Reading, least_of

TOLERANCE = 0.25
_SHORTEST_CHAIN = 50
# A chain that rests on a point mass shows no autocorrelation. Until it has come and gone often,
# take that of a slow one, 0.95.
_SWITCHES_TO_SHOW_SPEED = 100
_DRAWS_PER_EFFECTIVE_AT_REST = 40
# A component's own shape is tested once it should have this many effective draws.
_FEWEST_IN_A_COMPONENT = 30
_EXACT_DRAWS = 40_000, 400_000
# What it means when each Legendre polynomial is too low, or too high.
_SHAPES = [
    ("lie too low", "lie too high"),
    ("are too narrow", "are too wide"),
    ("have the wrong skew", "have the wrong skew"),
    ("have tails that are too light", "have tails that are too heavy"),
]


@np.errstate(all="ignore")
def read_draws(
    draws: Named,
    reference: Reference,
    level: float,
    rng: np.random.Generator,
    tolerance: float = TOLERANCE,
    particles: bool = False,
    predict: Callable[[], Array | None] | None = None,
) -> Reading:
    """`predict` has the model draw one more observation for each draw, if it can."""
    readings, count = [], len(reference.posteriors)
    for posterior, own in zip(reference.posteriors, reference.by_group(draws, 2), strict=True):
        own, precision = hygiene.as_drawn(own, posterior)
        check = _PosteriorCheck(posterior, reference.adjective, tolerance, precision, particles)
        reading = hygiene.find_impossible(own, posterior)
        predictive = reference.predictive() if predict and not reading else None
        predicted = predict() if predict and predictive else None
        readings.append(reading or check.read(own, level / count, rng, predictive, predicted))
    if count == 1:
        return replace(readings[0], draws=draws)
    worst = int(np.argmin([reading.p_value for reading in readings]))
    blunt = max(readings, key=lambda reading: (not reading.sharp, reading.would_catch or 0))
    return replace(
        readings[worst],
        p_value=least_of(reading.p_value for reading in readings),
        sharp=blunt.sharp,
        finding=f"In group {worst}: {readings[worst].finding}",
        assurance=f"In all {count} groups: {blunt.assurance}",
        shortfall=blunt.shortfall,
        would_catch=blunt.would_catch,
        distance=max(reading.distance for reading in readings),
        draws=draws,
    )


@dataclass(frozen=True)
class _PosteriorCheck:
    posterior: Posterior
    truth: str
    tolerance: float
    precision: Precision
    particles: bool

    def read(
        self,
        draws: Named,
        level: float,
        rng: np.random.Generator,
        predictive: Predictive | None,
        predicted: Array | None,
    ) -> Reading:
        posterior, (chains, length) = self.posterior, next(iter(draws.values())).shape[:2]
        shape = 1, int(np.clip(2 * chains * length, *_EXACT_DRAWS))
        own, next_y = posterior.sample(shape, rng), None
        if predictive is not None and predicted is not None:
            next_y = predictive.sample(shape, rng)
            predicted = predicted.reshape(chains, length, *next_y.shape[2:])
        sampled = summaries.summarise(posterior, draws, predicted, self.precision)
        exact = summaries.summarise(posterior, own, next_y, self.precision)
        levels = summaries.cdf_levels(posterior, draws, self.precision, rng)
        reading = self._audit(exact) or self._judge(sampled, exact, levels, level, rng)
        details = reading.details | {
            "marginals": comparisons.marginals(posterior, sampled, levels),
            "shares": comparisons.shares(posterior, draws),
            "error": (error := comparisons.largest_error(posterior, sampled)),
        }
        if length >= _SHORTEST_CHAIN:
            shown = None if predicted is None else predictive
            details["comparisons"] = comparisons.compare(posterior, shown, sampled, exact)
        # Normal scores show a shift where there are no moments.
        shifts = (abs(ndtri(u.clip(1e-15, 1 - 1e-15)).mean()) for u in levels.values())
        distance = max(error or 0.0, *shifts)
        assurance = reading.assurance + self._heavy_tails()
        return replace(reading, assurance=assurance, distance=distance, details=details)

    def _heavy_tails(self) -> str:
        heavy = [name for name, var in self.posterior.var().items() if np.isinf(var).any()]
        if not heavy:
            return ""
        return (
            f" There is no variance of {' or '.join(heavy)}, so there a shift is one in normal "
            "scores of the CDF."
        )

    def _audit(self, exact: Summary) -> Reading | None:
        """Hold the reference's moments to its own draws.

        Squared z-scores capped at 9 average at most 1, however heavy the tails. By Hoeffding's
        bound 40,000 of them exceed 1.2 with a probability below 1e-17.
        """
        means, sds = map(self.posterior.coordinates, (self.posterior.mean(), self.posterior.sd()))
        for label, draws in exact.coordinates.items():
            if not 0 < sds[label] < np.inf:
                continue
            scale = sds[label] + 4 * FLOAT64.relative * np.abs(means[label])
            if np.minimum(((draws - means[label]) / scale) ** 2, 9).mean() > 1.2:
                finding = (
                    f"The reference gives {label} mean {means[label]:.4g} and sd {sds[label]:.4g}"
                    f", but its own draws have {draws.mean():.4g} and {draws.std():.4g}."
                )
                return Reading(0.0, finding=finding, fault="reference")
        return None

    def _judge(
        self,
        sampled: Summary,
        exact: Summary,
        levels: Named,
        level: float,
        rng: np.random.Generator,
    ) -> Reading:
        chains, length = sampled.log_density.shape
        stray = tails.stray_draw(sampled, levels)
        if length < _SHORTEST_CHAIN:
            obstacle: Reading | None = Reading(
                shortfall=f"{chains:,} chains of {length} draws are too short to judge. Give at "
                f"least {_SHORTEST_CHAIN} draws in each, as an array of chains × draws.",
            )
        else:
            whole = (
                n for n, p in self.posterior.parameters.items() if isinstance(p.support, Integers)
            )
            may_rest = self.posterior.coordinates({name: sampled.draws[name] for name in whole})
            moving = {k: v for k, v in sampled.coordinates.items() if k not in may_rest}
            obstacle = hygiene.find_stuck(moving, levels, sampled.on_spikes.any(0).all(1))
            obstacle = obstacle or hygiene.find_repeated_chain(sampled.coordinates)
        if obstacle:
            if obstacle.p_value <= stray.p_value:
                return obstacle
            return replace(obstacle, p_value=stray.p_value, finding=stray.finding)

        slowest = self._slowest(sampled, levels)
        scorer = Scorer(slowest, self.particles, self.truth)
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
            p_value=least_of(score.p_value for score in scores),
            sharp=would_catch <= self.tolerance,
            finding=named.finding,
            assurance=f"The draws match the {self.truth} posterior ({effort}). "
            f"A shift of {would_catch:.2g} sd would have failed.",
            shortfall=self._shortfall(sampled, would_catch, effort),
            would_catch=would_catch,
            fault="model" if draws_look_right else "inference",
            details={"effective_size": slowest},
        )

    def _slowest(self, sampled: Summary, levels: Named) -> float:
        """The least effective size that the draws may have."""
        # An antithetic chain is quick in its location, and slow in its distance from the centre.
        sizes = [effective_size(values, "bulk") for values in sampled.coordinates.values()]
        sizes += [effective_size(np.abs(u - 0.5)) for u in levels.values()]
        if not self.particles:
            # Halved, because a statistic may be believed to be twice as quick as the slowest.
            sizes.append(hygiene.size_after_resampling(sampled.coordinates, levels) / 2)
        slowest = float(np.nanmin(sizes))
        if (on := sampled.on_spikes).any(0).mean() > 0.5:
            switches = np.count_nonzero(np.diff(on).any(0))
            shown = slowest * switches / (switches + _SWITCHES_TO_SHOW_SPEED)
            return min(slowest, max(shown, on[0].size / _DRAWS_PER_EFFECTIVE_AT_REST))
        return slowest

    def _shortfall(self, sampled: Summary, would_catch: float, effort: str) -> str:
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
        self,
        scorer: Scorer,
        sampled: Summary,
        exact: Summary,
        levels: Named,
        rng: np.random.Generator,
    ) -> Iterator[Score]:
        reference_size = exact.log_density.size
        weights = [np.exp(part.log_weight) for part in self.posterior.components]
        for index, membership in enumerate(sampled.memberships):
            has = f"Component {index} has {membership.mean():.3g} of the draws"
            finding = f"{has}; its {self.truth} weight is {weights[index]:.3g}."
            yield scorer.share(membership, weights[index], finding)

        means, sds = map(self.posterior.coordinates, (self.posterior.mean(), self.posterior.sd()))
        for label, u in levels.items():
            values, reference = sampled.coordinates[label], exact.coordinates[label]
            findings = _shape_findings(
                self.truth, label, values, reference, means[label], sds[label]
            )
            yield from scorer.uniform(u, findings)
            yield from tails.tail_scores(scorer, label, u)

        yield from self._within_components(scorer, sampled, rng)
        yield from dependence.rank_correlations(scorer, exact, levels, rng)
        for name, parameter in self.posterior.parameters.items():
            labels = list(parameter.labels(name))
            if parameter.support == REAL and len(labels) > 1:
                yield from dependence.principal_axes(scorer, name, labels, sampled, exact, rng)
        if len(levels) > 1 or sampled.memberships:
            u = summaries.levels_among(sampled.log_density, exact.log_density, rng)
            joint = "The draws fall too {} where the joint density is {}."
            findings = [
                (joint.format("often", "low"), joint.format("often", "high")),
                (joint.format("seldom", "extreme"), joint.format("often", "extreme")),
            ]
            yield from scorer.uniform(u, findings, reference_size)

    def _within_components(
        self, scorer: Scorer, sampled: Summary, rng: np.random.Generator
    ) -> Iterator[Score]:
        """The shape of a light component hardly shows in that of the whole."""
        for index, part in enumerate(self.posterior.components):
            weight = np.exp(part.log_weight)
            if part.place or not _FEWEST_IN_A_COMPONENT / scorer.slowest < weight < 0.4:
                continue
            # Weighted by membership, the draws are the component's own.
            factor = sampled.memberships[index] / np.sqrt(weight)
            for label, u in summaries.cdf_levels(
                part.posterior, sampled.draws, self.precision, rng
            ).items():
                start = f"Within component {index}, the draws of {label}"
                for order, (low, high) in enumerate(_SHAPES[:2], start=1):
                    findings = f"{start} {low}.", f"{start} {high}."
                    yield scorer.centred(factor * legendre(u, order), findings, np.inf, rare=True)


def _predictive(
    scorer: Scorer, sampled: Summary, exact: Summary, rng: np.random.Generator
) -> Iterator[Score]:
    for label, values in sampled.predicted.items():
        reference = exact.predicted[label]
        findings = _shape_findings(scorer.truth, label, values, reference)
        u = summaries.levels_among(values, reference, rng)
        yield from scorer.uniform(u, findings[:2], reference.size)


def _shape_findings(
    truth: str, label: str, draws: Array, reference: Array, mean: Any = np.nan, sd: Any = np.inf
) -> list[tuple[str, str]]:
    """Quote the mean and sd where they are known to exist, and otherwise quartiles."""
    words, found = ("mean", "sd"), (draws.mean(), draws.std())
    if not np.isfinite(sd):
        words, found, (mean, sd) = ("median", "IQR"), _quartiles(draws), _quartiles(reference)
    ratio = np.nan_to_num((abs(mean) + sd + 1e-300) / (sd + 1e-300), nan=1)
    digits = int(np.clip(np.log10(ratio), 0, 12)) + 3
    values = (
        f"({words[0]} {found[0]:.{digits}g}, {words[1]} {found[1]:.3g}; "
        f"{truth} {mean:.{digits}g} and {sd:.3g})"
    )
    # The bulk may be too wide while the sd is too small, and the words must fit the figures.
    other = "have the wrong shape"
    shapes = list(_SHAPES)
    for order, is_above in enumerate([found[0] > mean, found[1] > sd]):
        shapes[order] = (other, shapes[order][1]) if is_above else (shapes[order][0], other)
    return [
        (f"The draws of {label} {low} {values}.", f"The draws of {label} {high} {values}.")
        for low, high in shapes
    ]


def _quartiles(values: Array) -> tuple[Any, Any]:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], method="nearest")
    return median, high - low
