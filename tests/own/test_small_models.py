"""A model with at most three continuous dimensions stands for a case."""

import json
from itertools import pairwise

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

from analytic import ChangePoint, GammaPoisson
from validation import Case, InputError, SamplerRun, check_draws, check_evidence, check_sampler
from validation._api.references import find_truth
from validation._catalogue.twins import build_twin
from validation._references.case import dimension_of
from validation._references.families import FAMILIES

SMALL = [name for name, entry in FAMILIES.items() if dimension_of(entry.case()) <= 3]
# The bioassay of Racine et al. (1986), as in Gelman et al., Bayesian Data Analysis, section 3.7.
DOSES, DEATHS = np.array([-0.86, -0.3, -0.05, 0.73]), np.array([0, 1, 3, 5])
TIMES = np.array([0.4, 1.1, 1.7, 2.3, 0.9, 3.1])


def reference_of(model):
    return find_truth(model).reference


def bioassay(prior=lambda name: pm.Normal(name, 0, 10)):
    with pm.Model() as model:
        pm.Binomial("y", n=5, logit_p=prior("a") + prior("b") * DOSES, observed=DEATHS)
    return model


def bioassay_density(a, b):
    p = special.expit(a[..., None] + b[..., None] * DOSES)
    return (
        stats.binom.pmf(DEATHS, 5, p).prod(-1) * stats.norm.pdf(a, 0, 10) * stats.norm.pdf(b, 0, 10)
    )


def weibull():
    with pm.Model() as model:
        pm.Weibull("y", pm.Gamma("a", 3, 2), pm.LogNormal("b", 0, 1), observed=TIMES)
    return model


def weibull_density(a, b):
    each = stats.weibull_min.pdf(TIMES, a[..., None], scale=b[..., None])
    return each.prod(-1) * stats.gamma.pdf(a, 3, scale=0.5) * stats.lognorm.pdf(b, 1)


def box():
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("a", -1, 1), pm.Uniform("b", 0.5, 1), observed=TIMES)
    return model


def box_density(a, b):
    return stats.norm.pdf(TIMES, a[..., None], b[..., None]).prod(-1)


def on_a_grid(density, first, second):
    """Gauss-Legendre's rule with 500 nodes a side."""
    nodes, weights = np.polynomial.legendre.leggauss(500)
    a, b = np.meshgrid(*(low + (high - low) * (nodes + 1) / 2 for low, high in (first, second)))
    masses = density(a, b) * np.outer(weights, weights) * np.ptp(first) * np.ptp(second) / 4
    return masses, {"a": a, "b": b}


@pytest.mark.parametrize("family", SMALL)
@pytest.mark.slow
def test_quadrature_of_a_twin_gives_the_closed_form(family):
    case = FAMILIES[family].case()
    reference = reference_of(build_twin(case))
    (found,), draws = reference.posteriors, case.posterior.sample((4, 1000), seed=1)
    assert reference.log_evidence == pytest.approx(case.log_evidence, abs=1e-6)
    for name, levels in case.posterior.cdf(draws).items():
        assert found.mean()[name] == pytest.approx(case.posterior.mean()[name], rel=1e-6, abs=1e-6)
        assert found.sd()[name] == pytest.approx(case.posterior.sd()[name], rel=1e-6)
        assert np.abs(found.cdf(draws)[name] - levels).max() < 3 * found.cdf_error < 5e-3
    assert found.logpdf(draws) == pytest.approx(case.posterior.logpdf(draws), abs=1e-6)
    assert check_draws(draws, reference)


@pytest.mark.parametrize(
    ("build", "density", "ranges"),
    [
        (bioassay, bioassay_density, [(-12, 18), (-10, 75)]),
        (weibull, weibull_density, [(0, 12), (0, 80)]),
        (box, box_density, [(-1, 1), (0.5, 1)]),
    ],
)
def test_models_that_are_not_conjugate_agree_with_a_grid(build, density, ranges):
    masses, grid = on_a_grid(density, *ranges)
    reference = reference_of(build())
    assert reference.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-6)
    for name, values in grid.items():
        mean = np.average(values, weights=masses)
        assert reference.posteriors[0].mean()[name] == pytest.approx(mean, abs=2e-5)


@pytest.mark.slow
def test_draws_and_evidences_are_judged_against_a_model():
    masses, grid = on_a_grid(bioassay_density, (-6, 10), (-5, 45))
    rng, model = np.random.default_rng(0), bioassay()
    rows = rng.choice(masses.size, (4, 1000), p=masses.ravel() / masses.sum())
    draws = {
        name: v.ravel()[rows] + rng.uniform(-0.02, 0.02, rows.shape) for name, v in grid.items()
    }
    right = check_draws(draws, model)
    assert right
    assert right.basis == "quadrature"
    assert "the model itself is unchecked" in right.message
    normal = rng.multivariate_normal(
        np.mean([*draws.values()], (1, 2)), np.cov([v.ravel() for v in draws.values()]), (4, 1000)
    )
    assert check_draws({"a": normal[..., 0], "b": normal[..., 1]}, model).verdict == "fail"
    assert check_draws({"a": draws["a"]}, model, params={"b": None}).unchecked == ["b"]
    runs = np.log(masses.sum()) + rng.normal(0, 0.02, 16)
    assert check_evidence(runs, model)
    assert check_evidence(runs + 0.3, model).verdict == "fail"


def test_every_mode_of_a_student_t_location_is_found():
    y = np.array([-4000.0, -3999.9, 0.0, 9000.0, 9000.1])
    with pm.Model() as model:
        pm.StudentT("y", nu=1, mu=pm.Normal("mu", 0, 1e4), sigma=0.05, observed=y)

    def density(mu):
        return stats.cauchy.pdf(y, mu, 0.05).prod() * stats.norm.pdf(mu, 0, 1e4)

    steps = np.r_[0, np.geomspace(0.01, 1e5, 30)]
    ends = np.unique(np.add.outer(y, np.r_[-steps, steps]))
    masses = np.array([integrate.quad(density, *pair, epsabs=0)[0] for pair in pairwise(ends)])
    reference = reference_of(model)
    assert reference.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-6)
    below = reference.posteriors[0].cdf({"mu": np.array([-2000.0])})["mu"]
    assert below == pytest.approx(masses[ends[1:] < -2000].sum() / masses.sum(), abs=1e-4)
    draws = reference.posteriors[0].sample((4, 1000), np.random.default_rng(0))
    assert check_draws(draws, reference)
    one_mode = np.resize(draws["mu"][draws["mu"] < 0], (4, 500))
    assert check_draws({"mu": one_mode}, reference).verdict == "fail"


def test_narrow_modes_far_apart_are_found_in_two_dimensions():
    with pm.Model() as model:
        x = pm.Normal("x", 0, 10, shape=2)
        pm.Normal("y", abs(x), 0.01, observed=[7.0, 12.0])
    reference = reference_of(model)
    expected = np.log(4) + stats.norm.logpdf([7, 12], 0, np.hypot(10, 0.01)).sum()
    assert reference.log_evidence == pytest.approx(expected, abs=1e-6)
    assert reference.posteriors[0].mean()["x"] == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.parametrize("size", [2, 3])
def test_a_thin_ridge_is_straightened(size):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0, 10, shape=size).sum(), 1e-4, observed=3.0)
    reference = reference_of(model)
    assert reference.log_evidence == pytest.approx(
        stats.norm.logpdf(3, 0, 10 * size**0.5), abs=1e-6
    )
    assert reference.posteriors[0].sd()["x"] == pytest.approx(10 * (1 - 1 / size) ** 0.5, rel=1e-6)


def test_a_heavy_tail_has_no_moments():
    with pm.Model() as model:
        pm.Cauchy("x", 3, 2)
    reference = reference_of(model)
    (posterior,) = reference.posteriors
    assert reference.log_evidence == pytest.approx(0, abs=1e-7)
    assert np.isnan(posterior.mean()["x"])
    assert posterior.var()["x"] == np.inf
    assert check_draws(
        {"x": 3 + 2 * np.random.default_rng(0).standard_cauchy((4, 1000))}, reference
    )


def test_a_discrete_variable_is_summed_out():
    y = np.array([4, 5, 4, 6, 1, 0, 2, 1])
    with pm.Model() as model:
        lam, change = pm.Gamma("lam", 2, 1, shape=2), pm.DiscreteUniform("change", 1, 7)
        pm.Poisson("y", pm.math.where(np.arange(8) < change, lam[0], lam[1]), observed=y)
    case, reference = Case(ChangePoint(GammaPoisson(2, 1)), y), reference_of(model)
    assert reference.log_evidence == pytest.approx(case.log_evidence, abs=1e-6)
    for name, mean in case.posterior.mean().items():
        assert reference.posteriors[0].mean()[name] == pytest.approx(mean, abs=1e-6)
    draws = case.posterior.sample((4, 1000), seed=0)
    assert check_draws(draws, reference)
    assert check_draws(draws | {"change": draws["change"][::-1]}, reference).verdict == "fail"


def test_a_model_may_be_discrete_alone():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("on", 0.3), 1, observed=1.2)
    odds = np.array([0.7, 0.3]) * stats.norm.pdf(1.2, [0, 1])
    reference = reference_of(model)
    assert reference.log_evidence == pytest.approx(np.log(odds.sum()), abs=1e-7)
    assert reference.posteriors[0].mean()["on"] == pytest.approx(odds[1] / odds.sum())


def test_a_flat_prior_has_a_posterior_and_no_evidence():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 2, observed=TIMES)
    assert reference_of(model).posteriors[0].sd()["mu"] == pytest.approx(2 / np.sqrt(6))
    with pytest.raises(InputError, match="improper"):
        check_evidence([-3.0, -3.1], model)


def improper_ridge():
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=TIMES)


def separated():
    pm.Bernoulli("y", logit_p=pm.Flat("b") * DOSES, observed=DOSES > 0)


def piled_on_the_boundary():
    pm.Binomial("y", 3, pm.Beta("p", 0.01, 0.01), observed=3)


def too_large():
    pm.Normal("y", pm.Normal("x", shape=6), 1, observed=TIMES)


def unbounded_count():
    pm.Binomial("y", pm.Poisson("n", 10), 0.5, observed=3)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (improper_ridge, "improper"),
        (separated, "improper"),
        (piled_on_the_boundary, "beyond the reach of floats|could not be integrated"),
        (too_large, "6 continuous dimensions.*hyperprior"),
        (unbounded_count, "cannot be summed over n"),
    ],
)
def test_a_model_that_cannot_be_integrated_gets_no_number(write, words):
    with pm.Model() as model:
        write()
    with pytest.raises(InputError, match=words):
        reference_of(model)


def test_predictions_do_not_count_towards_the_size():
    with bioassay() as model:
        pm.Normal("next", model["a"], 1, shape=5)
    reference, notes = find_truth(model)
    assert list(reference.parameters) == ["a", "b"]
    assert "Unchecked: next." in notes


@pytest.mark.slow
def test_a_sampler_is_judged_on_a_model():
    def importance(target, seed, power=1.0):
        x = target.from_unit_cube(np.random.default_rng(seed).random((20_000, target.size)))
        logs = power * target.log_likelihood(x)
        return SamplerRun(
            target.constrain(x), special.logsumexp(logs, b=1 / len(x)), log_weights=logs
        )

    right = check_sampler(importance, weibull)
    assert [check.verdict for check in right.checks] == ["pass", "pass"]
    assert right.basis == "quadrature"
    assert check_sampler(lambda *given: importance(*given, 0.6), weibull()).verdict == "fail"


@pytest.mark.slow
def test_the_commands_take_a_model_and_its_data(crosscheck, tmp_path):
    (tmp_path / "data.json").write_text('{"y": [1, 3, 2]}')
    (tmp_path / "m.py").write_text(
        "import pymc as pm\n"
        "def build(data):\n"
        "    print('building')\n"
        "    with pm.Model() as model:\n"
        "        pm.Poisson('y', pm.Gamma('rate', 2, 3), observed=data['y'])\n"
        "    return model\n"
    )
    found = json.loads(crosscheck("exact", "m.py:build", "--data", "data.json", "--json").stdout)
    assert found["mean"] == {"rate": pytest.approx(8 / 6)}
    assert found["log_evidence"] == pytest.approx(GammaPoisson(2, 3).log_evidence([1, 3, 2]))
    assert found["basis"] == "quadrature"
    np.savez(tmp_path / "d.npz", rate=np.random.default_rng(0).gamma(8, 1 / 6, (4, 1000)))
    assert crosscheck("draws", "m.py:build", "d.npz", "--data", "data.json").returncode == 0
    refused = crosscheck("evidence", "m.py:build", "-5.1", "-5.2")
    assert refused.returncode == 2
    assert "--data" in refused.stderr
