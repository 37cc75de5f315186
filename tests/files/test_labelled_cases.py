"""Case files with clusters or states, and what the commands make of them."""

import json
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from typer.testing import CliRunner

from analytic import Clusters, GammaPoisson, HiddenMarkov, Mixture
from validation import Case, InputError, choose_model, load_case
from validation._cli import app
from validation._files.case_file import case_document, case_text, parse_case
from validation._references.labelled import with_fewer_components

EXAMPLE = Path(__file__).parents[2] / "examples" / "clusters.toml"
COUNTS = 'family = "gamma-poisson"\ndata = { y = [0, 7, 1, 9] }\n'
RATE, OTHER = GammaPoisson(2, 0.5), GammaPoisson(9, 1)
ONE = "prior = { shape = 2, rate = 0.5 }\n"
EACH = "prior = [{ shape = 2, rate = 0.5 }, { shape = 9, rate = 1 }]\n"
WEIGHED = "prior = [{ weight = 1, shape = 2, rate = 0.5 }, { weight = 3, shape = 9, rate = 1 }]\n"


def read(text):
    return parse_case(tomllib.loads(COUNTS + text))


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        (ONE + "clusters = 1", Clusters(RATE, 1)),
        (ONE + "Clusters = 3.0\nchange_point = false", Clusters(RATE, 3, 1)),
        (ONE + "clusters = 2\nconcentration = [3, 0.5]", Clusters(RATE, 2, [3, 0.5])),
        (EACH + "clusters = 2", Clusters([RATE, OTHER], 2)),
        (WEIGHED + "clusters = 2", Clusters(Mixture([RATE, OTHER], [1, 3]), 2)),
        (ONE + "states = 2\nconcentration = 0.5", HiddenMarkov(RATE, 2, 0.5)),
        (
            EACH + "states = 2\nconcentration = [[5, 1], [2, 3]]",
            HiddenMarkov([RATE, OTHER], 2, [[5, 1], [2, 3]]),
        ),
    ],
)
def test_a_file_holds_the_prior_and_is_written_back(text, prior):
    case = read(text)
    again = parse_case(tomllib.loads(case_text(case_document(case))))
    assert str(case.prior) == str(again.prior) == str(prior)
    assert [case.log_evidence, again.log_evidence] == pytest.approx(
        2 * [prior.log_evidence([0, 7, 1, 9])], rel=1e-12
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (f"{ONE}clusters = {value}", "clusters: must be a whole number from 1 to 200")
            for value in ("0", "-1", "2.5", "true", '"3"', "[2]", "nan", "inf", "1e30", "{ a = 1 }")
        ),
        (ONE + "states = 21", "states: must be a whole number from 1 to 20"),
        *(
            (f"{ONE}clusters = 2\nconcentration = {value}", "concentration: ")
            for value in ("0", "-1", "nan", "true", '"a"', "[1]", "[]", "[[1, 1], [1, 1]]", "{}")
        ),
        (ONE + "states = 2\nconcentration = [[1, 1], [1]]", "concentration: "),
        (ONE + "concentration = 2", "concentration: needs clusters or states"),
        (ONE + "clusters = 2\nstates = 2", "states: cannot be combined with clusters"),
        (ONE + "clusters = 2\ngroups = true", "groups: cannot be combined with clusters"),
        (ONE + "states = 2\nchange_point = true", "change_point: cannot be combined with states"),
        (ONE + "clusters = 2\ninclusion = [0.5]", "inclusion: cannot be combined"),
        (ONE + "clusters = 2\nsteps = [1]", "steps: cannot be combined"),
        ('clusters = 2\nhyperprior = { rate = "Gamma(1, 1)" }', "hyperprior: cannot be combined"),
        ("clusters = 2", "prior: missing"),
        (EACH + "clusters = 3", "prior: is for 2 components, but clusters is 3"),
        ("prior = { lam = 2 }\nclusters = 2", "point mass"),
    ],
)
def test_bad_keys_are_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_exact_gives_the_evidence_and_the_shared_labels(tmp_path):
    (file := tmp_path / "case.toml").write_text(COUNTS + ONE + "clusters = 2")
    found = json.loads(CliRunner().invoke(app, ["exact", str(file), "--json"]).stdout)
    y, labels = np.array([0, 7, 1, 9]), np.array(list(product([0, 1], repeat=4)))
    logs = special.betaln(1 + labels.sum(1), 5 - labels.sum(1)) - special.gammaln(y + 1).sum()
    for own in labels, 1 - labels:
        shape = 2 + own @ y
        logs += 2 * np.log(0.5) + special.gammaln(shape) - shape * np.log(0.5 + own.sum(1))
    chances = special.softmax(logs)
    assert found["log_evidence"] == pytest.approx(special.logsumexp(logs), rel=1e-12)
    together = np.tensordot(chances, labels[:, None] == labels[..., None], 1)
    assert np.array(found["together"]) == pytest.approx(together, rel=1e-9)
    assert found["occupied"] == pytest.approx([0, 2 * chances[0], 1 - 2 * chances[0]])
    assert "occupied" in CliRunner().invoke(app, ["exact", str(file)]).stdout


def test_a_case_past_the_limit_loads_and_says_what_would_fit():
    case = Case(Clusters(RATE, 3), np.random.default_rng(0).poisson(3, 1000))
    assert parse_case(case_document(case)).data["y"].size == 1000
    with pytest.raises(InputError, match=r"1,000 observations.* the first \d+ would fit"):
        choose_model(case)


def test_one_case_stands_for_every_smaller_number_of_components():
    case = load_case(EXAMPLE)
    each, y = with_fewer_components(case), case.data["y"]
    assert [own.name for own in each[:2]] == ["1 cluster", "2 clusters"]
    alone = stats.multivariate_normal.logpdf(y, np.full(16, 20), 100 + np.eye(16))
    assert each[0].log_evidence == pytest.approx(alone, rel=1e-12)
    assert np.argmax([own.log_evidence for own in each]) == 2
    sticky = with_fewer_components(Case(HiddenMarkov(RATE, 3, 1 + 4 * np.eye(3)), [1, 2]))
    assert sticky[1].prior.concentration.tolist() == [[5, 1], [1, 5]]
    for text, message in (EACH + "clusters = 2", "that differ"), (ONE + "states = 1", "2 or more"):
        with pytest.raises(InputError, match=message):
            choose_model(read(text))


@pytest.mark.slow
def test_smc_agrees_on_how_many_clusters():
    found = choose_model(read(ONE + "clusters = 2"))
    assert (found.verdict, found.models[found.best].name) == ("pass", "2 clusters")


def test_the_picture_sorts_the_observations():
    posterior = read(ONE + "clusters = 2").posterior
    ax = posterior.plot_together()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1", "7", "9"]
    assert ax.images[0].get_array()[0, 1] == posterior.together()[0, 2]
