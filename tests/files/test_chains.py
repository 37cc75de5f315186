"""Samplers' own objects, burn-in, repeat counts and chains of unequal length."""

import dynesty
import emcee
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from typer.testing import CliRunner

from analytic import BetaBernoulli, NormalInverseGamma, NormalNormal
from validation import Case, InputError, check_draws
from validation._cli import app
from validation._core import weights
from validation._files.draw_sources import load_draws

COIN = Case(BetaBernoulli(6, 8), [])
NORMAL = Case(NormalNormal(0, 1), [], sigma=1)


def loaded(draws, shape=(), params=None, discard=0, log_weights=None):
    return load_draws(
        draws,
        {"theta": shape},
        params,
        None,
        log_weights,
        discard=discard,
        in_support=lambda _: True,
    )


def walkers(log_density, steps, **options):
    sampler = emcee.EnsembleSampler(8, 1, log_density, **options)
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(np.linspace(0.3, 0.6, 8)[:, None], steps)
    return sampler


def test_emcees_walkers_are_chains(tmp_path):
    backend = emcee.backends.HDFBackend(tmp_path / "run.h5")
    sampler = walkers(lambda x: -(x[0] ** 2), 12, backend=backend)
    backend.grow(20, None)  # as if the run had been stopped
    expected = sampler.get_chain(discard=5)[..., 0].T
    for source in sampler, backend, tmp_path / "run.h5":
        found = loaded(source, discard=5)
        np.testing.assert_array_equal(found.arrays["theta"], expected)
        assert found.notes[0].startswith("Took theta to be")
        assert "params" in found.notes[0]
        found = loaded(source, params={"theta": "expit(x[0])"}, discard=5)
        np.testing.assert_array_equal(found.arrays["theta"], expit(expected))
        assert found.notes == ("Left out the first 5 draws of each chain.",)
    emcee.backends.HDFBackend(tmp_path / "run.h5", "second").reset(8, 1)
    with pytest.raises(InputError, match=r"holds the runs \['mcmc', 'second'\]"):
        loaded(tmp_path / "run.h5")


def test_emcees_names_are_used():
    sampler = walkers(lambda p: -(p["theta"] ** 2), 5, parameter_names=["theta"])
    found = loaded(sampler)
    assert (found.arrays["theta"].tolist(), found.notes) == (sampler.get_chain().T[0].tolist(), ())
    with pytest.raises(InputError, match="run the sampler first"):
        loaded(emcee.EnsembleSampler(8, 1, np.sum))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dynestys_samples_are_weighted_and_shuffled():
    sampler = dynesty.NestedSampler(
        lambda x: 5 * np.log(x[0]) + 7 * np.log1p(-x[0]),
        lambda u: u,
        ndim=1,
        nlive=1500,
        bound="none",
        sample="unif",
        rstate=np.random.default_rng(0),
    )
    with pytest.raises(InputError, match="run the sampler first"):
        check_draws(sampler, COIN)
    sampler.run_nested(dlogz=1, print_progress=False)
    right = check_draws(sampler.results, COIN)
    assert (right.verdict, check_draws(sampler, COIN)) == ("pass", right)
    assert (
        check_draws(sampler, Case(BetaBernoulli(8, 8), []), params={"theta": "x"}).verdict == "fail"
    )


@pytest.mark.parametrize(
    ("stored", "shape", "expected"),
    [
        ((60,), (), (1, 60)),
        ((60, 1), (), (1, 60)),
        ((2, 30), (), (2, 30)),
        ((2, 30, 1), (), (2, 30)),
        ((20, 3), (3,), (1, 20, 3)),
        ((2, 10, 3), (3,), (2, 10, 3)),
        ((3, 5, 4), (2, 2), (3, 5, 2, 2)),
    ],
)
def test_an_npy_file_with_one_reading(tmp_path, stored, shape, expected):
    np.save(tmp_path / "a.npy", np.arange(60.0).reshape(stored))
    found = loaded(tmp_path / "a.npy", shape)
    np.testing.assert_array_equal(found.arrays["theta"], np.arange(60).reshape(expected))


@pytest.mark.parametrize(
    ("x", "case", "reason"),
    [
        (np.full((100, 2), 0.5), COIN, "their number is not the size of theta"),
        (np.linspace(-1, 1, 100), COIN, "outside the support of theta"),
        (np.ones((100, 2)), Case(NormalInverseGamma(0, 1, 2, 3), []), "parameters mu, sigma2"),
    ],
)
def test_unnamed_draws_with_another_reading_get_a_question(tmp_path, x, case, reason):
    np.save(tmp_path / "a.npy", x)
    with pytest.raises(InputError, match=f"params: is needed: .*{reason}"):
        check_draws(tmp_path / "a.npy", case)


def test_discard(tmp_path):
    theta = np.random.default_rng(0).beta(6, 8, (4, 1000))
    warm = np.hstack([np.full((4, 50), 1.5), theta])
    assert check_draws({"theta": warm}, COIN, discard=49).verdict == "fail"
    found = loaded({"theta": warm, "log_weight": warm}, discard=50)
    assert (found.arrays["theta"].tolist(), found.log_weights.tolist()) == (theta.tolist(),) * 2
    for bad, words in [(-1, "whole number"), (0.3, "whole number"), (1050, "has only 1,050")]:
        with pytest.raises(InputError, match=f"discard: .*{words}"):
            check_draws({"theta": warm}, COIN, discard=bad)
    np.savez(tmp_path / "a.npz", theta=warm)
    (tmp_path / "a.toml").write_text(
        'family = "beta-bernoulli"\nprior = {alpha = 6, beta = 8}\ndata = {y = []}'
    )
    command = ["draws", str(tmp_path / "a.toml"), str(tmp_path / "a.npz"), "--discard", "50"]
    assert CliRunner().invoke(app, command).exit_code == 0


@pytest.mark.parametrize("header", ["#   weight  minuslogpost  theta  chi2", ""])
def test_repeat_counts_make_a_markov_chain(tmp_path, header):
    """Cobaya writes that header. GetDist keeps the names in another file."""
    (tmp_path / "run.paramnames").write_text("theta\t\\theta\nchi2*\t\\chi^2\n")
    files = [tmp_path / "run_1.txt", tmp_path / "run_2.txt"]
    np.savetxt(files[0], [[1, 9, 0.1, 9], [3, 9, 0.2, 9]], header=header, comments="")
    np.savetxt(
        files[1], [[2, 9, 0.3, 9], [1, 9, 0.4, 9], [1, 9, 0.5, 9]], header=header, comments=""
    )
    found = loaded(files, discard=1)
    assert found.arrays["theta"].tolist() == [[0.2, 0.2, 0.2], [0.3, 0.4, 0.5]]
    assert (found.log_weights, "repeated" in found.notes[1]) == (None, True)


@pytest.mark.parametrize(
    ("lengths", "shape", "words"),
    [([1000, 800, 950], (3, 1000), "repeat some"), ([2000, 10, 900], (1, 2910), "end to end")],
)
def test_unequal_chains_lose_no_draw(tmp_path, lengths, shape, words):
    rng = np.random.default_rng(0)
    chains = [rng.beta(6, 8, length) for length in lengths]
    table = np.column_stack([np.repeat([0, 1, 2], lengths), np.concatenate(chains)])
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="chain,theta")
    for source in {"theta": chains}, tmp_path / "a.csv":
        found = loaded(source)
        assert (found.arrays["theta"].shape, words in found.notes[0]) == (shape, True)
        assert list(dict.fromkeys(found.arrays["theta"].ravel())) == table[:, 1].tolist()
    assert check_draws({"theta": chains}, COIN).verdict == "pass"
    chains[0][-1] = 1.01
    assert check_draws({"theta": chains}, COIN).verdict == "fail"


def test_weighted_runs_of_unequal_length(tmp_path):
    np.savez(tmp_path / "a.npz", theta=[0.1, 0.2, 0.3], weight=[0.5, 0.25, 0.25])
    np.savez(tmp_path / "b.npz", theta=[0.4], weight=[0.5])
    found = loaded([tmp_path / "a.npz", tmp_path / "b.npz"])
    np.testing.assert_allclose(np.exp(found.log_weights), [[0.5, 0.25, 0.25], [0.5, 0, 0]])
    assert "effective size of 4, of 4" in found.notes[-1]  # 1.5² / 0.625 = 3.6


@pytest.mark.parametrize(("mean", "verdict"), [(0, "pass"), (0.3, "fail")])
def test_uneven_weights_in_many_chains_are_pooled(mean, verdict):
    """Each chain's heaviest draw alone would be far too wide, so none may be kept by right."""
    mu = np.random.default_rng(0).uniform(-60, 60, (4000, 25))
    logs = stats.norm.logpdf(mu, mean)
    kept = weights.stacked(weights.unweighted({"mu": mu}, logs, 0), 0)["mu"]
    assert kept.shape == (1, pytest.approx(mu.size * np.sqrt(2 * np.pi) / 120, rel=0.1))
    assert weights.effective_size(logs) == pytest.approx(mu.size * 2 * np.pi**0.5 / 120, rel=0.1)
    assert check_draws({"mu": mu}, NORMAL, log_weights=logs).verdict == verdict
