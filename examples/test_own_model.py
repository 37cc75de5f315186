"""Property-test a function that builds your model: pytest examples/test_own_model.py"""

import pymc as pm

from validation import assert_model, for_cases


def build(shape, rate, y, exposure):
    with pm.Model() as model:
        pm.Poisson("counts", pm.Gamma("intensity", shape, rate) * exposure, observed=y)
    return model


@for_cases("gamma-poisson")
def test_the_model(case):
    assert_model(build, case)
