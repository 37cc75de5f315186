"""Alignments in PHYLIP, NEXUS and MSF, which Biopython reads."""

import re
import warnings
from contextlib import suppress
from io import StringIO
from itertools import cycle
from typing import Any

from analytic import InputError
from validation._logo.sequences import Record, called

# PHYLIP has no mark of its dialect, but mostly just one gives the sizes that the header states.
_DIALECTS = "phylip-relaxed", "phylip", "phylip-sequential"
_PARSE_ERRORS = ValueError, AssertionError, IndexError, KeyError, StopIteration


def read_phylip(text: str) -> list[Record]:
    from Bio import AlignIO

    header, *lines = filter(None, text.split("\n"))
    count, length = map(int, header.split()[:2])
    layouts = [(lines, dialect) for dialect in _DIALECTS]
    layouts.append((_unwrapped(lines, length), _DIALECTS[0]))
    readings = {}
    for rows, dialect in layouts:
        with suppress(*_PARSE_ERRORS):
            found = AlignIO.read(StringIO("\n".join([f"{count} {length}", *rows, ""])), dialect)
            if found.get_alignment_length() == length:
                readings[tuple(str(each.seq) for each in found)] = found
    if not readings:
        sizes = f"{count:,} sequences of {length:,} letters"
        raise InputError("", f"is PHYLIP, but does not hold just the {sizes} that it states")
    best, *others = sorted(readings.values(), key=_oddness)
    if others and _oddness(others[0]) == _oddness(best):
        raise InputError("", "may be interleaved or sequential PHYLIP; save it as FASTA")
    return _records(best)


def _oddness(alignment: Any) -> int:
    """The wrong dialect takes names for letters, and letters for names."""
    names = sum(bool(re.fullmatch(r"[A-Z?-]{10,}|[acgtun?-]{10,}", each.id)) for each in alignment)
    return names + sum(bool(re.search(r"[^A-Za-z?*~-]", str(each.seq))) for each in alignment)


def _unwrapped(lines: list[str], length: int) -> list[str]:
    """Put each sequence of a sequential file on one line, after a name of any length."""
    rows: list[list[str]] = []
    missing = 0
    for words in map(str.split, lines):
        if missing <= 0:
            rows.append([words.pop(0)])
            missing = length
        rows[-1] += words
        missing -= sum(map(len, words))
    return [" ".join(row) for row in rows]


def read_nexus(text: str) -> list[Record]:
    from Bio.Nexus.Nexus import Nexus, NexusError

    try:
        found = Nexus(StringIO(text))
    except (NexusError, *_PARSE_ERRORS, TypeError, AttributeError) as error:
        raise InputError("", f"is NEXUS, but cannot be read: {error}") from None
    if not found.matrix:
        raise InputError("", "is NEXUS, but has no matrix of sequences")
    if found.datatype not in ("dna", "rna", "nucleotide", "protein"):
        raise InputError("", f"holds {found.datatype} characters, and not DNA, RNA or protein")
    symbols = str.maketrans({found.gap or "-": "-", found.missing or "?": "?"})
    rows = enumerate(found.matrix.items(), 1)
    return [(called(k, name), str(letters).translate(symbols)) for k, (name, letters) in rows]


def read_msf(text: str) -> list[Record]:
    from Bio import AlignIO

    head, found, body = text.partition("\n//")
    names = re.findall(r"(?im)^Name: *(\S+).*?Len: *(\d+)", head)
    if not (found and names):
        raise InputError("", "is MSF, but lacks its Name: lines or the // under them")
    rows = _gather(body, [name for name, _ in names])
    # Biopython takes only GCG's own layout, with distinct names and blocks of 50, so it is redone.
    length = max(int(size) for _, size in names)
    lines = ["PileUp", f"a MSF: {length} Type: P Check: 0 ..", ""]
    lines += [f"Name: s{k} Len: {size} Check: 0 Weight: 1" for k, (_, size) in enumerate(names)]
    lines += ["//", ""]
    for start in range(0, max(length, *map(len, rows)), 50):
        block = (row[start : start + 50] for row in rows)
        lines += [*(f"s{k} {part}" if part else "" for k, part in enumerate(block)), ""]
    try:
        with warnings.catch_warnings(action="ignore"):  # A short sequence ends in gaps.
            found_rows = AlignIO.read(StringIO("\n".join([*lines, ""])), "msf")
    except _PARSE_ERRORS as error:
        raise InputError("", f"is MSF, but its rows do not fit its Name: lines. {error}") from None
    pairs = enumerate(zip(names, found_rows, strict=True), 1)
    return [(called(k, name), str(each.seq)) for k, ((name, _), each) in pairs]


def _gather(body: str, names: list[str]) -> list[str]:
    """Join each sequence's pieces. Sequences that share a name take their rows in turn."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    turns, pieces = {name: cycle(own) for name, own in places.items()}, [""] * len(names)
    for name, *words in filter(None, map(str.split, body.split("\n"))):
        if name in turns and not "".join(words).isdigit():
            pieces[next(turns[name])] += "".join(words)
        elif not "".join([name, *words]).isdigit():  # Numbers above a block give its columns.
            raise InputError("", f"has a row of {name[:60]!r}, which no Name: line announces")
    return pieces


def _records(alignment: Any) -> list[Record]:
    return [(called(k, each.id), str(each.seq)) for k, each in enumerate(alignment, 1)]
