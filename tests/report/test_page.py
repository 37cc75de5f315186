"""The page's plots as numbers, and the page itself in a browser."""

import shutil

import numpy as np
import pytest
from scipy import stats

from analytic import BetaBinomial
from validation._checks.comparisons import ecdf_difference
from validation._core.results import Marginal
from validation._report import plots
from validation._report.folder import write_report

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"> die"


def test_the_band_holds_95_percent_of_correct_ecdfs():
    rng, half = np.random.default_rng(0), plots.band(np.linspace(0, 1, 41), 2000)

    def inside(power):
        return np.mean(
            [
                np.all(np.abs(ecdf_difference(rng.random(2000) ** power)) <= half)
                for _ in range(2000)
            ]
        )

    assert inside(1) == pytest.approx(0.95, abs=0.02)
    assert inside(1.15) < 0.02


def test_the_prior_is_drawn_on_the_posteriors_scale():
    marginal = Marginal(label="theta", low=0.2, high=0.6, exact=[4] * 160, draws=[4] * 40)
    (_, prior), _ = plots.density(marginal, BetaBinomial(2, 5)).lines
    x, y = np.array([point.split(",") for point in prior.split()], dtype=float).T
    expected = stats.beta.pdf(0.2 + 0.4 * x / plots.WIDTH, 2, 5)
    np.testing.assert_allclose(4.2 * (1 - y / plots.HEIGHT), expected, atol=0.01)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not found:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-quic"])


@pytest.fixture
def opened(browser, report_of, tmp_path):
    trouble = []

    def open_report(results, width=1200):
        write_report(report_of(*results), tmp_path)
        page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    assert not trouble


@pytest.mark.parametrize("width", [1200, 375])
def test_a_failing_run(opened, judged, width):
    die = judged("die").model_copy(update={"name": HOSTILE})
    page = opened([die, judged("mixture"), judged("steps", shift=0.5)], width)
    assert page.title() == "FAIL: crosscheck report"
    assert page.inner_text("#faults") == "At fault: the inference in 1 case."
    first = page.locator("li").first
    assert "steps" in first.inner_text()
    assert "lie too high" in first.inner_text()
    assert first.bounding_box()["y"] + first.bounding_box()["height"] < 700
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#grid .name").all_inner_texts() == ["steps", HOSTILE, "mixture"]
    for number, shown in enumerate(["after each number", "on its triangle", "Prior weight"], 1):
        text = page.text_content(f"#case-{number}")
        for each in (
            shown,
            "ECDF",
            "Log evidence of each run",
            "would have failed",
            "crosscheck run",
        ):
            assert each in text

    page.fill("[name=words]", "DIRICHLET")
    assert page.locator("#grid .name:visible").all_inner_texts() == [HOSTILE]
    assert page.is_hidden("#case-1")
    page.fill("[name=words]", "")
    page.select_option("[name=verdict]", "trouble")
    assert page.inner_text("[name=count]") == "1 of 3"


def test_a_passing_scoreboard(opened, judged):
    page = opened(
        [judged("steps", seed).model_copy(update={"contest": "steps"}) for seed in (1, 2)]
    )
    assert page.inner_text("h1") == "PASS 2 passed"
    assert page.locator("#scoreboard tr").count() == 3


@pytest.mark.slow
def test_two_thousand_cases(opened, judged, tmp_path):
    page = opened([judged("die")] * 1999 + [judged("steps", shift=0.5)])
    assert (tmp_path / "report.html").stat().st_size < 10**7
    assert page.inner_text("[name=count]") == "2000 of 2000"
    assert page.text_content("#case-1 h2") == "fail steps"
