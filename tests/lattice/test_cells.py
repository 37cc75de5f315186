"""The lattice test itself, on densities whose CDFs are known."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from validation._numerics.lattice.cells import Cells, Lines, find_cells

LEVELS = np.linspace(0.05, 0.95, 19)


def cells_of(draws, density, centre=0.0, scale=1.0, is_whole=False, search=True):
    lines = Lines(draws[:, None], lambda _, places: density(places), centre, scale, is_whole)
    return find_cells(lines, 8, search)


@pytest.mark.parametrize(
    "true",
    [stats.norm(3, 0.01), stats.cauchy(), stats.gamma(0.3), stats.uniform(), stats.poisson(40)],
)
@pytest.mark.parametrize(("centre", "scale", "search"), [(0, 1, True), (7, 0.3, False)])
def test_right_draws_rank_evenly_however_poor_the_spacing(true, centre, scale, search):
    draws, is_whole = true.rvs(20_000, random_state=0) * 1.0, hasattr(true, "pmf")
    cells = cells_of(
        draws, true.logpmf if is_whole else true.logpdf, centre, scale, is_whole, search
    )
    # By the Dvoretzky-Kiefer-Wolfowitz bound, a larger gap has a chance of 1e-6.
    assert np.abs(cells.shares_below(LEVELS) - LEVELS).max() < 0.019


@pytest.mark.parametrize("sd", [1e-4, 1, 300])
def test_a_shift_shows_at_nearly_its_full_size_on_any_scale(sd):
    draws = stats.norm(5 + 0.3 * sd, sd).rvs(20_000, random_state=0)
    below = cells_of(draws, stats.norm(5, sd).logpdf).shares_below(np.array([0.5]))
    assert below == pytest.approx(special.ndtr(-0.3), abs=0.015)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_polynomials_mean_over_a_cell_is_its_integral(order):
    cells = Cells(np.zeros((1, 1, 3)), np.array([[[0.1, 0.6, 0.3]]]), np.array([[[0, 1, 0]]]) > 0)
    whole = integrate.quad(lambda u: special.eval_sh_legendre(order, u), 0.1, 0.7)[0]
    assert cells.legendre(order)[0].item() == pytest.approx(whole / 0.6 * (2 * order + 1) ** 0.5)
