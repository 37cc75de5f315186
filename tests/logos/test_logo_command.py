import csv
import json
import sys
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy import optimize, stats
from typer.testing import CliRunner

import pp_models
from analytic import InputError, conservation_prior, motif_posterior, motif_prior
from validation import Case, check_model
from validation._cli import app
from validation._logo import picture
from validation._logo.numbers import heights
from validation._suites import SUITES

LAMBDA = json.loads(Path(__file__).with_name("lambda_logo.json").read_text())


@pytest.fixture
def logo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["logo", *arguments], catch_exceptions=False)


def test_with_no_file_it_gives_the_lambda_numbers(logo, tmp_path):
    found = json.loads(logo("--json").stdout)
    assert found["alphabet"] == LAMBDA["alphabet"]
    assert [each["position"] for each in found["positions"]] == list(range(-9, 10))
    for ours, expected in zip(found["positions"], LAMBDA["positions"], strict=True):
        for key, values in expected.items():
            assert ours[key] == pytest.approx(values, rel=1e-9)
    assert not list(tmp_path.iterdir())


def test_the_table_and_csv_agree(logo, tmp_path):
    (row,) = csv.DictReader(StringIO(logo("--csv", "--positions", "-7:-7").stdout))
    assert float(row["p_conserved"]) == pytest.approx(LAMBDA["positions"][2]["p_conserved"])
    low, high = (f"{float(row[f'{end}_mixture_A']):.3f}" for end in ("low", "high"))
    line = logo("--positions", "-7:-7").stdout.splitlines()[1]
    assert " ".join(line.split()) == f"-7 A 12 of 12 0.954 {low} to {high} 0.812 0.984"
    assert (tmp_path / "crosscheck-logo.svg").exists()


def test_a_fit_uses_the_columns_that_are_not_shown(logo):
    whole, part = (
        json.loads(logo("--json", "--p-c", "fit", *more).stdout)["p_c"]
        for more in [(), ("--positions", "0:1")]
    )
    assert whole == part != 0.5


def loose_columns(concentration=8, columns=60):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([concentration, 1, 1, 1], columns)
    counts = rng.permuted(rng.multinomial(40, chances), axis=1)
    Path("m").write_text("Pos A C G T\n" + "".join(f"{a} {c} {g} {t}\n" for a, c, g, t in counts))
    return counts


def test_a_fitted_concentration_is_the_most_probable(logo):
    counts = loose_columns()

    def misfit(concentration):
        alphas = [*(1 + (concentration - 1) * np.eye(4)), np.ones(4)]
        each = [stats.dirichlet_multinomial.pmf(counts, alpha, 40) for alpha in alphas]
        return -np.log(np.dot([1 / 8] * 4 + [1 / 2], each)).sum()

    best = optimize.minimize_scalar(misfit, bounds=(2, 100))
    found = json.loads(logo("m", "--json", "--concentration", "fit").stdout)
    assert found["concentration"] == pytest.approx(best.x, rel=1e-3)
    advice = json.loads(logo("m", "--json").stdout)["notes"][-1]
    assert f"concentration of {best.x:.3g} to 50, by {misfit(50) - best.fun:.0f} nats" in advice
    assert not json.loads(logo("m", "--json", "--concentration", "9").stdout)["notes"]
    assert motif_posterior([[1, 0, 0, 0]], "fit").concentration == 50


def test_the_mean_under_the_conservation_prior():
    expected = conservation_prior().update([[7, 1, 0, 1]]).mean()["theta"]
    assert motif_posterior([[7, 1, 0, 1]]).mean_conservation[0] == pytest.approx(expected)


@pytest.fixture
def figures(monkeypatch):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: drawn.append(f) or save(f, *a, **k))
    return drawn


def test_gaps_are_shown_and_shorten_their_columns(logo, figures):
    Path("a").write_text("AA\nA-\nA-\nA-\n")
    logo("a")
    assert [axes.get_title("left") for axes in figures[0].axes] == list(picture.PANELS.values())
    logo("a", "--panels", "gaps, Frequencies")
    gaps, letters = figures[1].axes
    assert [bar.get_height() for bar in gaps.patches] == [0, 0.75]
    tops = [glyph.get_path().get_extents().y1 for glyph in letters.patches[2:]]
    assert tops == pytest.approx([2, 0.5], rel=0.03)


def test_a_long_title_and_what_was_assumed_fit_on_the_picture(logo, figures):
    Path("m").write_text(f">{'WWW ' * 30}{'M' * 90} end\n" + "0.25 0.25\n" * 4)
    logo("m", "--out", "m.png")
    (figure,) = figures
    words = " ".join(text.get_text() for text in figure.texts)
    assert "end" in words
    assert "it counts as one sequence" in words
    assert (imread("m.png")[:, -20:] == 1).all()  # The right margin stays white.


def test_heights_are_in_bits():
    found = heights(np.array([[7, 0, 0, 0], [3, 3, 0, 0], [2, 2, 2, 2], [0, 0, 0, 0]]))
    np.testing.assert_allclose(
        found, [[2, 0, 0, 0], [0.5, 0.5, 0, 0], [0] * 4, [0] * 4], atol=1e-12
    )


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_other_formats(logo, name, start):
    logo("--out", name, "--positions", "0:1")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.slow
def test_a_picture_wraps_repeats_and_keeps_names_as_text(logo):
    Path("m").write_text(">$\\bad$ <b> --> &\n" + ("1 " * 11 + "\n") * 3 + "9 " * 11)
    for name in ("a.svg", "b.svg"):
        logo("m", "--wrap", "10", "--out", name)
    assert Path("a.svg").read_bytes() == Path("b.svg").read_bytes()
    names = [node.get("id", "") for node in ElementTree.parse("a.svg").iter()]
    assert sum(name.startswith("axes_") for name in names) == 10


@pytest.mark.parametrize(
    "arguments",
    [
        ["--out", "a.gif"],
        ["--weights", "1,2"],
        ["--p-c", "2"],
        ["--p-c", "best"],
        ["--concentration", "-1"],
        ["--concentration", "best"],
        ["--panels", "flat,tall"],
        ["--positions", "5:50"],
        ["--interval", "95"],
        ["--csv", "--json"],
    ],
)
def test_a_bad_option_is_named(logo, arguments):
    with pytest.raises(InputError, match=f"^{arguments[0]}: "):
        logo(*arguments)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("indicator", [False, True])
def test_the_twins_have_the_exact_density(indicator):
    column, options = [3, 0, 1, 6], (7, [1, 2, 3, 4])
    motif = pp_models.motif(column, *options, indicator=indicator)
    conservation = pp_models.conservation(column, *options, 0.2, indicator=indicator)
    assert check_model(motif, Case(motif_prior(4, *options), [column]))
    assert check_model(conservation, Case(conservation_prior(4, *options, 0.2), [column]))
    wrong = Case(conservation_prior(4, *options, 0.8), [column])
    assert check_model(conservation, wrong).verdict == "fail"


def test_the_suite_has_each_distinct_column_under_both_priors():
    columns = {tuple(each["counts"]): each for each in LAMBDA["positions"]}
    items = SUITES["lambda"].items()
    assert len(items) == 2 * len(columns)
    for motif, conservation in zip(items[::2], items[1::2], strict=True):
        expected = columns[tuple(motif.case.data["y"][0])]
        assert motif.case.posterior.weights == pytest.approx(expected["weights"])
        assert conservation.case.posterior.weights[0] == pytest.approx(expected["p_conserved"])


@pytest.mark.slow
def test_the_check_samples_distinct_whole_columns(crosscheck, tmp_path):
    (tmp_path / "m.pfm").write_text("9 0.5 9\n1 2 1\n0 0 0\n2 1 2\n")
    run = crosscheck("logo", "m.pfm", "--check", "--json", "--jobs", "1")
    assert run.returncode == 4
    first, fractional, again = json.loads(run.stdout)["positions"]
    assert first["check"] == again["check"]
    assert first["check"].pop("verdict") == "pass"
    assert first["check"].pop("findings") == first["check"].pop("unchecked") == []
    for key, estimate in first["check"].items():
        assert 0 < np.abs(np.subtract(estimate, first[key])).max() < 0.1
    assert "cannot sample" in fractional["check"]["message"]
    report = json.loads((tmp_path / "crosscheck-report/report.json").read_text())
    names = ["motif, positions 1, 3", "conservation, positions 1, 3", "position 2"]
    assert [case["name"] for case in report["cases"]] == names


def test_the_check_fails_if_the_printed_numbers_are_wrong(logo, monkeypatch):
    def wrong(counts, concentration, *rest):
        return motif_posterior(counts, concentration - 1, *rest)

    monkeypatch.setattr(sys.modules["validation._cli.logo"], "motif_posterior", wrong)
    with pytest.raises(RuntimeError, match="differ from"):
        logo("--check", "--json", "--positions", "0:0")
