"""A few of the slips that benchmarks/slips.py plants, in models that have no closed form."""

import pytest

from benchmarks.slips import check_slip


@pytest.mark.parametrize(
    ("kind", "slip", "place"),
    [
        ("hierarchy", "an index off by one", "likelihood of y"),
        ("robust", "a scale for a rate", "prior of extra"),
        ("logistic", "a probit link", "likelihood of y"),
    ],
)
def test_a_slip_fails_in_its_place_and_the_right_model_passes(kind, slip, place):
    found = check_slip(kind, slip)
    assert found.verdict == "fail"
    assert place in found.message
    assert check_slip(kind, "").verdict == "pass"
