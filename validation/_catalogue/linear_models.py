"""Models that people build, each a linear-Gaussian one once its spreads are fixed."""

import numpy as np

from analytic import LinearGaussian
from validation._catalogue import published
from validation._references.case import Case


def eight_schools(name: str) -> Case:
    """coef is the common mean, from Normal(0, 5), and then each school's effect, 5 about it."""
    effects, errors = published.SCHOOL_EFFECTS, published.SCHOOL_ERRORS
    prior = LinearGaussian(np.zeros(9), 5**2 + np.diag([0] + [5**2] * 8))
    return Case(prior, effects, X=np.eye(9)[1:], sigma=errors, name=name)


def gaussian_process(name: str) -> Case:
    """coef is the function at eight places, of which six are seen. The kernel is Matérn 3/2."""
    places = np.array([0.0, 0.7, 1.1, 2.0, 2.6, 3.9, 1.5, 4.5])
    distance = np.sqrt(3) * np.abs(np.subtract.outer(places, places)) / 1.2
    prior = LinearGaussian(np.zeros(8), 1.5**2 * (1 + distance) * np.exp(-distance))
    y = [0.21, 0.52, 1.13, 0.78, 0.66, -0.83]
    return Case(prior, y, X=np.eye(8)[:6], sigma=0.4, name=name)


def local_level(name: str) -> Case:
    """coef is the level in each year: a random walk, from Normal(1000, 200)."""
    # The variances are those that Durbin and Koopman fit to the whole series.
    flows = published.NILE[:10]
    years = np.arange(len(flows))
    cov = 200**2 + 1469.1 * np.minimum.outer(years, years)
    prior = LinearGaussian(np.full(len(flows), 1000), cov)
    return Case(prior, flows, X=np.eye(len(flows)), sigma=np.sqrt(15_099), name=name)


MODELS = {
    "eight schools": eight_schools,
    "Gaussian process": gaussian_process,
    "local level": local_level,
}
