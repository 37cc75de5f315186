"""Whose fault an exception is, and the parts of NumPyro and Stan that they do not promise."""

import re
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import Op

from validation import from_numpyro
from validation._core.errors import UserCodeError
from validation._languages.numpyro import internals
from validation._languages.pymc import graphs
from validation._languages.pymc.model import PyMCModel
from validation._languages.stan import compiler

X = np.zeros((2, 1))


class Broken(Op):
    itypes = otypes = (pt.dscalar,)

    def perform(self, node, inputs, outputs):
        raise KeyError("table")


class BrokenGradient(Broken):
    def pullback(self, inputs, outputs, slopes):
        raise KeyError("slope")

    L_op = pullback  # This is its name in PyTensor 2.


def holding(op):
    with pm.Model() as model:
        pm.Potential("term", op(pm.Flat("x")))
    return PyMCModel(model)


def test_what_a_pymc_model_raises_is_the_users():
    with pytest.raises(UserCodeError, match=r"KeyError.*test_adapter_errors"):
        holding(Broken()).log_density(X)
    with pytest.raises(UserCodeError, match="slope"):
        holding(BrokenGradient()).gradient(X)
    with pytest.raises(NotImplementedError, match="no gradient"):
        holding(Broken()).gradient(X)
    with pytest.raises(NotImplementedError, match="cannot draw"):
        holding(Broken()).draw_prior(2, np.random.default_rng(0))


def test_our_own_bug_is_not_taken_for_a_graph_that_cannot_be_batched(monkeypatch):
    monkeypatch.setattr(graphs, "array_form", None)
    with pytest.raises(TypeError):
        holding(pt.sin).log_density(X)


def test_what_a_numpyro_model_raises_is_the_users():
    def branching():
        numpyro.factor("term", 1.0 if numpyro.sample("x", dist.Normal()) > 0 else 0.0)

    with pytest.raises(UserCodeError, match="TracerBoolConversionError"):
        from_numpyro(branching).log_density(X)


@pytest.mark.parametrize(
    "impossible",
    [
        lambda: dist.Bernoulli(1.0).log_prob(0),
        lambda: dist.Binomial(3, 1.0).log_prob(2),
        lambda: jax.numpy.log(dist.util.clamp_probs(0.0)),
        lambda: dist.RightCensoredDistribution(dist.Normal(), True).log_prob(50.0),
    ],
)
def test_numpyros_guards_are_where_they_were(impossible):
    with jax.enable_x64(False):
        own = float(impossible())
    with jax.enable_x64(True), internals.guarded_at(internals.Limits.of(np.float32)) as met:
        assert float(impossible()) == pytest.approx(own)
        assert met
    with internals.guarded_at(internals.NO_LIMITS):
        assert impossible() == -np.inf


def test_numpyros_sites_are_marked_as_they_were():
    def program():
        numpyro.factor("factor", 0.0)
        numpyro.sample("seen", dist.Normal(), obs=0.0)
        numpyro.plate("all", 3), numpyro.plate("some", 3, 2)

    sites = numpyro.handlers.trace(numpyro.handlers.seed(program, 0)).get_trace()
    assert [internals.is_a_factor(sites[name]) for name in ("factor", "seen")] == [True, False]
    assert [name for name in sites if internals.is_subsampled(sites[name])] == ["some"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_jax_shows_its_bits_as_it_did(dtype):
    with internals.in_64_bits(True):
        found = internals.steps_of(jax.numpy.sin, np.ones(2, dtype))
    assert found.are_narrow == (dtype == "float32")


@pytest.mark.skipif(not find_spec("httpstan"), reason="it needs Stan")
def test_stanc_writes_what_is_edited():
    translation = compiler.translate(Path(__file__).parents[2] / "examples/schools.stan")
    assert [pattern for pattern, _ in compiler._EDITS if not re.search(pattern, translation)] == []
