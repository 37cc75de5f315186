"""Bayes factors and model probabilities, exact and by SMC, side by side."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from analytic import InputError, Mixture, model_probabilities
from validation._catalogue.twins import require_within_reach, usual_spelling
from validation._core import inputs
from validation._core.arrays import Array
from validation._core.results import Candidate, Choice, Estimate, Result, worst
from validation._references.case import Case, has_labels, require_case
from validation._references.cases import reference_of
from validation._references.families import FAMILIES
from validation._references.labelled import with_fewer_components
from validation._sampled.sampling import Sampling
from validation._sampled.twins import check_twin_density, could_not_run, twin_subject
from validation._samplers import SAMPLERS
from validation._samplers.hazards import known_causes
from validation._workers.jobs import Job

Runner = Callable[[list[str], list[Job[list[Result]]]], list[list[Result]]]  # It gets names too.


def choose(
    cases: Case | Sequence[Case],
    weights: ArrayLike | None,
    seed: int,
    false_alarm: float,
    effort: int,
    run: Runner,
) -> Choice:
    inputs.require_settings(seed, effort, false_alarm)
    given = list(cases) if isinstance(cases, Iterable) else [cases]
    for each in given:
        if require_case(each, "cases").log_evidence is None:
            raise InputError("cases", f"{each.name} has an improper hyperprior, and so no evidence")
    if len(given) == 1 and isinstance(prior := given[0].prior, Mixture):
        names, models = [str(each) for each in prior.components], _components(given[0], prior)
        weights = prior.weights if weights is None else weights
    elif len(given) == 1 and has_labels(given[0]):
        models = [*with_fewer_components(given[0])]
        names = [case.name for case in models if case]
    elif len(given) > 1:
        _require_same_data(given)
        names, models = [case.name for case in given], list(given)
    else:
        raise InputError(
            "cases", "give two or more, or one whose prior is a mixture or has clusters or states"
        )
    if weights is not None and np.shape(weights) != (len(models),):
        raise InputError("weights", f"needs one value for each of {len(models)} models")
    exact = np.array([case.log_evidence if case else -np.inf for case in models])
    before = model_probabilities(np.zeros(len(models)), weights)
    after = model_probabilities(exact, weights)

    possible = [case for case in models if case]
    for case in possible:
        require_within_reach(case)
    share = false_alarm / len(possible)
    jobs = [Job(partial(_check, case, seed, share, effort), _lost) for case in possible]
    found = iter(run([case.name for case in possible], jobs))
    checks = [next(found) if case else [] for case in models]
    means, errors = np.transpose([_estimate(each) for each in checks])
    best = int(after.argmax())
    factor_errors = np.where(np.arange(len(models)) == best, 0, np.hypot(errors, errors[best]))
    shares, share_errors = _probabilities(means, errors, before)
    candidates = [
        Candidate(
            name=names[k],
            prior_probability=before[k],
            log_evidence=_finite(exact[k]),
            log_bayes_factor=_finite(exact[k] - exact[best]),
            probability=after[k],
            smc_log_evidence=_pair(means[k], errors[k]),
            smc_log_bayes_factor=_pair(means[k] - means[best], factor_errors[k]),
            smc_probability=_pair(shares[k], share_errors[k]),
            checks=checks[k],
            known_cause=known_causes([case], checks[k]) if case and checks[k][0] else None,
        )
        for k, case in enumerate(models)
    ]
    verdict = worst(check.verdict for each in checks for check in each)
    return Choice(verdict=verdict, best=best, models=candidates)


def _components(case: Case, prior: Mixture) -> list[Case | None]:
    """A point mass that the data rule out has no case."""
    return [
        Case(each, name=None, steps=(), **case.data)
        if each.log_evidence(**case.data) > -np.inf
        else None
        for each in prior.components
    ]


def _require_same_data(cases: list[Case]) -> None:
    """Evidences compare only if each is the probability of the same event."""
    first = cases[0]
    for case in cases[1:]:
        pair = f"{first.name} and {case.name}"
        if FAMILIES[case.family].discrete != FAMILIES[first.family].discrete:
            raise InputError(
                "cases", f"{pair} give a probability and a density, which differ in kind"
            )
        shared = {"y", "n"} & first.data.keys() & case.data.keys()
        for key in [*sorted(shared), "censored"]:
            a, b = (each.data.get(key, np.zeros(len(each.data["y"]))) for each in (first, case))
            if not np.array_equal(a, b):
                raise InputError("cases", f"{pair} differ in data.{key}; both need the same data")


def _check(case: Case, seed: int, false_alarm: float, effort: int) -> list[Result]:
    # The evidence is the only one of the two sampled checks to run, so it has both shares.
    sampling = Sampling(
        twin_subject(case, usual_spelling(case)), reference_of(case), seed, 2 * false_alarm, effort
    )
    return [check_twin_density(case, seed), sampling.check("evidence", SAMPLERS["smc"])]


def _lost(cause: str) -> list[Result]:
    return [could_not_run("evidence", cause)]


def _estimate(checks: list[Result]) -> tuple[float, float]:
    if not checks:
        return -np.inf, 0.0
    runs = np.array(checks[-1].log_evidences or [None, None], dtype=float)
    return float(runs.mean()), float(runs.std(ddof=1) / np.sqrt(runs.size))


def _probabilities(means: Array, errors: Array, weights: Array) -> tuple[Array, Array]:
    """They come with their errors, to first order. One missing evidence leaves them all unknown."""
    if np.isnan(means).any():
        return np.full(len(means), np.nan), errors
    shares = model_probabilities(means, weights)
    slopes = np.diag(shares) - np.outer(shares, shares)
    return shares, np.sqrt(slopes**2 @ errors**2)


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _pair(value: float, error: float) -> Estimate:
    return Estimate(value=_finite(value), error=_finite(error) if np.isfinite(value) else None)
