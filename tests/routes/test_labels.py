"""The table of routes for labels: they beat positions, however two models spell or order them."""

import numpy as np
import pymc as pm
import pytest
import xarray

from validation import check_draws, check_model

TABLE = np.array([[0.0, 2], [4, 6]])
COORDS = {"sex": ["f", "m"], "arm": ["control", "drug"]}
RNG = np.random.default_rng(0)
COLUMNS = {"intercept": np.ones(12), "age": RNG.normal(size=12), "income": RNG.normal(size=12)}
Y = 1 + 2 * COLUMNS["age"] - COLUMNS["income"] + RNG.normal(size=12)


def means(observed, **coords):
    with pm.Model(coords=coords) as model:
        pm.Normal("y", pm.Normal("theta", 0, 2, dims=list(coords)), 1, observed=observed)
    return model


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("observed", "coords", "verdict"),
    [
        (TABLE, dict(reversed(COORDS.items())), "fail"),
        (TABLE.T, dict(reversed(COORDS.items())), "pass"),
        (TABLE, {"Arm": ["Control", "Drug"], "Sex": ["F", "M"]}, "fail"),
        (TABLE.T[::-1], {"Arm": ["Drug", "Control"], "Sex": ["F", "M"]}, "pass"),
        (TABLE, COORDS | {"sex": ["M", "F"]}, "fail"),
    ],
)
def test_a_square_table_in_a_model_and_in_draws(observed, coords, verdict):
    reference = means(TABLE, **COORDS)
    assert check_model(means(observed, **coords), reference).verdict == verdict
    exact = np.random.default_rng(0).normal(0.8 * observed, 0.8**0.5, (4, 1000, 2, 2))
    draws = xarray.Dataset({"theta": (("chain", "draw", *coords), exact)}, coords)
    assert check_draws(draws, reference).verdict == verdict


def regression(labels, columns):
    """With two labels, the intercept is a variable of its own."""
    with pm.Model(coords={"k": labels}) as model:
        mean = pm.Normal("a", 0, 3) if len(labels) == 2 else 0
        beta = pm.Normal("beta" if len(labels) == 3 else "w", 0, 3, dims="k")
        pm.Normal("y", mean + np.column_stack([COLUMNS[c] for c in columns]) @ beta, observed=Y)
    return model


@pytest.mark.mostly_slow
@pytest.mark.parametrize("first", [["Const"], ["bias"], []])
def test_labels_that_match_in_part(first):
    reference, start = regression([*COLUMNS], COLUMNS), ["intercept"] * len(first)
    labels, params = [*first, "income", "age"], None if first else {"beta": ["a", "w"]}
    assert check_model(regression(labels, [*start, "income", "age"]), reference).verdict == "pass"
    swapped = regression(labels, [*start, "age", "income"])
    assert check_model(swapped, reference, params=params).verdict == "fail"
