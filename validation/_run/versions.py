"""What is installed, for the report, and so that results from different code are never mixed."""

import hashlib
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from validation._samplers import SAMPLERS

_PACKAGES = (
    "bayes-crosscheck",
    "pymc",
    "pytensor",
    "nutpie",
    "arviz",
    "numpy",
    "scipy",
    "hypothesis",
)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def fingerprint(samplers: list[str]) -> dict[str, str]:
    """The versions, and the source too, since an edit in a checkout changes no version."""
    root = Path(__file__).parents[2]
    files = (
        sorted((root / name).rglob("*.py")) for name in ("analytic", "pp_models", "validation")
    )
    source = digest(file.read_text("utf-8") for package in files for file in package)
    extras = [name for name in samplers if name in SAMPLERS and SAMPLERS[name].extra]
    others = {name: version(name) for name in ["arviz-stats", "numba", *extras]}
    return versions() | others | {"the digest of crosscheck's source": source}


def digest(texts: Iterable[str]) -> str:
    whole = hashlib.sha256()
    for text in texts:
        whole.update(text.encode(errors="backslashreplace") + b"\0")
    return whole.hexdigest()[:12]


def differences(there: dict[str, str], here: dict[str, str]) -> str:
    keys = [key for key in here | there if here.get(key) != there.get(key)]
    return "; ".join(f"{key} is {there.get(key)} there and {here.get(key)} here" for key in keys)
