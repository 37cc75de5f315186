"""Reports from real checks of draws that NumPy made, so that no sampler has to run."""

import numpy as np
import pytest

from analytic import DirichletMultinomial, Mixture, NormalNormal
from validation import Case, Result, check_draws, check_evidence
from validation._run.plan import Plan
from validation._sampled.twins import summarise

CASES = {
    "die": Case(DirichletMultinomial([2, 2, 2]), [[3, 5, 12]], name="die"),
    "steps": Case(NormalNormal(0, 1), [1, 0.4, 0.9, 1.3], sigma=1, steps=[1, 2], name="steps"),
    "mixture": Case(
        Mixture([NormalNormal(-2, 0.5), NormalNormal(3, 1)]), [0], sigma=2, name="mixture"
    ),
}


@pytest.fixture(scope="session")
def judged():
    def judge(name, seed=0, shift=0.0, bias=0.0):
        """`shift` moves a mean by that many sds, and `bias` the evidence by that many nats."""
        case, rng = CASES[name], np.random.default_rng(seed)
        draws = case.posterior.sample((4, 1000), rng)
        if shift:
            draws["mu"] += shift * case.posterior.sd()["mu"]
        runs = rng.normal(case.log_evidence + bias, 0.01, 16)
        density = Result(check="density", verdict="pass", message="It agrees.")
        return summarise(
            name, [density, check_draws(draws, case), check_evidence(runs, case)], case
        )

    return judge


@pytest.fixture(scope="session")
def report_of():
    return lambda *results: Plan([], 0, ["auto"], 0, 0.001).report(list(results))
