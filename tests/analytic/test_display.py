"""Plots and typeset formulas."""

import matplotlib
import numpy as np
import pytest
from matplotlib import mathtext, pyplot
from scipy import stats

from analytic import (
    BetaBinomial,
    ChangePoint,
    GammaPoisson,
    InputError,
    InverseGammaNormal,
    Mixture,
    NormalNormal,
    PointMass,
)
from analytic._formulas import to_latex
from validation import Case
from validation._references.families import FAMILIES

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _closed():
    yield
    pyplot.close("all")


def bin_widths(middles):
    """Heavy bins are split, but the two that lie closest are equally wide."""
    steps = np.diff(middles)
    closest = steps.argmin()
    widths = [steps[closest]]
    for step in steps[closest:]:
        widths.append(2 * step - widths[-1])
    for step in steps[:closest][::-1]:
        widths.insert(0, 2 * step - widths[0])
    assert min(widths) > 0
    return np.array(widths)


def test_a_posterior_beside_its_prior():
    axes = Case(BetaBinomial(2, 5), [9], n=12).plot()
    for line, shapes in zip(axes.lines, [(11, 8), (2, 5)], strict=False):
        x, y = line.get_data()
        np.testing.assert_allclose(y, stats.beta.pdf(x, *shapes), atol=2e-3)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["posterior", "prior"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("theta", "density")
    assert BetaBinomial(2, 5).plot().get_legend() is None


def test_a_narrow_peak_has_its_true_height():
    spike = Mixture([NormalNormal(0, 0.01), NormalNormal(0, 100)]).plot()
    assert spike.lines[0].get_ydata().max() == pytest.approx(stats.norm.pdf(0) * 50, rel=0.01)
    assert spike.get_ylim()[1] == pytest.approx(1.15 * stats.norm.pdf(0) * 50, rel=0.01)
    heavy = InverseGammaNormal(0.5, 1).plot()
    assert heavy.get_ylim()[1] == pytest.approx(1.15 * stats.invgamma.pdf(2 / 3, 0.5), rel=0.01)


def test_a_point_mass_stands_apart_from_the_density():
    axes = Mixture([PointMass(BetaBinomial, theta=0.5), BetaBinomial(2, 2)], [1, 3]).plot()
    x, y = axes.lines[0].get_data()
    np.testing.assert_allclose(y, 0.75 * stats.beta.pdf(x, 2, 2), atol=1e-3)
    assert [text.get_text().strip() for text in axes.texts] == ["P = 0.25"]


def test_a_change_point_is_drawn_as_probabilities():
    posterior = ChangePoint(GammaPoisson(2, 1)).update([4, 5, 4, 6, 1, 0, 2, 1])
    change, rate = posterior.plot(names=["change", "lam[1]"])
    x, y = change.lines[0].get_data()
    assert (change.get_ylabel(), rate.get_xlabel()) == ("probability", "lam[1]")
    assert x @ y == pytest.approx(posterior.mean()["change"])
    with pytest.raises(InputError, match="'rate' is none of"):
        posterior.plot(names="rate")
    with pytest.raises(InputError, match="prior: must have the parameters"):
        posterior.plot(BetaBinomial(1, 1))


@pytest.mark.parametrize("entry", FAMILIES.values(), ids=FAMILIES)
def test_each_family_plots_and_typesets(entry):
    for axes in np.ravel(entry.case().plot()):
        x, y = axes.lines[0].get_data()
        assert 0.9 < y @ bin_widths(x) < 1 + 1e-6
    formulas = Mixture([entry.case().prior]).formulas()
    assert formulas._repr_latex_().startswith("$$\\begin{array}")
    for line in (line for lines in formulas.lines.values() for line in lines):
        assert to_latex(line).isascii()
        mathtext.MathTextParser("path").parse(f"${to_latex(line)}$")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("rate^shape Γ(A)", r"\text{rate}^{\text{shape}}\Gamma(A)"),
        ("√(sigma0² + sigma2)", r"\sqrt{\sigma_{0}^{2}+\sigma^{2}}"),
        ("each y ~ Poisson(lam)", r"\text{each}\;y\sim\text{Poisson}(\lambda)"),
        ("(2π)^(−N/2) · cov0⁻¹", r"(2\pi)^{-N/2}\cdot\text{cov}_{0}^{-1}"),
    ],
)
def test_latex(text, latex):
    assert to_latex(text).replace(" ", "") == latex
