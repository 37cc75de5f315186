"""The PyMC twin of each conjugate family, built from plain numbers.

Data and hyperparameters sit in `pm.Data` under their argument names, so `pm.set_data` moves a
compiled model to another case. Every family's twin also takes these keywords:

weights    The prior is a mixture, and each hyperparameter has one entry per component.
indicator  The component is the discrete variable "component". By default it is summed out.
points     Point masses, as in `{"theta": [0.5]}`. Their weights come last. Each parameter is then
           a `Deterministic`: a uniform "selector" picks a point, or the variable "NAME_slab".
"""

from pp_models._beta import beta_bernoulli, beta_binomial, beta_geometric, beta_negative_binomial
from pp_models._dirichlet import dirichlet_categorical, dirichlet_multinomial
from pp_models._gamma import (
    gamma_exponential,
    gamma_gamma,
    gamma_pareto,
    gamma_poisson,
    gamma_weibull,
)
from pp_models._inverse_gamma import (
    inverse_gamma_normal,
    linear_regression,
    log_normal_inverse_gamma,
    normal_inverse_gamma,
)
from pp_models._inverse_wishart import inverse_wishart_normal, normal_inverse_wishart
from pp_models._motif import conservation, motif
from pp_models._multivariate_normal import linear_gaussian, multivariate_normal_mean
from pp_models._normal import normal_normal
from pp_models._pareto import uniform_pareto
from pp_models._structured import (
    change_point,
    clusters,
    hidden_markov,
    hierarchy,
    variable_selection,
)

__all__ = [
    "beta_bernoulli",
    "beta_binomial",
    "beta_geometric",
    "beta_negative_binomial",
    "change_point",
    "clusters",
    "conservation",
    "dirichlet_categorical",
    "dirichlet_multinomial",
    "gamma_exponential",
    "gamma_gamma",
    "gamma_pareto",
    "gamma_poisson",
    "gamma_weibull",
    "hidden_markov",
    "hierarchy",
    "inverse_gamma_normal",
    "inverse_wishart_normal",
    "linear_gaussian",
    "linear_regression",
    "log_normal_inverse_gamma",
    "motif",
    "multivariate_normal_mean",
    "normal_inverse_gamma",
    "normal_inverse_wishart",
    "normal_normal",
    "uniform_pareto",
    "variable_selection",
]
