"""How draws were rounded before they were saved. The values must tell, since a file forgets."""

from dataclasses import dataclass, replace

import numpy as np

from validation._core.arrays import Array, Named
from validation._core.contracts import Posterior
from validation._core.support import SIMPLEX, Integers, Interval, Support

_FLOAT64, _FLOAT32 = np.finfo(float), np.finfo(np.float32)
_MOST_DIGITS, _USUAL_DIGITS = 12, 6
_MOST_BITS = 11  # float16 has this many, and bfloat16 has 8.
# A few short values, such as the places of stuck chains, are no sign of rounding.
_FEWEST_DISTINCT = 5
_TRIED_FIRST = 200
_WIDEST_GAP = 1e-5
_SIX_DIGITS = 5.1e-6


@dataclass(frozen=True)
class Rounding:
    relative: float = float(_FLOAT64.eps)
    absolute: float = float(_FLOAT64.tiny)
    decimals: int | None = None
    significant: tuple[int, int] | None = None  # This is a base, and a number of digits in it.

    @property
    def is_short(self) -> bool:
        return self.decimals is not None or self.significant is not None

    def cell(self, values: Array, direction: int = 0) -> Array:
        """How far each value may lie from its source: below (−1), above (1) or either way."""
        cell = np.maximum(np.abs(values) * self.relative, self.absolute)
        if self.decimals is not None:
            cell = np.maximum(cell, 0.5 * 10.0**-self.decimals)
        if self.significant:
            # The step just below a power of the base is finer than the step just above it.
            beside = values + 1e-13 * (direction * np.abs(values) if direction else values)
            cell = np.maximum(cell, _step(beside, *self.significant) / 2)
        return cell

    def margin(self, values: Array) -> Array:
        """How near a boundary a value still says something of the density."""
        noise = np.maximum(np.abs(values) * self.relative, self.absolute)
        return np.maximum(
            self.cell(values),
            np.minimum(100 * noise, np.maximum(noise, 5e-5 * np.maximum(1, np.abs(values)))),
        )

    def apply(self, values: Array) -> Array:
        if not self.is_short:
            return values
        step = np.array(10.0 ** -(self.decimals if self.decimals is not None else 300))
        if self.significant:
            step = np.maximum(step, _step(values, *self.significant))
        return np.round(values / step) * step


def _step(values: Array, base: int, digits: int) -> Array:
    size = np.log(np.maximum(np.abs(values), 1e-280)) / np.log(base)
    return float(base) ** (np.floor(size) - digits + 1)


@np.errstate(all="ignore")
def find_roundings(draws: Named, posterior: Posterior) -> dict[str, Rounding]:
    has_density = not all(part.place for part in posterior.components)
    return {
        name: _find(np.unique(draws[name][np.isfinite(draws[name])]), support, has_density)
        for name, (support, _) in posterior.parameters.items()
    }


def _find(values: Array, support: Support, has_density: bool) -> Rounding:
    """`values` are distinct and sorted."""
    if isinstance(support, Integers):
        return Rounding(absolute=0.5)
    found = Rounding()
    if np.all(values.astype(np.float32) == values):
        found = Rounding(float(_FLOAT32.eps), float(_FLOAT32.tiny))
    fewest = 0 if len(values) >= _FEWEST_DISTINCT else _USUAL_DIGITS if has_density else 2
    some = values[:: max(1, len(values) // _TRIED_FIRST)]

    def fits(rounding: Rounding) -> bool:
        # Arithmetic on rounded values, such as 1 − p, leaves an error in the last bits.
        noise = 4 * _FLOAT64.eps if rounding.decimals is not None else 1e-280
        if not all(np.allclose(rounding.apply(v), v, 2e-14, noise) for v in (some, values)):
            return False
        return bool(fewest) or len(np.unique(rounding.apply(values))) >= _FEWEST_DISTINCT

    counts = range(fewest, _MOST_DIGITS + 1)
    decimals = next((d for d in counts if fits(Rounding(decimals=d))), None)
    kinds = [(10, d) for d in counts if d] + [
        (2, b) for b in range(4, _MOST_BITS + 1) if not fewest
    ]
    kinds.sort(key=lambda kind: kind[0] ** kind[1])
    significant = next((kind for kind in kinds if fits(Rounding(significant=kind))), None)
    if significant and significant[0] == 2 and np.all(values.astype(np.float16) == values):
        found = replace(found, absolute=2.0**-25)  # Its smallest numbers have a fixed step.
    found = replace(found, decimals=decimals, significant=significant)
    if support == SIMPLEX and not values.all():
        # A share that was found as what the others leave is 0 once it is below their last digit.
        return replace(found, absolute=max(found.absolute, float(found.cell(np.array(0.9)))))
    if isinstance(support, Interval) and len(values) > 1:
        # A function of rounded values shows its step only by the gap beside a boundary.
        for end, (last, before) in [(support.low, values[:2]), (support.high, values[:-3:-1])]:
            if last == end and 8 * found.cell(last) < abs(last - before) < _WIDEST_GAP:
                found = replace(found, absolute=abs(last - before) / 2)
    return found


def back_on_point_masses(
    draws: Named, posterior: Posterior, roundings: dict[str, Rounding]
) -> Named:
    """Put draws back on the point mass that they were rounded from, if there is one."""
    for place in filter(None, (part.place for part in posterior.components)):
        for name, values in draws.items():
            flat = values.reshape(values.shape[0] * values.shape[1], -1)
            spot = np.ravel(place[name])
            reach = np.maximum(_SIX_DIGITS * np.abs(spot), roundings[name].cell(spot))
            near = (np.abs(flat - spot) <= reach).all(1)
            # Rounding moves all of a point's draws alike, so a lone one that is near is the slab's.
            found, counts = np.unique(flat[near], axis=0, return_counts=True)
            if counts.max(initial=0) > max(1, near.sum() / 2) and not (found == spot).all(1).any():
                same = (flat == found[counts.argmax()]).all(1, keepdims=True)
                draws = draws | {name: np.where(same, spot, flat).reshape(values.shape)}
    return draws
