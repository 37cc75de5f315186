import io

import numpy as np
import pandas
import pytest
import xarray

from analytic import BetaBernoulli, DirichletCategorical, NormalInverseGamma
from validation import Case, InputError, check_draws

DIE = Case(DirichletCategorical([2, 3, 4]), [0, 2, 2])
THETA = np.random.default_rng(0).dirichlet([3, 3, 6], (2, 500))
CLEAN = check_draws({"theta": THETA}, DIE)


def rows(*before, form="%.17g"):
    text = io.StringIO()
    np.savetxt(text, np.column_stack([*before, THETA.reshape(-1, 3)]), form, ",")
    return text.getvalue()


CHAINS, ORDER = np.repeat([1, 2], 500), np.tile(np.arange(500), 2)


def stan(chain, warm_up=0, marked=True, thin=1):
    settings = [
        "stan_version_major = 2",
        "method = sample (Default)",
        f"  num_samples = {500 * thin}",
        f"  num_warmup = {warm_up * thin or 1000}",
        f"  save_warmup = {'true' if warm_up else 'false (Default)'}",
        f"  thin = {thin}",
    ]
    lines = [*(f"# {line}" for line in settings), "lp__,theta.1,theta.2,theta.3"]
    lines += ["-99,0.98,0.01,0.01"] * warm_up + ["# Adaptation terminated", "# 0.5, 0.4"] * marked
    lines += [",".join(f"{value:.6g}" for value in [-7, *draw]) for draw in THETA[chain]]
    return "\n".join([*lines, "# ", "#  Elapsed Time: 0.01 seconds", ""])


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        for index, text in enumerate(texts):
            (tmp_path / f"{index}.csv").write_bytes(text.encode())
        return [tmp_path / f"{index}.csv" for index in range(len(texts))]

    return save


@pytest.mark.parametrize(
    "text",
    [
        "chain,theta[0],theta[1],theta[2]\n" + rows(CHAINS),
        "\ufeffRun 3\n\n.chain,Theta.1,Theta.2,Theta.3\r\n" + rows(CHAINS).replace("\n", "\r\n"),
        "chain;theta[1];theta[2];theta[3]\n" + rows(CHAINS).replace(",", ";").replace(".", ","),
        "chain"
        + "".join(f",\"('posterior', 'theta[{i}]', 'a')\"" for i in range(3))
        + "\n"
        + rows(CHAINS),
        "draw,a::theta[0],a::theta[1],a::theta[2]\n" + rows(ORDER),
        "chain,draw,theta.1,theta.2,theta.3\n"
        + "".join(np.array(rows(CHAINS, ORDER).splitlines(True))[np.argsort(-ORDER, stable=True)]),
    ],
    ids=[
        "ArviZ",
        "R on Windows",
        "decimal commas",
        "to_dataframe",
        "draws count again",
        "interleaved backwards",
    ],
)
def test_a_table_gives_the_arrays_result(saved, text):
    assert CLEAN.verdict == "pass"
    assert check_draws(saved(text), DIE) == CLEAN


def test_a_table_with_no_chain_column_is_one_chain(saved):
    assert (
        "1 × 1,000 draws" in check_draws(saved("theta.1,theta.2,theta.3\n" + rows()), DIE).message
    )


@pytest.mark.parametrize(
    "options",
    [
        {"warm_up": 80},
        {"warm_up": 80, "marked": False},
        {"warm_up": 80, "thin": 3, "marked": False},
    ],
)
def test_cmdstans_warm_up_is_left_out(saved, options):
    plain = check_draws(saved(stan(0), stan(1)), DIE)
    assert plain.verdict == "pass"
    assert check_draws(saved(stan(0, **options), stan(1, **options)), DIE) == plain


def test_cmdstans_own_files(real_data):
    files = sorted((real_data / "cmdstan").glob("*.csv"))
    y = [0, 1, 0, 0, 0, 0, 0, 0, 0, 1]
    right = check_draws(files, Case(BetaBernoulli(1, 1), y))
    assert (right.verdict, "4 × 100 draws" in right.message) == ("inconclusive", True)
    assert right.comparisons[0].sampler.value == pytest.approx(3 / 12, abs=0.02)
    assert check_draws(files, Case(BetaBernoulli(9, 1), y)).verdict == "fail"


def test_netcdf_npz_and_arviz_objects(tmp_path):
    posterior = xarray.Dataset({"theta": (("face", "chain", "draw"), THETA.transpose(2, 0, 1))})
    tree = xarray.DataTree.from_dict({"posterior": posterior, "warmup_posterior": posterior * 0})
    tree.to_netcdf(tmp_path / "trace.nc", engine="h5netcdf")
    np.savez(tmp_path / "trace.npz", theta=THETA, other=np.array([None]))
    stacked = posterior.stack(sample=("chain", "draw"))
    for draws in [tree, posterior, stacked, tmp_path / "trace.nc", str(tmp_path / "trace.npz")]:
        assert check_draws(draws, DIE) == CLEAN
    for file in [tmp_path / "trace.nc", tmp_path / "trace.npz"]:
        with pytest.raises(InputError, match=r"trace.*mu: is not among the draws \(theta"):
            check_draws(file, Case(NormalInverseGamma(0, 1, 2, 3), [1]))
        file.write_bytes(file.read_bytes()[:-3000])
        with pytest.raises(InputError, match="is cut off"):
            check_draws(file, DIE)


def test_params_and_weights_in_a_table(saved):
    case, rng = Case(NormalInverseGamma(0, 1, 4, 3), [1, 2]), np.random.default_rng(0)
    drawn = case.prior.sample(40_000, rng)
    mu, sd = drawn["mu"], np.sqrt(drawn["sigma2"])
    logs = -((1 - mu) ** 2 + (2 - mu) ** 2) / (2 * sd**2) - 2 * np.log(sd)
    lines = (f"{m},0,{s},{w}\n" for m, s, w in zip(mu, sd, logs, strict=True))
    files = saved("b.1,b.2,sd,log_weight\n" + "".join(lines))
    params = {"mu": "b[1]", "sigma2": "sd**2"}
    assert check_draws(files, case, params=params).verdict == "pass"
    assert check_draws(files, case, params=params, weights="none").verdict == "fail"
    assert check_draws(files, case, params=params | {"sigma2": "sd"}).verdict == "fail"


def test_columns_are_named_as_the_file_names_them(saved):
    files = saved("chain,p.1,p[b],p.3\n" + rows(CHAINS))
    assert check_draws(files, DIE, params={"theta": "p.1, p[b], p[3]"}) == CLEAN
    with pytest.raises(InputError, match=r"p\[0\]: is not among"):
        check_draws(files, DIE, params={"theta": "p[0],p[1],p[2]"})


def test_a_data_frame_and_a_subset_of_stacked_draws(saved):
    (file,) = saved("chain,theta.1,theta.2,theta.3\n" + rows(CHAINS))
    assert check_draws(pandas.read_csv(file, dtype=str).astype(float), DIE) == CLEAN
    stacked = xarray.Dataset({"theta": (("chain", "draw", "face"), THETA)}).stack(
        sample=("chain", "draw")
    )
    assert "1 × 999 draws" in check_draws(stacked.isel(sample=slice(999)), DIE).message


def test_nan_in_a_file_fails(saved):
    assert check_draws(saved(f"theta.1,theta.2,theta.3\n{rows()}nan,0,1\n"), DIE).verdict == "fail"


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ([stan(0)[:5000]], r"0.csv: is cut off: it has \d+ of 500 draws"),
        ([stan(0).partition("\n# \n")[0][:-2]], "it has 499 of 500"),
        ([stan(0)[:60]], "cut off before its header"),
        ([stan(0).replace("= sample", "= optimize")], "holds no draws"),
        ([stan(0).replace("theta", "p")], r"has no column 'theta'; found \['lp__', 'p.1'"),
        (["theta.1,theta.2,theta.3\n" + rows()[:-30]], "is cut off in line 1001"),
        (["chain,theta.1,theta.2,theta.3\n" + rows(CHAINS) + "1,0,0,1\n"], "500 and of 501"),
        (["theta.1,theta.2,theta.3\n" + rows(), stan(0)], "1.csv: has 500 draws .* cut off"),
        (["theta.1,theta.2,theta.4\n" + rows()], "theta: is not among the draws"),
        (["theta.1,theta.2,x\n" + rows()], r"expected \(chains, draws, 3\)"),
        (["theta.1,theta.2,theta.3\n0.2,,0.3\n"], "line 2, column 'theta.2': the cell is empty"),
        (["theta.1,theta.2,theta.3\n"], "no draws"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, texts, words):
    with pytest.raises(InputError, match=words):
        check_draws(saved(*texts), DIE)
