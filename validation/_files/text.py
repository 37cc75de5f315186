"""Text in and out of files."""

import os
from collections.abc import Iterable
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


def write_text(path: Path, text: str) -> None:
    write_bytes(path, [text.encode()])


def write_bytes(path: Path, pieces: Iterable[bytes]) -> None:
    """Write all of it or leave the old file alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and XML forbids."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
