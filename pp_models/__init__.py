"""The PyMC twin of each conjugate family, built from plain numbers.

Data and hyperparameters sit in `pm.Data` under their argument names, so `pm.set_data` moves a
compiled model to another case. With `weights`, the prior is a mixture and each hyperparameter
has one entry per component. The component is summed out, or with `indicator=True` it is the
discrete variable "component".
"""

from pp_models._beta import beta_bernoulli, beta_binomial
from pp_models._dirichlet import dirichlet_categorical, dirichlet_multinomial
from pp_models._gamma import gamma_poisson
from pp_models._normal import normal_normal

__all__ = [
    "beta_bernoulli",
    "beta_binomial",
    "dirichlet_categorical",
    "dirichlet_multinomial",
    "gamma_poisson",
    "normal_normal",
]
