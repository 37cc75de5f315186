"""A model that comes again with other numbers is checked through a template, to the same end."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor import sparse
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Op
from scipy import stats
from scipy.sparse import csr_matrix

from analytic import BetaBernoulli, GammaPoisson, Mixture, NormalNormal
from benchmarks import builders
from validation import Case, Verdict, check_model
from validation._languages.pymc import kept
from validation._languages.pymc.reuse import reuse
from validation._languages.pymc.templates import outline_of
from validation._sampled import model as checks


@pytest.fixture
def in_full(monkeypatch):
    """Counts the checks that were made on the model itself."""
    calls, compare = [], checks.compare

    def counted(model, *others):
        calls.extend([] if model.is_a_stand_in else [model])
        return compare(model, *others)

    monkeypatch.setattr(kept, "_GRAPHS", {})
    monkeypatch.setattr(checks, "compare", counted)
    return calls


def events(seed, size=None):
    rng = np.random.default_rng(seed)
    size = size or 3 + seed
    prior = GammaPoisson(*rng.uniform(1, 9, 2))
    return Case(prior, rng.poisson(5, size), exposure=rng.uniform(1, 2, size))


def with_containers(shape, rate, y, exposure):
    with pm.Model(coords={"row": range(len(y))}) as model:
        lam = pm.Gamma("lam", pm.Data("shape", shape), rate)
        pm.Poisson("y", lam * exposure, observed=pm.Data("counts", y, dims="row"), dims="row")
    return model


def two_coins(alpha, beta, weights, y):
    with pm.Model() as model:
        parts = pm.Beta.dist(alpha, beta)
        pm.Bernoulli("y", pm.Mixture("theta", weights, parts), observed=y)
    return model


def cases_for(builder, seed):
    rng = np.random.default_rng(seed)
    if builder is two_coins:
        coins = [BetaBernoulli(*rng.uniform(1, 9, 2)) for _ in range(2)]
        return Case(Mixture(coins, rng.uniform(1, 2, 2)), rng.integers(0, 2, 3 + seed))
    return events(seed) if builder is with_containers else builders.fresh_cases(rng)[builder]


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "builder", [*builders.fresh_cases(np.random.default_rng(0)), with_containers, two_coins]
)
def test_fresh_numbers_need_no_new_graphs_and_get_the_same_result(builder, in_full):
    found = [check_model(builder, cases_for(builder, seed)) for seed in range(4)]
    assert all(found)
    assert len(in_full) == 1
    kept._GRAPHS.clear()
    assert found[-1].model_dump() == check_model(builder, cases_for(builder, 3)).model_dump()
    assert len(in_full) == 2


SLIPS = {
    "a hyperparameter": lambda n: n | {"rate": n["rate"] * 1.001},
    "an observation": lambda n: n | {"y": n["y"] + (np.arange(len(n["y"])) == 2)},
    "the order of the exposures": lambda n: n | {"exposure": n["exposure"][::-1]},
    "a lost row": lambda n: n | {"y": n["y"][1:], "exposure": n["exposure"][1:]},
    "one exposure for all": lambda n: n | {"exposure": n["exposure"][:1]},
}


@pytest.mark.mostly_slow
@pytest.mark.parametrize("builder", [builders.events, with_containers])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_that_comes_after_many_passes_fails_as_it_would_alone(builder, slip, in_full):
    def slipping(shape, rate, y, exposure):
        return builder(**SLIPS[slip]({"shape": shape, "rate": rate, "y": y, "exposure": exposure}))

    assert all(check_model(builder, events(seed)) for seed in range(3))
    found = check_model(slipping, events(3))
    assert found.verdict is Verdict.FAIL
    assert check_model(builder, events(4))
    assert len(in_full) == 2
    kept._GRAPHS.clear()
    assert found.model_dump() == check_model(slipping, events(3)).model_dump()


def test_a_template_holds_no_numbers_of_an_earlier_model(in_full):
    case, other = events(0, size=5), events(1, size=5)
    assert all(check_model(builders.events, case, params={"lam": "rate"}) for _ in range(2))
    built = builders.events(other.prior.shape, other.prior.rate, **other.data)
    assert check_model(built, case, params={"lam": "rate"}).verdict is Verdict.FAIL


def test_a_size_that_repeats_the_observations_is_not_lost(in_full):
    def repeating(times):
        with pm.Model() as model:
            mu = pm.Normal("mu", 0, 2)
            pm.Normal("y", mu, 1, observed=np.array([0.7]), shape=times)
        return model

    case = Case(NormalNormal(0, 2), [0.7], sigma=1)
    assert all(check_model(repeating(1), case) for _ in range(2))
    assert check_model(repeating(3), case).verdict is Verdict.FAIL


def subtraction(mu, swapped):
    a, b = pt.dscalars("a", "b")
    return OpFromGraph([a, b], [b - a if swapped else a - b])(mu, np.float64(0))


def product(mu, swapped):
    first, second = np.array([[1.0, 0], [1, 0]]), np.array([[0.2, 0.8], [2, 0.7]])
    return mu * pt.einsum("jk,ij->ik" if swapped else "ij,jk->ik", first, second).sum(1)


def readings_of(mean, *arguments):
    with pm.Model() as model:
        pm.Normal("y", mean(pm.Normal("mu", 1, 2), *arguments), 0.7, observed=[0.5, 1.1])
    return model


READINGS = Case(NormalNormal(1, 2), [0.5, 1.1], sigma=0.7)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("mean", [subtraction, product])
def test_the_order_of_an_inner_graphs_inputs_counts(mean, in_full):
    assert all(check_model(readings_of(mean, False), READINGS) for _ in range(3))
    assert check_model(readings_of(mean, True), READINGS).verdict is Verdict.FAIL
    assert reuse(readings_of(mean, False)) is not reuse(readings_of(mean, True))


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (1.1, "fail")])
def test_a_sparse_matrix(factor, verdict, in_full):
    def mean(mu, factor):
        matrix = sparse.as_sparse_variable(csr_matrix(factor * np.eye(2)))
        return sparse.dot(matrix, mu * np.ones((2, 1)))[:, 0]

    assert all(check_model(readings_of(mean, 1), READINGS) for _ in range(2))
    assert check_model(readings_of(mean, factor), READINGS).verdict == verdict


class Likelihood(Op):
    """Any two of these compare equal, though each holds its own data."""

    __props__ = ()

    def __init__(self, y):
        self.y = y

    def make_node(self, mu):
        return Apply(self, [pt.as_tensor(mu)], [pt.dscalar()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(stats.norm.logpdf(self.y, inputs[0]).sum())


HIDING = {
    "an operation": lambda mu, y: pm.Potential("y", Likelihood(y)(mu)),
    "a density": lambda mu, y: pm.CustomDist(
        "y", mu, logp=lambda _, m: pm.logp(pm.Normal.dist(m), y), observed=np.zeros(len(y))
    ),
    "a transform": lambda mu, y: pm.Normal(
        "z", transform=pm.distributions.transforms.Interval(bounds_fn=lambda *_: (y[0], None))
    ),
}


@pytest.mark.parametrize("where", HIDING)
def test_numbers_that_no_graph_shows_never_share_a_template(where):
    with pm.Model() as model:
        HIDING[where](pm.Normal("mu"), np.array([0.1, 0.2]))
    assert outline_of(model) is None
