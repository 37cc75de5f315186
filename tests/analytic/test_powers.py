"""Real powers of each kind of number, against mpmath."""

from itertools import product

import numpy as np
import pytest

from analytic._numbers import floats, precise
from analytic._rounded import Rounded
from tests.analytic.textbook import mp

POWERS = [0, 1, 2, 3, -1, -2, 0.5, -0.3, 2.0, 37.5, 2000]


@pytest.mark.parametrize("power", [*POWERS, np.array([0, -1.5, 0.2])], ids=str)
def test_the_three_kinds_agree(power):
    base = np.array([0.9, 1.0, 1.3])
    expected = [float(mp.mpf(b) ** mp.mpf(float(p))) for b, p in np.broadcast(base, power)]
    exponent = np.broadcast_to(power, 3).astype(float)
    for found in (
        base**power,
        Rounded(base) ** power,
        Rounded(base) ** Rounded(exponent),
        base ** Rounded(exponent),
        precise(base) ** power,
        precise(base) ** precise(exponent),
    ):
        np.testing.assert_allclose(floats(found), expected, rtol=1e-15)


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("base", [1e-7, 0.9, 1.0, 1.3, -0.8])
def test_the_bound_holds_and_is_close(base, power):
    for share, power_error in product([0, 1e-12, 1e-4], [0, 1e-12, 1e-3]):
        if base < 0 and (power % 1 or power_error):
            continue  # The result is not real.
        error = share * abs(base)
        found = Rounded(base, error) ** (Rounded(power, power_error) if power_error else power)
        worst = max(
            abs((mp.mpf(base) + i * error) ** (mp.mpf(power) + j * power_error) - found.value)
            for i, j in product([-1, 1], repeat=2)
        )
        assert worst <= found.error <= 2 * worst + 1e-15 * abs(found.value) + 1e-320


@pytest.mark.parametrize(
    ("base", "error", "power", "bound"),
    [(0, 0, 0.5, 0), (0, 0, 0, 0), (0, 0.04, 0.5, 0.2), (0, 1, 0, 0), (1, 2, -1, np.inf)],
)
def test_a_base_that_may_be_zero(base, error, power, bound):
    found = Rounded(np.float64(base), error) ** power
    assert found.value == base**power
    assert found.error == pytest.approx(bound, abs=1e-15, rel=1e-8)
