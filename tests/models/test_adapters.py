"""The fast paths must give what PyMC itself gives."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymc.smc.kernels import IMH

import pp_models
from analytic import BetaBinomial, DirichletMultinomial, Mixture
from validation import Case
from validation._catalogue.entry import Form
from validation._catalogue.families import FAMILIES
from validation._catalogue.suites import Scope
from validation._catalogue.twins import load_twin, spellings
from validation._run.generate import generate_cases
from validation._samplers import SAMPLERS, Effort
from validation._samplers.graphs import without_compiler
from validation._samplers.reuse import reuse
from validation._samplers.smc import BatchedIMH

COINS = Case(Mixture([BetaBinomial(10, 20), BetaBinomial(20, 10)]), [30], n=40)


@pytest.mark.parametrize("index", range(len(FAMILIES)), ids=FAMILIES)
def test_the_batched_density_is_pymcs(index):
    # The forms of prior take turns.
    scope = Scope((list(FAMILIES)[index],), (list(Form)[index % len(Form)],))
    (case,) = generate_cases(1, 1, scope)
    for spelling in spellings(case):
        target = load_twin(case, spelling)
        model = target.model
        values = target.unconstrain(target.draw_prior(4, np.random.default_rng(0)))
        with without_compiler():
            logp = model.compile_logp(mode="FAST_COMPILE")
            points = (
                {model.rvs_to_values[model[name]].name: v[row] for name, v in values.items()}
                for row in range(4)
            )
            assert_allclose(np.add(*target.log_densities(values)), [*map(logp, points)], 1e-9)


@pytest.mark.parametrize("case", [COINS, Case(DirichletMultinomial([2, 3, 1]), [[9, 1, 4]])])
def test_batched_smc_takes_the_stock_kernels_steps(case):
    target = load_twin(case)
    start = target.unconstrain(target.draw_prior(150, np.random.default_rng(0)))
    _, batched = BatchedIMH(target).run(start, np.random.default_rng(1))

    with without_compiler():
        stock = IMH(draws=150, model=target.model, compile_kwargs={"mode": "FAST_COMPILE"})
        stock.initialize({stock.variables[0].name: start["theta"]}, np.random.default_rng(1))
        while stock.beta < 1:
            stock.update_beta_and_weights()
            stock.step()
    assert stock.iteration > 1
    assert batched == pytest.approx(stock.log_marginal_likelihood, abs=1e-9)


@pytest.mark.parametrize("chains", [1, 2])
def test_the_stock_call_gives_one_evidence_for_each_chain(chains):
    sampled = SAMPLERS["smc-stock"].sample(
        load_twin(COINS), Effort(chains, 1000), np.random.default_rng(0)
    )
    assert sampled.draws["theta"].shape == (chains, 1000)
    assert_allclose(sampled.log_evidences, [COINS.log_evidence] * chains, atol=0.3)


@pytest.mark.parametrize("name", ["nutpie", "smc"])
def test_draws_do_not_depend_on_the_case_that_was_compiled(name):
    def sample(case):
        rng = np.random.default_rng(5)
        return SAMPLERS[name].sample(load_twin(case), Effort(2, 100), rng).draws["theta"]

    case, other = Case(BetaBinomial(2, 5), [4], n=7), Case(BetaBinomial(90, 1), [1, 2], n=3)
    load_twin(case).compiled.clear()
    first = sample(case)
    load_twin(case).compiled.clear()
    sample(other)
    assert_array_equal(sample(case), first)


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
