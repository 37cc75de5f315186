"""Text in and out of files."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from analytic import InputError


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) <= most_bytes:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(str(path), "is not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise InputError(
            str(path), f"cannot be read: {getattr(error, 'strerror', error)}"
        ) from None
    raise InputError(str(path), f"is larger than the limit of {most_bytes // 10**6} MB")


def write_files(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Write all of every file, or leave the old ones alone."""
    partials = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, pieces in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partials[path].open("wb") as file:
                file.writelines(pieces)
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and XML forbids."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
