"""Draws in other layouts, rounded, or wrong in one part alone."""

import re

import emcee
import numpy as np
import pytest
from scipy import stats

from analytic import (
    BetaBinomial,
    DirichletMultinomial,
    GammaPoisson,
    Mixture,
    NormalNormal,
    PointMass,
    UniformPareto,
)
from benchmarks import chains, habits
from validation import Case, InputError, check_draws

NORMAL = Case(NormalNormal(0, 1), [], sigma=1)
EDGE = Case(BetaBinomial(0.2, 0.2), [10], n=10)  # Beta(10.2, 0.2)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("count", [4, 32])
@pytest.mark.parametrize(
    ("shift", "scale", "words"), [(0, 0.001, "are too narrow"), (1, 1, "lie too high")]
)
def test_one_bad_chain_fails_and_is_named(rng, count, shift, scale, words):
    mu = rng.normal(size=(count, 1000))
    mu[3] = shift + scale * mu[3]
    result = check_draws({"mu": mu}, NORMAL)
    assert result.verdict == "fail"
    assert f"In chain 3, the draws of mu {words}" in result.message


def test_a_bad_stretch_is_named(rng):
    mu = rng.normal(size=(1, 3100))
    mu[0, 1000:1100] *= 0.001
    result = check_draws({"mu": mu}, NORMAL)
    assert result.verdict != "pass"
    first, last = re.search(r"From draw ([\d,]+) to ([\d,]+) of chain 0", result.message).groups()
    first, last = (int(text.replace(",", "")) for text in (first, last))
    assert first < 1050 < last < first + 3100 / 16


def test_a_warm_up_fails_until_it_is_discarded(rng):
    mu = habits.with_warm_up(rng.normal(size=(4, 1000)), rng)
    result = check_draws({"mu": mu}, NORMAL)
    assert result.verdict == "fail"
    assert re.search("From draw 0 to .* warm-up", result.message)
    assert check_draws({"mu": mu}, NORMAL, discard=300).verdict == "pass"


def test_tails_that_are_clipped_fail_and_ones_that_are_cut_off_do_not_pass(rng):
    u = rng.random((4, 1000))
    result = check_draws({"mu": stats.norm.ppf(u.clip(0.005, 0.995))}, NORMAL)
    assert (result.verdict, "clipped" in result.message) == ("fail", True)
    result = check_draws({"mu": stats.norm.ppf(0.005 + 0.99 * u)}, NORMAL)
    assert result.verdict != "pass"
    assert "cut off" in result.message


@pytest.mark.slow
def test_a_copy_among_a_hundred_coordinates_is_named(rng):
    mu = rng.normal(size=(4, 500, 100))
    mu[..., 71] = mu[..., 33]
    result = check_draws({"mu": mu}, chains.independent(100).case)
    assert result.verdict == "fail"
    assert "mu[33] and mu[71]" in result.message


@pytest.fixture(scope="module")
def walkers():
    sampler = emcee.EnsembleSampler(64, 1, lambda x: -(x[:, 0] ** 2) / 2, vectorize=True)
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(np.random.default_rng(0).normal(size=(64, 1)), 1500)
    return sampler


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (0.25, "fail")])
def test_emcees_layouts(walkers, flat, shift, verdict):
    result = check_draws({"mu": walkers.get_chain(flat=flat)[..., 0] + shift}, NORMAL)
    assert result.verdict == verdict
    assert "64 interleaved chains" in result.message


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (0.25, "fail"), (1, "fail")])
def test_many_short_chains(rng, shift, verdict):
    mu = chains.autoregressive((1024, 20, 1), 0.9, rng)[..., 0] + shift
    assert check_draws({"mu": mu}, NORMAL).verdict == verdict


@pytest.mark.parametrize(
    "save",
    [
        *map(habits.to_digits, [3, 5, 8, 10]),
        *map(habits.to_decimals, [3, 8]),
        habits.to_bits("float16"),
        lambda theta, rng: theta.astype("float32").round(3),
        lambda theta, rng: 1 - (1 - theta).round(5),
    ],
)
@pytest.mark.parametrize(("beta", "verdict"), [(0.2, "pass"), (0.3, "fail")])
def test_any_rounding(rng, save, beta, verdict):
    theta = save(rng.beta(10.2, beta, (4, 2000)), rng)
    assert check_draws({"theta": theta}, EDGE).verdict == verdict


def test_a_simplex_at_three_decimals(rng):
    case = Case(DirichletMultinomial([0.5, 2, 5, 9, 1]), [])
    theta = rng.dirichlet([0.5, 2, 5, 9, 1], (4, 1000)).round(3)
    assert check_draws({"theta": theta}, case).verdict == "pass"
    theta[1, 5] += 0.002
    assert "outside its support" in check_draws({"theta": theta}, case).message


def test_a_point_mass_that_was_rounded(rng):
    prior = Mixture([PointMass(NormalNormal, mu=1 / 3), NormalNormal(0, 1)], [0.5, 0.5])
    mu = np.where(rng.random((4, 1000)) < 0.5, 1 / 3, rng.normal(size=(4, 1000))).round(3)
    assert check_draws({"mu": mu}, Case(prior, [], sigma=1)).verdict == "pass"


def test_too_few_digits_never_pass(rng):
    mu = rng.normal(0.1, 0.3, (4, 1000)).round()
    assert check_draws({"mu": mu}, Case(NormalNormal(0, 0.3), [], sigma=1)).verdict != "pass"


def test_a_failure_quotes_the_quantity_that_failed(rng):
    """These draws have the right mean and sd, and the wrong lower tail."""
    exact = stats.gamma(1.5)
    lam = stats.gamma(0.8).rvs((4, 5000), rng)
    lam = exact.mean() + (lam - lam.mean()) / lam.std() * exact.std()
    result = check_draws({"lam": lam}, Case(GammaPoisson(1.5, 1), []))
    assert result.verdict == "fail"
    level, found, said = re.search(
        r"(\d+)% quantile is (\S+) \(exact (\S+)\)", result.message
    ).groups()
    assert float(found) == pytest.approx(np.quantile(lam, int(level) / 100), rel=0.01)
    assert float(said) == pytest.approx(exact.ppf(int(level) / 100), rel=0.01)
    assert "sd is" not in result.message


def test_unnamed_draws_on_another_scale_get_a_question(rng, tmp_path):
    case, file = Case(GammaPoisson(50, 2), []), tmp_path / "draws.npy"
    np.save(file, np.log(rng.gamma(50, 1 / 2, (4, 1000, 1))))
    with pytest.raises(InputError, match=r"--param 'lam=exp\(x\[0\]\)'"):
        check_draws(file, case)
    assert check_draws(file, case, params={"lam": "exp(x[0])"}).verdict == "pass"
    np.save(file, rng.gamma(55, 1 / 2, (4, 1000, 1)))
    assert check_draws(file, case).verdict == "fail"


@pytest.mark.parametrize("place", [np.s_[:, ::33], np.s_[:, -20:]], ids=["scattered", "unfilled"])
def test_a_pile_within_the_support_fails(rng, place):
    mu = rng.normal(size=(4, 1000))
    mu[place] = 0
    result = check_draws({"mu": mu}, NORMAL)
    assert (result.verdict, "just 0," in result.message) == ("fail", True)


@pytest.mark.parametrize("shape", [(1024, 20), (64, 50)])
def test_a_stuck_chain_among_many_short_ones_is_named(rng, shape):
    mu = rng.normal(size=shape)
    mu[17] = mu[17, 0]
    result = check_draws({"mu": mu}, NORMAL)
    assert (result.verdict, "Chain 17 is stuck" in result.message) == ("inconclusive", True)


@pytest.mark.parametrize("flat", [True, False])
def test_a_burn_in_is_counted_in_steps_whatever_the_layout(walkers, flat):
    result = check_draws(walkers.get_chain(flat=flat), NORMAL, discard=200)
    assert result.verdict == "pass"
    assert "64 × 1,300 draws" in result.message


@pytest.mark.parametrize(("shift", "verdicts"), [(0, {"pass", "inconclusive"}), (0.5, {"fail"})])
def test_a_chain_that_was_shuffled(walkers, rng, shift, verdicts):
    mu = rng.permutation(walkers.get_chain(flat=True)[:, 0]) + shift
    assert check_draws({"mu": mu}, NORMAL).verdict in verdicts


@pytest.mark.parametrize(("decimals", "shape"), [(2, 5), (5, 500)])
@pytest.mark.parametrize(("edge", "verdict"), [(3310, "pass"), (3200, "fail")])
def test_draws_that_were_rounded_on_another_scale(rng, decimals, shape, edge, verdict):
    case = Case(UniformPareto(shape - 2, 1), [3310, 1])
    logs = np.log(edge * (1 + rng.pareto(shape, (4, 1000)))).round(decimals)
    assert np.exp(logs.min()) < 3310
    assert check_draws({"l": logs}, case, params={"upper": "exp(l)"}).verdict == verdict


def test_digits_on_either_side_of_a_power_of_ten(rng):
    mu = habits.to_digits(3)(rng.normal(100, 0.07, (4, 1000)), rng)
    assert check_draws({"mu": mu}, Case(NormalNormal(100, 0.07), [], sigma=1)).verdict != "fail"


def test_an_error_that_lasts_is_not_laid_on_the_warm_up(rng):
    message = check_draws({"mu": rng.normal(1, 1, (1024, 20))}, NORMAL).message
    assert "(exact 0)" in message
    assert "warm-up" not in message
