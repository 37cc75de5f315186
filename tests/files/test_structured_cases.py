"""The keys `hyperprior`, `groups`, `change_point` and `inclusion` of a case file."""

import json
import tomllib
import zipfile

import numpy as np
import pytest

from validation import InputError, check_draws, load_case
from validation._catalogue import hard
from validation._files.case_file import case_document, case_text, parse_case

SCHOOLS = """family = "normal-normal"
groups = true
hyperprior = { mu0 = "Normal(mu=0, sigma=5)", sigma0 = "HalfCauchy(beta=5)" }
data = { y = [28, 8, -3, 7, -1, 1, 18, 12], sigma = [15, 10, 16, 11, 9, 11, 10, 18] }
"""


def read(text):
    return parse_case(tomllib.loads(text))


@pytest.mark.slow
def test_exact_prints_a_hierarchy(crosscheck, tmp_path):
    (tmp_path / "schools.toml").write_text(SCHOOLS)
    found = json.loads(crosscheck("exact", "schools.toml", "--json").stdout)
    assert found["log_evidence"] == pytest.approx(-31.311347352, abs=1e-7)
    assert found["mean"]["mu"][0] == pytest.approx(6.211884204, abs=1e-6)
    assert "quadrature, with an error of" in crosscheck("exact", "schools.toml").stdout


@pytest.mark.parametrize(
    "make", [hard.eight_schools, hard.coal_disasters, hard.cement, hard.TARGETS["five cliffs"][0]]
)
def test_a_case_comes_back_from_its_file(make):
    case = make()
    assert read(case_text(case_document(case))).log_evidence == pytest.approx(
        case.log_evidence, abs=1e-9
    )


def test_groups_may_be_a_column_of_words(tmp_path):
    (tmp_path / "d.csv").write_text("County;y\nPine;1,5\nAnoka;0,5\nPine;2,5\n")
    start = 'family = "normal-normal"\nprior = { mu0 = 0, sigma0 = 1 }\n'
    (tmp_path / "c.toml").write_text(
        start + 'groups = "county"\ndata = { file = "d.csv", y = "y", sigma = 1 }'
    )
    assert load_case(tmp_path / "c.toml").posterior.mean()["mu"] == pytest.approx([0.25, 4 / 3])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("HalfCauchy(beta=5)", "HalfCauchy(scale=5)", "hyperprior.sigma0.*takes beta"),
        ("HalfCauchy", "HalfCouchy", "is unknown; choose from"),
        ("groups = true", "groups = [1, 2]", "groups.*8"),
        ("groups = true", 'groups = "school"', "also give data.file"),
        ("groups = true", "groups = true\nchange_point = true", "cannot be combined"),
        ("groups = true", 'may_be_empty = "first"', "needs change_point"),
        ("groups = true", "change_point = true\nmay_be_empty = true", 'must be "first"'),
        ("groups = true", "inclusion = [0.5]", "linear"),
        ("groups = true", "prior = { mu0 = 1 }", "cannot have a value too"),
        ('mu0 = "Normal(mu=0, sigma=5)", ', "", "mu0.*missing"),
    ],
)
def test_a_slip_is_named(old, new, words):
    with pytest.raises(InputError, match=words):
        read(SCHOOLS.replace(old, new))


@pytest.mark.parametrize("other", ["pine", "Pine.", "\uff30ine"])
def test_labels_that_may_be_one_group_are_refused(other, tmp_path):
    (tmp_path / "d.csv").write_text(f"county,y\nPine,1\n{other},2\n", "utf-8")
    (tmp_path / "c.toml").write_text(
        'family = "normal-normal"\nprior = { mu0 = 0, sigma0 = 1 }\ngroups = "county"\n'
        'data = { file = "d.csv", y = "y", sigma = 1 }'
    )
    with pytest.raises(InputError, match="may be one group or two"):
        load_case(tmp_path / "c.toml")


def test_stans_reference_draws_of_eight_schools_pass(real_data):
    with zipfile.ZipFile(real_data / "ports/draws/eight_schools_noncentered.json.zip") as archive:
        chains = json.loads(archive.read(archive.namelist()[0]))
    draws = {name: np.array([chain[name] for chain in chains]) for name in chains[0]}
    params = {"mu0": "mu", "sigma0": "tau", "mu": [f"theta[{k}]" for k in range(1, 9)]}
    found = check_draws(draws, read(SCHOOLS), params=params)
    assert found, found
    assert found.basis == "quadrature"
    other = read(SCHOOLS.replace("HalfCauchy(beta=5)", "HalfCauchy(beta=10)"))
    assert check_draws(draws, other, params=params).verdict == "fail"
    assert (
        "Unchecked: mu." in check_draws(draws, read(SCHOOLS), params=params | {"mu": None}).message
    )
