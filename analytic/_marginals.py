"""One-dimensional distributions, elementwise over arrays of floats."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from analytic._inputs import Array, Named
from analytic._large_shapes import LARGE_BETA, LARGE_GAMMA, gamma_at_score, normal_score


class Univariate(Protocol):
    def cdf(self, x: Array) -> Array: ...

    def quantile(self, level: Array) -> Array: ...


class Beta(NamedTuple):
    a: Array
    b: Array

    def cdf(self, x: Array) -> Array:
        return _either(
            np.minimum(self.a, self.b) >= LARGE_BETA,
            lambda a, b, x: special.ndtr(normal_score(b * x - a * (1 - x), a, b)),
            special.betainc,
            *self,
            np.clip(x, 0, 1),
        )

    def quantile(self, level: Array) -> Array:
        # SciPy's inverse can be far out, as for shapes of 1000 and 1e9, so it is checked.
        found = np.array(special.betaincinv(self.a, self.b, level))
        a, b, level = np.broadcast_arrays(self.a, self.b, level)
        off = ~(np.abs(self.cdf(found) - level) <= 1e-6 * np.minimum(level, 1 - level))
        off = off | (np.minimum(a, b) >= LARGE_BETA)  # There SciPy inverts its own faulty CDF.
        cdf, ends = Beta(a[off], b[off]).cdf, np.ones(off.sum())
        found[off] = invert_cdf(
            lambda x: {"": cdf(x[""])}, {"": level[off]}, {"": 0 * ends}, {"": ends}
        )[""]
        return found


class TwoBetas(NamedTuple):
    """`weight` of the first, and the rest of the second. All arrays have one shape."""

    weight: Array
    first: Beta
    second: Beta

    def cdf(self, x: Array) -> Array:
        return self.weight * self.first.cdf(x) + (1 - self.weight) * self.second.cdf(x)

    def quantile(self, level: Array) -> Array:
        from scipy.optimize.elementwise import find_root

        def miss(x: Array, weight: Array, *shapes: Array) -> Array:
            return TwoBetas(weight, Beta(*shapes[:2]), Beta(*shapes[2:])).cdf(x) - level

        heavier = self.weight > 0.5
        found = Beta(*np.where(heavier, self.first, self.second)).quantile(level)
        # Mostly the lighter one is too light to move the quantile.
        both = np.minimum(self.weight, 1 - self.weight) > 1e-12 * min(level, 1 - level)
        lighter = Beta(*np.where(heavier, self.second, self.first)[:, both]).quantile(level)
        ends = np.sort([found[both], lighter], axis=0)
        arguments = [each[both] for each in (self.weight, *self.first, *self.second)]
        root = find_root(miss, ends, args=arguments, tolerances={"xrtol": 1e-12})
        # Rounding can leave a root that lies at the heavier one's end just outside the bracket.
        found[both] = np.where(root.success, root.x, found[both])
        return found


class Gamma(NamedTuple):
    shape: Array
    rate: Array

    def cdf(self, x: Array) -> Array:
        return _either(
            self.shape >= LARGE_GAMMA,
            lambda a, x: special.ndtr(normal_score(x - a, a)),
            special.gammainc,
            self.shape,
            self.rate * np.maximum(x, 0),
        )

    def quantile(self, level: Array) -> Array:
        standard = _either(
            (self.shape >= LARGE_GAMMA) & (level > 0) & (level < 1),
            lambda a, level: gamma_at_score(special.ndtri(level), a),
            special.gammaincinv,
            self.shape,
            level,
        )
        return standard / self.rate

    def logpdf(self, x: Array) -> Array:
        kernel = special.xlogy(self.shape - 1, x) - self.rate * x
        constant = self.shape * np.log(self.rate) - special.gammaln(self.shape)
        return np.where((x >= 0) & np.isfinite(x), kernel + constant, -np.inf)


class InverseGamma(NamedTuple):
    shape: Array
    scale: Array

    def cdf(self, x: Array) -> Array:
        return _either(
            self.shape >= LARGE_GAMMA,
            lambda a, x: special.ndtr(-normal_score(x - a, a)),
            special.gammaincc,
            self.shape,
            self.scale / np.where(x > 0, x, 0.0),
        )

    def quantile(self, level: Array) -> Array:
        return self.scale / _either(
            (self.shape >= LARGE_GAMMA) & (level > 0) & (level < 1),
            lambda a, level: gamma_at_score(-special.ndtri(level), a),
            special.gammainccinv,
            self.shape,
            level,
        )

    def logpdf(self, x: Array) -> Array:
        inside = (x > 0) & np.isfinite(x)
        return np.where(inside, Gamma(*self).logpdf(1 / x) - 2 * np.log(x), -np.inf)


class Normal(NamedTuple):
    mean: Array
    sd: Array

    def cdf(self, x: Array) -> Array:
        return special.ndtr((x - self.mean) / self.sd)

    def quantile(self, level: Array) -> Array:
        return self.mean + self.sd * special.ndtri(level)

    def logpdf(self, x: Array) -> Array:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - np.log(self.sd * np.sqrt(2 * np.pi))


class StudentT(NamedTuple):
    df: Array
    centre: Array
    scale: Array

    def cdf(self, x: Array) -> Array:
        return special.stdtr(self.df, (x - self.centre) / self.scale)

    def quantile(self, level: Array) -> Array:
        # From the nearer tail, where the level has its digits. stdtrit(df, 0) has the wrong sign.
        tail = np.minimum(level, 1 - level)
        distance = np.where(tail > 0, np.abs(special.stdtrit(self.df, tail)), np.inf)
        return self.centre + self.scale * np.sign(level - 0.5) * distance


class Pareto(NamedTuple):
    shape: Array
    minimum: Array

    def cdf(self, x: Array) -> Array:
        return -np.expm1(-self.shape * np.log1p(np.maximum(x - self.minimum, 0) / self.minimum))

    def quantile(self, level: Array) -> Array:
        return self.minimum * np.exp(-np.log1p(-level) / self.shape)


def normal_cdf(x: Array, mean: Array, variance: Array) -> Array:
    return Normal(mean, np.sqrt(variance)).cdf(x)


def _either(
    condition: Array, if_so: Callable[..., Array], if_not: Callable[..., Array], *arguments: Array
) -> Array:
    """Like `np.where`, but each function sees only its own entries of the arguments."""
    if not np.any(condition):
        return if_not(*arguments)
    condition, *entries = np.broadcast_arrays(condition, *arguments)
    found = np.empty(condition.shape)
    for chosen, function in (condition, if_so), (~condition, if_not):
        found[chosen] = function(*(each[chosen] for each in entries))
    return found


def invert_cdf(cdf: Callable[[Named], Named], levels: Named, low: Named, high: Named) -> Named:
    """The least float in each bracket at which the CDF reaches its level."""
    low, high = ({name: _ordinal(x) for name, x in end.items()} for end in (low, high))
    while any(np.any(low[name] < high[name]) for name in levels):
        # Halving the count of floats in the bracket takes 64 steps at any scale.
        middle = {n: (low[n] >> 1) + (high[n] >> 1) + (low[n] & high[n] & 1) for n in levels}
        found = cdf({name: _float(middle[name]) for name in levels})
        for name, level in levels.items():
            above = (found[name] < level) | (level == 1)
            low[name] = np.where(above, np.minimum(middle[name] + 1, high[name]), low[name])
            high[name] = np.where(above, high[name], middle[name])
    return {name: _float(high[name]) for name in levels}


def _ordinal(x: Array) -> Array:
    """Number the floats in their order."""
    magnitude = np.asarray(np.abs(x)).view(np.int64)
    return np.where(x < 0, -magnitude, magnitude)


def _float(ordinal: Array) -> Array:
    return np.copysign(np.asarray(np.abs(ordinal)).view(np.float64), ordinal)
