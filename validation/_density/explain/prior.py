"""Which prior a model has, if not the case's."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.optimize import least_squares
from scipy.special import softmax

from analytic import InputError, Mixture, Prior
from validation._core.arrays import Array, Named
from validation._core.support import SIMPLEX, UNIT
from validation._core.wording import apart, digits_between, show
from validation._density.explain.account import Account, Strength, hint
from validation._density.explain.parts import Parts
from validation._references import priors

_MOST_COORDINATES = 30
_POINTS_PER_COORDINATE = 2
_MOST_STEPS = 40
_PRIOR, _JACOBIAN = "wrong-prior", "wrong-jacobian"
_SWAPPED = " Are they swapped?"

Member = Callable[[Array], Prior]


def explain_prior(parts: Parts, found: Array) -> Account:
    prior = parts.groups.cases[0].prior
    if (constant := parts.offset(found, parts.exact_prior)) == 0:
        return Account(Strength.AGREES, "The prior agrees.")
    if constant is not None:
        total = apart(np.exp(constant), 1, 6)[0] if abs(constant) < 700 else f"exp({constant:.6g})"
        question = " Do its weights sum to 1?" if isinstance(prior, Mixture) else ""
        text = f"The prior is not normalised: it integrates to {total}.{question}"
        return Account(Strength.SHAPE, text)

    slip, exactly = _jacobian_slip(parts, found)
    is_bounded = all(p.support in (UNIT, SIMPLEX) for p in parts.groups.parameters.values())
    if not is_bounded and not slip and parts.offset(found, np.zeros(found.shape)) is not None:
        return Account(Strength.SHAPE, f"The prior is flat; the case says {prior}.", _PRIOR)
    member, constant = _fit(parts, found)
    if member and constant == 0:
        also = f" The same comes of a Jacobian that is {slip}." if exactly else ""
        return Account(
            Strength.EXACT, _compared(member, prior, "") + also, _JACOBIAN if exactly else _PRIOR
        )
    if exactly:
        return Account(
            Strength.EXACT, f"The prior is off by just the Jacobian, which is {slip}.", _JACOBIAN
        )
    if member:
        question = f" Is a Jacobian {slip}?" if slip else ""
        return Account(
            Strength.SHAPE, _compared(member, prior, ", but for a constant") + question, _PRIOR
        )
    if slip:
        text = f"But for a constant, the prior is off by just the Jacobian, which is {slip}."
        return Account(Strength.SHAPE, text, _JACOBIAN)
    return Account(Strength.NONE, "The prior differs.", _PRIOR)


def _jacobian_slip(parts: Parts, found: Array) -> tuple[str, bool]:
    """Try the Jacobian of the whole change, of the library's transforms, and of the user's step."""
    transforms = parts.own_log_jacobian()
    near = "", False
    for jacobian in [parts.log_jacobian, parts.log_jacobian - transforms, transforms]:
        for sign, slip in [(-1, "missing"), (1, "counted twice")]:
            if (constant := parts.offset(found, parts.exact_prior + sign * jacobian)) == 0:
                return slip, True
            if constant is not None:
                near = slip, False
    return near


def _fit(parts: Parts, found: Array) -> tuple[Prior | None, float | None]:
    """Another member of the family, and the constant by which the model differs from it."""
    prior = parts.groups.cases[0].prior
    usable = np.isfinite(parts.slack)
    if (
        any(case.prior != prior for case in parts.groups.cases)
        or not np.isfinite(found[usable]).all()
    ):
        return None, None
    point, wanted = {name: v[usable] for name, v in parts.point.items()}, found[usable]
    weights = 1 / (1 + np.abs(wanted - np.median(wanted)) + 1e6 * parts.slack[usable])

    def misfit(vector: Array, member: Member) -> Array:
        with suppress(InputError):
            miss = _log_density(member(vector), point) - wanted
            if np.isfinite(miss).all():
                return weights * (miss - np.average(miss, weights=weights**2))
        return np.full(len(wanted), 1e100)

    for member, count in _members(prior):
        if count <= min(_MOST_COORDINATES, len(wanted) / _POINTS_PER_COORDINATE):
            with suppress(InputError, ValueError, np.linalg.LinAlgError):
                exact = {"xtol": 1e-14, "ftol": 1e-14, "gtol": None, "max_nfev": _MOST_STEPS}
                fitted = member(least_squares(misfit, np.zeros(count), args=[member], **exact).x)
                expected = _log_density(fitted, parts.point)
                if (constant := parts.offset(found, expected)) is not None:
                    return fitted, constant
    return None, None


def _log_density(prior: Prior, point: Named) -> Array:
    each_group = priors.log_density(prior, point)
    return each_group.reshape(len(each_group), -1).sum(1)


def _members(prior: Prior) -> list[tuple[Member, int]]:
    """Ways to vary a prior, the simplest first, each with its number of coordinates."""
    log_weights, leaves = zip(*priors.leaves(prior), strict=True)
    each = [priors.variation(leaf) for leaf in leaves]
    if not isinstance(prior, Mixture):
        return each
    ends = np.cumsum([len(leaves) - 1, *(count for _, count in each)])

    def mixture(vector: Array) -> Prior:
        steps, *rest = np.split(vector, ends[:-1])
        varied = [member(part) for (member, _), part in zip(each, rest, strict=True) if part.size]
        return Mixture(varied or leaves, softmax(np.append(0, steps) + log_weights))

    return [(mixture, int(count)) for count in (ends[0], ends[-1]) if count]


def _compared(member: Prior, prior: Prior, caveat: str) -> str:
    if isinstance(member, Mixture):
        log_weights, leaves = zip(*priors.leaves(prior), strict=True)
        if member.components != leaves:
            return f"The prior matches {member}{caveat}; the case says {prior}."
        weights = np.exp(log_weights)
        swapped = _SWAPPED if np.allclose(np.sort(member.weights), np.sort(weights)) else ""
        has, says = apart(member.weights, weights, 6)
        return f"The prior has the weights {has}{caveat}; the case says {says}.{swapped}"

    expected, scales = priors.hyperparameters(prior), priors.scales(prior)
    found = {
        key: np.where(np.abs(v - expected[key]) <= 1e-7 * scales[key], expected[key], v)
        for key, v in priors.hyperparameters(member).items()
    }
    found = {
        key: np.where(np.abs(v) <= 1e-7 * scales[key], 0, v) if key == "mu0" else v
        for key, v in found.items()
    }
    changed = [key for key in found if not np.array_equal(found[key], expected[key])] or [*found]
    digits = min(9, max(digits_between(found[key], expected[key], 6) for key in changed))
    whole = ", ".join(f"{key}={show(value, digits)}" for key, value in found.items())
    says = ", ".join(f"{key}={show(expected[key], digits)}" for key in changed)
    hints = "".join(hint(key, found[key], expected[key]) for key in changed)
    given, should = ([show(each[key]) for key in changed] for each in (found, expected))
    if len(changed) == 2 and given == should[::-1]:
        hints += _SWAPPED
    label = str(prior).partition("(")[0]
    return f"The prior matches {label}({whole}){caveat}; the case says {says}.{hints}"
