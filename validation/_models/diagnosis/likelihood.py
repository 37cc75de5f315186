"""Which likelihood a model has, if not the case's."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.optimize import brentq, least_squares

from analytic import InputError
from validation._core.arrays import Array, Named
from validation._models.diagnosis.constants import name_constant
from validation._models.diagnosis.finding import POWERS, Finding, Strength, hint, show
from validation._models.probe import Probe, Split, difference
from validation._references.case import Case
from validation._references.entry import Quantity
from validation._references.families import FAMILIES
from validation._references.groups import Groups

_TIMES = {2: "twice", 3: "three times", 4: "four times"}
_MATCHES = "The likelihood matches that of"
# What else a parameter may have been used as.
_USES: dict[str, list[tuple[Callable[[Array], Array], str]]] = {
    "lam": [(np.reciprocal, "1/lam: a rate used as a scale?")],
    "sigma2": [
        (np.square, "sigma2²: a variance used as an sd?"),
        (np.sqrt, "√sigma2: an sd used as a variance?"),
        (np.reciprocal, "1/sigma2: a variance used as a precision?"),
    ],
}
_COMPLEMENT = lambda theta: 1 - theta, "1 − theta: successes and failures swapped?"

# What to say, and the log likelihood that the model must have for it to be true.
Candidate = tuple[str, Callable[[], Array]]


def explain_likelihood(probe: Probe, split: Split) -> Finding:
    found, exact = split.log_likelihood, probe.exact_likelihood
    if (constant := probe.offset(found, exact)) == 0:
        return Finding(Strength.AGREES, "The likelihood agrees.", varies=False)
    if constant is not None:
        if named := name_constant(probe.groups, constant, probe.part_slack.min()):
            return Finding(Strength.EXACT, named, varies=False)
        text = f"The log likelihood is off by the constant {constant:+.6g}."
        return Finding(Strength.CONSTANT, text, varies=False)

    power = _power(probe, found)
    for text, expected in _candidates(probe, found, power):
        with suppress(InputError):  # data that the family does not allow
            if probe.offset(found, expected()) == 0:
                return Finding(Strength.EXACT, text)
    if np.isfinite(power) and probe.offset(found, power * exact) is not None:
        return Finding(Strength.SHAPE, f"But for a constant, {_counted(power)}")
    if clipped := _clipped(probe, found):
        return Finding(Strength.EXACT, clipped)
    return Finding(Strength.NONE, "The likelihood differs.")


def _candidates(probe: Probe, found: Array, power: float) -> Iterator[Candidate]:
    groups = probe.groups

    def of(change: Callable[[Case], Named]) -> Callable[[], Array]:
        return lambda: groups.with_data(change).log_likelihood(probe.point)

    yield from _own_data(probe)
    repeated = _counted(power).capitalize(), lambda: power * probe.exact_likelihood
    if power.is_integer():
        yield repeated
    for name, parameter in groups.parameters.items():
        for use, words in [_COMPLEMENT] if parameter.support == "unit" else _USES.get(name, []):
            used = probe.point | {name: use(probe.point[name])}
            yield f"{_MATCHES} {words}", partial(groups.log_likelihood, used)
    for key, quantity in FAMILIES[groups.cases[0].family].design.items():
        if key not in groups.cases[0].data or not _all(groups, key).size:
            continue
        for alter in _alterations(probe, found, key, quantity):
            text = _other_values(key, alter(_all(groups, key)), _all(groups, key))
            yield text, of(partial(_altered, key, alter))
    for part, words in [(slice(1, None), "first"), (slice(-1), "last")]:
        yield f"The likelihood leaves out the {words} observation.", of(partial(_some, part))
    yield repeated


def _altered(key: str, alter: Callable[[Array], Array], case: Case) -> Named:
    return {key: alter(case.data[key])}


def _raised(power: float, values: Array) -> Array:
    return values**power


def _some(part: slice, case: Case) -> Named:
    return {key: values[part] for key, values in case.data.items()}


def _all(groups: Groups, key: str) -> Array:
    return np.concatenate([case.data[key] for case in groups.cases])


def _power(probe: Probe, found: Array) -> float:
    exact = probe.exact_likelihood
    usable = np.isfinite(probe.part_slack) & np.isfinite(found) & np.isfinite(exact)
    if usable.sum() < 3 or np.ptp(exact[usable]) < 100 * probe.part_slack.min():
        return np.nan
    slope = float(np.polyfit(exact[usable], found[usable], 1, w=1 / probe.part_slack[usable])[0])
    return float(np.round(slope)) if abs(slope - np.round(slope)) < 1e-9 else slope


def _counted(power: float) -> str:
    if power == 0:
        return "the data are ignored."
    return f"the data count {_TIMES.get(power, f'{power:.6g} times')}."  # type: ignore[call-overload]


def _own_data(probe: Probe) -> Iterator[Candidate]:
    """The model may observe other numbers than it was meant to."""
    groups, observed = probe.groups, probe.change.space.target.observations()
    y = _all(groups, "y")
    if len(observed) != 1 or not y.size or observed[0].size % y[0].size:
        return
    own = observed[0].reshape(-1, *y.shape[1:]).astype(float)
    if np.array_equal(own, y) or (own.shape != y.shape and groups.cases[1:]):
        return
    text = f"The model observes y = {show(own)}; the case has {show(y)}."
    if own.shape == y.shape and np.isin(y - own, [0, 1]).all():
        slips = "Labels counted from 1?", "A float truncated to a whole number?"
        text += f" {slips[not groups.cases[0].family.endswith('categorical')]}"
    parts = np.split(own, np.cumsum([len(case.data["y"]) for case in groups.cases])[:-1])

    def change(case: Case) -> Named:
        part = parts[groups.cases.index(case)]
        rows = np.arange(len(part)) % max(1, len(case.data["y"]))
        return {key: values[rows] for key, values in case.data.items()} | {"y": part}

    yield text, lambda: groups.with_data(change).log_likelihood(probe.point)


def _alterations(
    probe: Probe, found: Array, key: str, quantity: Quantity
) -> Iterator[Callable[[Array], Array]]:
    if quantity is Quantity.FLAG:
        yield from (np.zeros_like, lambda flags: 1 - flags)
    elif quantity is Quantity.COVARIANCE:
        yield np.linalg.inv
    elif quantity is Quantity.TRIALS:
        yield from (lambda n: n + 1, lambda n: n - 1)
    elif quantity in (Quantity.SCALE, Quantity.SHAPE):
        for power in (power for power, _, _, keys in POWERS if key in keys):
            yield partial(_raised, power)
        yield np.ones_like
        if not probe.groups.cases[1:]:
            yield partial(np.multiply, _factor(probe, found, key))


def _factor(probe: Probe, found: Array, key: str) -> float:
    """By which a known value would have to be multiplied."""
    usable = np.isfinite(probe.part_slack) & np.isfinite(found)

    def misfit(log_factor: Array) -> Array:
        alter = partial(_altered, key, partial(np.multiply, np.exp(log_factor[0])))
        miss = probe.groups.with_data(alter).log_likelihood(probe.point) - found
        return np.arcsinh(miss / (1 + np.abs(found)))[usable]

    with suppress(InputError, ValueError):
        return float(np.exp(least_squares(misfit, [0.0], xtol=1e-14, gtol=None, max_nfev=20).x[0]))
    return 1.0


def _other_values(key: str, found: Array, expected: Array) -> str:
    found, expected = (v[0] if (v == v[0]).all() else v for v in (found, expected))
    ignored = key in ("exposure", "censored") and np.array_equal(found, key == "exposure")
    question = f" Is {key} ignored?" if ignored else hint(key, found, expected)
    return f"{_MATCHES} {key} = {show(found)}; the case says {show(expected)}.{question}"


def _clipped(probe: Probe, found: Array) -> str | None:
    """Right over a range of a single parameter, and constant beyond it."""
    (name, values), *others = probe.point.items()
    if others or values[0].size > 1:
        return None
    usable = np.isfinite(probe.part_slack)
    order = np.flatnonzero(usable)[values.ravel()[usable].argsort()]
    at, found, slack = values.ravel()[order], found[order], probe.part_slack[order]
    right = np.flatnonzero(np.abs(difference(found, probe.exact_likelihood[order])) <= slack)
    if len(right) < 3 or len(right) != np.ptp(right) + 1:
        return None
    sides = []
    for word, last, step in [("below", right[0], -1), ("above", right[-1], 1)]:
        beyond = np.arange(last + step, -1 if step < 0 else len(at), step)
        if not beyond.size:
            continue
        level = found[beyond[0]]
        if beyond.size < 2 or not np.all(np.abs(found[beyond] - level) <= slack[beyond]):
            return None

        def gap(x: float, level: float = level) -> float:
            return float(probe.groups.log_likelihood({name: np.full((1, 1), x)})[0] - level)

        if not gap(at[last]) * gap(at[beyond[0]]) < 0:
            return None
        sides.append(f"{word} {name} = {brentq(gap, at[last], at[beyond[0]], xtol=1e-300):.6g}")
    return f"The likelihood is clipped: it is constant {' and '.join(sides)}."
