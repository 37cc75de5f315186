"""An object from a user's own Python, named as `file.py:name` or `module:name`."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from analytic import InputError
from validation._core.errors import describe


def load_object(text: str) -> Any:
    source, colon, name = text.rpartition(":")
    if not (colon and source and name.isidentifier()):
        raise InputError(text, "must be FILE.py:NAME or MODULE:NAME")
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(source, "is not a file")
    try:
        module = _run_file(Path(source).resolve()) if source.endswith(".py") else _import(source)
    except (Exception, SystemExit) as error:  # The user's module may raise an InputError too.
        raise InputError(source, f"could not be imported: {describe(error)}") from None
    if not hasattr(module, name):
        own = [k for k, v in vars(module).items() if k[0] != "_" and not isinstance(v, ModuleType)]
        raise InputError(source, f"has no {name!r}; it has {', '.join(own) or 'nothing'}")
    return getattr(module, name)


def source_file(text: str) -> str:
    """Of the module that `load_object` takes the object from."""
    source = text.rpartition(":")[0]
    return source if source.endswith(".py") else str(_import(source).__file__)


def _import(name: str) -> ModuleType:
    _look_in(Path.cwd())
    return import_module(name)


@cache
def _run_file(path: Path) -> ModuleType:
    _look_in(path.parent)
    spec: Any = spec_from_file_location(f"crosscheck_user_{path.stem}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _look_in(folder: Path) -> None:
    # Last, so that a user's own validation.py cannot hide this package from the workers.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
