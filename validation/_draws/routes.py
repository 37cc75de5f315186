"""Choose the lines along which draws are held against a model's density.

Scores, which are the density's slopes at the draws, show cheaply where the draws may be off. But
they mislead at a jump or a bound, so they only choose the lines, and the lattice judges.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from validation._core.arrays import Array
from validation._draws.chains import Chains
from validation._numerics.lattice import lines
from validation._numerics.lattice.cells import Lines
from validation._numerics.lattice.geometry import Folds
from validation._numerics.lattice.orbits import Orbit, find_orbits

_FALSE_SUSPICION = 0.01  # Each kind of score sends right draws to a lattice about this often.
_FAR_OFF = 1e6
_FLAT_TOPPED, _SKEWED = 2.6, 1.5  # A normal has 3 and 0.
# Each family of lines shares this much of the false-alarm rate, whichever of them are tried.
# A pass rests on the place along each column, with the others following.
PLACES, _FOLLOWING, _ALONE, _ODD, _SCALES, _BLENDS = 0.5, 0.15, 0.1, 0.08, 0.12, 0.05


@dataclass(frozen=True)
class Route:
    through: Callable[[Array], Lines]  # It takes the rows of the draws to use.
    subject: Callable[[], str]  # This says what varies along it.
    shares: tuple[float, ...]  # Each order of polynomial has this share of the false-alarm rate.
    is_fitted: bool = True  # Otherwise its lattice spans all the draws, and so all their modes.
    needs_every_draw: bool = False
    is_radius: bool = False
    variables: tuple[str, ...] = ()  # It moves these most. With none, it moves them all.


@dataclass(frozen=True)
class Routes:
    chains: Chains
    scores: Array

    def standing(self) -> Iterator[Route]:
        """These are always tried."""
        model, x = self.chains.model, self._x
        orbits, discrete = find_orbits(model, x), list(model.discrete)
        shares = (_SCALES / 4 / (1 + len(orbits) + len(discrete)),) * 4
        yield Route(self._outwards, lambda: "the distance from the centre", shares, is_radius=True)
        for orbit in orbits:
            subject = partial(self._name_an_orbit, orbit)
            through, moved = partial(self._along_an_orbit, orbit), self._owner(orbit.scale)
            yield Route(through, subject, shares, False, variables=(*moved, orbit.variable))
        for name in discrete:
            through = partial(self._in_whole_steps, name)
            yield Route(through, partial(str, name), shares, variables=(name,))
        for column in sorted(self._least_normal()):
            through = partial(self._straight, Folds(x).with_the_others, column)
            shares = (_ODD / 4 / len(self._continuous),) * 4
            subject = partial(self.chains.label, column)
            yield Route(through, subject, shares, False, variables=self._owner(column))

    @property
    def bar(self) -> float:
        """A column's line is tried if its scores are off by this many errors."""
        return float(-ndtri(_FALSE_SUSPICION / len(self._continuous)))

    def suspected(self, shares: Mapping[int, float], tried: Collection[int]) -> list[Route]:
        """The lines on which the scores are off, the worst first.

        Each column's place has a share of the rate in `shares`. Some have been `tried` already.
        """
        folds, bar = self._folds, self.bar
        found: list[tuple[float, Route]] = []
        alone = self.scores * folds.narrow_sds, folds.pulls * folds.narrow_sds
        following = self._following, folds.offsets / folds.sds
        for is_alone, (slopes, places) in enumerate([following, alone]):
            errors = self._errors(slopes, places)
            for column in self._continuous[errors[self._continuous] > bar]:
                # Of two lines that are both far off, the one that the others follow says more.
                rank = errors[column] + _FAR_OFF * (not is_alone and errors[column] > 1.5 * bar)
                if is_alone or column not in tried:
                    found.append((rank, self.of_a_column(column, shares[column], bool(is_alone))))
        for which in (0, 1) if folds.are_full else ():
            directions, places = folds.misfit(which)
            series = 1 + places * (directions * self.scores).sum(1)
            error = abs(series.mean()) / (series.std() + 1e-12) * self._sizes[1].mean() ** 0.5
            if error > -ndtri(_FALSE_SUSPICION / 2):
                through = partial(self._straight, folds.misfit, which)
                subject = partial(self._name_a_blend, directions / folds.sds)
                found.append((error, Route(through, subject, (_BLENDS / 8,) * 4, True, True)))
        return [route for _, route in sorted(found, key=lambda pair: -pair[0])]

    def precision(self) -> tuple[Array, Array]:
        """The standard error of each column's mean, in sds, and the effective size behind it."""
        sizes = np.minimum(self._sizes[0], 2 * self.chains.slowest)
        # This factor is 1 under a normal, and grows where a line misses how columns go together.
        spreads = np.minimum(self._x.std(0), 1.1 * lines.middle_and_spread(self._x)[1])
        factors = (self._following / self._folds.sds).std(0) * spreads
        return (np.maximum(1, factors) / np.sqrt(sizes))[self._continuous], sizes[self._continuous]

    @cached_property
    def _x(self) -> Array:
        return self.chains.points

    @cached_property
    def _continuous(self) -> Array:
        return np.flatnonzero(self.chains.is_continuous)

    @cached_property
    def _folds(self) -> Folds:
        return Folds(self._x * self.chains.is_continuous, self.scores)

    @cached_property
    def _following(self) -> Array:
        """The score along each column, when the others follow it."""
        spread = self._folds.each(lambda normal, rows: normal.spread(self.scores[rows]))
        return np.asarray(spread / self._folds.sds)

    @property
    def _sizes(self) -> Array:
        return self.chains.sizes[:, :-1]

    def _errors(self, slopes: Array, places: Array) -> Array:
        """By how many standard errors each column's worst identity is off.

        For any smooth f, f' + f × score has a mean of 0. A variational fit meets the first two.
        """
        squares, worst = places * places, np.zeros(places.shape[1])
        bell = np.exp(-squares / 4)  # It keeps the higher ones from resting on a few draws.
        for order, series in enumerate(
            [
                slopes,
                1 + places * slopes,
                bell * ((squares - 2) * (slopes - places / 2) + 2 * places),
                bell * ((squares - 3) * places * (slopes - places / 2) + 3 * squares - 3),
            ]
        ):
            errors = np.abs(series.mean(0)) / (series.std(0) + 1e-12)
            worst = np.fmax(worst, errors * np.sqrt(self._sizes[order % 2]))
        return worst

    def _least_normal(self) -> set[int]:
        """Two modes make the kurtosis as low as the skew allows, and a light one makes a skew."""
        own = self._x[:, self._continuous]
        z = (own - own.mean(0)) / own.std(0)
        skews = np.abs((z * z * z).mean(0))
        room = np.square(z * z).mean(0) - skews**2
        lowest = [k for k in np.argsort(room)[:2] if room[k] < _FLAT_TOPPED]
        return {*self._continuous[lowest + [k for k in [skews.argmax()] if skews[k] > _SKEWED]]}

    def of_a_column(self, column: int, place: float, is_alone: bool = False) -> Route:
        folds, count = self._folds, len(self._continuous)
        shares = (_ALONE / 4 / count,) * 4 if is_alone else (place, *[_FOLLOWING / 3 / count] * 3)
        beside = " given the other parameters" if is_alone else ""
        return Route(
            partial(self._straight, folds.alone if is_alone else folds.with_the_others, column),
            lambda: f"{self.chains.label(column)}{beside}",
            shares,
            needs_every_draw=True,
            variables=self._owner(column),
        )

    def _owner(self, column: int) -> tuple[str]:
        return (str(self.chains.model.owners[column]),)

    def _straight(
        self, aim: Callable[[int], tuple[Array, Array]], column: int, rows: Array
    ) -> Lines:
        directions, places = aim(column)
        directions = directions[rows] * self.chains.is_continuous
        return lines.straight(
            self.chains.model.log_density, self._x[rows], directions, places[rows]
        )

    def _outwards(self, rows: Array) -> Lines:
        offsets = self._folds.offsets[rows]
        radii = np.log((offsets * self._folds.pulls[rows]).sum(1).clip(1e-300)) / 2
        return lines.stretching(self.chains.model.log_density, self._x[rows], offsets, radii)

    def _along_an_orbit(self, orbit: Orbit, rows: Array) -> Lines:
        x = self._x[rows]
        carried = orbit.rate * (np.arange(x.shape[1]) == orbit.scale)
        places = x[:, orbit.scale] / orbit.rate
        return lines.stretching(self.chains.model.log_density, x, orbit.offsets(x), places, carried)

    def _name_a_blend(self, directions: Array) -> str:
        labels = map(self.chains.label, sorted(np.argsort(-np.abs(directions).mean(0))[:2]))
        return f"a direction that moves {' and '.join(labels)} most"

    def _name_an_orbit(self, orbit: Orbit) -> str:
        return f"the spread of {orbit.variable}, with {self.chains.label(orbit.scale)}"

    def _in_whole_steps(self, name: str, rows: Array) -> Lines:
        own = np.flatnonzero(self.chains.model.owners == name)
        columns = own[np.arange(len(rows)) % len(own)]
        return lines.along_columns(self.chains.model.log_density, self._x[rows], columns, True)
