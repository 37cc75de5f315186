"""Stan programs, compiled for real. Each new program takes about half a minute."""

import json
import pickle
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from analytic import GammaPoisson
from validation import (
    Case,
    InputError,
    check_model,
    check_sampler,
    from_function,
    from_stan,
    load_case,
)

ROOT = Path(__file__).parents[2]
SCHOOLS, DATA_FILE = ROOT / "examples/schools.stan", ROOT / "examples/schools.json"
DATA = json.loads(DATA_FILE.read_text())
PORT = ROOT / "examples/schools_port.py"


pytestmark = pytest.mark.skipif(
    not (find_spec("httpstan") and shutil.which("c++")), reason="it needs Stan and a C++ compiler"
)


def program(folder, text):
    (file := folder / "model.stan").write_text(text)
    return file


@pytest.mark.slow
def test_a_port_and_its_slips(tmp_path, monkeypatch, crosscheck):
    ports, stan = runpy.run_path(str(PORT)), from_stan(SCHOOLS, DATA_FILE)
    found = check_model(ports["centred"](DATA), stan)
    assert (found.verdict, found.unchecked) == ("pass", ["next_school"])
    # Stan leaves a half-Cauchy's factor of 2 out.
    assert f"{np.log(2):.6g} above" in found.message
    assert "These agree too: first_lead" in found.message
    cause = check_model(ports["mistaken"], SCHOOLS, data=DATA).cause
    assert "the reference's likelihood of y (line 19)" in cause

    case = load_case(ROOT / "examples/schools.toml")
    assert check_model(pickle.loads(pickle.dumps(stan)), case, accept_constant=True)
    other = from_stan(SCHOOLS, DATA | {"sigma": [9] * 8})
    names = {"mu0": "mu", "sigma0": "tau", "mu": "theta"}
    assert "likelihood differs" in check_model(other, case, params=names).message

    for change, words in [
        ({"J": 7}, r"y has shape \(8\), but the Stan program declares \(7\)"),
        ({"sigma": [-1] * 8}, r"sigma\[1\] is -1, but must be greater.*line 5"),
    ]:
        with pytest.raises(InputError, match=words):
            from_stan(SCHOOLS, DATA | change)

    # A copy in another folder is not compiled again.
    monkeypatch.setenv("CXX", "no-such-compiler")
    copy = shutil.copy(SCHOOLS, tmp_path)
    done = crosscheck("model", f"{PORT}:mistaken", copy, "--data", DATA_FILE, "--json")
    assert (done.returncode, json.loads(done.stdout)["basis"]) == (1, "model"), done.stderr
    code = (
        "import sys, validation as v; m = v.from_stan(*sys.argv[1:]); assert v.check_model(m, m);"
        "assert 'pymc' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code, copy, DATA_FILE], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "lacks J, y, sigma"),
        ([1, 2], "must map names to values"),
        (DATA | {"J": 8.5}, "J: must be whole numbers"),
        (DATA | {"y": [[1], [2, 3]]}, "y: must be a number, or a rectangular array"),
        (DATA | {"y": [None] * 8}, "y: has a missing value"),
        ("absent.json", "cannot be read"),
    ],
)
def test_bad_data(data, words):
    with pytest.raises(InputError, match=words):
        from_stan(SCHOOLS, data)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parameters { real x }\nmodel { x ~ normal(0, 1); }", "Syntax error at line 1"),
        ("parameters { real x; }\nmodel { x ~ normal(m, 1); }", "line 2.*m.* not in scope"),
        ("parameters { complex z; }", "complex parameter"),
    ],
)
def test_a_program_that_stan_refuses(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        from_stan(program(tmp_path, text))


@pytest.mark.parametrize(
    ("compiler", "words"),
    [("absent++", r"needs a C\+\+ compiler"), ("false", "could not be compiled")],
)
def test_a_compiler_that_is_missing_or_fails(tmp_path, monkeypatch, compiler, words):
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setenv("CROSSCHECK_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match=words):
        from_stan(SCHOOLS, DATA)
    assert not [*tmp_path.glob("cache/*")]


@pytest.mark.slow
def test_against_a_case_and_as_a_target(tmp_path):
    file = program(
        tmp_path,
        """data { int N; array[N] int y; real shape; real rate; }
        parameters { real<lower=0> lambda; }
        model { lambda ~ gamma(shape, rate); for (n in 1:N) target += poisson_lpmf(y[n] | lambda); }
        """,
    )
    case, data = (
        Case(GammaPoisson(shape=3, rate=2), [1, 0, 2]),
        {"N": 3, "y": [1, 0, 2], "shape": 3},
    )
    assert check_model(file, case)
    assert "a scale passed as a rate?" in check_model(file, case, data=data | {"rate": 0.5}).cause
    assert check_sampler("nutpie", stan := from_stan(file, data | {"rate": 2}), time_limit=300)
    with pm.Model() as port:
        pm.Poisson("y", pm.Gamma("lambda_", 3, 2), observed=[1, 4, 2])
    assert "these differ: 1." in check_model(port, stan).cause


@pytest.mark.long
@pytest.mark.slow
def test_stans_own_transforms(tmp_path):
    file = program(
        tmp_path,
        """data { matrix[2, 3] centre; }
        parameters {
          array[2] simplex[3] p; positive_ordered[2] cuts; matrix[2, 3] m;
          real<lower=0, upper=1> a; real<lower=0, upper=1 - a> b; cov_matrix[2] S;
          cholesky_factor_corr[2] L;
        }
        transformed parameters { real rho = L[2, 1]; }
        model {
          for (k in 1:2) p[k] ~ dirichlet(centre[k]');
          cuts ~ exponential([1, 2]); to_vector(m) ~ normal(to_vector(centre), 1);
          [a, b, 1 - a - b]' ~ dirichlet([2, 3, 4]'); S ~ wishart(4, identity_matrix(2));
          L ~ lkj_corr_cholesky(3);
        }""",
    )
    centre = np.arange(1.0, 7).reshape(2, 3)

    def log_density(p, cuts, m, a, b, S, rho):
        if a + b >= 1:
            return -np.inf
        return (
            sum(map(stats.dirichlet.logpdf, [*p, [a, b, 1 - a - b]], [*centre, [2, 3, 4]]))
            + stats.expon.logpdf(cuts, scale=[1, 0.5]).sum()
            + stats.norm.logpdf(m, centre).sum()
            + stats.wishart.logpdf(S, 4, np.eye(2))
            + stats.beta.logpdf(rho, 3, 3, -1, 2)
        )

    ranges = {"p": ("simplex", (2, 3)), "cuts": ("positive_ordered", 2), "m": ("real", (2, 3))}
    ranges |= {"a": "unit", "b": "unit", "S": ("covariance", 2), "rho": (-1, 1)}
    function = from_function(log_density, **ranges)
    found = check_model(from_stan(file, {"centre": centre}), function, accept_constant=False)
    assert found, str(found)
    assert check_model(from_stan(file, {"centre": centre[::-1]}), function).verdict == "fail"
