"""The distributions of PyMC, pymc-extras and NumPyro, each as a function of a few numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from validation._core.arrays import Array


class Numbers(NamedTuple):
    real: float
    a: float  # This and the next two are positive.
    b: float
    c: float
    p: float
    n: int

    @property
    def vector(self) -> Array:
        return np.array([self.a, self.b, self.c])

    @property
    def shares(self) -> Array:
        return np.asarray(self.vector / self.vector.sum())

    @property
    def matrix(self) -> Array:
        lags = np.abs(np.subtract.outer(range(3), range(3)))
        return np.asarray(self.p**lags * np.sqrt(np.outer(self.vector, self.vector)))

    @property
    def root(self) -> Array:
        return np.linalg.cholesky(self.matrix)


_POSITIVE = st.floats(-1, 2).map(lambda log: round(float(np.exp(log)), 2))
STRATEGIES = (
    st.floats(-3, 3).map(partial(round, ndigits=2)),
    *[_POSITIVE] * 3,
    st.floats(0.05, 0.95).map(partial(round, ndigits=2)),
    st.integers(4, 30),
)
_PATH = np.eye(3, k=1) + np.eye(3, k=-1)

Make = Callable[[Numbers], Any]
Listed = Iterator[tuple[str, Make, bool]]  # The last says whether it has truncated forms.


def _plain(module: Any, table: dict[str, str], can_be_cut: bool) -> Listed:
    """The table gives the arguments that each of several distributions takes."""

    def make(name: str, arguments: list[str], numbers: Numbers) -> Any:
        kind = getattr(module, name)
        return getattr(kind, "dist", kind)(*(getattr(numbers, each) for each in arguments))

    for arguments, names in table.items():
        for name in names.split():
            yield name, partial(make, name, arguments.split()), can_be_cut


def pymc() -> Listed:
    import pymc as pm

    scalars = {
        "a": "ChiSquared Exponential HalfCauchy HalfNormal Poisson",
        "p": "Geometric",
        "a b": "Beta Gamma HalfStudentT InverseGamma Kumaraswamy NegativeBinomial Pareto Rice Wald "
        "Weibull",
        "real a": "Cauchy Gumbel Laplace LogNormal Logistic LogitNormal Moyal Normal VonMises",
        "a real b": "AsymmetricLaplace",
        "real b a": "SkewNormal",
        "a b n": "BetaBinomial",
        "n p": "Binomial",
        "p a": "DiscreteWeibull HurdlePoisson ZeroInflatedPoisson",
        "p a b": "HurdleGamma HurdleNegativeBinomial ZeroInflatedNegativeBinomial",
        "p real a": "HurdleLogNormal",
        "p n p": "ZeroInflatedBinomial",
    }
    others = {
        "p": "Bernoulli",
        "shares": "Categorical",
        "vector": "Dirichlet",
        "n vector": "DirichletMultinomial",
        "n shares": "Multinomial",
        "vector matrix": "MvNormal",
        "shares vector vector": "NormalMixture",
        "a n": "StickBreakingWeights",
        "a real": "PolyaGamma",
    }
    yield from _plain(pm, scalars, True)
    yield from _plain(pm, others, False)
    cut: dict[str, Make] = {
        "DiscreteUniform": lambda v: pm.DiscreteUniform.dist(-2, v.n),
        "ExGaussian": lambda v: pm.ExGaussian.dist(v.real, v.a, nu=v.b),
        "HyperGeometric": lambda v: pm.HyperGeometric.dist(3 * v.n, v.n + 2, v.n),
        "SkewStudentT": lambda v: pm.SkewStudentT.dist(v.a, v.b, mu=v.real, sigma=v.c),
        "StudentT": lambda v: pm.StudentT.dist(v.a, v.real, sigma=v.b),
        "Triangular": lambda v: pm.Triangular.dist(v.real - v.a, v.real + v.b, v.real),
        "Uniform": lambda v: pm.Uniform.dist(v.real, v.real + v.a),
        "Wald with a shift": lambda v: pm.Wald.dist(v.a, v.b, alpha=v.c),
        "TruncatedNormal": lambda v: pm.TruncatedNormal.dist(v.real, v.a, lower=-1, upper=v.b),
    }
    start, pair = pm.Normal.dist(), pm.MvNormal.dist(np.zeros(3), np.eye(3))
    walk = {"init_dist": pair, "steps": 2}
    whole: dict[str, Make] = {
        "AR": lambda v: pm.AR.dist([v.p, -0.3], v.a, init_dist=start, steps=4),
        "CAR": lambda v: pm.CAR.dist(v.vector, _PATH, v.p, v.a),
        "EulerMaruyama": lambda v: pm.EulerMaruyama.dist(
            0.3, lambda x, a, b: (-a * x, b), (v.a, v.b), init_dist=start, steps=4
        ),
        "GARCH11": lambda v: pm.GARCH11.dist(v.a, v.p / 2, 0.3, v.b, steps=4),
        "GaussianRandomWalk": lambda v: pm.GaussianRandomWalk.dist(
            v.real, v.a, init_dist=start, steps=4
        ),
        "ICAR": lambda v: pm.ICAR.dist(_PATH, v.a),
        "Interpolated": lambda v: pm.Interpolated.dist(np.arange(3.0), v.vector),
        "KroneckerNormal": lambda v: pm.KroneckerNormal.dist(
            np.zeros(6), [v.matrix, v.matrix[:2, :2]], sigma=v.b
        ),
        "LKJCholeskyCov": lambda v: pm.LKJCholeskyCov.dist(
            v.a, 3, pm.Exponential.dist(v.b), compute_corr=False
        ),
        "LKJCorr": lambda v: pm.LKJCorr.dist(3, v.a),
        "MatrixNormal": lambda v: pm.MatrixNormal.dist(
            np.zeros((3, 2)), rowcov=v.matrix, colcov=v.matrix[1:, 1:]
        ),
        "Mixture": lambda v: pm.Mixture.dist([v.p, 1 - v.p], [pm.Gamma.dist(v.a, 1), start]),
        "MvGaussianRandomWalk": lambda v: pm.MvGaussianRandomWalk.dist(
            v.vector, cov=v.matrix, **walk
        ),
        "MvStudentT": lambda v: pm.MvStudentT.dist(v.a, mu=v.vector, scale=v.matrix),
        "MvStudentTRandomWalk": lambda v: pm.MvStudentTRandomWalk.dist(
            nu=1 + v.a, mu=v.vector, scale=v.matrix, **walk
        ),
        "OrderedLogistic": lambda v: pm.OrderedLogistic.dist(v.real, v.vector.cumsum() - 2),
        "OrderedMultinomial": lambda v: pm.OrderedMultinomial.dist(v.real, v.vector.cumsum(), v.n),
        "OrderedProbit": lambda v: pm.OrderedProbit.dist(v.real, v.vector.cumsum() - 2, v.b),
        "Wishart": lambda v: pm.Wishart.dist(v.n, v.matrix),
        "ZeroSumNormal": lambda v: pm.ZeroSumNormal.dist(v.a, shape=4),
    }
    yield from ((name, make, name in cut) for name, make in (cut | whole).items())


def extras() -> Listed:
    import pymc as pm
    from pymc_extras import distributions as px  # type: ignore[import-not-found]

    table = {"a b c": "BetaNegativeBinomial", "a": "Chi Maxwell", "a b": "Skellam"}
    yield from _plain(px, table | {"a p": "GeneralizedPoisson"}, True)
    cut: dict[str, Make] = {
        "ExtGenPareto": lambda v: px.ExtGenPareto.dist(v.real, v.a, v.p - 0.5, v.b),
        "GenExtreme": lambda v: px.GenExtreme.dist(v.real, v.a, v.p - 0.5),
        "GenPareto": lambda v: px.GenPareto.dist(v.real, v.a, v.p - 0.5),
    }
    whole: dict[str, Make] = {
        "GeneralizedPoisson, narrowed": lambda v: px.GeneralizedPoisson.dist(4 + v.a, -v.p),
        "DiscreteMarkovChain": lambda v: px.DiscreteMarkovChain.dist(
            v.matrix / v.matrix.sum(1, keepdims=True),
            steps=4,
            init_dist=pm.Categorical.dist(v.shares),
        ),
        "JointCategorical": lambda v: px.JointCategorical.dist(v.matrix / v.matrix.sum(), n_lags=2),
    }
    yield from ((name, make, name in cut) for name, make in (cut | whole).items())


def numpyro() -> Listed:
    import jax
    from numpyro import distributions as d

    jax.config.update("jax_enable_x64", True)
    yield from _plain(d, {"real a": "Cauchy Laplace Logistic Normal SoftLaplace"}, True)
    yield from _plain(d, {"a real b": "StudentT"}, True)
    table = {
        "a": "Chi2 Exponential HalfCauchy HalfNormal Poisson",
        "p": "BernoulliProbs GeometricProbs",
        "real": "BernoulliLogits GeometricLogits",
        "a b": "Beta Gamma GammaPoisson Gompertz InverseGamma Kumaraswamy NegativeBinomial2 "
        "Pareto Weibull",
        "real a": "Gumbel Levy LogNormal VonMises",
        "a real": "NegativeBinomialLogits RelaxedBernoulliLogits",
        "a p": "NegativeBinomialProbs",
        "p a": "BetaProportion HurdlePoisson ZeroInflatedPoisson",
        "real a b": "AsymmetricLaplace",
        "real a p": "AsymmetricLaplaceQuantile",
        "a b c": "BetaNegativeBinomial Dagum",
        "a b n": "BetaBinomial",
        "p a b": "HurdleGamma",
        "p real a": "HurdleLogNormal",
        "p n": "BinomialProbs",
        "real n": "BinomialLogits",
        "a n": "GaussianRandomWalk",
        "shares": "CategoricalProbs",
        "vector": "CategoricalLogits Dirichlet ProjectedNormal",
        "shares n": "MultinomialProbs",
        "vector n": "DirichletMultinomial MultinomialLogits",
        "vector matrix": "MultivariateNormal",
        "a vector root": "MultivariateStudentT",
        "n matrix": "InverseWishart InverseWishartCholesky Wishart WishartCholesky",
        "": "TruncatedPolyaGamma",
    }
    yield from _plain(d, table, False)

    def correlation(v: Numbers) -> Array:
        return np.asarray(v.matrix / np.sqrt(np.outer(v.vector, v.vector)))

    whole: dict[str, Make] = {
        "CAR": lambda v: d.CAR(v.vector, v.p, v.a, _PATH),
        "CirculantNormal": lambda v: d.CirculantNormal(v.vector, v.a * np.array([2, v.p, v.p])),
        "DiscreteUniform": lambda v: d.DiscreteUniform(-2, v.n),
        "DoublyTruncatedPowerLaw": lambda v: d.DoublyTruncatedPowerLaw(v.real, v.a, v.a + v.b),
        "EulerMaruyama": lambda v: d.EulerMaruyama(
            np.arange(4) / 3, lambda x, t: (-v.a * x, v.b), d.Normal()
        ),
        "FoldedDistribution": lambda v: d.FoldedDistribution(d.Normal(v.real, v.a)),
        "GaussianCopula": lambda v: d.GaussianCopula(d.Laplace(v.real, v.a), correlation(v)),
        "GaussianCopulaBeta": lambda v: d.GaussianCopulaBeta(v.a, v.b, correlation(v)),
        "GaussianStateSpace": lambda v: d.GaussianStateSpace(3, v.p * _PATH, v.matrix),
        "LKJ": lambda v: d.LKJ(3, v.a),
        "LKJCholesky": lambda v: d.LKJCholesky(3, v.a),
        "LKJCholesky by vines": lambda v: d.LKJCholesky(4, v.a, "cvine"),
        "LogUniform": lambda v: d.LogUniform(v.a, v.a + v.b),
        "LowerTruncatedPowerLaw": lambda v: d.LowerTruncatedPowerLaw(-1 - v.a, v.b),
        "LowRankMultivariateNormal": lambda v: d.LowRankMultivariateNormal(
            v.vector, v.root[:, :2], v.vector
        ),
        "MatrixNormal": lambda v: d.MatrixNormal(np.zeros((3, 2)), v.root, v.root[:2, :2]),
        "MixtureGeneral": lambda v: d.MixtureGeneral(
            d.Categorical(np.array([v.p, 1 - v.p])), [d.Normal(v.real), d.Laplace(0, v.a)]
        ),
        "MixtureSameFamily": lambda v: d.MixtureSameFamily(
            d.Categorical(v.shares), d.Normal(v.vector, v.b)
        ),
        "OrderedLogistic": lambda v: d.OrderedLogistic(v.real, v.vector.cumsum() - 2),
        "SineBivariateVonMises": lambda v: d.SineBivariateVonMises(v.real, 1.0, v.a, v.b, v.p),
        "SineSkewed": lambda v: d.SineSkewed(
            d.VonMises(np.array([v.real]), v.a).to_event(1), np.array([v.p])
        ),
        "TruncatedGamma": lambda v: d.TruncatedGamma(
            v.a, v.b, low=v.p * v.a / v.b, high=2 * v.a / v.b
        ),
        "Uniform": lambda v: d.Uniform(v.real, v.real + v.a),
        "ZeroSumNormal": lambda v: d.ZeroSumNormal(v.a, (4,)),
    }
    yield from ((name, make, False) for name, make in whole.items())
