"""CODA, as JAGS and BUGS write it.

A chain's file has an iteration and a value in each line, one variable after another. An index
beside it gives each variable's first and last line.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from analytic import InputError
from validation._files.draw_tables import gather, split_name
from validation._files.tables import MOST_BYTES, with_header
from validation._files.text import read_text


def index_of(path: Path) -> Path | None:
    """JAGS has `CODAindex.txt` for `CODAchain1.txt`, and BUGS `codaIndex.txt` or an `.ind`."""
    names = [re.sub(r"(?i)(chain)?\d+(?=\.txt)", word, path.name) for word in ("index", "Index")]
    names += [re.sub(r"\.out$", ".ind", path.name), re.sub(r"\d*\.out$", ".ind", path.name)]
    beside = (path.with_name(name) for name in names if name != path.name)
    return next(filter(Path.is_file, beside), None)


def is_index(path: Path) -> bool:
    return bool(re.fullmatch(r"(?i)codaindex\.txt|.*\.ind", path.name))


def is_chain(path: Path, text: str) -> bool:
    is_named_so = re.search(r"(?i)chain\d+\.txt", path.name) and "coda" in path.name.lower()
    return bool(re.match(r"\s*\d+[ \t]+\S+[ \t]*[\r\n]", text) and (is_named_so or index_of(path)))


def read_chain(path: Path, text: str, names: Collection[str]) -> dict[str, Any]:
    if not (index := index_of(path)):
        raise ValueError(
            "is a chain in CODA, but its index, such as CODAindex.txt, is not beside it"
        )
    table = with_header(text.replace("\t", " "), ["iteration", "value"], [])
    values = table.numbers(["value"], ".", non_finite=True)["value"]
    spans = _spans(index)
    if len(values) != (expected := max(span.stop for span in spans.values())):
        problem = f"has {len(values):,} lines, but {index.name} gives {expected:,}"
        raise ValueError(f"{problem}; is it cut off, or of another run?")
    wanted = {split_name(name)[0] for name in names}
    places = {label: split_name(label) for label in spans if split_name(label)[0] in wanted}
    columns = {label: values[None, spans[label]] for label in places}
    others = dict.fromkeys(split_name(label)[0] for label in spans if label not in places)
    return others | gather(columns, places)


def _spans(index: Path) -> dict[str, slice]:
    spans = {}
    for line in filter(str.strip, read_text(index, MOST_BYTES).splitlines()):
        found = re.fullmatch(r'"?(\S.*?)"?\s+([1-9]\d{0,8})\s+(\d{1,9})', line.strip())
        if not found:
            problem = f"the line {line[:60]!r} should be a name, its first line and its last"
            raise InputError(str(index), problem)
        spans[found[1]] = slice(int(found[2]) - 1, int(found[3]))
    if not spans:
        raise InputError(str(index), "is empty")
    return spans
