"""Each private part of a library that we use still does what we rely on.

A failure here names the one file that has to follow the library.
"""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.builders import OpFromGraph
from pytensor.tensor.blockwise import Blockwise

from analytic import BetaBinomial
from validation import Case, from_function
from validation._catalogue.twins import build_twin
from validation._languages.pymc.model import PyMCModel
from validation._languages.pymc.moved import inline_ofg_node, usual_transform
from validation._samplers import SAMPLERS, Effort, any_language, kernels

ROOT = Path(__file__).parent.parent
PARTS = [
    "_default_transform",
    "_random_fn",
    "_create_dummy_core_node",
    "_check_runtime_broadcast",
    "_initialize_kernel",
    "_unique_ids",
    "CACHED_SRC_FUNCTIONS",
    "compiled_pyfunc",
    "get_arrow_trace",
    "LOKY_MAX_MEMORY_LEAK_SIZE",
]
SOURCES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8")
    for package in ("analytic", "pp_models", "validation")
    for file in (ROOT / package).rglob("*.py")
}


@pytest.mark.parametrize("part", PARTS)
def test_each_is_used_in_one_file(part):
    files = [name for name, text in SOURCES.items() if re.search(rf"\b{part}\b", text)]
    assert len(files) == 1, files


def test_no_other_is_imported_from_pymc_pytensor_nutpie_or_hypothesis():
    libraries = "pymc", "pytensor", "nutpie", "numba", "hypothesis", "loky", "arviz", "scipy"
    imported = {
        word
        for text in SOURCES.values()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(libraries)
        for word in [*node.module.split("."), *(alias.name for alias in node.names)]
    }
    assert {word for word in imported if word[0] == "_" or word == "internal"} <= set(PARTS)


def test_pymc_gives_a_distributions_usual_transform():
    sd, mean = pm.HalfNormal.dist(), pm.Normal.dist()
    assert usual_transform(sd) is pm.distributions.transforms.log
    assert usual_transform(mean) is None


def test_a_custom_distribution_keeps_its_users_random_function():
    def random(rng, size):
        return rng.normal(size=size)

    assert pm.CustomDist.dist(random=random).owner.op._random_fn.__name__ == "random"
    assert "not_implemented" in repr(pm.CustomDist.dist(logp=pt.neg).owner.op._random_fn)


def test_a_batched_operation_gives_its_node_for_one_point():
    node = pt.linalg.cholesky(pt.tensor3()).owner
    assert isinstance(node.op, Blockwise)
    assert node.op._create_dummy_core_node(node.inputs).inputs[0].ndim == 2


def test_pytensor_refuses_a_broadcast_that_its_types_do_not_allow():
    node = (pt.vector() + pt.vector()).owner
    node.op._check_runtime_broadcast(node, [np.ones(3), np.ones(3)])
    with pytest.raises(ValueError, match="broadcast"):
        node.op._check_runtime_broadcast(node, [np.ones(1), np.ones(3)])


def test_an_inner_graph_can_be_inlined():
    x, y = pt.scalars("x", "y")
    (inlined,) = inline_ofg_node(OpFromGraph([x], [pt.exp(x)])(y).owner)
    assert pytensor.graph.basic.equal_computations([inlined], [pt.exp(y)])


@pytest.mark.parametrize("kernel", ["IMH", "MH"])
def test_our_smc_kernels_take_pymcs_steps(kernel):
    assert kernels.has_parity(kernel)


def test_nutpie_samples_a_python_function():
    model = from_function(lambda mu: -0.5 * (mu - 3) ** 2, mu="real")
    found = any_language.sample_nutpie(model, Effort(1, 400), np.random.default_rng(0))
    assert found.arrays["mu"].mean() == pytest.approx(3, abs=0.4)


@pytest.mark.slow
def test_nutpies_wrappers_are_cached_and_its_raw_trace_is_read(monkeypatch):
    cache, keys = import_module("validation._samplers.nutpie_cache"), []
    key_of = cache.cache_key
    monkeypatch.setattr(cache, "cache_key", lambda f: keys.append(key_of(f)) or keys[-1])
    twin = PyMCModel(build_twin(Case(BetaBinomial(2, 5), [30], n=40)))
    found = SAMPLERS["nutpie"].sample(twin, Effort(1, 400), np.random.default_rng(0))
    assert found.arrays["theta"].mean() == pytest.approx(32 / 47, abs=0.03)
    assert found.gradients > 400
    assert any(keys)


def test_loky_reads_its_limit_on_memory_from_the_environment():
    assert "LOKY_MAX_MEMORY_LEAK_SIZE" in inspect.getsource(import_module("loky.process_executor"))
