"""The fast paths must give what PyMC itself gives."""

from copy import deepcopy

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import pp_models
from analytic import BetaBinomial, DirichletMultinomial, Mixture, NormalInverseGamma
from validation import Case
from validation._catalogue.suites import Scope
from validation._catalogue.twins import build_twin, load_twin, spellings
from validation._core.arrays import unflatten
from validation._languages.pymc.graphs import AnyFunction, without_compiler
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.reuse import reuse
from validation._references.entry import CONJUGATE_FORMS
from validation._references.families import FAMILIES
from validation._run.generate import generate_cases
from validation._samplers import SAMPLERS, Effort, kernels
from validation._samplers.traces import smc_log_evidences

COINS = Case(Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)]), [30], n=40)


@pytest.mark.parametrize("index", range(len(FAMILIES)), ids=FAMILIES)
@pytest.mark.slow
def test_the_batched_density_is_pymcs(index, monkeypatch):
    monkeypatch.setattr(AnyFunction, "_at", refuse)  # No twin may go point by point.
    # The forms of prior take turns.
    scope = Scope((list(FAMILIES)[index],), (list(CONJUGATE_FORMS)[index % len(CONJUGATE_FORMS)],))
    (case,) = generate_cases(1, 1, scope)
    for spelling in spellings(case):
        target = load_twin(case, spelling)
        model = target.model
        x = target.draw_prior(4, np.random.default_rng(0))
        values = {n: v.astype(model[n].dtype) for n, v in unflatten(x, target.layout).items()}
        with without_compiler():
            logp = model.compile_logp(mode="FAST_COMPILE")
            points = (
                {model.rvs_to_values[model[name]].name: v[row] for name, v in values.items()}
                for row in range(4)
            )
            assert_allclose(target.log_density(x), [*map(logp, points)], 1e-9)


@pytest.mark.parametrize(
    ("kernel", "case"),
    [
        ("IMH", COINS),
        ("IMH", Case(DirichletMultinomial([2, 3, 1]), [[9, 1, 4]])),
        ("IMH", Case(NormalInverseGamma(0, 1, 3, 2), [1.5, 2.5, 0.3])),
        ("MH", Case(BetaBinomial(2, 5), [30], n=40)),
    ],
)
def test_batched_smc_takes_the_steps_of_pm_sample_smc(kernel, case):
    target, generators, stages = load_twin(case), [], []
    start = target.draw_prior(100, np.random.default_rng(0))

    class Watched(getattr(pm.smc.kernels, kernel)):
        def _initialize_kernel(self):
            generators.append(deepcopy(self.rng))
            super()._initialize_kernel()

        def step(self):
            stages.append(self.beta)
            return super().step()

    values = {
        target.model.rvs_to_values[target.model[n]].name: v
        for n, v in unflatten(start, target.layout).items()
    }
    options = {"chains": 1, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
    with without_compiler():
        trace = pm.sample_smc(
            100, Watched, start=values, model=target.model, random_seed=1, **options
        )
    assert len(stages) > 1
    # It runs between two others, which end at other times and must not disturb it.
    others = [np.random.default_rng(seed) for seed in (5, 6)]
    starts = [target.draw_prior(100, others[0]), start, target.draw_prior(100, others[1])]
    rngs = [others[0], generators[0], others[1]]
    x, log_evidence = kernels.run_kernels(kernel, target.log_parts, starts, rngs)[1]
    point = target.constrain(x)
    assert log_evidence == pytest.approx(smc_log_evidences(trace)[0], abs=1e-9)
    for name in target.names:
        assert_allclose(point[name], trace.posterior[name][0], 1e-9)


@pytest.fixture
def fresh_kernels():
    yield (
        forget := lambda: [f.cache_clear() for f in (kernels.has_parity, kernels._batched_kernel)]
    )
    forget()


def refuse(*_):
    raise NotImplementedError


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("owner", "name", "change", "reason"),
    [
        (
            pm.smc.kernels,
            "systematic_resampling",
            lambda w, rng: rng.choice(len(w), len(w), p=w),
            "kernels of PyMC",
        ),
        (PyMCModel, "log_parts", refuse, "cannot be evaluated in batches"),
    ],
    ids=["PyMC has changed", "the model cannot be batched"],
)
def test_the_stock_call_steps_in_and_says_so(
    monkeypatch, fresh_kernels, owner, name, change, reason
):
    def sample():
        with without_compiler():
            return SAMPLERS["smc"].sample(
                load_twin(COINS), Effort(1, 100), np.random.default_rng(0)
            )

    assert sample().notes == ()
    fresh_kernels()
    monkeypatch.setattr(owner, name, change)
    assert reason in sample().notes[0]


def test_a_mixture_is_drawn_from_its_own_prior():
    alphas, weights = np.array([[9, 1, 2], [0.5, 4, 4]]), [0.2, 0.8]
    target = reuse(pp_models.dirichlet_multinomial(alphas, [[1, 1, 1]], weights=weights))
    theta = target.constrain(target.draw_prior(20_000, np.random.default_rng(0)))["theta"]
    for k in range(3):
        shapes = alphas[:, k], alphas.sum(1) - alphas[:, k]
        levels = stats.beta.cdf(theta[:, k, None], *shapes) @ weights
        assert stats.kstest(levels, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("chains", [1, 2])
@pytest.mark.slow
def test_the_stock_call_gives_one_evidence_for_each_chain(chains):
    sampled = SAMPLERS["smc-stock"].sample(
        load_twin(COINS), Effort(chains, 1000), np.random.default_rng(0)
    )
    assert sampled.arrays["theta"].shape == (chains, 1000)
    assert_allclose(sampled.log_evidences, [COINS.log_evidence] * chains, atol=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nutpie", "smc"])
def test_draws_do_not_depend_on_the_case_that_was_compiled(name):
    def sample(case):
        rng = np.random.default_rng(5)
        return SAMPLERS[name].sample(load_twin(case), Effort(2, 100), rng).arrays["theta"]

    case, other = Case(BetaBinomial(2, 5), [4], n=7), Case(BetaBinomial(90, 1), [1, 2], n=3)
    load_twin(case)._kept.clear()
    first = sample(case)
    load_twin(case)._kept.clear()
    sample(other)
    assert_array_equal(sample(case), first)


@pytest.mark.long
@pytest.mark.slow
def test_nuts_runs_on_a_matrix_that_is_data():
    target = load_twin(FAMILIES["multivariate-normal-mean"].case())
    sampled = SAMPLERS["nutpie"].sample(target, Effort(1, 100), np.random.default_rng(0))
    assert sampled.arrays["mu"].shape == (1, 100, 2)


def test_a_model_is_reused_for_other_data():
    first = reuse(pp_models.beta_binomial([2, 3], [5, 1], [4], [7], weights=[1, 1]))
    second = reuse(pp_models.beta_binomial([1, 1, 8], [2, 2, 2], [0, 1], [3, 3], weights=[1, 2, 3]))
    assert second is first
    assert second.data()["y"].tolist() == [0, 1]


@pytest.mark.parametrize(
    "change",
    [{"alpha": 3.0}, {"default_transform": None}, {"initval": 0.4}, {"y": [1, 1]}],
    ids=lambda change: next(iter(change)),
)
def test_a_model_that_differs_beyond_its_data_is_not_reused(change):
    def build(alpha=2.0, y=(1, 0), **options):
        with pm.Model() as model:
            pm.Bernoulli("y", pm.Beta("theta", alpha, 5.0, **options), observed=y)
        return reuse(model)

    assert build() is build()
    assert build(**change) is not build()


@pytest.mark.slow
def test_nutpie_draws_alike_from_its_cached_code_on_other_data(monkeypatch):
    from numba.core.compiler import Compiler

    def draw(y):
        # A model that is built anew has no compiled code of its own.
        model = PyMCModel(build_twin(Case(BetaBinomial(2, 5), y, n=40)))
        found = SAMPLERS["nutpie"].sample(model, Effort(1, 200), np.random.default_rng(0))
        return found.arrays["theta"]

    first, compile_extra, compiled = draw([30]), Compiler.compile_extra, []
    monkeypatch.setattr(
        Compiler, "compile_extra", lambda self, f: compiled.append(f) or compile_extra(self, f)
    )
    assert np.array_equal(draw([30]), first)
    assert draw([2, 1, 3]).mean() == pytest.approx(8 / 127, abs=0.01)
    assert not compiled


def test_nutpie_keeps_no_code_whose_inputs_are_unknown():
    from validation._samplers.nutpie_cache import cache_key

    assert cache_key(lambda: None) is None
