"""The joint prior of the unknowns, and their map to the real line."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from analytic import _inputs
from analytic._inputs import Array, InputError, Named
from analytic._integrals import Cubature, LogDensity, Mode, NoIntegral, find_modes, find_plateau
from analytic._structured.distributions import Distribution, read_distribution

MOST_UNKNOWNS = 3
TOLERANCE, AT_WORST = 7e-7, 1e-6
_WORDS = {"real": (-np.inf, np.inf), "positive": (0.0, np.inf), "unit": (0.0, 1.0)}
_CANDIDATES, _SEARCHES = 300, 4  # There are this many for each unknown.


class Span(NamedTuple):
    """The values of an unknown. On the line it is itself, a log or a log-odds."""

    low: float
    high: float

    @property
    def ends(self) -> int:
        return int(np.isfinite(self).sum())

    def from_line(self, u: Array) -> Array:
        if self.ends == 2:
            gap = (self.high - self.low) * expit(-np.abs(u))
            return np.where(u < 0, self.low + gap, self.high - gap)
        if self.ends == 1:
            return self.low + np.exp(u) if self.high == np.inf else self.high - np.exp(-u)
        return u

    def to_line(self, x: Array) -> Array:
        gaps = [(1, x - self.low), (-1, self.high - x)]
        logs = (
            s * np.log(np.maximum(gap, 0))
            for (s, gap), end in zip(gaps, self, strict=True)
            if np.isfinite(end)
        )
        return np.asarray(sum(logs)) if self.ends else x

    def log_slope(self, u: Array) -> Array:
        if self.ends == 2:
            return np.log(self.high - self.low) + log_expit(u) + log_expit(-u)
        return self.ends * (u if self.high == np.inf else -u)


class Hyperprior:
    """`Hyperprior(lambda a, b: -2.5 * np.log(a + b), a="positive", b="positive")`

    The function takes an array for each unknown, and gives their log density, which need not be
    normalised or proper. Each keyword is "real", "positive", "unit" or a pair of ends.
    """

    _distributions: Mapping[str, Distribution] | None = (
        None  # These are known if it has no function.
    )

    def __init__(self, log_density: Callable[..., ArrayLike], /, **ranges: Any) -> None:
        if not callable(log_density):
            raise InputError("hyperprior", "must start with a function of the unknowns")
        if len(ranges) > MOST_UNKNOWNS:
            raise InputError(
                "hyperprior", f"has {len(ranges)} unknowns; the limit is {MOST_UNKNOWNS}"
            )
        self._function = log_density
        self._spans = {name: _read_span(name, given) for name, given in ranges.items()}

    def __str__(self) -> str:
        if self._distributions is None:
            return f"{', '.join(self._spans)} ~ a log density"
        return ", ".join(f"{name} ~ {each}" for name, each in self._distributions.items())

    def _log_density(self, values: Named) -> Array:
        """It is normalised if it can be."""
        return self._as_given(values) - (self._log_normaliser or 0.0)

    def _as_given(self, values: Named) -> Array:
        try:
            logs = _inputs.numbers("hyperprior", self._function(**values))
        except (TypeError, ValueError) as error:
            problem = f"must take arrays named {', '.join(values)}, and give numbers ({error})"
            raise InputError("hyperprior", problem) from error
        for name, (low, high) in self._spans.items():
            logs = np.where((low <= values[name]) & (values[name] <= high), logs, -np.inf)
        return logs

    @cached_property
    def _log_normaliser(self) -> float | None:
        """An improper one has none."""
        if self._distributions is not None:
            return 0.0 if all(each.frozen for each in self._distributions.values()) else None
        density = self._on_the_line(self._as_given)
        try:
            return Cubature(density, self._modes(density, True), TOLERANCE, AT_WORST).log_total
        except NoIntegral:
            return None

    def _values(self, u: Sequence[Array]) -> Named:
        return {
            name: span.from_line(x) for (name, span), x in zip(self._spans.items(), u, strict=True)
        }

    def _on_the_line(self, log_density: Callable[[Named], Array]) -> LogDensity:
        def transformed(u: Sequence[Array]) -> Array:
            slopes = (span.log_slope(x) for span, x in zip(self._spans.values(), u, strict=True))
            values = self._values(u)
            # A value that has overflowed or underflowed has a density that cannot be worked out.
            is_lost = sum(
                (np.abs(x) > 700) * span.ends
                for span, x in zip(self._spans.values(), u, strict=True)
            )
            return np.where(is_lost, np.nan, log_density(values) + sum(slopes))

        return transformed

    def _modes(self, density: LogDensity, may_be_improper: bool) -> list[Mode]:
        count = len(self._spans)
        modes = find_modes(density, self._candidates(_CANDIDATES * count), _SEARCHES * count)
        is_log = np.array([span.ends > 0 for span in self._spans.values()])
        way = find_plateau(density, modes[0], is_log) if modes and may_be_improper else None
        if way is not None:
            ends = (
                f"{n} → {s[int(k > 0)]:g}"
                for (n, s), k in zip(self._spans.items(), way, strict=True)
                if k
            )
            raise NoIntegral(f"is improper: its mass does not fall off as {' and '.join(ends)}")
        return modes

    @np.errstate(all="ignore")
    def _candidates(self, count: int) -> Array:
        """Points on the line. Half come from the unknown's distribution, if it has one."""
        rng, columns = np.random.default_rng(0), []
        for name, span in self._spans.items():
            wide = rng.normal(0, 5, count)
            column = wide if span.ends else np.sinh(wide)
            if self._distributions and (frozen := self._distributions[name].frozen):
                drawn = span.to_line(frozen.ppf(rng.random(count)))
                column = np.where(
                    (np.arange(count) % 2 == 0) & (np.abs(drawn) < 1e50), drawn, column
                )
            columns.append(column)
        return np.column_stack(columns)


def read_hyperprior(given: object) -> Hyperprior:
    if isinstance(given, Hyperprior):
        return given
    if not isinstance(given, Mapping | None):
        problem = 'must be a Hyperprior, or a mapping such as {"sigma0": "HalfNormal(sigma=5)"}'
        raise InputError("hyperprior", problem)
    each = {n: read_distribution(f"hyperprior.{n}", text) for n, text in (given or {}).items()}
    made = Hyperprior(
        lambda **values: sum(each[name].logpdf(x) for name, x in values.items()),
        **{name: (own.low, own.high) for name, own in each.items()},
    )
    made._distributions = each
    return made


def _read_span(name: str, given: object) -> Span:
    ends: Any = _WORDS.get(given, ()) if isinstance(given, str) else _inputs.numbers(name, given)
    if np.shape(ends) != (2,) or not ends[0] < ends[1]:
        raise InputError(name, 'must be "real", "positive", "unit", or a lower and an upper end')
    return Span(float(ends[0]), float(ends[1]))
