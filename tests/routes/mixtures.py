"""A mixture model and a hidden Markov model, in each language and each way of writing them."""

from pathlib import Path

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import special

from analytic import Clusters, GammaPoisson, HiddenMarkov
from validation import Case, from_function, from_numpyro, from_stan

STICKY = 1 + 3 * np.eye(3)


def counts(size):
    return np.random.default_rng(0).poisson(np.resize([2, 2, 9, 9, 9, 25], size))


def as_a_case(is_chain, size=12):
    rate = GammaPoisson(2, 0.3)
    return Case(HiddenMarkov(rate, 3, STICKY) if is_chain else Clusters(rate, 3, 2), counts(size))


def slipped(shares, is_wrong):
    """A chain's matrix is transposed, and a mixture's weights go to the wrong components."""
    return shares if not is_wrong else shares.T if shares.ndim == 2 else shares[::-1]


def forward_step(logs, forward, moves):
    return pt.logsumexp(forward[:, None] + moves, axis=0) + logs


def in_pymc(is_chain, is_ordered=False, is_wrong=False, size=12, has_labels=False):
    y, order = (
        counts(size),
        {"transform": pm.distributions.transforms.ordered} if is_ordered else {},
    )
    with pm.Model() as model:
        rates = pm.Gamma("rates", 2, 0.3, shape=3, **order)
        shares = slipped(pm.Dirichlet("p", STICKY if is_chain else np.full(3, 2)), is_wrong)
        if has_labels:
            z = pm.Categorical("z", np.full(3, 1 / 3) if is_chain else shares, shape=size)
            if is_chain:
                pm.Potential("steps", pt.log(3 * shares[z[:-1], z[1:]]).sum())
            pm.Poisson("y", rates[z], observed=y)
        elif is_chain:
            logs = pm.logp(pm.Poisson.dist(rates), y[:, None])
            first = logs[0] - np.log(3)
            each = pytensor.scan(
                forward_step, [logs[1:]], [first], [pt.log(shares)], return_updates=False
            )
            pm.Potential("y", pt.logsumexp(each[-1]))
        else:
            pm.Mixture("y", shares, pm.Poisson.dist(rates), observed=y)
    return model


def in_pymc_with_labels(*arguments, **options):
    return in_pymc(*arguments, has_labels=True, **options)


def in_python(is_chain, is_ordered=False, is_wrong=False, size=12, extra=lambda rates: 0.0):
    y, alpha = counts(size)[:, None], STICKY if is_chain else np.full(3, 2)
    constant = special.gammaln(alpha.sum(-1)).sum() - special.gammaln(alpha).sum()

    def density(rates, p):
        total = constant + np.sum((alpha - 1) * np.log(p)) + extra(rates)
        total += np.sum(np.log(0.3**2 * rates) - 0.3 * rates)
        logs, moves = (
            y * np.log(rates) - rates - special.gammaln(y + 1),
            np.log(slipped(p, is_wrong)),
        )
        if not is_chain:
            return total + np.logaddexp.reduce(logs + moves, 1).sum()
        forward = logs[0] - np.log(3)
        for step in logs[1:]:
            forward = np.logaddexp.reduce(forward[:, None] + moves) + step
        return total + np.logaddexp.reduce(forward)

    rates = ("positive_ordered" if is_ordered else "positive", 3)
    return from_function(density, rates=rates, p=("simplex", alpha.shape))


def in_numpyro(is_chain, is_ordered=False, is_wrong=False, size=12):
    import jax
    import numpyro
    import numpyro.distributions as dist
    from jax.scipy.special import logsumexp

    def model(y):
        prior = dist.Gamma(2.0, 0.3).expand([3])
        if is_ordered:
            order = dist.constraints.positive_ordered_vector
            rates = numpyro.sample("rates", dist.ImproperUniform(order, (), (3,)))
            numpyro.factor("prior", prior.log_prob(rates).sum())
        else:
            rates = numpyro.sample("rates", prior)
        p = numpyro.sample("p", dist.Dirichlet(STICKY if is_chain else np.full(3, 2.0)))
        shares, each = slipped(p, is_wrong), dist.Poisson(rates)
        if not is_chain:
            numpyro.sample("y", dist.MixtureSameFamily(dist.Categorical(shares), each), obs=y)
            return
        logs, moves = each.log_prob(y[:, None]), jax.numpy.log(shares)

        def step(forward, own):
            return logsumexp(forward[:, None] + moves, 0) + own, None

        numpyro.factor("y", logsumexp(jax.lax.scan(step, logs[0] - np.log(3), logs[1:])[0]))

    return from_numpyro(model, counts(size))


def in_stan(is_chain, is_ordered=False, is_wrong=False, size=12):
    flags = {"is_chain": is_chain, "is_ordered": is_ordered, "is_wrong": is_wrong}
    data = {name: int(flag) for name, flag in flags.items()} | {"N": size, "y": counts(size)}
    return from_stan(Path(__file__).with_suffix(".stan"), data)
