"""Write a command that can be pasted into a POSIX shell and into cmd.exe alike."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN = re.compile(r"[\w+=:./-]+")
# Both shells take the rest literally between double quotes. cmd.exe knows no single quotes.
_SPECIAL_IN_QUOTES = re.compile(r'["$`!%\n]|\\\\|\\$')


def shell_command(words: Iterable[str]) -> str:
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    if not _SPECIAL_IN_QUOTES.search(word):
        return f'"{word}"'
    # No spelling serves both shells, so this system's own is used.
    if sys.platform == "win32":
        import mslex

        return mslex.quote(word)
    return shlex.quote(word)
