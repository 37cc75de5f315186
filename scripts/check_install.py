"""Install into a clean environment outside the checkout, and use the command there.

python scripts/check_install.py wheel|git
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
_TYPED = """
from importlib.resources import files
import sys
for name in "analytic", "pp_models", "validation":
    assert (files(name) / "py.typed").is_file() and str(files(name)).startswith(sys.prefix), name
"""


def copy_source(source: Path) -> None:
    """As it stands, with any changes that are not yet committed."""
    source.mkdir()
    for name in _SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, source)


def check(route: str, folder: Path) -> None:
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, env=variables, check=True)

    copy_source(source := folder / "source")
    venv.create(programs.parent, with_pip=True)
    pip = programs / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", source)
        run(*pip, "install", *folder.glob("*.whl"))
    else:
        git = "git", "-C", source, "-c", "user.name=check", "-c", "user.email="
        for step in ["init", "-q"], ["add", "."], ["commit", "-qm", "Copy", "--no-gpg-sign"]:
            run(*git, *step)
        run(*pip, "install", f"git+{source.as_uri()}")
    run(programs / "python", "-c", _TYPED)
    for arguments in ["--version"], ["run"], ["logo"], ["show", "beta-binomial"]:
        run(programs / "crosscheck", *arguments)
    for made in "crosscheck-report/report.html", "crosscheck-logo.svg":
        if b"<svg" not in (folder / made).read_bytes():
            sys.exit(f"error: {made} has no picture")


if __name__ == "__main__":
    if sys.argv[1:] not in (["wheel"], ["git"]):
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        check(sys.argv[1], Path(scratch))
