"""Tell what a user's code raised from a bug of our own. A check catches the first kind alone."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar
from unittest import SkipTest

from analytic import InputError
from validation._core.surrogates import encodable_text

OUR_BUG = "This is a bug in bayes-crosscheck, and says nothing of your code. Please report it."
_OURS = tuple(f"{Path(__file__).parents[2] / name}{os.sep}" for name in ("validation", "analytic"))

P = ParamSpec("P")
T = TypeVar("T")


class UserCodeError(Exception):
    """A user's model, simulator or sampler raised, or its library did while running it."""


@contextmanager
def users_code() -> Iterator[None]:
    """Put this, as a block or a decorator, around the call into the user's code and no more."""
    try:
        yield
    except (InputError, UserCodeError):
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError(describe(error)) from error


def our_code(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a public function, so that what escapes from it says whose fault it is."""

    @wraps(function)
    def public(*arguments: P.args, **options: P.kwargs) -> T:
        __tracebackhide__ = True
        try:
            return function(*arguments, **options)
        except Exception as error:
            # With no frame below this one, the arguments did not fit.
            was_called = error.__traceback__ and error.__traceback__.tb_next
            if was_called and _is_ours(error) and OUR_BUG not in getattr(error, "__notes__", ()):
                error.add_note(OUR_BUG)
            raise

    public.__module__ = "validation"  # Pickle must find it by its name.
    return public


def describe(error: BaseException) -> str:
    """An exception in a line, with the last place in the user's own code that it came through."""
    if isinstance(error, UserCodeError):
        return str(error)
    own = _users_frames(error)
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    first_line = str(error).strip().partition("\n")[0]
    return encodable_text(f"{type(error).__name__}: {first_line}{place}")


def blame(error: BaseException) -> str:
    """As `describe`, for the outermost handlers, which catch our own bugs too."""
    if not _is_ours(error):
        return describe(error)
    frames = traceback.extract_tb(error.__traceback__)
    places = [
        f" ({Path(f.filename).name}, line {f.lineno})"
        for f in frames
        if f.filename.startswith(_OURS)
    ]
    return f"{describe(error)}{''.join(places[-1:])}. {OUR_BUG}"


def _is_ours(error: BaseException) -> bool:
    is_meant = isinstance(error, InputError | UserCodeError | AssertionError | SkipTest | Warning)
    is_the_machines = isinstance(error, OSError | MemoryError | ImportError)
    return not (is_meant or is_the_machines or _users_frames(error))


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    libraries = sys.prefix, sys.base_prefix, *_OURS, "<"
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(libraries)]
