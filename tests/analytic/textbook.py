"""Each family as textbooks give it, in 120 digits, and with nothing from `analytic`.

Updates use raw sums. The evidence is likelihood × prior / posterior at one point. That ratio is
the same at every point only if the update is right, so two points prove both.
"""

from dataclasses import dataclass

import mpmath
import numpy as np

mp = mpmath.MPContext()
mp.dps = 120
log, lgamma, HALF = mp.log, mp.loggamma, mp.mpf(0.5)


def exact(values):
    return np.frompyfunc(mp.mpf, 1, 1)(np.asarray(values, dtype=float))


def xlogy(x, y):
    return x * log(y) if x else 0


def inv(matrix):
    return np.array(mp.inverse(matrix.tolist()).tolist())


def log_det(matrix):
    return log(mp.det(matrix.tolist()))


def ratio(top, bottom, exists):
    return top / bottom if exists else exact(np.full(np.shape(top), np.nan))


def normal(x, mean, variance):
    return -((x - mean) ** 2 / variance + log(2 * mp.pi * variance)) / 2


def mv_normal(x, mean, cov):
    return -((x - mean) @ inv(cov) @ (x - mean) + log_det(cov * 2 * mp.pi)) / 2


def gamma(x, shape, rate):
    return shape * log(rate) + (shape - 1) * log(x) - rate * x - lgamma(shape)


def inverse_gamma(x, shape, scale):
    return gamma(1 / x, shape, scale) - 2 * log(x)


def dirichlet(x, alpha):
    each = ((a - 1) * log(p) - lgamma(a) for a, p in zip(alpha, x, strict=True))
    return lgamma(sum(alpha)) + sum(each)


def multinomial(counts, chances):
    each = (xlogy(c, p) - lgamma(c + 1) for c, p in zip(counts, chances, strict=True))
    return lgamma(sum(counts) + 1) + sum(each)


def inverse_wishart(x, df, scale):
    d = len(x)
    gammas = d * (d - 1) / 4 * log(mp.pi) + sum(lgamma((df - j) / 2) for j in range(d))
    kernel = (df + d + 1) * log_det(x) + np.trace(scale @ inv(x))
    return df / 2 * log_det(scale / 2) - gammas - kernel / 2


@dataclass
class Kind:
    """A kind of prior. `moments` are means and variances, NaN where they do not exist."""

    density: object
    moments: object
    point: object  # from a number in (0, 1)


def dirichlet_moments(alpha):
    mean = alpha / sum(alpha)
    return mean, mean * (1 - mean) / (sum(alpha) + 1)


def inverse_gamma_moments(a, b):
    return ratio(b, a - 1, a > 1), ratio(b**2, (a - 1) ** 2 * (a - 2), a > 2)


def t_moments(centre, squared_scale, freedom):
    return ratio(centre, 1, freedom > 1), ratio(squared_scale * freedom, freedom - 2, freedom > 2)


def wishart_moments(df, scale):
    k, variances = df - len(scale), np.diag(scale)
    top = scale**2 * (k + 1) + np.outer(variances, variances) * (k - 1)
    return ratio(scale, k - 1, k > 1), ratio(top, k * (k - 1) ** 2 * (k - 3), k > 3)


def a_matrix(t, like):
    return exact(np.eye(len(like))) + t


BETA = Kind(
    lambda theta, alpha, beta: dirichlet([theta, 1 - theta], [alpha, beta]),
    lambda alpha, beta: {"theta": [m[0] for m in dirichlet_moments(np.array([alpha, beta]))]},
    lambda t, **_: {"theta": t},
)
DIRICHLET = Kind(
    lambda theta, alpha: dirichlet(theta, alpha),
    lambda alpha: {"theta": dirichlet_moments(alpha)},
    lambda t, alpha: {"theta": np.array([t] + [(1 - t) / (len(alpha) - 1)] * (len(alpha) - 1))},
)
GAMMA = Kind(
    lambda lam, shape, rate: gamma(lam, shape, rate),
    lambda shape, rate: {"lam": (shape / rate, shape / rate**2)},
    lambda t, **_: {"lam": t},
)
PARETO = Kind(
    lambda upper, shape, minimum: log(shape) + shape * log(minimum) - (shape + 1) * log(upper),
    lambda shape, minimum: {
        "upper": (
            ratio(shape * minimum, shape - 1, shape > 1),
            ratio(shape * minimum**2, (shape - 1) ** 2 * (shape - 2), shape > 2),
        )
    },
    lambda t, minimum, **_: {"upper": minimum / t},
)
NORMAL = Kind(
    lambda mu, mu0, sigma0: normal(mu, mu0, sigma0**2),
    lambda mu0, sigma0: {"mu": (mu0, sigma0**2)},
    lambda t, **_: {"mu": t},
)
VARIANCE = Kind(
    lambda sigma2, shape, scale: inverse_gamma(sigma2, shape, scale),
    lambda shape, scale: {"sigma2": inverse_gamma_moments(shape, scale)},
    lambda t, **_: {"sigma2": t},
)
MEAN_AND_VARIANCE = Kind(
    lambda mu, sigma2, mu0, kappa0, shape, scale: (
        normal(mu, mu0, sigma2 / kappa0) + inverse_gamma(sigma2, shape, scale)
    ),
    lambda mu0, kappa0, shape, scale: {
        "mu": t_moments(mu0, scale / (shape * kappa0), 2 * shape),
        "sigma2": inverse_gamma_moments(shape, scale),
    },
    lambda t, **_: {"mu": 3 * t, "sigma2": t},
)
COVARIANCE = Kind(
    lambda cov, df, scale: inverse_wishart(cov, df, scale),
    lambda df, scale: {"cov": wishart_moments(df, scale)},
    lambda t, scale, **_: {"cov": a_matrix(t, scale)},
)
MEAN_AND_COVARIANCE = Kind(
    lambda mu, cov, mu0, kappa0, df, scale: (
        mv_normal(mu, mu0, cov / kappa0) + inverse_wishart(cov, df, scale)
    ),
    lambda mu0, kappa0, df, scale: {
        "mu": t_moments(mu0, np.diag(scale) / (kappa0 * (df - len(mu0) + 1)), df - len(mu0) + 1),
        "cov": wishart_moments(df, scale),
    },
    lambda t, mu0, **_: {"mu": mu0 * t, "cov": a_matrix(t, mu0)},
)
REGRESSION = Kind(
    lambda coef, sigma2, mu0, precision, shape, scale: (
        mv_normal(coef, mu0, inv(precision) * sigma2) + inverse_gamma(sigma2, shape, scale)
    ),
    lambda mu0, precision, shape, scale: {
        "coef": t_moments(mu0, np.diag(inv(precision)) * scale / shape, 2 * shape),
        "sigma2": inverse_gamma_moments(shape, scale),
    },
    lambda t, mu0, **_: {"coef": mu0 * t, "sigma2": t},
)


def vector(name):
    return Kind(
        lambda mu0, cov0, **point: mv_normal(point[name], mu0, cov0),
        lambda mu0, cov0: {name: (mu0, np.diag(cov0))},
        lambda t, mu0, **_: {name: mu0 * t + t},
    )


def add(**steps):
    """An update that adds a function of the observation to each hyperparameter."""
    return lambda state, **row: {key: state[key] + step(**row) for key, step in steps.items()}


def update_normal(s, y, sigma):
    precision = s["sigma0"] ** -2 + sigma**-2
    mu0 = (s["mu0"] / s["sigma0"] ** 2 + y / sigma**2) / precision
    return {"mu0": mu0, "sigma0": 1 / mp.sqrt(precision)}


def update_spread(s, y):
    kappa0 = s["kappa0"] + 1
    mu0 = (s["mu0"] * s["kappa0"] + y) / kappa0
    outer = np.multiply.outer
    added = outer(y, y) + outer(s["mu0"], s["mu0"]) * s["kappa0"] - outer(mu0, mu0) * kappa0
    if "df" in s:
        return {"mu0": mu0, "kappa0": kappa0, "df": s["df"] + 1, "scale": s["scale"] + added}
    shape = s["shape"] + HALF
    return {"mu0": mu0, "kappa0": kappa0, "shape": shape, "scale": s["scale"] + added / 2}


def kalman(s, y, rows, noise):
    gain = s["cov0"] @ rows.T @ inv(rows @ s["cov0"] @ rows.T + noise)
    return {
        "mu0": s["mu0"] + gain @ (y - rows @ s["mu0"]),
        "cov0": s["cov0"] - gain @ rows @ s["cov0"],
    }


def update_regression(s, y, X):
    precision = s["precision"] + np.outer(X, X)
    mu0 = inv(precision) @ (s["precision"] @ s["mu0"] + X * y)
    added = y**2 + s["mu0"] @ s["precision"] @ s["mu0"] - mu0 @ precision @ mu0
    shape = s["shape"] + HALF
    return {"mu0": mu0, "precision": precision, "shape": shape, "scale": s["scale"] + added / 2}


# For each family: its kind of prior, the log likelihood of one observation, and the update by one.
FAMILIES = {
    "beta-bernoulli": (
        BETA,
        lambda theta, y: log(theta if y else 1 - theta),
        add(alpha=lambda y: y, beta=lambda y: 1 - y),
    ),
    "beta-binomial": (
        BETA,
        lambda theta, y, n: multinomial([y, n - y], [theta, 1 - theta]),
        add(alpha=lambda y, n: y, beta=lambda y, n: n - y),
    ),
    "beta-geometric": (
        BETA,
        lambda theta, y: log(theta) + xlogy(y - 1, 1 - theta),
        add(alpha=lambda y: 1, beta=lambda y: y - 1),
    ),
    "beta-negative-binomial": (
        BETA,
        lambda theta, y, r: (
            lgamma(y + r) - lgamma(r) - lgamma(y + 1) + r * log(theta) + xlogy(y, 1 - theta)
        ),
        add(alpha=lambda y, r: r, beta=lambda y, r: y),
    ),
    "dirichlet-categorical": (
        DIRICHLET,
        lambda theta, y: log(theta[int(y)]),
        lambda s, y: {"alpha": s["alpha"] + exact(np.arange(len(s["alpha"])) == int(y))},
    ),
    "dirichlet-multinomial": (
        DIRICHLET,
        lambda theta, y: multinomial(y, theta),
        add(alpha=lambda y: y),
    ),
    "gamma-poisson": (
        GAMMA,
        lambda lam, y, exposure: xlogy(y, lam * exposure) - lam * exposure - lgamma(y + 1),
        add(shape=lambda y, exposure: y, rate=lambda y, exposure: exposure),
    ),
    "gamma-exponential": (
        GAMMA,
        lambda lam, y, censored: (1 - censored) * log(lam) - lam * y,
        add(shape=lambda y, censored: 1 - censored, rate=lambda y, censored: y),
    ),
    "gamma-gamma": (
        GAMMA,
        lambda lam, y, k: gamma(y, k, lam),
        add(shape=lambda y, k: k, rate=lambda y, k: y),
    ),
    "gamma-pareto": (
        GAMMA,
        lambda lam, y, minimum: PARETO.density(y, lam, minimum),
        add(shape=lambda y, minimum: 1, rate=lambda y, minimum: log(y / minimum)),
    ),
    "gamma-weibull": (
        GAMMA,
        lambda lam, y, k, censored: (0 if censored else log(k * lam * y ** (k - 1))) - lam * y**k,
        add(shape=lambda y, k, censored: 1 - censored, rate=lambda y, k, censored: y**k),
    ),
    "uniform-pareto": (
        PARETO,
        lambda upper, y: -log(upper) if y <= upper else -mp.inf,
        lambda s, y: {"shape": s["shape"] + 1, "minimum": max(s["minimum"], y)},
    ),
    "normal-normal": (NORMAL, lambda mu, y, sigma: normal(y, mu, sigma**2), update_normal),
    "inverse-gamma-normal": (
        VARIANCE,
        lambda sigma2, y, mu: normal(y, mu, sigma2),
        add(shape=lambda y, mu: HALF, scale=lambda y, mu: (y - mu) ** 2 / 2),
    ),
    "normal-inverse-gamma": (
        MEAN_AND_VARIANCE,
        lambda mu, sigma2, y: normal(y, mu, sigma2),
        update_spread,
    ),
    "log-normal-inverse-gamma": (
        MEAN_AND_VARIANCE,
        lambda mu, sigma2, y: normal(log(y), mu, sigma2) - log(y),
        lambda s, y: update_spread(s, log(y)),
    ),
    "multivariate-normal-mean": (
        vector("mu"),
        lambda mu, y, cov: mv_normal(y, mu, cov),
        lambda s, y, cov: kalman(s, y, exact(np.eye(len(y))), cov),
    ),
    "inverse-wishart-normal": (
        COVARIANCE,
        lambda cov, y, mu: mv_normal(y, mu, cov),
        add(df=lambda y, mu: 1, scale=lambda y, mu: np.outer(y - mu, y - mu)),
    ),
    "normal-inverse-wishart": (
        MEAN_AND_COVARIANCE,
        lambda mu, cov, y: mv_normal(y, mu, cov),
        update_spread,
    ),
    "linear-regression": (
        REGRESSION,
        lambda coef, sigma2, y, X: normal(y, X @ coef, sigma2),
        update_regression,
    ),
    "linear-gaussian": (
        vector("coef"),
        lambda coef, y, X, sigma: normal(y, X @ coef, sigma**2),
        lambda s, y, X, sigma: kalman(s, np.array([y]), X[None], np.array([[sigma**2]])),
    ),
}


def log_likelihood(family, point, rows):
    return sum((FAMILIES[family][1](**point, **row) for row in rows), mp.mpf(0))


def solve(family, prior, rows):
    """The log evidence, and each parameter's posterior mean and variance."""
    kind, _, update = FAMILIES[family]
    posterior = prior
    for row in rows:
        posterior = update(posterior, **row)
    first, second = (
        log_likelihood(family, point, rows)
        + kind.density(**point, **prior)
        - kind.density(**point, **posterior)
        for point in (kind.point(mp.mpf(t), **posterior) for t in (0.3, 0.8))
    )
    assert abs(first - second) < 1e-30, "the textbook update is not the posterior"
    return first, kind.moments(**posterior)
