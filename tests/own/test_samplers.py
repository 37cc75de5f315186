"""Users' samplers, the built-in ones, and the scoreboard."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp

from analytic import BetaBinomial, DirichletMultinomial
from validation import Case, InputError, SamplerRun, Target, check_draws, check_sampler
from validation._catalogue.twins import load_twin
from validation._sampled import sampler_choice
from validation._samplers import SAMPLERS, Effort, extras

ROOT = Path(__file__).parents[2]
COIN = Case(BetaBinomial(2, 5), [4], n=7)
DIE = Case(DirichletMultinomial([2, 3, 4]), [[3, 5, 12]])


def test_the_targets_functions():
    target, x = Target(load_twin(COIN), 100), np.array([[-1.0], [0.4]])
    p = expit(x[:, 0])
    assert_allclose(target.log_prior(x), stats.beta.logpdf(p, 2, 5) + np.log(p * (1 - p)))
    assert_allclose(target.log_likelihood(x), stats.binom.logpmf(4, 7, p))
    assert_allclose(target.gradient(x)[:, 0], 6 * (1 - p) - 8 * p)
    assert target.log_density(x[1]) == target.log_density(x)[1]
    assert stats.kstest(expit(target.draw_prior(2000, 0)[:, 0]), "beta", (2, 5)).pvalue > 1e-3


def test_the_map_to_and_from_unconstrained_space():
    target = Target(load_twin(DIE), 100)
    x = np.random.default_rng(0).normal(size=(3, 5, target.size))
    assert target.constrain(x)["theta"].shape == (3, 5, 3)
    assert_allclose(target.unconstrain(target.constrain(x)), x)
    assert target.unconstrain({"theta": [0.2, 0.3, 0.5]}).shape == (2,)
    with pytest.raises(InputError, match="last axis must have 2"):
        target.log_density([0.2, 0.3, 0.5])


def importance(power=1.0, offset=0.0):
    def sampler(target, seed):
        x = target.draw_prior(5 * target.draws, seed)
        logs = target.log_likelihood(x)
        evidence = logsumexp(logs) - np.log(len(x)) + offset
        return SamplerRun(target.constrain(x), evidence, log_weights=power * logs)

    return sampler


def with_a_light_nan(target, seed):
    run = importance()(target, seed)
    run.draws["theta"][run.log_weights.argmin()] = np.nan
    return run


def exact(size, alpha=6):
    return lambda _, seed: {"theta": np.random.default_rng(seed).beta(alpha, 8, size)}


@pytest.mark.parametrize(
    ("sampler", "verdicts"),
    [
        (importance(), ["pass", "pass"]),
        (importance(power=0.7), ["fail", "pass"]),
        (importance(offset=0.3), ["pass", "fail"]),
        (exact(1000), ["pass"]),
        (exact((4, 500), alpha=7), ["fail"]),
        (lambda target, seed: exact(1000)(target, 0), ["inconclusive"]),
        (lambda target, seed: (exact(1000)(target, seed), np.nan), ["pass", "fail"]),
        (lambda target, seed: importance()(target, 0), ["inconclusive"] * 2),
        (with_a_light_nan, ["fail", "pass"]),
    ],
    ids=[
        "weighted",
        "weights",
        "evidence",
        "one chain",
        "shifted",
        "no seed",
        "NaN",
        "copies",
        "light NaN",
    ],
)
def test_a_users_sampler(sampler, verdicts):
    found = check_sampler(sampler, COIN)
    assert [check.verdict for check in found.checks] == verdicts, found


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        (lambda *_: 1 / 0, "ZeroDivisionError: division by zero (test_samplers.py, line"),
        (lambda *a: (exact(100)(*a), np.zeros(100)), "give one, or one per chain"),
        (lambda *_: exit(3), "SystemExit"),
        (lambda *_: np.zeros((4, 100)), "return target.constrain(x)"),
        (lambda *_: {"p": np.zeros(100)}, "theta: is not among the draws (p)"),
    ],
)
def test_a_broken_sampler_is_an_error_with_its_cause(sampler, words):
    found = check_sampler(sampler, COIN)
    assert found.verdict == "error"
    assert words in found.message


def test_a_sampler_that_changes_the_model_spoils_no_later_check():
    def meddles(target, seed):
        target.model.set_initval(target.model["theta"], 0.5)
        return exact(1000)(target, seed)

    check_sampler(meddles, COIN)
    assert list(load_twin(COIN).model.rvs_to_initial_values.values()) == [None]


@pytest.mark.slow
def test_a_time_limit():
    assert (
        "time limit of 2 s" in check_sampler(lambda *_: time.sleep(600), COIN, time_limit=2).message
    )
    draw = lambda _, seed: {"theta": np.random.default_rng(seed).beta(6, 8, 1000)}  # noqa: E731
    assert check_sampler(draw, COIN, time_limit=300) == check_sampler(draw, COIN)


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "name",
    [
        "metropolis",
        "slice",
        "smc-mh",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ["numpyro", "blackjax", "emcee"]),
    ],
)
def test_a_built_in_sampler_passes(name):
    assert check_sampler(name, COIN).verdict == "pass"


@pytest.mark.slow
def test_advi_is_near_but_not_exact():
    drawn = SAMPLERS["advi"].sample(load_twin(COIN), Effort(4, 1000), np.random.default_rng(0))
    assert 0 < check_draws(drawn.arrays, COIN).error < 0.3


@pytest.mark.slow
def test_one_run_of_dynesty():
    """All sixteen take half a minute."""
    run = extras.dynesty(Target(load_twin(COIN), 1000), seed=0)
    assert run.log_evidence == pytest.approx(COIN.log_evidence, abs=0.25)  # its sd is 0.06
    assert check_draws(run.draws, COIN, log_weights=run.log_weights).verdict == "pass"


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(sampler_choice, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install emcee"):
        check_sampler("emcee", COIN)


@pytest.mark.slow
def test_a_scoreboard_on_which_one_sampler_hangs_and_one_raises(crosscheck, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import time\ndef hangs(target, seed): time.sleep(600)\n"
        "def raises(target, seed): raise ValueError('[red]oops')\n"
    )
    own = f"{ROOT}/examples/own_sampler.py:importance"
    flags = [word for s in ["mine:hangs", "mine:raises", own, "smc"] for word in ("--sampler", s)]
    done = crosscheck("run", ROOT / "examples/coin.toml", *flags, "--time-limit", 20)
    assert done.returncode == 4, done.stdout + done.stderr
    assert "effective draws/s" in done.stdout
    assert "time limit of 20 s" in done.stdout
    assert "ValueError: [red]oops (mine.py, line 3)" in done.stdout
    cases = json.loads((tmp_path / "crosscheck-report/report.json").read_text())["cases"]
    assert [case["verdict"] for case in cases] == ["error", "error", "pass", "pass"]
    _, posterior, evidence = cases[2]["checks"]
    assert 0 < posterior["error"] < 0.1
    assert posterior["effective_draws_per_second"] > 0
    assert evidence["sampler"] == own
    assert "Scoreboard" in (tmp_path / "crosscheck-report/report.html").read_text()
