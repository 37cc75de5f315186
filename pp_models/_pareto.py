"""The twin with a Pareto prior."""

from typing import Unpack

import pymc as pm
from numpy.typing import ArrayLike

from pp_models._data import reals
from pp_models._mixture import MixtureOptions, PriorBuilder


def uniform_pareto(
    shape: ArrayLike, minimum: ArrayLike, y: ArrayLike, **mixture: Unpack[MixtureOptions]
) -> pm.Model:
    """upper ~ Pareto(index shape, minimum), and each y ~ Uniform(0, upper).

    The density falls to zero at the largest y, where NUTS diverges. Sample it with SMC.
    """
    with pm.Model() as model:
        prior = PriorBuilder(**mixture)
        index, least = reals("shape", shape), reals("minimum", minimum)
        # The default transform starts at the minimum, which a mixture's components do not share.
        log = pm.distributions.transforms.log
        upper = prior("upper", pm.Pareto, log, alpha=index, m=least)
        pm.Uniform("observed", lower=0, upper=upper, observed=reals("y", y))
    return model
