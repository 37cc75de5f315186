"""Slips in the terms that are added by hand, as with a `Potential`, a `factor` or `target +=`."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
from scipy.special import expit, logit

from validation._core.arrays import Array
from validation._core.results import Finding
from validation._core.wiring import FEWEST_DATA
from validation._core.wording import listed
from validation._wiring.findings import finding
from validation._wiring.survey import Survey

_SAME = 1e-5  # This allows for a model in 32 bits.
_FEWEST_POINTS = 4
_MOST_PAIRED = 200
_GRID = np.sinh(np.linspace(-10, 10, 401))
_WHOLE = 3e-4  # On that grid, the mass of a smooth density comes out this close.
_FALL = 10  # A prior that is this many nats down, far out, confines its variable.
_MOST_AXES = 4
_SCALES: dict[str, Callable[[Array], Array]] = {
    "{}": np.asarray,
    "log({})": np.log,
    "exp({})": np.exp,
    "{}**2": np.square,
    "sqrt({})": np.sqrt,
    "1/{}": np.reciprocal,
    "1/{}**2": lambda v: v**-2.0,
    "logit({})": logit,
    "expit({})": expit,
    "exp(2*{})": lambda v: np.exp(2 * v),
    "exp({}/2)": lambda v: np.exp(v / 2),
    "log10({})": np.log10,
}


def counted_twice(survey: Survey) -> Iterator[Finding]:
    """Two terms that differ by a constant at every point are one term."""
    totals = {label: term.total for label, term in survey.terms.items()}
    for first, second in combinations(list(totals)[-_MOST_PAIRED:], 2):
        parts = survey.parts[first], survey.parts[second]
        # Two short lists of observations may be the same by chance.
        if all(p.observed is not None for p in parts) and not _are_one_data_set(
            survey, first, second
        ):
            continue
        is_whole = _go_together(totals[first], totals[second])
        is_partial = parts[1].kind == "either" and _is_among(
            survey.terms[second].values, survey.terms[first].values
        )
        if (is_whole or is_partial) and not any(
            _go_together(totals[first], -totals[label]) for label in survey.extras
        ):
            what = "the prior of" if parts[0].kind == "prior" else "the likelihood of"
            what = "the term" if parts[0].kind == "either" else what
            what = what if is_whole else f"part of {what}"
            yield finding(
                "question",
                "counted-twice",
                dict.fromkeys(survey.terms[label].variable for label in (second, first)),
                f"The term {second} repeats {what} {first}, which is then counted twice.",
            )


def _are_one_data_set(survey: Survey, first: str, second: str) -> bool:
    one, other = (np.asarray(survey.parts[label].observed) for label in (first, second))
    return one.size > FEWEST_DATA and np.array_equal(one, other)


def _is_among(some: Array, every: Array) -> bool:
    """Whether each entry of one term is an entry of the other, at every point."""
    some, every = (each.reshape(len(each), -1) for each in (some, every))
    usable = np.isfinite(some).all(1) & np.isfinite(every).all(1)
    if not FEWEST_DATA <= some.shape[1] <= every.shape[1] or usable.sum() < _FEWEST_POINTS:
        return False
    some, every = some[usable], every[usable]
    order = np.argsort(every[0])
    places = order[np.searchsorted(every[0, order], some[0] - 1e-9).clip(max=len(order) - 1)]
    # Where values recur, as counts do, other rows may well give the same entries.
    is_distinct = np.unique(every[0]).size > 0.9 * len(order)
    varies = bool(np.ptp(some, axis=0).all())
    return is_distinct and varies and np.allclose(some, every[:, places], 1e-9)


def _go_together(first: Array, second: Array) -> bool:
    usable = np.isfinite(first) & np.isfinite(second)
    if usable.sum() < _FEWEST_POINTS:
        return False
    # One point may dwarf the rest, so each is measured from the smallest.
    first, second = first[usable], second[usable]
    origin = np.abs(first).argmin()
    first, second = first - first[origin], second - second[origin]
    varies = (np.abs(first) > 1e-6).sum() >= _FEWEST_POINTS - 1
    return bool(varies and np.allclose(first, second, _SAME, 1e-9))


def probability_for_log(survey: Survey) -> Iterator[Finding]:
    """A probability is never negative, and never grows. Minus the log of one does grow."""
    for label, part in survey.parts.items():
        near = survey.terms[label].values
        if part.kind != "either" or not np.isfinite(near).any() or (near < 0).any():
            continue
        far = survey.far_entries[label]
        both = np.vstack([near.reshape(len(near), -1), far])
        rows = max([1, *(values.size for _, values in part.inputs)]) if both.shape[1] == 1 else 1
        varies = (np.fmax.reduce(both) > np.fmin.reduce(both)).any()
        is_seen = np.isfinite(far).any(1).sum() >= _FEWEST_POINTS
        # Nearer in, a narrow density may happen to lie on an observation.
        grows = (far[len(far) // 3 :] > max(rows, 3 * np.nanmax(near))).any()
        if varies and is_seen and not (grows or (far < 0).any()):
            yield finding(
                "question",
                "probability-for-log",
                [survey.terms[label].variable],
                f"The term {label} is never negative and stays bounded, as a probability does. It "
                "is added to the log density, so its log was probably meant.",
            )


def added_priors(survey: Survey) -> Iterator[Finding]:
    """Judge together the terms that hold no data, and read one variable alone."""
    for name in survey.continuous if survey.extras and survey.is_finite.any() else ():
        labels = [t for t in survey.extras if survey.reads.get(t) == {name}]
        if name in survey.flat:  # Its prior may have hyperparameters, which have their own.
            labels = [
                t for t in survey.extras if survey.reads.get(t, set()) & {*survey.flat} == {name}
            ]
        if not labels:
            continue
        variables = dict.fromkeys([name, *(survey.terms[label].variable for label in labels)])
        terms = f"The term{'s' * (len(labels) > 1)} {listed(labels)}"
        scale = _scale_of_the_density(survey, name, labels)
        if scale not in (None, name):
            yield finding(
                "question",
                "missing-jacobian",
                variables,
                f"{terms} would be a density for {scale}, but the model's variable is {name}, and "
                f"no Jacobian is added. So {scale} does not have that prior.",
            )
        elif name in survey.flat or _cancels(survey, name, labels):
            continue
        elif scale or _confines(survey, name, labels):
            yield finding(
                "question",
                "second-prior",
                variables,
                f"{terms} would be a prior for {name}, which has one already. The two are "
                "multiplied.",
            )


def _cancels(survey: Survey, name: str, labels: list[str]) -> bool:
    own = survey.terms[survey.own[name]].total
    return any(_go_together(own, -survey.terms[label].total) for label in labels)


def _along(survey: Survey, name: str, labels: list[str], values: Array) -> tuple[Array, Array]:
    """Points that differ in this variable alone, and the sum of the terms at each."""
    x = np.tile(survey.points[survey.is_finite][0], (len(values), 1))
    x[:, survey.columns([name])] = values
    found = survey.entries(x, only_added=True)
    return x, np.sum([found[label].sum(1) for label in labels], 0)


def _scale_of_the_density(survey: Survey, name: str, labels: list[str]) -> str | None:
    """The function of the variable over which the terms integrate to 1, or to ½ as a half does."""
    x, logs = _along(survey, name, labels, _GRID[:, None])
    values = survey.model.values(x, [name])[name].reshape(len(x), -1)
    if (np.ptp(values, axis=1) > 0).any():
        return None  # Its entries are tied together, as those of a simplex are.
    if len(np.unique(logs)) == 1 and values.shape[1] > 1:
        return None  # It is of the differences between the entries.
    density = np.exp(logs / values.shape[1])[2:-2]
    for form, scale in _SCALES.items():
        g = scale(values[:, 0])
        widths = np.abs(8 * (g[3:-1] - g[1:-3]) - (g[4:] - g[:-4])) / 12
        mass = np.nansum(np.where(np.isfinite(widths), density * widths, 0))
        is_defined = not np.isnan(g[np.abs(_GRID) < 10]).any()
        is_half_line = np.nanmin(g) >= 0 and np.nanmax(g) > 1
        if is_defined and np.isclose(mass, [1, 0.5 if is_half_line else 1], _WHOLE, 0).any():
            return form.format(name)
    return None


def _confines(survey: Survey, name: str, labels: list[str]) -> bool:
    """Whether the terms fall away in every direction. A soft constraint leaves one free."""
    width = survey.model.widths[name]
    axes = np.eye(width)[np.unique(np.linspace(0, width - 1, _MOST_AXES).astype(int))]
    lines = np.vstack([axes, np.ones(width), *(axes[1:] - axes[0])])
    steps = np.array([-1e4, -30, -0.3, 0.3, 30, 1e4])
    logs = _along(survey, name, labels, (lines[:, None] * steps[:, None]).reshape(-1, width))[1]
    logs = logs.reshape(len(lines), -1)
    near, sides = logs[:, 2:4], np.stack([logs[:, :2], logs[:, 4:]])
    # A bound that is only a wall, hard or soft, is level in the middle.
    middle = np.array([survey.terms[label].total for label in labels]).sum(0)
    if not np.isfinite(middle).all() or len(np.unique(middle)) < len(middle) - 2:
        return False
    falls = (sides < near.min(1)[:, None] - _FALL).any(2)
    rises = (sides > near.max(1)[:, None] + _FALL).any(2)
    is_real = np.isin(name, survey.untransformed)
    return bool((falls.all(0) if is_real else falls.any(0)).all() and not rises.any())
