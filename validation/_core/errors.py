"""Tell what a user's code raised from a bug of our own. A check catches the first kind alone."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analytic import InputError
from validation._core.surrogates import encodable_text

OUR_BUG = "This is a bug in bayes-crosscheck, and says nothing of your code. Please report it."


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


@contextmanager
def our_code() -> Iterator[None]:
    """Put this around a public function, so that what escapes from it says whose fault it is."""
    try:
        yield
    except (InputError, UserCodeError):
        raise
    except Exception as error:
        if not _users_frames(error) and OUR_BUG not in getattr(error, "__notes__", ()):
            error.add_note(OUR_BUG)
        raise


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
    is_ours = not (isinstance(error, InputError | UserCodeError) or _users_frames(error))
    return f"{describe(error)}. {OUR_BUG}" if is_ours else describe(error)


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    ours = (str(Path(__file__).parents[2] / name) for name in ("validation", "analytic"))
    libraries = sys.prefix, sys.base_prefix, *ours, "<"
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(libraries)]
