"""A mixture's draws and evidences, whatever they did with its labels."""

from functools import cache
from itertools import permutations

import numpy as np
import pytest

from analytic import BetaBinomial, Clusters, GammaPoisson, HiddenMarkov, NormalNormal
from validation import Case, check_draws, check_evidence
from validation._catalogue import hard
from validation._references.relabelling import Relabellings, relabelled

RATE = GammaPoisson(2, 0.1)
COUNTS = Case(Clusters(RATE, 2, 2), [1, 0, 3, 2, 1, 2, 31, 26, 35, 28])
CYCLE = [[6, 3, 1], [1, 6, 3], [3, 1, 6]]


@cache
def gibbs(*first_rates, prior_rate=0.1):
    """The textbook sampler, with one chain from each start. These data keep it from switching."""
    rng, y, kept = np.random.default_rng(0), COUNTS.data["y"], []
    lam = np.array([[first, 32 - first] for first in first_rates])
    weights = np.full(lam.shape, 0.5)
    for _ in range(1020):
        logs = np.log(weights)[:, None] + y[:, None] * np.log(lam)[:, None] - lam[:, None]
        members = np.eye(2)[(logs + rng.gumbel(size=logs.shape)).argmax(-1)]
        lam = rng.gamma(2 + y @ members, 1 / (prior_rate + members.sum(1)))
        weights = rng.gamma(2 + members.sum(1))
        kept.append([lam, weights := weights / weights.sum(1, keepdims=True)])
    return dict(zip(["lam", "weights"], np.moveaxis(kept[20:], 0, 2), strict=True))


def codes(found):
    return [finding.code for finding in found.findings if finding.level == "note"]


def in_order(draws, name):
    return relabelled(draws, draws[name].argsort(-1))


@pytest.mark.parametrize(
    ("make", "code", "words"),
    [
        (lambda: gibbs(2, 2, 30, 2), "one-labelling", "Each chain keeps to one of the 2"),
        (lambda: gibbs(30, 30, 30, 30), "ordered-labels", "falling order of lam"),
        (lambda: in_order(gibbs(2, 2, 30, 2), "weights"), "ordered-labels", "order of weights"),
        (lambda: COUNTS.posterior.sample((4, 1000), 1), "switching-labels", "move between"),
    ],
)
def test_right_draws_pass_and_what_they_did_is_said(make, code, words):
    found = check_draws(make(), COUNTS)
    assert (found.verdict, codes(found)) == ("pass", [code]), found
    assert words in str(found)


def test_wrong_draws_in_one_labelling_fail():
    assert check_draws(gibbs(2, 2, 30, 2, prior_rate=0.3), COUNTS).verdict == "fail"


@pytest.mark.slow
@pytest.mark.long
def test_one_labelling_does_not_fail_against_the_model_itself():
    import pymc as pm

    def mixture(rates):
        with pm.Model() as model:
            each = pm.Poisson.dist(pm.Gamma("lam", 2, rates, shape=2))
            pm.Mixture("y", pm.Dirichlet("weights", [2, 2]), each, observed=COUNTS.data["y"])
        return model

    found = check_draws(right := gibbs(30, 30, 30, 30), model := mixture(0.1))
    assert found.verdict == "inconclusive"
    assert "one labelling" in found.message
    assert check_draws(gibbs(30, 30, 30, 30, prior_rate=0.5), model).verdict == "fail"
    assert check_draws(right, mixture([0.1, 0.11])).verdict == "fail"


def test_parameters_that_were_sorted_apart_fail():
    draws = {name: np.sort(values) for name, values in gibbs(2, 2, 30, 2).items()}
    assert check_draws(draws, COUNTS).verdict == "fail"


def test_one_stray_draw_fails():
    draws = {name: values.copy() for name, values in gibbs(2, 2, 30, 2).items()}
    draws["lam"][1, 500, 1] = 900
    found = check_draws(draws, COUNTS)
    assert found.verdict == "fail"
    assert "Draw 500 of chain 1" in found.message


def test_a_parameter_may_be_left_out():
    found = check_draws({"lam": gibbs(2, 2, 30, 2)["lam"]}, COUNTS, params={"weights": None})
    assert found.verdict == "pass", found


def test_a_lost_mode_that_is_no_relabelling_fails():
    case = hard.rival_clusterings()
    draws = case.posterior.sample(8000, 1, labels=True)
    labels = draws.pop("labels")
    is_low = labels[:, 7] == labels[:, 0]
    for rows, verdict in (is_low, "fail"), (slice(None), "pass"):
        kept = {n: v[rows][:4000].reshape(4, 1000, 2) for n, v in in_order(draws, "mu").items()}
        assert check_draws(kept, case).verdict == verdict


@pytest.mark.parametrize(
    "prior",
    [
        Clusters([NormalNormal(-0.5, 4), NormalNormal(0.5, 4)], 2),
        Clusters(NormalNormal(0, 4), 2, [1, 2]),
    ],
)
def test_one_labelling_is_a_lost_mode_if_the_components_differ(prior):
    case = Case(prior, [-3.2, -2.5, -3.1, 2.8, 3.3], sigma=0.5)
    draws = case.posterior.sample((4, 1000), 1)
    found = check_draws(draws, case)
    assert (found.verdict, codes(found)) == ("pass", [])
    assert check_draws(in_order(draws, "mu"), case).verdict == "fail"
    evidence = check_evidence(case.log_evidence - np.log(2), case, error=0.01)
    assert (evidence.verdict, evidence.cause) == ("fail", None)


def test_a_chains_transitions_move_with_its_states():
    case = Case(HiddenMarkov(RATE, 2), [1, 0, 2, 1, 30, 1, 2, 0, 1, 28, 2, 1])
    draws = in_order(whole := case.posterior.sample((4, 1000), 1), "lam")
    assert draws["transition"].mean((0, 1)) == pytest.approx(
        np.array([[8, 3], [3, 1]]) / [[11], [4]], abs=0.02
    )
    assert check_draws(draws, case)
    assert check_draws(draws | {"transition": whole["transition"]}, case).verdict == "fail"


def test_a_cycle_of_states_has_three_labellings():
    case = Case(HiddenMarkov(RATE, 3, CYCLE), [1, 12, 40, 14, 2])  # It turns both ways alike.
    draws = case.posterior.sample((4, 1000), 1)
    turned = relabelled(draws, (draws["lam"].argmax(-1)[..., None] + np.arange(3)) % 3)
    assert check_draws(turned, case)
    assert check_draws(in_order(draws, "lam"), case).verdict == "fail"


@pytest.mark.parametrize(
    ("prior", "count"),
    [
        (Clusters(RATE, 4), 24),
        (Clusters(RATE, 4, [1, 2, 1, 2]), 4),
        (HiddenMarkov(RATE, 3, CYCLE), 3),
        (HiddenMarkov(RATE, 4, 1 + np.kron(np.eye(2), np.ones((2, 2)))), 8),
    ],
)
def test_every_labelling_with_the_same_density_is_put_in_the_same_order(prior, count):
    posterior, own = prior.update([3, 9]), Relabellings(prior)
    orders = np.array(list(permutations(range(len(prior.priors)))))
    point = {n: v.repeat(len(orders), 0) for n, v in posterior.sample(1, 0).items()}
    every = relabelled(point, orders)
    logs = posterior.log_joint(every)
    is_alike = np.isclose(logs, logs[0], 0, 1e-10)
    assert own.count == is_alike.sum() == count
    arranged = relabelled(every, own.order(every["lam"]))["lam"]
    assert np.array_equal((arranged == arranged[0]).all(1), is_alike)


@pytest.mark.slow
def test_draws_that_round_onto_a_boundary_pass():
    case = Case(Clusters(BetaBinomial(0.05, 0.05), 3, 0.02), [20, 20, 0, 20], n=20)
    draws = in_order(case.posterior.sample((4, 1000), 1), "weights")
    assert check_draws(draws, case).verdict != "fail"
    assert check_draws({n: v.round(3) for n, v in gibbs(2, 2, 30, 2).items()}, COUNTS)


def test_an_evidence_that_is_off_by_the_labellings_is_named():
    case = Case(Clusters(RATE, 3), [1, 12, 40])
    for gap, words in (
        (-np.log(6), "It lacks log 3! = 1.792"),
        (np.log(6), "log 3! = 1.792 too much"),
    ):
        found = check_evidence(case.log_evidence + gap, case, error=0.01)
        assert found.verdict == "fail"
        assert words in found.cause
    assert check_evidence(case.log_evidence - 1, case, error=0.01).cause is None
    assert check_evidence(case.log_evidence, case, error=0.01)
