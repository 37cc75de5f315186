"""Coins with Beta(alpha, 2) priors, tossed ten times each, in every language and as a case.

The likelihood clips a coin's probability at `margin`, the prior ends at `floor_at`, and `extra` is
added to the log density.
"""

from pathlib import Path

import numpy as np
from scipy.special import betaln, gammaln

from analytic import BetaBinomial
from validation import Case, from_function, from_numpyro, from_stan


def heads(groups, more=0):
    return 3 + np.arange(groups) % 4 + more * (np.arange(groups) == groups - 1)


def in_pymc(groups=1, alpha=2.0, more=0, margin=0.0, floor_at=0.0, extra=0.0):
    import pymc as pm

    with pm.Model() as model:
        bounds = pm.distributions.transforms.Interval(floor_at, 1.0)
        own = {"default_transform": bounds} if floor_at else {}
        theta = pm.Beta("theta", np.float64(alpha), 2, shape=groups, **own)
        pm.Binomial("y", 10, theta.clip(margin, 1 - margin), observed=heads(groups, more))
        pm.Potential("extra", pm.math.constant(np.float64(extra)))
    return model


def in_numpyro(groups=1, alpha=2.0, more=0, margin=0.0, floor_at=0.0, extra=0.0):
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    def coins(y):
        prior = dist.Beta(alpha, 2.0).expand([groups])
        if floor_at:
            bounds = dist.constraints.interval(floor_at, 1.0)
            theta = numpyro.sample("theta", dist.ImproperUniform(bounds, (), (groups,)))
            numpyro.factor("prior", prior.log_prob(theta).sum())
        else:
            theta = numpyro.sample("theta", prior)
        numpyro.sample("y", dist.Binomial(10, jnp.clip(theta, margin, 1 - margin)), obs=y)
        numpyro.factor("extra", extra)

    return from_numpyro(coins, heads(groups, more))


def in_python(groups=1, alpha=2.0, more=0, margin=0.0, floor_at=0.0, extra=0.0):
    y = heads(groups, more)
    constant = gammaln(11) - gammaln(y + 1) - gammaln(11 - y) - betaln(alpha, 2)

    def coins(theta):
        p = theta.clip(margin, 1 - margin)
        prior = (alpha - 1) * np.log(theta) + np.log1p(-theta)
        return extra + np.sum(constant + prior + y * np.log(p) + (10 - y) * np.log1p(-p))

    return from_function(coins, theta=((floor_at, 1), groups))


def in_stan(groups=1, alpha=2.0, more=0, margin=0.0, floor_at=0.0, extra=0.0):
    numbers = {"alpha": alpha, "margin": margin, "floor_at": floor_at, "extra": extra}
    data = numbers | {"groups": groups, "y": heads(groups, more)}
    return from_stan(Path(__file__).with_suffix(".stan"), data)


def as_a_case(groups=1):
    return [Case(BetaBinomial(2, 2), [y], n=10) for y in heads(groups)]


def with_one_more_head():
    return in_python(more=1)
