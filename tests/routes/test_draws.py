"""The same draws get one verdict, whatever the language, the reference, the size or the form."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import special

from analytic import DirichletMultinomial, NormalNormal
from benchmarks.posteriors import normal_chains
from tests.routes import means
from tests.routes.means import built, long, slow
from validation import Case, InputError, check_draws, from_function
from validation._api.references import find_truth


def outcome(found):
    return found.verdict, [(f.code, f.variables) for f in found.findings if f.level != "note"]


def first_changed(change):
    return lambda mu: np.dstack([change(mu[..., :1]), mu[..., 1:]])


SPOILT = {
    "right": (lambda mu: mu, None),
    "rounded": (lambda mu: mu.round(3).astype("float32"), None),
    "shifted": (first_changed(lambda mu: mu + 0.2), "wrong-posterior"),
    "narrow": (first_changed(lambda mu: 0.4 + 0.8 * (mu - 0.4)), "wrong-posterior"),
    "clipped": (first_changed(lambda mu: mu.clip(max=2.6)), "piled-draws"),
    "stuck": (lambda mu: mu * (np.arange(4) > 0)[:, None, None], "stuck-chain"),
    "NaN": (lambda mu: np.where(np.arange(1000)[:, None] == 7, np.nan, mu), "impossible-draws"),
}


@pytest.mark.parametrize(
    ("route", "size", "basis"),
    [
        (means.case, 4, "exact"),
        (means.pymc, 4, "own density"),
        slow(means.pymc, 3, "quadrature"),
        slow(means.function, 1, "quadrature"),
        slow(means.function, 4, "own density"),
        long(means.numpyro, 1, "quadrature"),
        slow(means.numpyro, 4, "own density"),
        long(means.stan, 1, "quadrature"),
        slow(means.stan, 4, "own density"),
    ],
)
def test_each_language_and_size(route, size, basis):
    truth = built(route, size)
    # A function has no batches, so it gets the slips that the methods judge in different ways.
    names = ["right", "shifted", "clipped"] if route is means.function or size == 3 else SPOILT
    for name in names:
        spoil, code = SPOILT[name]
        found = check_draws({"mu": spoil(means.exact_draws(size))}, truth)
        assert outcome(found) == (("fail", [(code, ["mu"])]) if code else ("pass", [])), name
        assert (found.basis, found.unchecked) == (basis, [])


def die(alpha):
    with pm.Model() as model:
        pm.Multinomial("y", 3, pm.Dirichlet("theta", alpha), observed=3 * np.eye(len(alpha))[0])
    return model


def die_as_a_case(alpha):
    return Case(DirichletMultinomial(alpha), [3 * np.eye(len(alpha))[0]])


@pytest.mark.parametrize(("route", "faces"), [(die_as_a_case, 5), (die, 5), slow(die, 3)])
def test_shares_must_sum_to_one_but_for_their_rounding(route, faces):
    truth = route(alpha := 2.0 + np.arange(faces))
    theta = np.random.default_rng(0).dirichlet(alpha + 3 * np.eye(faces)[0], (4, 1000))
    assert outcome(check_draws({"theta": theta.round(3)}, truth)) == ("pass", [])
    for factor in 1.015, 1.002, np.where(np.arange(1000)[:, None] == 5, 1.015, 1):
        found = check_draws({"theta": factor * theta}, truth)
        assert outcome(found) == ("fail", [("impossible-draws", ["theta"])])


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 5])
def test_effects_must_sum_to_zero(size):
    with pm.Model() as model:
        pm.ZeroSumNormal("a", shape=size)
    z = np.random.default_rng(0).normal(size=(4, 1000, size))
    a = z - z.mean(-1, keepdims=True)
    assert check_draws({"a": a.round(3)}, model)
    assert outcome(check_draws({"a": a + 0.003}, model)) == ("fail", [("impossible-draws", ["a"])])


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 4])
def test_a_pile_on_a_boundary_is_clipping_unless_rounding_made_it(size):
    with pm.Model() as model:
        pm.HalfNormal("s", shape=size)
    s = np.abs(np.random.default_rng(0).normal(size=(4, 1000, size)))
    assert check_draws({"s": s.round(2)}, model).verdict != "fail"
    assert outcome(check_draws({"s": s * (s > 0.02)}, model)) == ("fail", [("piled-draws", ["s"])])


def switches(size):
    with pm.Model() as model:
        pm.Normal("b", 1.0 * pm.Bernoulli("z", 0.3, shape=size), 1)
    return model, lambda rng, z: {"b": rng.normal(1.0 * z)}


def labels(size):
    """One dimension, with so many labels that they are either listed or summed one by one."""
    with pm.Model() as model:
        pm.Normal("b", 0, 1)
        pm.Bernoulli("z", 0.3, shape=size)
    return model, lambda rng, z: {"b": rng.normal(size=z.shape[:2])}


@pytest.mark.parametrize(
    ("route", "size"),
    [(switches, 4), slow(switches, 2), slow(switches, 9), slow(labels, 3), slow(labels, 10)],
)
def test_indicators_are_read_if_they_are_given(route, size):
    (model, others), rng = route(size), np.random.default_rng(0)
    rest = others(rng, z := rng.binomial(1, 0.3, (4, 1000, size)))
    right = check_draws(rest | {"z": z}, model)
    assert (outcome(right), right.unchecked) == (("pass", []), [])
    absent = check_draws(rest, model)
    assert (absent.verdict, absent.unchecked) == ("pass", ["z"])
    one_inverted = first_changed(lambda z: 1 - z)(z)
    assert outcome(check_draws(rest | {"z": one_inverted}, model))[1] == [
        ("wrong-posterior", ["z"])
    ]
    assert outcome(check_draws(rest | {"z": 2 * z}, model))[1] == [("impossible-draws", ["z"])]
    if route is switches:
        assert check_draws(rest | {"z": z[::-1]}, model).verdict == "fail"


@pytest.mark.slow
def test_indicators_that_are_each_right_but_go_together_wrongly():
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.5, shape=2)
        pm.Potential("alike", 1.0 * pm.math.eq(z[0], z[1]))
        pm.Normal("b", shape=4)
    rng = np.random.default_rng(0)
    first, b = rng.random((4, 1000)) < 0.5, rng.normal(size=(4, 1000, 4))
    for alike, verdict in (special.expit(1), "pass"), (0.6, "fail"):
        z = np.dstack([first, first == (rng.random(first.shape) < alike)])
        assert check_draws({"z": z, "b": b}, model).verdict == verdict


@pytest.mark.parametrize("size", [1, slow(4)])
def test_draws_of_derived_variables_alone(size):
    with pm.Model() as model:
        pm.Deterministic("theta", 1 + 2 * pm.Normal("z", shape=size))
    theta = np.random.default_rng(0).normal(1, 2, (4, 1000, size))
    found = check_draws({"theta": theta}, model)
    assert (found.verdict, "Worked z out from theta" in found.message) == ("pass", True)
    assert check_draws({"theta": theta + 0.5}, model).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 4])
def test_a_sampled_prediction_is_read_if_it_is_given(size):
    with means.pymc(size) as model:
        pm.Normal("next", model["mu"][0], 1)
    mu = means.exact_draws(size)
    right = np.random.default_rng(1).normal(mu[..., 0])
    assert check_draws({"mu": mu}, model).unchecked == ["next"]
    assert check_draws({"mu": mu, "next": right}, model)
    assert check_draws({"mu": mu, "next": right + 0.4}, model).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 4])
def test_unnamed_draws_ask_only_if_another_scale_fits(size):
    with pm.Model() as model:
        pm.LogNormal("s", 3, 0.3, shape=size)
    logs = np.random.default_rng(0).normal(3, 0.3, (4, 1000, size))
    assert check_draws(1.2 * np.exp(logs), model).verdict == "fail"
    with pytest.raises(InputError, match=r"if s were exp\(x\)"):
        check_draws(logs, model)


def test_right_draws_in_a_mode_that_the_first_search_missed():
    def log_density(mu):
        return np.logaddexp(-(mu**2) / 2, -(((mu - 417.3) / 0.01) ** 2) / 2 - np.log(0.01))

    model, rng = from_function(log_density, mu="real"), np.random.default_rng(0)
    assert find_truth(model).reference.modes == 1
    z, is_far = rng.normal(size=(4, 1000)), rng.random((4, 1000)) < 0.5
    assert check_draws({"mu": np.where(is_far, 417.3 + 0.01 * z, z)}, model)


ARMS, DAYS = ["treated", "control"], list(pd.date_range("2030-01-01", periods=2))


@cache
def trial(size):
    """Each entry has a mean of its own. The second axis has `size` dates."""
    centres = np.array([[0.0, 2], [4, 6]])[:, :size]
    with pm.Model(coords={"arm": ARMS, "day": DAYS[:size]}) as model:
        pm.Normal("p", centres, dims=("arm", "day"))
    values = np.random.default_rng(0).normal(centres, 1, (4, 1000, 2, size))
    coords = {"chain": range(4), "draw": range(1000), "arm": ARMS, "day": DAYS[:size]}
    return model, xr.Dataset({"p": ([*coords], values)}, coords)


RELABELLED = {
    "sorted": (lambda d: d.sortby("arm").isel(day=slice(None, None, -1)), "pass"),
    "transposed": (lambda d: d.transpose("day", "draw", "arm", "chain"), "pass"),
    "renamed": (lambda d: d.sortby("arm").transpose(..., "arm").rename(arm="a", day="d"), "pass"),
    "stacked": (lambda d: d.sortby("arm").stack(sample=("chain", "draw")), "pass"),
    "unlabelled": (lambda d: d.drop_vars(["arm", "day"]), "pass"),
    "swapped": (lambda d: d.assign_coords(arm=ARMS[::-1]), "fail"),
}


@pytest.mark.parametrize("size", [2, slow(1)])
def test_labels_beat_positions(size):
    model, draws = trial(size)
    for name, (change, verdict) in RELABELLED.items():
        assert check_draws(change(draws), model).verdict == verdict, name
    with pytest.raises(InputError, match="has the labels treated and placebo along arm"):
        check_draws(draws.assign_coords(arm=["treated", "placebo"]), model)


def test_a_cases_groups_are_matched_by_their_labels():
    case = Case(NormalNormal(0, 2), means.Y, sigma=1, groups=list("abcd"))
    draws = xr.Dataset({"mu": (("chain", "draw", "g"), means.exact_draws(4))}, {"g": list("abcd")})
    assert check_draws(draws.sortby("g", ascending=False), case)
    assert check_draws(draws.assign_coords(g=list("dcba")), case).verdict == "fail"


def test_labels_in_files_expressions_and_columns(tmp_path):
    with pm.Model(coords={"arm": list("dcba")}) as model:
        pm.Normal("p", [0, 2, 4, 6], dims="arm")
    values = np.random.default_rng(0).normal([6, 4, 2, 0], 1, (4, 1000, 4))
    draws = xr.Dataset({"p": (("chain", "draw", "arm"), values)}, {"arm": list("abcd")})
    draws.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    written = {"posterior": {"p": values.tolist()}, "dims": {"p": ["arm"]}}
    (tmp_path / "draws.json").write_text(json.dumps(written | {"coords": {"arm": list("abcd")}}))
    each = list(enumerate("abcd"))
    for form in [
        tmp_path / "draws.nc",
        tmp_path / "draws.json",
        {f"p[{arm}]": values[..., k] for k, arm in each},
        pd.DataFrame({f"p[{arm}]": values[..., k].ravel() for k, arm in each}),
        pd.DataFrame({("posterior", f"p[{k}]", arm): values[..., k].ravel() for k, arm in each}),
    ]:
        assert check_draws(form, model)
    assert check_draws(np.exp(draws).rename(p="q"), model, params={"p": "log(q)"})


@pytest.mark.parametrize("route", [means.case, means.pymc])
def test_labelled_chains_are_never_taken_apart(route):
    """Steps that alternate between two slow chains look just like interleaved ones."""
    z = normal_chains(np.random.default_rng(0), 4, 0.6).reshape(2, 2, 1000, 4)
    mu = 0.8 * means.Y + 0.8**0.5 * z.swapaxes(1, 2).reshape(2, 2000, 4)
    assert "interleaved" in check_draws({"mu": mu}, built(route, 4)).message
    table = pd.DataFrame(mu.reshape(-1, 4)).add_prefix("mu.").assign(chain=np.arange(4000) // 2000)
    for labelled in xr.Dataset({"mu": (("chain", "draw", "k"), mu)}), table:
        assert "interleaved" not in check_draws(labelled, built(route, 4)).message


def test_slow_and_antithetic_coordinates_are_no_interleaved_chains():
    z = [normal_chains(np.random.default_rng(k), 2, each) for k, each in enumerate([0.5, -0.5])]
    mu = 0.8 * means.Y + 0.8**0.5 * np.dstack(z)
    assert "interleaved" not in check_draws({"mu": mu}, built(means.pymc, 4)).message


def in_json(document):
    def write(mu, folder):
        (folder / "draws.json").write_text(json.dumps(document(mu)))
        return folder / "draws.json"

    return write


def rows(mu):
    return [{"chain": c, "mu": each.tolist()} for c, chain in enumerate(mu) for each in chain]


FORMS = {
    "keys from 1": lambda mu, _: {f"mu[{k + 1}]": mu[..., k] for k in (3, 1, 0, 2)},
    "keys of one chain": lambda mu, _: {f"mu.{k + 1}": mu[..., k].ravel() for k in range(4)},
    "JSON arrays": in_json(lambda mu: {"mu": mu.tolist()}),
    "JSON columns": in_json(lambda mu: {f"mu[{k}]": mu[..., k].tolist() for k in range(4)}),
    "JSON rows": in_json(rows),
    "ArviZ's JSON": in_json(lambda mu: {"posterior": {"mu": mu.tolist()}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_draws(form, tmp_path):
    mu = means.exact_draws(4)
    assert check_draws(FORMS[form](mu, tmp_path), built(means.case, 4))
    assert check_draws(FORMS[form](mu[..., ::-1], tmp_path), built(means.case, 4)).verdict == "fail"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[1, 2]", "holds no draws"),
        ('{"mu": [[1, 2], [3]', "not valid JSON"),
        ('{"mu": [[1, 2], [3]]}', "unequal length"),
        ('{"mu": ["a"]}', "must be numbers"),
        ('[{"mu": 1}, {"nu": 2}]', "same names"),
        ('{"posterior": {"mu": [1, 2]}}', "another shape"),
        ('{"mu[0]": [1, 2], "mu[1]": [1]}', r"mu\[1\]: has shape"),
    ],
)
def test_json_that_holds_no_draws_is_refused_by_name(text, words, tmp_path):
    (tmp_path / "draws.json").write_text(text)
    with pytest.raises(InputError, match=words):
        check_draws(tmp_path / "draws.json", built(means.case, 4))


@pytest.mark.slow
def test_numpyros_own_object():
    import jax
    from numpyro.infer import MCMC, NUTS

    run = MCMC(NUTS(means.program), num_warmup=300, num_samples=3000, progress_bar=False)
    with pytest.raises(InputError, match="run the sampler first"):
        check_draws(run, built(means.case, 4))
    run.run(jax.random.key(0), means.Y)
    for route in means.case, means.numpyro:
        assert check_draws(run, built(route, 4))
    assert check_draws(run, built(means.case, 4), params={"mu": "mu+0.3"}).verdict == "fail"


@pytest.mark.slow
def test_the_command_agrees(crosscheck, tmp_path):
    (tmp_path / "m.py").write_text(
        "from validation import from_function\n"
        "model = from_function(lambda mu: -((mu - 0.4) ** 2).sum() / 1.6, mu=('real', 1))\n"
    )
    for name, status in ("right", 0), ("clipped", 1):
        np.savez(tmp_path / "d.npz", mu=SPOILT[name][0](means.exact_draws(1)))
        done = crosscheck("draws", "m.py:model", "d.npz", "--json")
        codes = [each["code"] for each in json.loads(done.stdout)["findings"]]
        assert (done.returncode, codes) == (status, [SPOILT[name][1]] * status)
