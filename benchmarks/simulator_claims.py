"""Right models of everyday kinds, each of which should pass against its simulator.

python -m benchmarks.simulator_claims right [SEEDS]   the verdict, stated size and time of each
python -m benchmarks.simulator_claims sizes [SEEDS]   shifts a prior by the size that a pass stated
python -m benchmarks.simulator_claims alarms [SEEDS]  false alarms on right models with vectors
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from scipy.special import expit

from validation import check_model, from_function

X, GROUP = np.linspace(-1, 1, 200), np.arange(200) % 20
WIDE = np.random.default_rng(1).normal(size=(40, 8))
Pair = tuple[Any, Callable[[Generator], dict[str, Any]]]


def simulate_line(rng: Generator, shift: float = 0) -> dict[str, Any]:
    a, b, s = rng.normal(2 * shift, 2), rng.normal(0, 2), abs(rng.normal())
    return {"a": a, "b": b, "s": s, "y": rng.normal(a + b * X, s)}


def line(form: str) -> Pair:
    def density(a: float, b: float, s: float, y: Any) -> Any:
        fit = -len(X) * np.log(s) - (((y - a - b * X) / s) ** 2).sum() / 2
        return fit - (a * a + b * b) / 8 - s * s / 2

    if form == "function":
        model = from_function(density, a="real", b="real", s="positive", y=("real", len(X)))
        return model, simulate_line
    with pm.Model() as model:
        a = pm.Normal("a", 0, 8**0.5 if form == "half a prior" else 2)
        b, s = pm.Normal("b", 0, 2), pm.HalfNormal("s")
        if form == "potential":
            pm.Potential("fit", pm.logp(pm.Normal.dist(a + b * X, s), pm.Data("y", X)))
        else:
            pm.Normal("y", a + b * X, s, observed=X)
        if form == "half a prior":
            pm.Potential("rest", -(a**2) / 16)
    return model, simulate_line


def truncated_by_a_potential() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        while (a := rng.normal(mu := rng.normal())) < 0:
            pass
        return {"mu": mu, "a": a, "y": rng.normal(a, 1, len(X))}

    with pm.Model() as model:
        a = pm.Normal("a", pm.Normal("mu"))
        pm.Potential("guard", pt.switch(a > 0, 0, -np.inf))
        pm.Normal("y", a, observed=X)
    return model, simulate


def rare_events(base: float) -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        a, b = rng.normal(base, 0.5), rng.normal(0, 0.5)
        return {"a": a, "b": b, "y": rng.binomial(1, expit(a + b * X[::4]))}

    with pm.Model() as model:
        logit = pm.Normal("a", base, 0.5) + pm.Normal("b", 0, 0.5) * X[::4]
        pm.Bernoulli("y", logit_p=logit, observed=X[::4] > 0)
    return model, simulate


def multilevel_counts() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        mu, tau, z = rng.normal(1, 1), abs(rng.normal(0, 0.5)), rng.normal(size=20)
        alpha, mean = rng.gamma(2, 5), np.exp(mu + tau * z[GROUP])
        y = rng.negative_binomial(alpha, alpha / (alpha + mean))
        return {"mu": mu, "tau": tau, "z": z, "alpha": alpha, "y": y}

    with pm.Model() as model:
        effects = pm.HalfNormal("tau", 0.5) * pm.Normal("z", shape=20)
        mean = pt.exp(pm.Normal("mu", 1) + effects[GROUP])
        pm.NegativeBinomial("y", mean, pm.Gamma("alpha", 2, 0.2), observed=GROUP)
    return model, simulate


def robust() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        mu, sd, nu = rng.normal(0, 10), rng.exponential(), 1 + rng.exponential(29)
        return {"mu": mu, "sd": sd, "nu": nu - 1, "y": mu + sd * rng.standard_t(nu, 10)}

    with pm.Model() as model:
        nu, sd = 1 + pm.Exponential("nu", 1 / 29), pm.Exponential("sd", 1)
        pm.StudentT("y", nu=nu, mu=pm.Normal("mu", 0, 10), sigma=sd, observed=X[:10])
    return model, simulate


def zero_inflated() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        psi, rate = rng.beta(1, 1), rng.gamma(2, 2)
        return {"psi": psi, "rate": rate, "y": rng.poisson(rate, 20) * (rng.random(20) < psi)}

    with pm.Model() as model:
        psi, rate = pm.Beta("psi", 1, 1), pm.Gamma("rate", 2, 0.5)
        pm.ZeroInflatedPoisson("y", psi, rate, observed=GROUP[:20])
    return model, simulate


def change_point() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        s, rates = rng.integers(0, 21), rng.exponential(3, 2)
        return {"s": s, "rates": rates, "y": rng.poisson(rates[1 * (GROUP[:20] > s)])}

    with pm.Model() as model:
        s, rates = pm.DiscreteUniform("s", 0, 20), pm.Exponential("rates", 1 / 3, shape=2)
        pm.Poisson("y", pt.switch(s < GROUP[:20], rates[1], rates[0]), observed=GROUP[:20])
    return model, simulate


def labelled_mixture() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        w, mu = rng.dirichlet([2, 2, 2]), rng.normal([-20, 0, 20])
        k = rng.choice(3, 12, p=w)
        return {"w": w, "mu": mu, "k": k, "y": rng.normal(mu[k])}

    with pm.Model() as model:
        k = pm.Categorical("k", pm.Dirichlet("w", [2, 2, 2]), shape=12)
        pm.Normal("y", pm.Normal("mu", [-20, 0, 20])[k], observed=X[:12])
    return model, simulate


def horseshoe(power: int = 2) -> Pair:
    """With a `power` of 1, the slab shrinks by the wrong formula."""

    def simulate(rng: Generator) -> dict[str, Any]:
        tau, local = abs(0.1 * rng.standard_t(2)), abs(rng.standard_t(5, 8))
        slab, z = 8 / rng.gamma(2), rng.normal(size=8)
        beta = z * tau * local * np.sqrt(slab / (slab + (tau * local) ** 2))
        drawn = {"tau": tau, "local": local, "slab": slab, "z": z, "beta": beta}
        return drawn | {"y": rng.normal(WIDE @ beta)}

    with pm.Model() as model:
        tau = pm.HalfStudentT("tau", nu=2, sigma=0.1)
        scale, slab = tau * pm.HalfStudentT("local", nu=5, shape=8), pm.InverseGamma("slab", 2, 8)
        shrunk = scale * pt.sqrt(slab / (slab + scale**power))
        beta = pm.Deterministic("beta", pm.Normal("z", shape=8) * shrunk)
        pm.Normal("y", WIDE @ beta, observed=X[:40])
    return model, simulate


def walk() -> Pair:
    def simulate(rng: Generator) -> dict[str, Any]:
        step = abs(rng.normal(0, 0.3))
        level = np.r_[rng.normal(), rng.normal(0, step, 19)].cumsum()
        return {"step": step, "level": level, "y": rng.normal(0, np.exp(level))}

    with pm.Model() as model:
        step, start = pm.HalfNormal("step", 0.3), pm.Normal.dist()
        level = pm.GaussianRandomWalk("level", sigma=step, init_dist=start, shape=20)
        pm.Normal("y", 0, pt.exp(level), observed=X[:20])
    return model, simulate


LINES = {
    f"a line, {form}": partial(line, form)
    for form in ("observed", "half a prior", "potential", "function")
}
MODELS: dict[str, Callable[[], Pair]] = {
    **LINES,
    **{f"events at a logit of {base}": partial(rare_events, base) for base in (-4, -7)},
    **{
        each.__name__.replace("_", " "): each
        for each in (
            truncated_by_a_potential,
            multilevel_counts,
            robust,
            zero_inflated,
            change_point,
            labelled_mixture,
            horseshoe,
            walk,
        )
    },
}


def right(seeds: str = "1") -> None:
    for name, make in MODELS.items():
        (model, simulate), start = make(), time.process_time()
        each = [check_model(model, simulator=simulate, seed=seed) for seed in range(int(seeds))]
        first, seconds = each[0].checks[0], (time.process_time() - start) / len(each)
        verdicts = dict(Counter(str(found.verdict) for found in each))
        print(
            f"{name}: {verdicts}, {first.would_catch:.2f} sd, round {first.rounds}, {seconds:.1f} s"
        )
        for found in [found for found in each if not found][:1]:
            print(found)


def alarms(seeds: str = "100") -> None:
    """Each round has half of the rate, so a nominal 5% is reached at a p-value of 2.5%."""
    each = [
        check_model(model, simulator=simulate, seed=seed).checks[0]
        for model, simulate in (change_point(), truncated_by_a_potential(), walk(), rare_events(-4))
        for seed in range(int(seeds))
    ]
    print(dict(Counter(str(found.verdict) for found in each)))
    for rate in 0.001, 0.01, 0.05:
        print(f"at a nominal {rate:.1%}: {sum((r.p_value or 0) < rate / 2 for r in each)}")


def sizes(seeds: str = "20", *forms: str) -> None:
    for name, make in {form: partial(line, form) for form in forms}.items() or LINES.items():
        model, simulate = make()
        size = check_model(model, simulator=simulate).checks[0].would_catch or np.inf
        verdicts = Counter(
            str(check_model(model, simulator=shifted, seed=seed).verdict)
            for seed in range(int(seeds))
            for shifted in [partial(simulate_line, shift=size * (-1) ** seed)]
        )
        print(f"{name}, shifted by {size:.2f} sd: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    {"right": right, "sizes": sizes, "alarms": alarms}[sys.argv[1]](*sys.argv[2:])
