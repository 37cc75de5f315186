"""A mixture or a hidden Markov model has one verdict, whichever way it is written."""

import json
import shutil
from importlib.util import find_spec
from itertools import product

import numpy as np
import pymc as pm
import pytest
from typer.testing import CliRunner

from analytic import Clusters, NormalInverseGamma, NormalNormal
from tests.routes import mixtures
from validation import Case, check_model
from validation._cli import app
from validation._files.case_file import case_document, case_text

SLOW = pytest.mark.slow
LONG = [SLOW, pytest.mark.long]
HAS_STAN = find_spec("httpstan") and shutil.which("c++")
STAN = [*LONG, pytest.mark.skipif(not HAS_STAN, reason="it needs Stan")]


def outcome(model, case):
    shares = "weights" if isinstance(case.prior, Clusters) else "transition"
    found = check_model(model, case, params={shares: "p", "lam": "rates"})
    return found.verdict, [f.code for f in found.findings if f.level == "note"]


def expected(is_ordered, is_wrong):
    return ("fail", []) if is_wrong else ("pass", ["ordered-components"] * is_ordered)


@pytest.mark.parametrize(
    ("build", "is_chain"),
    [
        (mixtures.in_python, False),
        (mixtures.in_python, True),
        (mixtures.in_pymc, False),
        pytest.param(mixtures.in_pymc, True, marks=LONG),
        *(pytest.param(mixtures.in_pymc_with_labels, own, marks=LONG) for own in (False, True)),
        *(pytest.param(mixtures.in_numpyro, own, marks=LONG) for own in (False, True)),
        *(pytest.param(mixtures.in_stan, own, marks=STAN) for own in (False, True)),
    ],
)
def test_each_language_with_and_without_an_ordering(build, is_chain):
    case = mixtures.as_a_case(is_chain)
    for variant in (False, False), (True, False), (True, True):
        assert outcome(build(is_chain, *variant), case) == expected(*variant), variant


# The labels of five observations can be listed, and those of 300 have no exact sum.
@pytest.mark.parametrize(
    ("is_chain", "size"),
    [
        pytest.param(False, 300, marks=SLOW),
        pytest.param(True, 12, marks=SLOW),
        *(pytest.param(*own, marks=LONG) for own in [(False, 5), (True, 5), (True, 300)]),
    ],
)
def test_size_selects_a_method_and_never_a_rule(is_chain, size):
    case = mixtures.as_a_case(is_chain, size)
    for is_wrong in False, True:
        model = mixtures.in_pymc_with_labels(is_chain, is_wrong=is_wrong, size=size)
        assert outcome(model, case) == expected(False, is_wrong)
    assert "_sum" not in vars(case.posterior._components)


def in_order(rates):
    return 0.0 if (np.diff(rates) > 0).all() else -np.inf


@pytest.mark.parametrize(
    ("extra", "verdict", "words"),
    [
        (in_order, "pass", "log 3! = 1.792 below the case's"),
        (lambda rates: in_order(-rates), "pass", "falling order of lam"),
        (lambda rates: in_order(rates) + np.log(6), "pass", "its evidence is the case's"),
        (lambda rates: in_order(rates) + np.log(5), "fail", "its evidence is not"),
        (lambda rates: np.log(6), "fail", "its evidence is not"),
        (lambda rates: in_order(rates - np.arange(3)), "fail", "differs"),
        (lambda rates: in_order(rates + np.arange(3)), "fail", "differs"),
    ],
)
def test_only_a_true_ordering_is_excused(extra, verdict, words):
    model, params = mixtures.in_python(False, extra=extra), {"weights": "p", "lam": "rates"}
    found = check_model(model, mixtures.as_a_case(False), params=params)
    assert found.verdict == verdict, found
    assert words in str(found)


def test_a_chain_that_forgets_its_first_label_is_told_so():
    model = mixtures.in_python(True, extra=lambda rates: np.log(3))
    assert "first label's chance of 1/3" in check_model(model, mixtures.as_a_case(True)).cause


Y, ORDERED = [-2.1, -1.4, 3.3, 4.0, 2.8], pm.distributions.transforms.ordered


def test_an_ordering_of_components_that_differ_fails():
    for means, verdict in ([0, 0], "pass"), ([-1, 1], "fail"):
        with pm.Model() as model:
            mu = pm.Normal("mu", means, 3, transform=ORDERED)
            pm.NormalMixture("y", pm.Dirichlet("weights", [1, 1]), mu, sigma=1.5, observed=Y)
        case = Case(Clusters(NormalNormal(means, 3), 2), Y, sigma=1.5)
        assert check_model(model, case).verdict == verdict


def test_an_ordering_of_two_parameters_fails():
    case = Case(Clusters(NormalInverseGamma(0, 0.25, 3, 2), 2), Y)
    for first, second in product([{}, {"transform": ORDERED}], repeat=2):
        with pm.Model() as model:
            sd = pm.InverseGamma("sigma2", 3, 2, shape=2, **first) ** 0.5
            mu = pm.Normal("mu", 0, 2 * sd, **second)
            pm.NormalMixture("y", pm.Dirichlet("weights", [1, 1]), mu, sigma=sd, observed=Y)
        assert check_model(model, case).verdict == ("fail" if first and second else "pass")


def test_one_number_may_be_the_weight_of_either_component():
    case = Case(Clusters(NormalNormal(0, 3), 2, [3, 1]), Y, sigma=1.5)
    with pm.Model() as model:
        z = pm.Bernoulli("z", pm.Beta("p", 1, 3), shape=5)
        pm.Normal("y", pm.Normal("mu", 0, 3, shape=2)[z], 1.5, observed=Y)
    found = check_model(model, case)
    assert (found.verdict, found.params["weights"]) == ("pass", "[1-p, p]")
    assert check_model(model, Case(Clusters(NormalNormal(0, 3), 2), Y, sigma=1.5)).verdict == "fail"


@SLOW
@pytest.mark.long
@pytest.mark.filterwarnings("ignore:mu has an initval")
def test_an_ordered_model_is_sampled_by_nuts():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 3, shape=2, transform=ORDERED, initval=[-1, 1])
        pm.NormalMixture("y", pm.Dirichlet("weights", [2, 2]), mu, sigma=1.5, observed=Y)
    found = check_model(model, Case(Clusters(NormalNormal(0, 3), 2, 2), Y, sigma=1.5), sample=True)
    assert [check.verdict for check in found.checks] == ["pass", "pass", "inconclusive"], found
    assert "ignore an ordering" in found.checks[2].message


def test_the_command_agrees_with_python(tmp_path):
    (file := tmp_path / "case.toml").write_text(case_text(case_document(mixtures.as_a_case(False))))
    (code := tmp_path / "fit.py").write_text(
        "import pymc as pm\n"
        "def build(clusters, concentration, shape, rate, y):\n"
        "    with pm.Model() as model:\n"
        "        each = pm.Poisson.dist(pm.Gamma('lam', shape, rate, shape=clusters))\n"
        "        pm.Mixture('y', pm.Dirichlet('weights', concentration), each, observed=y)\n"
        "    return model\n"
    )
    done = CliRunner().invoke(app, ["model", f"{code}:build", str(file), "--json"])
    assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (0, "pass")
