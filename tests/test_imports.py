"""The two sides share no code, so they cannot share a bug."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import analytic
import pp_models
import validation

ROOT = Path(__file__).parent.parent


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


def outside_imports(package):
    files = (ROOT / package).rglob("*.py")
    names = {name.partition(".")[0] for f in files for name in imports_of(f.read_text("utf-8"))}
    return names - sys.stdlib_module_names - {package}


def test_the_rule_sees_nested_and_relative_imports():
    source = "def f():\n    import pymc.smc\n    from .. import analytic"
    assert set(imports_of(source)) == {"pymc.smc", ".."}


def test_analytic_uses_only_numerical_libraries_until_it_plots():
    assert {"numpy"} <= outside_imports("analytic") <= {"numpy", "scipy", "mpmath", "matplotlib"}
    code = "import analytic, sys; assert 'matplotlib' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_twins_use_only_pymc():
    assert outside_imports("pp_models") == {"numpy", "pymc", "pytensor"}


@pytest.mark.parametrize(
    "code",
    [
        "import analytic",
        "import validation",
        "from validation._cli import app; app(['--help'], standalone_mode=False)",
        "from validation._cli import app; app(['list'], standalone_mode=False)",
        "from validation._cli import app; app(['show', 'gamma-gamma'], standalone_mode=False)",
        "from validation._cli import app; app(['exact', 'examples/coin.toml'], standalone_mode=0)",
        "import validation as v; v.check_draws({'lam': [1]}, v.load_case('examples/events.toml'))",
    ],
)
def test_pymc_is_not_imported(code):
    check = "; import sys; assert not {'pymc', 'pytensor'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code + check], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("package", [analytic, pp_models, validation])
def test_only_the_listed_names_are_public(package):
    assert {name for name in vars(package) if not name.startswith("_")} == set(package.__all__)
