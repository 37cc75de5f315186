"""Text in and out of files."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from analytic import InputError

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MOST_DIGITS = 1000  # Python refuses to parse or print a whole number that is much longer.
_LONG_NUMBER = re.compile(rf"(?<![\w.])\d\w{{{_MOST_DIGITS}}}")


def read_text(path: Path, most_bytes: int, formats: str = "") -> str:
    """The limit holds for a compressed file's content. `formats` says what else may be given."""
    try:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            content = file.read(most_bytes + 1)
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(str(path), f"cannot be read: {cause}") from None
    if len(content) > most_bytes:
        raise InputError(str(path), f"is larger than the limit of {most_bytes // 10**6} MB")
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    if _NOT_IN_TEXT.search(content) and content[:2] not in (codecs.BOM_LE, codecs.BOM_BE):
        raise InputError(str(path), f"is a binary file, not text. {formats}".rstrip(". "))
    raise InputError(str(path), "is not UTF-8 text; save it as UTF-8")


def format_suffix(path: Path) -> str:
    """It is `.json` for `a.JSON.gz` too."""
    return (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def read_document(path: Path, most_bytes: int) -> str:
    """Text for a parser of TOML or JSON, which would stumble over a very long number."""
    text = read_text(path, most_bytes)
    if found := _LONG_NUMBER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        problem = f"has a number of more than the limit of {_MOST_DIGITS:,} digits"
        raise InputError(str(path), f"line {line} {problem}")
    return text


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
