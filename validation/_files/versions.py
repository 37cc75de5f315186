"""The format version of a stored file."""

from analytic import InputError


def require_known_format(found: object, newest: int) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError("format_version", f"must be a whole number from 1 up; found {found!r}")
    if found > newest:
        problem = f"is {found}, which is newer than this release can read (up to {newest})"
        raise InputError("format_version", f"{problem}; upgrade bayes-crosscheck")
