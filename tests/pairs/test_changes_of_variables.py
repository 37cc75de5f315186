"""Two spellings of one posterior pass, and the same pair with one slip does not."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats

from validation import InputError, check_model, from_function
from validation._api.languages import as_named
from validation._numerics.bulk import find_bulk

Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SE = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def schools(centred, named=True, power=1):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau**power, shape=8)
        else:
            theta = mu + tau**power * pm.Normal("z", shape=8)
            theta = pm.Deterministic("theta", theta) if named else theta
        pm.Normal("y", theta, SE, observed=Y)
    return model


@pytest.mark.mostly_slow
@pytest.mark.parametrize("centred", [True, False])
def test_centred_against_non_centred(centred):
    found = check_model(schools(centred), schools(not centred), accept_constant=False)
    assert (found.verdict, found.basis, found.unchecked) == ("pass", "model", [])
    assert found.checks[0].would_catch < 1e-6
    assert check_model(schools(centred, power=2), schools(not centred)).verdict == "fail"


def test_the_floor_of_a_funnel_is_no_peak():
    model = as_named(schools(True), ())
    for depth in np.linspace(-28, -24, 12):
        start, rng = np.r_[4.4, depth, np.full(8, 4.4)], np.random.default_rng(0)
        with np.errstate(all="ignore"):
            assert not find_bulk(model, start[None], rng).is_sound


@pytest.mark.slow
def test_a_non_centred_parameter_with_no_name_is_guessed_and_said():
    found = check_model(schools(False, named=False), schools(True))
    assert found
    assert "Took the reference's theta to be the model's mu + tau*z" in found.message
    with pytest.raises(
        InputError, match="Nothing matches the model's z, nor the reference's theta"
    ):
        check_model(schools(False, named=False, power=2), schools(True))
    told = check_model(schools(False, False, 2), schools(True), params={"theta": "mu + tau**2*z"})
    assert told.verdict == "fail"


def with_a_variance():
    with pm.Model() as model:
        pm.Normal("y", 0, pt.sqrt(pm.InverseGamma("variance", 3, 200)), observed=Y)
    return model


def with_an_sd(jacobian):
    def log_density(sd):
        prior = stats.invgamma.logpdf(sd**2, 3, scale=200) + jacobian * np.log(2 * sd)
        return prior + stats.norm.logpdf(Y, 0, sd).sum()

    return from_function(log_density, sd="positive")


def test_an_sd_against_a_variance():
    assert check_model(with_an_sd(True), with_a_variance(), accept_constant=False)
    assert check_model(with_a_variance(), with_an_sd(True), accept_constant=False)
    found = check_model(with_an_sd(False), with_a_variance(), params={"variance": "sd**2"})
    assert found.verdict == "fail"
    assert "Jacobian" in found.cause


def test_a_simplex_and_an_ordered_vector_under_other_transforms():
    counts = np.array([3, 0, 7, 2])

    def function(alpha):
        def log_density(p, cuts):
            shares = stats.dirichlet.logpdf(p, alpha) + stats.multinomial.logpmf(counts, 12, p)
            return shares + stats.norm.logpdf(cuts, [-1, 0, 2]).sum()

        return from_function(log_density, p=("simplex", 4), cuts=("ordered", 3))

    with pm.Model() as model:
        pm.Normal("cuts", [-1, 0, 2], transform=pm.distributions.transforms.ordered)
        pm.Multinomial("y", 12, pm.Dirichlet("p", [1, 2, 3, 4]), observed=counts)
    assert check_model(model, function([1, 2, 3, 4]), accept_constant=False)
    assert "depends on p alone" in check_model(model, function([1, 2, 4, 3])).message


def test_a_bound_that_depends_on_another_parameter():
    def build(direct, low=0.0):
        with pm.Model() as model:
            a = pm.Beta("a", 2, 3)
            if direct:
                b = pm.Uniform("b", low, 1 - a)
            else:
                b = pm.Deterministic("b", pm.Uniform("share") * (1 - a))
            pm.Binomial("y", 20, a + b, observed=13)
        return model

    assert check_model(build(True), build(False), accept_constant=False)
    assert "supports differ" in check_model(build(True, -0.01), build(False)).message


def test_a_cholesky_factor_against_a_covariance():
    """By Bartlett, a Wishart's factor has chi diagonals and normal entries below them."""

    def wishart(freedom):
        def log_density(cov):
            return stats.wishart.logpdf(cov, freedom, np.eye(2))

        return from_function(log_density, cov=("covariance", 2))

    with pm.Model() as model:
        a, b = pt.sqrt(pm.ChiSquared("squares", np.array([5, 4])))
        factor = pt.stack([pt.stack([a, 0]), pt.stack([pm.Normal("below"), b])])
        pm.Deterministic("cov", factor @ factor.T)
    assert check_model(model, wishart(5), accept_constant=False)
    assert check_model(model, wishart(6)).verdict == "fail"


@pytest.mark.mostly_slow
@pytest.mark.parametrize("size", [3, 400])
def test_an_indicator_summed_out_on_one_side(size):
    y = np.random.default_rng(0).normal(size=size) * 2

    def build(explicit, sd=1.0):
        with pm.Model() as model:
            w, mu = pm.Beta("w", 2, 3), pm.Normal("mu", [-1, 1], 2)
            if explicit:
                pm.Normal("y", mu[pm.Bernoulli("z", w, shape=size)], sd, observed=y)
            else:
                pm.NormalMixture("y", pt.stack([1 - w, w]), mu, 1, observed=y)
        return model

    found = check_model(build(True), build(False), accept_constant=False)
    assert (found.verdict, found.unchecked) == ("pass", ["z"])
    assert check_model(build(True, 1.01), build(False)).verdict == "fail"


def test_indicators_that_depend_on_each_other_are_not_summed_as_if_they_did_not():
    with pm.Model() as model:
        z = pm.Bernoulli("z", pm.Beta("w", 2, 3), shape=20)
        pm.Normal("y", z[1:] * z[:-1], observed=np.ones(19))
    found = check_model(model, model)
    assert found.verdict == "inconclusive"
    assert "depend on each other" in found.message
    assert check_model(model, model, given={"z": 1}).unchecked == ["z"]


@pytest.mark.slow
def test_thousands_of_parameters():
    y = np.random.default_rng(0).normal(size=3000)

    def build(centred, data):
        with pm.Model() as model:
            mu, tau = pm.Flat("mu"), pm.HalfFlat("tau")
            if centred:
                theta = pm.Normal("theta", mu, tau, shape=y.size)
            else:
                theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=y.size))
            pm.Normal("y", theta, 0.5, observed=data)
        return model

    assert check_model(build(True, y), build(False, y), accept_constant=False)
    changed = y + 0.01 * (np.arange(y.size) == 1234)
    assert "these differ: 1234." in check_model(build(True, changed), build(False, y)).message


@pytest.mark.slow
def test_a_scan():
    y = np.random.default_rng(0).normal(size=200).cumsum()

    def smoothed(weight):
        def log_density(rate):
            levels = np.frompyfunc(lambda old, new: old + rate * (new - old), 2, 1).accumulate(y)
            return weight * stats.norm.logpdf(y[1:], levels[:-1].astype(float)).sum()

        return from_function(log_density, rate="unit")

    with pm.Model() as model:
        rate = pm.Uniform("rate")
        step = lambda new, old, rate: old + rate * (new - old)  # noqa: E731
        levels = pytensor.scan(step, [pt.as_tensor(y[:-1])], [y[0]], [rate], return_updates=False)
        pm.Normal("y", levels, observed=y[1:])
    assert check_model(model, smoothed(1), accept_constant=False)
    assert check_model(model, smoothed(2)).verdict == "fail"


def test_a_name_that_one_model_gives_to_the_log_odds_is_asked_about():
    with pm.Model() as reference:
        pm.Binomial("y", 10, pm.Uniform("theta"), observed=3)

    def log_density(theta):
        return stats.logistic.logpdf(theta) + stats.binom.logpmf(3, 10, special.expit(theta))

    model = from_function(log_density, theta="real")
    with pytest.raises(InputError, match=r"agree with params=\{'theta': 'expit\(theta\)'\}"):
        check_model(model, reference)
    assert check_model(model, reference, params={"theta": "expit(theta)"}, accept_constant=False)


def test_a_vector_against_scalars_and_a_matrix_against_its_transpose():
    x, centre = np.arange(8.0), np.arange(6.0).reshape(2, 3)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 10), pm.Normal("b", 0, 2)
        pm.Normal("y", a + b * x + pm.Normal("m", centre).sum(), SE, observed=Y)
    with pm.Model() as reference:
        beta = pm.Normal("beta", 0, [10, 2])
        pm.Normal("y", beta[0] + beta[1] * x + pm.Normal("m", centre.T).sum(), SE, observed=Y)
    assert check_model(model, reference).params == {"m": "m, transposed", "beta": "[a, b]"}
    assert check_model(reference, model)


def test_a_map_that_folds_is_no_change_of_variables():
    with pm.Model() as model:
        pm.Deterministic("v", pm.Normal("root", 0.5) ** 2)
    with pm.Model() as reference:
        pm.ChiSquared("v", 1)
    assert check_model(model, reference).verdict == "inconclusive"


def test_a_range_that_only_the_reference_has_is_found_through_a_deterministic():
    """Where both have mass, the two densities differ by just log 2."""
    with pm.Model() as model:
        pm.Deterministic("effect", 2 * pm.HalfNormal("half"))
    with pm.Model() as reference:
        pm.Normal("effect", 0, 2)
    assert "the model has no mass where effect = -" in check_model(model, reference).message


@pytest.mark.slow
def test_a_prediction_is_left_out_and_other_extra_variables_are_named():
    model = schools(True)
    assert check_model(model, schools(False))
    with model:
        pm.Normal("next", model["mu"], model["tau"])
    found = check_model(model, schools(False))
    assert (found.verdict, found.unchecked) == ("pass", ["next"])
    with model:
        pm.Normal("more", model["next"], observed=1.0)
    found = check_model(model, schools(False))
    assert found.verdict == "inconclusive"
    assert "Nothing matches the model's next" in found.message


def test_an_indicator_that_both_models_have_is_compared_too():
    def build(swapped):
        with pm.Model() as model:
            w = pm.Beta("w", 2, 3)
            z = pm.Bernoulli("z", 1 - w if swapped else w, shape=8)
            pm.Normal("y", 10 * (1 - z if swapped else z), SE, observed=Y)
        return model

    assert (found := check_model(build(False), build(False)))
    assert found.unchecked == []
    assert "labels swapped" in check_model(build(True), build(False)).cause


def test_a_prediction_of_a_count_in_both_models_is_left_out():
    with pm.Model() as model:
        pm.Poisson("y", rate := pm.Gamma("rate", 3, 2), observed=[1, 2])
        pm.Poisson("next", rate)
    found = check_model(model, model)
    assert (found.verdict, found.unchecked) == ("pass", ["next"])


def test_entries_are_matched_by_their_labels():
    def build(labels, index):
        with pm.Model(coords={"arm": labels}) as model:
            pm.Normal("y", pm.Normal("a", dims="arm")[index], observed=[1.0, 2, 5])
        return model

    reference = build(["A", "B", "C"], [0, 1, 2])
    assert check_model(build(["C", "A", "B"], [1, 2, 0]), reference)
    assert check_model(build(["C", "A", "B"], [0, 1, 2]), reference).verdict == "fail"


@pytest.mark.slow
def test_no_guess_goes_against_the_names():
    def arms(names, y):
        with pm.Model() as model:
            pm.Binomial("y", 20, pt.stack([pm.Beta(name, 1, 1) for name in names]), observed=y)
        return model

    reference = arms(["control", "treated"], [3, 9])
    assert check_model(arms(["p_control", "p_treated"], [3, 9]), reference)
    with pytest.raises(InputError, match="no guess"):
        check_model(arms(["p_control", "p_treated"], [9, 3]), reference)
    with pytest.raises(InputError, match="no guess"):
        check_model(arms(["logit_control", "treated"], [3, 9]), reference)
