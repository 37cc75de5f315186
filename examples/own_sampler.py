"""Check your own sampler.

python examples/own_sampler.py
crosscheck run examples/coin.toml --sampler examples/own_sampler.py:metropolis --sampler smc
"""

import numpy as np
from scipy.special import logsumexp

from analytic import GammaPoisson
from validation import Case, SamplerRun, Target, check_sampler


def metropolis(target: Target, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = target.draw_prior(4, rng)  # four chains, side by side
    density, states = target.log_density(x), []
    for _ in range(200 + target.draws):
        proposal = rng.normal(x, 1.0)
        proposed = target.log_density(proposal)
        accept = np.log(rng.random(4)) < proposed - density
        x, density = np.where(accept[:, None], proposal, x), np.where(accept, proposed, density)
        states.append(x)
    return target.constrain(np.stack(states[200:], axis=1))


def importance(target: Target, seed: int) -> SamplerRun:
    x = target.draw_prior(10 * target.draws, seed)
    log_weights = target.log_likelihood(x)
    log_evidence = logsumexp(log_weights) - np.log(len(x))
    return SamplerRun(target.constrain(x), log_evidence, log_weights=log_weights)


if __name__ == "__main__":
    for sampler in (metropolis, importance):
        print(check_sampler(sampler, Case(GammaPoisson(3, 2), [1, 0, 2])))
