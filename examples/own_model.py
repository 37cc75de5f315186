"""Check your own PyMC model.

python examples/own_model.py
crosscheck model examples/own_model.py:mistaken examples/events.toml
"""

import pymc as pm
from numpy.typing import ArrayLike

from analytic import BetaBinomial, GammaPoisson, Hierarchy, NormalNormal
from validation import Case, check_model


def mistaken(shape: float, rate: float, y: ArrayLike) -> pm.Model:
    with pm.Model() as model:
        intensity = pm.Gamma("intensity", shape, 1 / rate)
        pm.Poisson("counts", intensity, observed=y)
    return model


def eight_schools(y: ArrayLike, sigma: ArrayLike) -> pm.Model:
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        effect = pm.Deterministic("effect", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("estimate", effect, sigma, observed=y)
    return model


def rat_tumours(y: list[int], n: ArrayLike) -> pm.Model:
    with pm.Model() as model:
        ab = pm.HalfFlat("ab", shape=2)
        pm.Potential("hyperprior", -2.5 * pm.math.log(ab.sum()))
        risk = pm.Beta("risk", ab[0], ab[1], shape=len(y))
        pm.Binomial("tumours", n, risk, observed=y)
    return model


def bioassay() -> pm.Model:
    """Deaths among five animals at each of four doses (Racine and others, 1986)."""
    with pm.Model() as model:
        odds = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * [-0.86, -0.3, -0.05, 0.73]
        pm.Binomial("deaths", n=5, logit_p=odds, observed=[0, 1, 3, 5])
    return model


if __name__ == "__main__":
    print(check_model(mistaken, Case(GammaPoisson(3, 2), [1, 0, 2])))

    # The whole of a hierarchy is checked, its hyperprior included. The data are Rubin's (1981).
    estimates, errors = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
    prior = Hierarchy(NormalNormal, {"mu0": "Normal(0, 5)", "sigma0": "HalfCauchy(5)"})
    print(check_model(eight_schools, Case(prior, estimates, sigma=errors, groups=True)))

    # Here one conjugate block is checked, with the rest held still.
    litters = Case(BetaBinomial(2.4, 14.3), [0, 2, 5, 4], n=[20, 19, 22, 14], name="made-up rats")
    print(check_model(rat_tumours, litters, given={"ab": [2.4, 14.3]}, groups=True))
