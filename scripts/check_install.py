"""Install into a clean environment outside the checkout, and use the command there.

python scripts/check_install.py beside   a wheel beside PyMC 5.28, then the source beside 6.0
python scripts/check_install.py lowest   from git, with the lowest dependencies and every extra
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
_SHIPPED = "analytic", "pp_models", "validation", "pyproject.toml", "README.md", "LICENSE"
_SAMPLER_EXTRAS = "blackjax", "dynesty", "emcee", "numpyro"
_CASE = ROOT / "examples/coin.toml"
_TYPED = """
from importlib.resources import files
import sys
for name in "analytic", "pp_models", "validation":
    assert (files(name) / "py.typed").is_file() and str(files(name)).startswith(sys.prefix), name
assert (files("validation") / "_languages/stan/bridge.cpp").is_file()
"""
_NUMPYRO = """
import analytic, numpyro, numpyro.distributions as dist, validation
def coin():
    numpyro.sample("y", dist.Bernoulli(numpyro.sample("theta", dist.Beta(2.0, 3.0))), obs=1)
case = validation.Case(analytic.BetaBernoulli(2, 3), [1])
assert validation.check_model(model := validation.from_numpyro(coin), case)
assert validation.check_model(model, model)
"""
_ON_DASK = """
import subprocess, sys
from distributed import LocalCluster
with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    subprocess.run([*sys.argv[1:], "--scheduler", cluster.scheduler_address], check=True)
"""


class Environment:
    """A new virtual environment, beside a copy of the source with its uncommitted changes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.source = folder, folder / "source"
        self.programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
        venv.create(self.programs.parent, with_pip=True)
        self.source.mkdir()
        for name in _SHIPPED:
            if (ROOT / name).is_dir():
                ignored = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / name, self.source / name, ignore=ignored)
            else:
                shutil.copy(ROOT / name, self.source)

    def run(self, program: str, *arguments: str | Path) -> None:
        # Bytecode is cached as it is needed, which is quicker than compiling it all.
        unset = "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"
        variables = {key: value for key, value in os.environ.items() if key not in unset}
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, env=variables, check=True)

    def pip(self, *arguments: str | Path) -> None:
        self.run("python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)

    def install(self, *arguments: str | Path) -> None:
        self.pip("install", "--no-compile", *arguments)

    def releases(self) -> set[str]:
        """List what is installed, as NAME-VERSION."""
        return {path.stem for path in self.programs.parent.glob("**/site-packages/*.dist-info")}

    def add(self, requirement: str | Path) -> None:
        """Install it, and fail if that replaces anything."""
        before = self.releases()
        self.install(requirement)
        if replaced := before - self.releases():
            sys.exit(f"error: the installation replaced {', '.join(sorted(replaced))}")


def beside_pymc(environment: Environment) -> None:
    """The first release of each major version that we allow must stay as it is, and work."""
    environment.install("pymc==5.28.*")
    environment.pip("wheel", "--no-deps", environment.source)
    environment.add(*environment.folder.glob("*.whl"))
    use(environment)
    # Which nutpie is chosen depends on the ArviZ that PyMC brings.
    environment.pip("uninstall", "--yes", "bayes-crosscheck", "nutpie")
    environment.install("pymc==6.0.*")
    environment.add(environment.source)
    use(environment)


def with_lowest(environment: Environment) -> None:
    source = environment.source
    git = "git", "-C", str(source), "-c", "user.name=check", "-c", "user.email="
    for step in ["init", "-q"], ["add", "."], ["commit", "-qm", "Copy", "--no-gpg-sign"]:
        subprocess.run([*git, *step], check=True)
    environment.install("uv")  # pip cannot choose the lowest versions
    environment.run(
        *("uv", "pip", "install", "--quiet", "--no-cache", "--resolution", "lowest-direct"),
        *("--python", environment.programs.parent, "--requirements", source / "pyproject.toml"),
        *(f"--extra={extra}" for extra in (*_SAMPLER_EXTRAS, "dask")),
    )
    environment.add(f"git+{source.as_uri()}")
    samplers = (f"--sampler={name}" for name in _SAMPLER_EXTRAS)
    run = str(environment.programs / "crosscheck"), "run", str(_CASE), "--out=extras", *samplers
    environment.run("python", "-c", _ON_DASK, *run)
    environment.run("python", "-c", _NUMPYRO)
    use(environment)


def use(environment: Environment) -> None:
    environment.run("python", "-c", _TYPED)
    for arguments in ["--version"], ["run", str(_CASE)], ["logo"], ["show", "beta-binomial"]:
        environment.run("crosscheck", *arguments)
    for made in "crosscheck-report/report.html", "crosscheck-logo.svg":
        if b"<svg" not in (environment.folder / made).read_bytes():
            sys.exit(f"error: {made} has no picture")
        (environment.folder / made).unlink()


ROUTES = {"beside": beside_pymc, "lowest": with_lowest}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in ROUTES:
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        ROUTES[sys.argv[1]](Environment(Path(scratch)))
